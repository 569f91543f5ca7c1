"""Choosing the decision threshold inside `fit`."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import polars as pl

from polareval._core.labels import classes_of, implied_positive, unknown_positive
from polareval._core.learner import BaseLearner, Classes, Wrapper, shares_of
from polareval._core.task import Task
from polareval.curves import best_threshold
from polareval.curves._thresholds import threshold_objective
from polareval.errors import InputError
from polareval.metrics import Metric
from polareval.models._sklearn import as_learner
from polareval.split import Scheme
from polareval.split._inner import as_scheme
from polareval.tune._inner_run import inner_run


@dataclass(frozen=True, eq=False)
class FittedThreshold(Wrapper):
    """`model` is fitted on all the training rows, and its scores are cut at `threshold`."""

    classes: Classes

    @property
    def threshold(self) -> float:
        return self.classes.threshold

    @property
    def params(self) -> dict[str, Any]:
        return {**super().params, "threshold": self.threshold}

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        outputs = super()._outputs(frame)
        return outputs.with_columns(self.classes.choose(shares_of(outputs, self.classes.fields)))


@dataclass(frozen=True)
class Threshold(BaseLearner[FittedThreshold]):
    """Picks the threshold that is best for a label metric, or `"youden"`, on out-of-fold scores inside `fit`."""

    learner: Any
    _: KW_ONLY
    metric: str | Metric = "f_score"
    split: Scheme | None = None

    splits_inside = True

    def __post_init__(self) -> None:
        as_learner(self.learner)
        threshold_objective(self.metric)
        if self.split is not None:
            as_scheme(self.split)

    @property
    def reserved_columns(self) -> list[str]:
        return [] if self.split is None else self.split.columns()

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedThreshold:
        if task.kind == "regression":
            raise InputError("Threshold needs classes, but the task is regression. Use the learner without it.")
        truth = task.truth(frame)
        if task.positive is None and implied_positive(classes := classes_of(truth)) is None:
            raise unknown_positive(classes)
        record = inner_run(frame, task, {"inner": self.learner}, self.split, "accuracy")
        positive, weight = record.problem.positive, "weight" if record.problem.weighted else None
        best = best_threshold(
            record.predictions, "truth", "score", metric=self.metric, positive=positive, weight=weight
        )
        threshold = min(best["threshold"].item(), math.nextafter(1, 2))
        model = as_learner(self.learner).fit(frame, replace(task, positive=positive))
        return FittedThreshold(model, Classes(classes_of(truth), positive, threshold))
