"""`evaluate`: the whole job, from a frame and some learners to `Results`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polareval._analysis import Findings, Rule, Statistics, check_rule, choose, final_of, importance_of
from polareval._core.columns import Column, Columns, sources
from polareval._core.files import PathLike
from polareval._core.frames import Frame, require, to_training
from polareval._core.labels import Label
from polareval._core.learner import Learner, Model, reserved_by
from polareval._core.rows import Missing
from polareval._core.task import Kind, Task
from polareval._core.warn import warn
from polareval._record import (
    HALF,
    Metrics,
    Variance,
)
from polareval._running import Execution, Importance, Shuffles, run, run_final, task_for
from polareval.diagnose import result_checks
from polareval.experiment._results import Results
from polareval.experiment._setup import set_up
from polareval.models import fit_model
from polareval.split import Scheme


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
    checks: bool = True,
    importance: Importance = False,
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

    `checks` looks for leaks ahead of the fits, for `Results.checks`, and warns of each.

    `importance=True` also shuffles each feature among the test rows, for `Results.importance`. A mapping names the sets
    of columns to shuffle together instead.

    Fits run in `jobs` processes, or on an `executor` or Dask client. Those kept in the folder `checkpoint` are not done
    again. By default there is a `progress` bar on terminals and in notebooks.

    >>> import polareval as pe
    >>> results = pe.evaluate(pe.datasets.penguins(), "species", {"baseline": pe.models.Baseline()})
    >>> results.summary().select("metric", pl.col("estimate").round(2)).row(0)
    ('balanced_accuracy', 0.33)
    """
    check_rule(rule)
    execution = Execution(jobs, executor, checkpoint, progress)
    setup = set_up(
        frame,
        target,
        models,
        split=split,
        metrics=metrics,
        positive=positive,
        threshold=threshold,
        features=features,
        weight=weight,
        by=by,
        keep=keep,
        kind=kind,
        final_test=final_test,
        missing=missing,
        variance=variance,
        checks=checks,
    )
    job, metric = setup.job, setup.job.problem.metrics[0]
    shuffles = None if importance is False else Shuffles.of(importance, job, setup.known["row"])
    record, notes = run(replace(job, extra=shuffles), setup.known, execution, setup.facts, setup.groups)
    worsening = None if shuffles is None else importance_of(record, list(shuffles.sets))
    record = replace(record, extras=None)
    statistics = Statistics(record)
    cautions = statistics.cautions() + ([] if shuffles is None else shuffles.cautions(job))
    for caution in cautions:
        warn(caution)
    final = None
    if setup.final_rows is not None:
        winner, _ = choose(statistics.estimates(metric), metric, rule)
        final = final_of(*run_final(job, winner, *setup.final_rows, record, notes))
    findings = Findings(statistics, rule, setup.notes + cautions + notes, final, importance=worsening)
    if setup.checks is not None:
        findings = replace(findings, checks=pl.concat([setup.checks, result_checks(findings)]))
    return Results(findings, Refit(job.learners, job.task, setup.computed))
