"""Choosing the decision threshold inside `fit`."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import polars as pl

from polareval._core.columns import name_of
from polareval._core.labels import classes_of, find_positive, implied_positive, unknown_positive
from polareval._core.learner import BaseLearner, Classes, Wrapper
from polareval._core.task import Task
from polareval._core.warn import warn
from polareval.curves import best_threshold, threshold_objective
from polareval.errors import InputError
from polareval.metrics import Metric
from polareval.models import as_learner, fit_model
from polareval.split import Scheme, as_scheme
from polareval.tune._inner_run import inner_run, too_rare_to_split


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
        return outputs.with_columns(self.classes.choose(self.classes.shares(outputs)))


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
        target = name_of(task.target)
        classes = classes_of(task.truth(frame), target) if task.classes is None else task.classes
        positive = implied_positive(classes) if task.positive is None else find_positive(classes, task.positive, target)
        if positive is None:
            raise unknown_positive(classes, target)
        task = replace(task, positive=positive)
        threshold = self._chosen(frame, task)
        return FittedThreshold(fit_model(self.learner, frame, task), Classes(classes, positive, threshold))

    def _chosen(self, frame: pl.DataFrame, task: Task) -> float:
        if too_rare_to_split(frame, task):
            warn(f"a class has too few training rows to choose a threshold by, so it stays {task.threshold:g}.")
            return float(task.threshold)
        costs = list(self.metric.columns.values()) if isinstance(self.metric, Metric) else []
        record = inner_run(frame, task, {"inner": self.learner}, self.split, "accuracy", costs)
        weight = "weight" if record.problem.weighted else None
        best = best_threshold(
            record.predictions, "truth", "score", metric=self.metric, positive=task.positive, weight=weight
        )
        return min(best.collect()["threshold"].item(), math.nextafter(1, 2))
