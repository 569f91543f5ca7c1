"""From the user's arguments to a job, for `evaluate` and `learning_curve` alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from polareval._adapters import as_learner
from polareval._core.columns import Column, Columns, name_of, sources
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_share
from polareval._core.rows import Missing
from polareval._core.warn import warn
from polareval._diagnosis import run_checks
from polareval._display import masked
from polareval._kinds import Metrics, define, metric_columns
from polareval._learning import Kind, Learner, Task, answers_of, by_name, check_are_classes
from polareval._record import (
    Facts,
    Variance,
    dropped_notes,
    for_folds,
    group_numbers,
    known_columns,
    present_rows,
    renamed_columns,
    slice_names,
)
from polareval._running import Job
from polareval._splitting import as_scheme, held_out, suited
from polareval.errors import InputError
from polareval.split import KFold, Scheme


@dataclass(frozen=True, eq=False)
class Setup:
    job: Job
    known: pl.DataFrame  # of the job's rows: what the predictions carry
    facts: Facts
    groups: pl.Series | None
    final_rows: tuple[pl.DataFrame, pl.DataFrame] | None  # the final test's rows, and what is known of them
    computed: list[pl.Expr]  # the target and the weight, where they are expressions
    notes: list[str]  # warnings that have been given
    checks: pl.DataFrame | None


def _learners(models: Mapping[str, Any]) -> dict[str, Learner]:
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise InputError("models must map one or more names to learners, such as {'baseline': pe.models.Baseline()}.")
    return {name: as_learner(model) for name, model in models.items()}


def set_up(
    frame: Frame,
    target: Column,
    models: Mapping[str, Any],
    *,
    split: Scheme | None,
    metrics: Metrics,
    positive: Label | None,
    threshold: float,
    features: list[str] | None,
    weight: Column | None,
    by: Columns,
    keep: Columns,
    kind: Kind | None,
    final_test: float | Column | None,
    missing: Missing,
    variance: Variance,
    checks: bool,
) -> Setup:
    """Check the arguments, read the frame, set the final test aside, and warn of what shows before any fit."""
    learners = _learners(models)
    scheme = as_scheme(KFold() if split is None else split)
    check_choice("variance", variance, ("folds", "rows"))
    roles: dict[str, Any] = {"group": scheme.group, "order_by": getattr(scheme, "order_by", None)}
    roles["gap"] = getattr(scheme, "gap", 0)
    task = Task(target, features=features, positive=positive, weight=weight, kind=kind or "classification", **roles)
    marked = final_test if isinstance(final_test, str | pl.Expr) else None
    if final_test is not None and marked is None:
        check_share("final_test", final_test)  # type: ignore[arg-type]
    costs = metric_columns(metrics)
    frame, task = task.read(frame, [*scheme.columns(), *sources(keep, marked)], sources(by, costs))
    groups = group_numbers(frame, scheme.group)
    given_rows, (frame, positions) = len(frame), present_rows(frame, task, [], missing, costs)
    known = known_columns(frame, task, by, keep, costs).with_columns(positions)
    answers, (task, computed) = answers_of(task), by_name(task)
    frame = frame.with_columns(computed)
    truth = task.truth(frame)
    if kind is None:
        check_are_classes(truth, name_of(task.target), positive)
    redefine = partial(define, truth, task, metrics, threshold, known=known)
    problem = redefine()  # a continuous target is refused before it is stratified by
    if not 0 < threshold <= 1:
        raise InputError(
            f"threshold={threshold!r} lies outside the models' scores, which run from 0 to 1. "
            "A margin of 0, as of an SVM, is a score of 0.5."
        )

    final_rows = None
    if final_test is not None:
        sides = held_out(frame, task, final_test, "final_test", scheme)
        final_rows = frame[sides.test_rows()], known[sides.test_rows()]
        frame, known = frame[sides.train_rows()], known[sides.train_rows()]
    scheme = suited(scheme, frame, task)
    drawn = scheme.first_draw(frame, task)
    problem = for_folds(redefine, problem, scheme, drawn, task.truth(frame))
    task = replace(task, positive=problem.positive, threshold=problem.threshold, classes=problem.classes)
    task = replace(task, metric=problem.metrics[0])

    early = dropped_notes(given_rows, len(positions)) + scheme.cautions(frame)
    found = run_checks(frame, task, scheme, None if final_rows is None else final_rows[0]) if checks else None
    early += [] if found is None else [f"possible leak: {text}" for text in found.filter(severity="leak")["detail"]]
    job = Job(frame, task, learners, scheme, problem, answers, _drawn=(0, drawn))
    described = {name: masked(repr(model)) for name, model in models.items()}
    facts = job.facts(
        rows=given_rows,
        by=slice_names(by),
        renamed=renamed_columns(task, by, keep),
        learners=described,
        variance=variance,
    )
    for note in early:
        warn(note)
    return Setup(job, known, facts, groups, final_rows, computed, early, found)
