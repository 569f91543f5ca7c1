"""`evaluate`: the whole job, from a frame and some learners to `Results`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polareval._analysis import Findings, Rule, Statistics, check_rule, choose, final_of
from polareval._core.columns import Column, Columns, sources
from polareval._core.door import answers_of
from polareval._core.files import PathLike
from polareval._core.frames import Frame, require, to_training
from polareval._core.labels import Label
from polareval._core.learner import Learner, Model, reserved_by
from polareval._core.options import check_choice, check_share, quoted
from polareval._core.rows import Missing
from polareval._core.task import Kind, Task, by_name
from polareval._core.warn import warn
from polareval._record import (
    HALF,
    Metrics,
    Problem,
    Variance,
    define,
    dropped_notes,
    group_numbers,
    known_columns,
    metric_columns,
    present_rows,
    renamed_columns,
    slice_names,
)
from polareval._running import Execution, Job, run, run_final, task_for
from polareval.errors import InputError
from polareval.experiment._results import Results
from polareval.models import Walk, as_learner, fit_model
from polareval.split import KFold, Scheme, as_scheme, held_out


@dataclass(frozen=True, eq=False)
class Refit:
    """Fits a learner of a run on any frame with the run's columns."""

    learners: Mapping[str, Learner]
    task: Task
    computed: list[pl.Expr]

    def __call__(self, frame: Frame, name: str) -> Model:
        learner = self.learners[name]
        roles = [*self.task.role_columns, *sources(self.computed), *reserved_by(learner)]
        frame = to_training(frame, roles, self.task.feature_names)
        require(frame.columns, target=self.computed)
        frame = frame.with_columns(self.computed)
        return fit_model(learner, frame, replace(task_for(learner, self.task), classes=None).resolved(frame))


def _learners(models: Mapping[str, Any]) -> dict[str, Learner]:
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise InputError("models must map one or more names to learners, such as {'baseline': pe.models.Baseline()}.")
    return {name: as_learner(model) for name, model in models.items()}


def _other_metric_notes(learners: Mapping[str, Learner], truth: pl.Series, task: Task, problem: Problem) -> list[str]:
    """A warning for each search that follows the default metric, in a run that does not measure it."""
    searching = [
        name
        for name, learner in learners.items()
        if any(getattr(part.thing, "follows_default_metric", False) for part in Walk.of(learner).parts)
    ]
    if not searching or (problem.positive is None and problem.classes is not None and len(problem.classes) == 2):
        return []  # two classes without a positive one have no default metric, which the search will say
    default = define(truth, task, None, problem.threshold).metrics[0]
    if default.name in [metric.builtin for metric in problem.metrics]:
        return []
    first = problem.metrics[0].name
    return [
        f"model {quoted(name)} is tuned by {default.name}, which this run does not measure. To tune it by {first}, "
        f"pass that to Tuned as metric=."
        for name in searching
    ]


def evaluate(
    frame: Frame,
    target: Column,
    models: Mapping[str, Any],
    *,
    split: Scheme | None = None,
    metrics: Metrics = None,
    rule: Rule = "best",
    positive: Label | None = None,
    threshold: float = HALF,
    features: list[str] | None = None,
    weight: Column | None = None,
    by: Columns = (),
    keep: Columns = (),
    kind: Kind = "classification",
    final_test: float | Column | None = None,
    missing: Missing = "raise",
    variance: Variance = "folds",
    jobs: int = 1,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Results:
    """Fit every model on the same folds, by default `KFold(10)`, and measure it on the rows that it did not see.

    The first metric and `rule` fix the winner. `by` columns are carried into the predictions and stay features;
    `keep` columns are carried and are not features. `final_test`, a share or a Boolean column, sets rows aside on
    which only the refitted winner is scored.

    `variance="rows"` makes intervals and tests from twice the variance of resampled rows, which is sharper on one round
    of folds and safer on repeats than the default, the corrected t on the folds' scores.

    Fits run in `jobs` processes, or on an `executor` or Dask client. Those kept in the folder `checkpoint` are not done
    again. By default there is a `progress` bar on terminals and in notebooks.

    >>> import polareval as pe
    >>> results = pe.evaluate(pe.datasets.penguins(), "species", {"baseline": pe.models.Baseline()})
    >>> results.summary().select("metric", pl.col("estimate").round(2)).row(0)
    ('balanced_accuracy', 0.33)
    """
    learners = _learners(models)
    scheme = as_scheme(KFold() if split is None else split)
    check_rule(rule)
    check_choice("variance", variance, ("folds", "rows"))
    execution = Execution(jobs, executor, checkpoint, progress)
    roles: dict[str, Any] = {"group": scheme.group, "order_by": getattr(scheme, "order_by", None)}
    roles["gap"] = getattr(scheme, "gap", 0)
    task = Task(target, features=features, positive=positive, weight=weight, kind=kind, **roles)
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
    define(truth, task, metrics, threshold)  # a continuous target is refused before it is stratified by
    if not 0 < threshold <= 1:
        raise InputError(
            f"threshold={threshold!r} lies outside the models' scores, which run from 0 to 1. "
            "A margin of 0, as of an SVM, is a score of 0.5."
        )

    if final_test is not None:
        sides = held_out(frame, task, final_test, "final_test", scheme)
        final_rows = frame[sides.test_rows()], known[sides.test_rows()]
        frame, known = frame[sides.train_rows()], known[sides.train_rows()]
    pooled = scheme.design(scheme.first_draw(frame, task)) == "leave_one_out"
    problem = define(truth, task, metrics, threshold, ranking=not pooled)
    task = replace(task, positive=problem.positive, threshold=problem.threshold, classes=problem.classes)

    early = dropped_notes(given_rows, len(positions)) + scheme.cautions(frame)
    early += _other_metric_notes(learners, truth, task, problem)
    for note in early:
        warn(note)
    job = Job(frame, task, learners, scheme, problem, answers)
    described = {name: repr(model) for name, model in models.items()}
    facts = job.facts(
        rows=given_rows,
        by=slice_names(by),
        renamed=renamed_columns(task, by, keep),
        learners=described,
        variance=variance,
    )
    record, notes = run(job, known, execution, facts, groups)
    statistics = Statistics(record)
    cautions = statistics.cautions()
    for caution in cautions:
        warn(caution)
    final = None
    if final_test is not None:
        winner, _ = choose(statistics.estimates(problem.metrics[0]), problem.metrics[0], rule)
        final = final_of(*run_final(job, winner, *final_rows, record, notes))
    return Results(Findings(statistics, rule, early + cautions + notes, final), Refit(learners, task, computed))
