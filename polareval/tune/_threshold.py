"""Choosing the decision threshold inside `fit`."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import polars as pl

from polareval._adapters import as_learner, fit_model
from polareval._core.columns import name_of
from polareval._core.labels import classes_of, find_positive, implied_positive, unknown_positive
from polareval._core.warn import warn
from polareval._learning import ABOVE_ONE, BaseLearner, Classes, Recut, Task
from polareval._splitting import as_scheme
from polareval._thresholds import SubjectTo, threshold_constraints, threshold_objective
from polareval.curves import best_threshold
from polareval.errors import InputError
from polareval.metrics import Metric, get
from polareval.split import Scheme
from polareval.tune._inner_run import inner_run, too_rare_to_split


@dataclass(frozen=True, eq=False)
class FittedThreshold(Recut):
    """`model` is fitted on all the training rows, and its scores are cut at `threshold`."""

    @property
    def threshold(self) -> float:
        return self.classes.threshold

    @property
    def params(self) -> dict[str, Any]:
        return {**super().params, "threshold": self.threshold}


@dataclass(frozen=True)
class Threshold(BaseLearner[FittedThreshold]):
    """Picks the threshold that is best for a label metric on out-of-fold scores inside `fit`.

    The fitted model is `learner` fitted on all the training rows, and has the cut as `threshold`. The task needs a
    positive class.

    Arguments:
        learner: Any learner of classes.
        metric: The label metric that the threshold is to be best for, by name or as a `Metric`.
        split: The folds that give the scores. None means five. Groups and time order are the task's.
        subject_to: Bounds that the threshold must meet on those scores, as in `curves.best_threshold`:
            `{"recall": (0.8, None)}`. If no threshold does, `fit` raises an error. None sets no bounds.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": range(40), "late": [0] * 30 + [1] * 10})
        >>> careful = pe.tune.Threshold(pe.models.Baseline(), metric="precision", subject_to={"recall": (0.9, None)})
        >>> careful.fit(rows, "late").threshold  # every row's score is 0.25, so a higher cut would find none
        0.25
    """

    learner: Any
    _: KW_ONLY
    metric: str | Metric = "f_score"
    split: Scheme | None = None
    subject_to: SubjectTo | None = None

    splits_inside = True

    def __post_init__(self) -> None:
        as_learner(self.learner)
        threshold_objective(self.metric)
        get(self.metric).check_direction("a threshold")
        threshold_constraints(self.subject_to)
        if self.split is not None:
            object.__setattr__(self, "split", as_scheme(self.split))

    @property
    def reserved_columns(self) -> list[str]:
        """The columns that `split` reads. They are not features.

        Examples:
            >>> import polareval as pe
            >>> pe.tune.Threshold(pe.models.Baseline(), split=pe.split.KFold(3, group="shop")).reserved_columns
            ['shop']
        """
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
            if self.subject_to:
                raise InputError(
                    f"a class has too few training rows to find a threshold that meets subject_to={self.subject_to!r}. "
                    "Add rows of that class, or leave the bounds out."
                )
            warn(f"a class has too few training rows to choose a threshold by, so it stays {task.threshold:g}.")
            return float(task.threshold)
        costs = list(self.metric.columns.values()) if isinstance(self.metric, Metric) else []
        record = inner_run(frame, task, {"inner": self.learner}, self.split, "accuracy", costs)
        weight = "weight" if record.problem.weighted else None
        best = best_threshold(
            record.predictions,
            "truth",
            "score",
            metric=self.metric,
            positive=task.positive,
            weight=weight,
            subject_to=self.subject_to,
        )
        threshold: float | None = best.collect()["threshold"].item()
        if threshold is None:
            raise InputError(
                f"no threshold meets subject_to={self.subject_to!r} on the out-of-fold scores of the training rows. "
                "Loosen the bounds, or use a better learner."
            )
        if threshold < math.inf:
            return threshold
        # No row is to be positive. Scores that only rank may pass 1.
        highest = record.predictions.select(pl.col("score").max()).collect().item()
        return ABOVE_ONE if highest <= 1 else math.inf
