"""From the user's arguments to a job, for `evaluate` and `learning_curve` alike."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polareval._adapters import Walk, as_learner
from polareval._core.array_inputs import as_frame, with_values
from polareval._core.columns import Column, Columns, name_of, sources, values_of
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_share
from polareval._core.rows import Missing, mirror_of
from polareval._core.warn import warn
from polareval._diagnosis import run_checks
from polareval._display import masked
from polareval._kinds import Metrics, define, metric_columns
from polareval._learning import Kind, Task, answers_of, by_name, check_are_classes
from polareval._record import (
    Facts,
    Variance,
    carrying,
    dropped_notes,
    for_folds,
    group_numbers,
    known_columns,
    present_rows,
    renamed_columns,
    slice_names,
)
from polareval._running import Job
from polareval._splitting import POSITION, Splitter, as_scheme, held_out, settled
from polareval.errors import InputError
from polareval.models import Given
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


def _named(models: Any) -> Mapping[str, Any]:
    """One estimator or a list of them goes by its class, with a number from the second of a class on."""
    if hasattr(models, "fit") or (isinstance(models, list | tuple) and models):
        named, seen = {}, Counter[str]()
        for model in [models] if hasattr(models, "fit") else models:
            seen[name := type(model).__name__] += 1
            named[name if seen[name] == 1 else f"{name} {seen[name]}"] = model
        return named
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise InputError("models must map one or more names to learners, such as {'baseline': pe.models.Baseline()}.")
    return models


def _are_regressors(models: Mapping[str, Any]) -> bool:
    """Whether the models that say what they are, as scikit-learn's do, all say so."""
    tagged = [model for model in models.values() if hasattr(model, "__sklearn_tags__")]
    with suppress(AttributeError):  # of an estimator that has a mixin and no base class
        return {model.__sklearn_tags__().estimator_type for model in tagged} == {"regressor"}
    return False


def _as_columns(frame: Frame, target: Any, weight: Any, split: Any, groups: Any) -> tuple[Frame, Any, Any, Scheme]:
    """The frame with what was given as values, the names of the target and the weight, and the scheme."""
    scheme = as_scheme(KFold() if split is None else split)
    frame, target = with_values(as_frame(frame), "y", target)
    frame, weight = with_values(frame, "weight", weight)
    frame, group = with_values(frame, "groups", groups)
    if group is not None:
        if scheme.group is not None:
            raise InputError("groups= and the split's own group both name the groups. Pass only one.")
        scheme = replace(scheme, group=group)  # type: ignore[type-var]
    if isinstance(scheme, Splitter) and type(scheme.splitter).__name__ == "TimeSeriesSplit":
        # Splits inside a fit, and the final test, then keep to the order of the rows too.
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        frame, position = with_values(frame, POSITION, np.arange(len(frame)))
        scheme = replace(scheme, order_by=position)
    return frame, target, weight, scheme


def set_up(
    frame: Frame,
    target: Any,
    models: Any,
    *,
    split: Any,
    groups: Any,
    metrics: Metrics,
    positive: Label | None,
    threshold: float,
    features: list[str] | None,
    weight: Any,
    by: Columns,
    keep: Columns,
    kind: Kind | None,
    final_test: float | Column | None,
    missing: Missing,
    variance: Variance,
    checks: bool,
    champion: str | None = None,
) -> Setup:
    """Check the arguments, read the frame, set the final test aside, and warn of what shows before any fit."""
    models = _named(models)
    if champion is not None:
        check_choice("champion", champion, list(models))
    learners = {name: as_learner(model) for name, model in models.items()}
    frame, target, weight, scheme = _as_columns(frame, target, weight, split, groups)
    given = [part.thing.column for part in Walk.of(list(learners.values())).parts if isinstance(part.thing, Given)]
    check_choice("variance", variance, ("folds", "rows"))
    roles: dict[str, Any] = {"group": scheme.group, "order_by": getattr(scheme, "order_by", None)}
    roles["gap"] = getattr(scheme, "gap", 0)
    task = Task(target, features=features, positive=positive, weight=weight, kind=kind or "classification", **roles)
    marked = final_test if isinstance(final_test, str | pl.Expr) else None
    if final_test is not None and marked is None:
        check_share("final_test", final_test)  # type: ignore[arg-type]
    costs = metric_columns(metrics)
    frame, task = task.read(frame, [*scheme.columns(), *sources(keep, marked), *given], sources(by, costs))
    if kind is None and positive is None and _are_regressors(models):
        values = values_of(frame, task.target).drop_nulls()
        if values.dtype.is_numeric() and (values.n_unique() > 20 or (values != values.floor()).any()):
            task = replace(task, kind=(kind := "regression"))
    groups = group_numbers(frame, scheme.group)
    given_rows, (frame, positions) = len(frame), present_rows(frame, task, [], missing, costs)
    time = None if task.order_by is None else "row"
    if task.order_by is not None and name_of(task.order_by) != POSITION:
        keep, time = carrying(task.order_by, {"by": by, "keep": keep})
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
    scheme = settled(scheme, frame, task)
    drawn = scheme.first_draw(frame, task)
    problem = for_folds(redefine, problem, scheme, drawn, task.truth(frame))
    task = replace(task, positive=problem.positive, threshold=problem.threshold, classes=problem.classes)
    task = replace(task, metric=next((own for own in problem.metrics if own.higher_is_better is not None), None))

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
        reverse={
            name: mirror_of(frame[own.column])
            for name, own in learners.items()
            if isinstance(own, Given) and own.reverse
        },
        variance=variance,
        champion=champion,
        order_by=time,
    )
    for note in early:
        warn(note)
    return Setup(job, known, facts, groups, final_rows, computed, early, found)
