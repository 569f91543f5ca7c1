"""`evaluate`: the whole job, from a frame and some learners to `Results`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polareval._adapters import fit_model
from polareval._analysis import Findings, Rule, Statistics, cautions, check_rule, final_of, importance_of
from polareval._core.columns import Column, Columns, sources
from polareval._core.files import PathLike
from polareval._core.frames import Frame, require, to_training
from polareval._core.labels import Label
from polareval._core.options import listing
from polareval._core.rows import Missing
from polareval._core.warn import warn
from polareval._diagnosis import result_checks, reversed_scores
from polareval._kinds import HALF, Metrics
from polareval._learning import Kind, Learner, Model, Task, reserved_by
from polareval._record import Record, Variance
from polareval._running import Execution, Importance, Job, Shuffles, run, run_final, task_for
from polareval.experiment._results import Results
from polareval.experiment._setup import set_up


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


def _importance(record: Record, shuffles: Shuffles, job: Job) -> tuple[pl.DataFrame, list[str]]:
    """The table and its warnings. A shuffle that moves nothing says nothing of how much a model relies on a column."""
    table, unmoved = importance_of(record, list(shuffles.sets)), shuffles.unmoved(job)
    unknown = [name for name, columns in shuffles.sets.items() if set(columns) <= set(unmoved)]
    warning = (
        f"no test fold has two values of {listing(unmoved)}, so a shuffle changes nothing, however much a model "
        "relies on it. For its importance, use larger test folds, such as those of several groups."
    )
    figures = pl.when(~pl.col("feature").is_in(unknown)).then(pl.col("estimate", "lower", "upper")).name.keep()
    return table.with_columns(figures), [warning] if unmoved else []


def evaluate(
    frame: Frame,
    target: Any,
    models: Any,
    *,
    split: Any = None,
    groups: Any = None,
    metrics: Metrics = None,
    rule: Rule = "best",
    champion: str | None = None,
    positive: Label | None = None,
    threshold: float = HALF,
    features: list[str] | None = None,
    weight: Any = None,
    by: Columns = (),
    keep: Columns = (),
    kind: Kind | None = None,
    final_test: float | Column | None = None,
    missing: Missing = "raise",
    variance: Variance = "rows",
    checks: bool = True,
    importance: Importance = False,
    jobs: int = 1,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Results:
    """Which model is best: fit each on the same folds, and measure it on the rows that it did not see.

    A fit that fails is recorded in `Results.fits` with a warning, and its model cannot win. If every model fails, the
    first error is raised.

    Arguments:
        frame: The data: a Polars DataFrame or LazyFrame, a pandas frame, an Arrow table, or a 2-D array, whose
            columns are named `x0, x1, ...`.
        target: The column to predict, by name or as an expression; or its values, as an array or a Series.
        models: Names and their learners: polareval's, estimators in scikit-learn's style, or your own (see
            `models.Learner`). One learner or a list goes by the names of their classes. Each fit starts from a copy.
        split: The scheme that says which rows are tested, with any groups and time order. None means `KFold(10)`.
            A number means that many folds, and a splitter of scikit-learn's gives its own.
        groups: Rows that share it stay on one side of every split: a column, or an array. None leaves it to `split`.
        metrics: One or more names or `Metric`s. The first fixes the winner. With a positive class, None means
            `roc_auc`, `average_precision`, `balanced_accuracy`, `accuracy` and `f_score`. For more classes it means
            `balanced_accuracy`, `accuracy`, `f_score_macro` and `roc_auc`, and in regression `rmse`, `mae` and `r2`.
            Under leave-one-out the ranking metrics are not among them.
        rule: `"best"` picks the best estimate. `"one_se"` picks the first listed model within one standard error of
            that, so list the simplest first.
        champion: The name of the model in use. It stays the choice unless another is shown to be better. None treats
            all models alike.
        positive: The label of the class of interest; every other label is negative. None takes True or 1 of a Boolean
            or 0/1 target, and otherwise singles out no class.
        threshold: The probability from which the positive class is predicted, unless a model sets its own. It is above
            0, and at most 1.
        features: The names of the columns to predict from. None takes every column that has no other role.
        weight: A column or an array of weights, for the fits and the metrics. With None all rows count the same.
        by: Columns that are carried into the predictions, and sliced in the report. They stay features.
        keep: Columns that are carried into the predictions, and are not features, such as an id.
        kind: `"classification"` or `"regression"`. None means regression for scikit-learn's regressors. Otherwise it
            means classification, and asks if the target is whole numbers with over 20 values.
        final_test: A share of the rows, or a Boolean column that marks them. They are set aside first, and only the
            refitted winner is scored on them, for `Results.final`. A share keeps groups whole, and takes the latest
            rows under a time order. None sets no rows aside.
        missing: `"raise"` refuses a row without a target, weight or cost. `"drop"` leaves it out, with a warning.
        variance: `"rows"` takes the test rows of a repeat together, and their variance. `"folds"` gives the textbook's
            mean of the folds' scores with the corrected t, which calls equal models different too often.
        checks: Whether to look for leaks ahead of the fits, for `Results.checks`, and to warn of each.
        importance: True also shuffles each feature among the test rows, for `Results.importance`. A mapping names the
            sets of columns to shuffle together instead.
        jobs: How many processes fit. 1 fits in this one, and -1 in one per core.
        executor: A `concurrent.futures` executor or a Dask client to fit on, in place of `jobs`. None leaves it to
            `jobs`.
        checkpoint: A folder that keeps finished fits, so that they are not done again. None keeps nothing.
        progress: Whether to show a progress bar. None shows one on terminals and in notebooks.

    Returns:
        The `Results`. Start with their `summary`, `select` and `report`.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9] * 3, "late": [0, 0, 0, 1, 1, 1] * 3})
        >>> models = {"baseline": pe.models.Baseline(), "tree": pe.tree.DecisionTree()}
        >>> results = pe.evaluate(rows, "late", models, split=pe.split.KFold(3), metrics="accuracy")
        >>> results.summary().select("model", "metric", "estimate").rows()
        [('baseline', 'accuracy', 0.5), ('tree', 'accuracy', 1.0)]
        >>> results.select().model
        'tree'
    """
    check_rule(rule)
    execution = Execution(jobs, executor, checkpoint, progress)
    setup = set_up(
        frame,
        target,
        models,
        split=split,
        groups=groups,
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
        champion=champion,
    )
    job, metric = setup.job, setup.job.problem.metrics[0]
    shuffles = None if importance is False else Shuffles.of(importance, job, setup.known["row"])
    record, notes = run(replace(job, extra=shuffles), setup.known, execution, setup.facts, setup.groups)
    worsening, unshuffled = (None, []) if shuffles is None else _importance(record, shuffles, job)
    record = replace(record, extras=None)
    statistics = Statistics(record)
    warnings = cautions(statistics) + unshuffled
    for caution in warnings:
        warn(caution)
    final = None
    if setup.final_rows is not None:
        winner = statistics.winner(metric, rule)
        final = final_of(*run_final(job, winner, *setup.final_rows, record, notes))
    findings = Findings(statistics, rule, setup.notes + warnings + notes, final, importance=worsening)
    if setup.checks is not None:
        findings = replace(
            findings, checks=pl.concat([reversed_scores(findings), setup.checks, result_checks(findings)])
        )
    return Results(findings, Refit(job.learners, job.task, setup.computed))
