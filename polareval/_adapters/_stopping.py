"""The rows that a booster stops early on. They leave the training rows before any step learns from or balances those."""

from dataclasses import replace
from typing import Any

import polars as pl

from polareval._adapters._walk import Walk, stops_early
from polareval._learning import Task, by_name, is_ours, training_rows_after
from polareval._splitting import held_out
from polareval.errors import InputError
from polareval.split import Holdout

WEIGHT = "__stopping_weight"  # the user's weights, under a name that no step changes


def _share_for(learner: Any) -> float | None:
    """The share that the learner stops on, if only our own wrappers lie around it and no grid varies that share."""
    inner = learner
    while is_ours(inner) and hasattr(inner, "learner"):
        inner = inner.learner
    if not stops_early(inner):
        return None
    varied = any(option.value != inner.validation for option in Walk.of(learner).named("validation"))
    return None if varied else float(inner.validation)


def set_aside(learner: Any, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
    """The rows to train on, and a task with `stopping_rows`, if the learner needs some and has none yet."""
    if task.stopping_rows is not None or (share := _share_for(learner)) is None:
        return frame, task
    task, computed = by_name(task)
    frame = frame.with_columns(computed)
    task.truth(frame)  # a faulty target is refused before it is stratified by
    weights = task.weights(frame)
    sides = held_out(frame, task, share, "validation", Holdout())
    weighted = frame if weights is None else frame.with_columns(weights.alias(WEIGHT))
    return frame[sides.train_rows()], replace(task, stopping_rows=weighted[sides.test_rows()])


def passed_through(step: Any, task: Task) -> Task:
    """The task with its `stopping_rows` as a fitted step changes them."""
    if task.stopping_rows is None:
        return task
    rows = training_rows_after(step, task.stopping_rows, task)
    if WEIGHT in task.stopping_rows and WEIGHT not in rows:
        raise InputError(
            f"{type(step).__name__}.transform drops the weights of the validation rows. Keep the columns it does not use."
        )
    return replace(task, stopping_rows=rows)
