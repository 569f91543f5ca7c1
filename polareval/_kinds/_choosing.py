"""Which kind a target poses, and which a saved folder names."""

from collections import Counter
from dataclasses import replace
from typing import Any

import polars as pl

from polareval._core.columns import name_of
from polareval._core.labels import classes_of, find_positive, implied_positive
from polareval._core.options import is_number
from polareval._kinds._battles import Battles
from polareval._kinds._forecasts import Forecasts
from polareval._kinds._items import Items
from polareval._kinds._many_classes import ManyClasses
from polareval._kinds._problem import HALF, Metrics, Problem, listed
from polareval._kinds._regression import Regression
from polareval._kinds._two_classes import TwoClasses
from polareval._learning import Task
from polareval.errors import InputError
from polareval.metrics import get

KINDS: dict[str, type[Problem]] = {
    kind.name: kind for kind in (TwoClasses, ManyClasses, Regression, Items, Battles, Forecasts)
}


def define(
    truth: pl.Series,
    task: Task,
    metrics: Metrics,
    threshold: float,
    *,
    scored_classes: int = 0,
    ranking: bool = True,
    labels: bool = True,
    known: pl.DataFrame | None = None,
) -> Problem:
    """The problem that `truth` poses.

    `ranking` and `labels` say which kinds of metric may be among the defaults. `scored_classes` is how many classes
    the scores name, which truth may lack. A user's own metric is tried on `known`, the truth and carried columns.
    """
    if not is_number(threshold):
        raise InputError(f"threshold={threshold!r} cannot be used. Pass a number.")
    target = name_of(task.target)
    shared: dict[str, Any] = {"target": target, "weighted": task.weight is not None, "threshold": float(threshold)}
    problem: Problem = Regression(**shared)
    if task.kind == "classification":
        classes = classes_of(truth, target, scored_classes)
        implied = None if scored_classes > 2 else implied_positive(classes)
        positive = implied if task.positive is None else find_positive(classes, task.positive, target)
        if len(classes) < 2:
            raise InputError(f"target column {target!r} holds only {classes[0]!r}. It needs at least two classes.")
        problem = (ManyClasses if positive is None else TwoClasses)(classes=classes, positive=positive, **shared)
    chosen = (
        problem.default_metrics(ranking=ranking, labels=labels) if metrics is None else list(map(get, listed(metrics)))
    )
    name, count = Counter(metric.name for metric in chosen).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"two metrics are named {name!r}. Rename one: pe.metrics.get(..., name=...), or alias in a spec."
        )
    chosen = [problem.other_metric(metric, truth.to_frame("truth") if known is None else known) for metric in chosen]
    if problem.positive is None and threshold != HALF:
        raise InputError(f"threshold={threshold!r} needs a positive class. Pass positive=, or leave the threshold out.")
    return replace(problem, metrics=tuple(chosen))
