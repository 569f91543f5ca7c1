"""A cross-validation inside a fit, on the training rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from polareval._adapters import as_learner
from polareval._analysis import Rule
from polareval._core.columns import Column, col, sources
from polareval._core.frames import require
from polareval._core.warn import warn
from polareval._kinds import PREDICTION_COLUMNS, ManyClasses, Problem, define, metric_columns
from polareval._learning import Learner, Task, untouched
from polareval._record import Record, for_folds, group_numbers, known_columns
from polareval._running import Execution, Job, can_race, raced, record_of, run
from polareval._splitting import inner_scheme
from polareval.metrics import Metric, get
from polareval.split import Scheme


def problem_of(frame: pl.DataFrame, task: Task, metric: str | Metric | None, *, ranking: bool = True) -> Problem:
    """The run's problem, also where these rows lack one of its classes."""
    truth = task.truth(frame)
    known = None if metric is None or get(metric).higher_is_better is not None else frame.with_columns(truth=truth)
    labels = truth if task.classes is None else task.classes
    return define(labels, task, metric, task.threshold, ranking=ranking, known=known)


def too_rare_to_split(frame: pl.DataFrame, task: Task) -> bool:
    """Whether fewer than two classes can have a row on both sides of a split."""
    return task.kind == "classification" and (task.truth(frame).unique_counts() > 1).sum() < 2


def _known(frame: pl.DataFrame, task: Task, costs: Sequence[Column]) -> pl.DataFrame:
    frame = frame.with_columns(
        col(untouched(name)).alias(name) for name in set(sources(costs)) if untouched(name) in frame
    )
    require(frame.columns, cost=costs)
    return known_columns(frame, task, costs=costs)


def inner_run(
    frame: pl.DataFrame,
    task: Task,
    learners: Mapping[str, Any],
    split: Scheme | None,
    metric: str | Metric | None,
    costs: Sequence[Column] = (),
    *,
    every_class: bool = False,
    race: Rule | None = None,
) -> Record:
    """The record carries the columns that `metric` and `costs` read.

    With `every_class`, it holds `proba` even where one class is positive. With `race`, the rule by which a winner will
    be chosen, a learner that falls behind lacks the remaining folds.
    """
    problem = problem_of(frame, task, metric)  # a continuous target is refused before it is stratified by
    scheme = inner_scheme(split, frame, task)
    drawn = scheme.first_draw(frame, task)
    problem = for_folds(partial(problem_of, frame, task, metric), problem, scheme, drawn, task.truth(frame))
    task = replace(task, positive=problem.positive, classes=problem.classes, group=scheme.group)
    if every_class:
        fields: dict[str, Any] = {**vars(problem), "positive": None}
        problem = ManyClasses(**fields)
    fitting: dict[str, Learner] = {name: as_learner(learner) for name, learner in learners.items()}
    job = Job(frame, task, fitting, scheme, replace(problem, metrics=problem.metrics[:1]), _drawn=(0, drawn))
    known, groups = _known(frame, task, [*metric_columns(metric), *costs]), group_numbers(frame, scheme.group)
    if not problem.metrics[0].builtin:  # it may read the columns that the run around it carries
        read = set(sources(problem.measure(problem.metrics[0]))) - {*PREDICTION_COLUMNS, *known.columns}
        known = known.hstack(frame.select(col(name) for name in read if name in frame))
    if race is not None:
        if can_race(job):
            return record_of(job, known, raced(job, known, one_se=race == "one_se"), job.facts(), groups)[0]
        warn("race=True needs a split whose estimate is a mean over folds, so no candidate is dropped. Use KFold.")
    return run(job, known, Execution(), job.facts(), groups)[0]
