"""`learning_curve`: the run of `evaluate`, on growing shares of each fold's training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polareval._analysis import learning_points
from polareval._core.columns import Column, Columns
from polareval._core.files import PathLike
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.options import is_number
from polareval._core.rows import Missing
from polareval._core.warn import warn
from polareval._kinds import HALF, Metrics
from polareval._learning import Kind
from polareval._record import Variance
from polareval._running import Execution, Key, SharesJob, TrainingScores, run
from polareval._splitting import Nested
from polareval.errors import InputError
from polareval.experiment._setup import set_up


def _checked(shares: Sequence[float]) -> list[float]:
    given = list(shares) if isinstance(shares, Iterable) else []
    if not given or not all(is_number(share) and 0 < share <= 1 for share in given):
        raise InputError(
            f"shares={shares!r} cannot be used. Pass parts of the training rows, above 0 and at most 1, "
            "such as [0.1, 0.5, 1]."
        )
    return sorted({float(share) for share in given})


def _at(model: str, share: float) -> str:
    return f"{model} at share {share}"


def learning_curve(
    frame: Frame,
    target: Any,
    models: Any,
    *,
    shares: Sequence[float] = (0.1, 0.25, 0.5, 1),
    split: Any = None,
    groups: Any = None,
    metrics: Metrics = None,
    positive: Label | None = None,
    threshold: float = HALF,
    features: list[str] | None = None,
    weight: Any = None,
    keep: Columns = (),
    kind: Kind | None = None,
    final_test: float | Column | None = None,
    missing: Missing = "raise",
    variance: Variance = "rows",
    checks: bool = True,
    jobs: int = 1,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Whether more rows would help: each model's score when it is fitted on growing shares of the training rows.

    The test rows stay the same, and each smaller training set lies inside the larger ones. Strata keep their
    proportions and groups stay whole; under a time order the latest training rows are taken. Every argument but
    `shares` is as in `evaluate`.

    Arguments:
        frame: The data.
        target: The column to predict.
        models: Names and their learners.
        shares: Parts of each fold's training rows, or groups: above 0, and at most 1. At 1 the estimates are those of
            `evaluate`.
        split: The scheme that says which rows are tested. None means `KFold(10)`. A bootstrap with another estimator
            than `"out_of_bag"` is refused.
        groups: Rows that share it stay on one side of every split: a column, or an array. None leaves it to `split`.
        metrics: One or more names or `Metric`s. None takes the defaults of `evaluate`.
        positive: The label of the class of interest. None takes True or 1 of a Boolean or 0/1 target, and otherwise
            singles out no class.
        threshold: The probability from which the positive class is predicted, unless a model sets its own.
        features: The names of the columns to predict from. None takes every column that has no other role.
        weight: Each row's weight, for both the fits and the metrics. With None all rows count the same.
        keep: Columns that are not features, such as an id.
        kind: `"classification"` or `"regression"`. None is as in `evaluate`.
        final_test: A share of the rows, or a Boolean column that marks them. They are set aside as `evaluate` does, and
            never scored here. None sets no rows aside.
        missing: `"raise"` refuses a row without a target, weight or cost. `"drop"` leaves it out, with a warning.
        variance: Whether estimates and intervals come from the `"rows"` or the scores of the `"folds"`, as in `evaluate`.
        checks: Whether to look for leaks ahead of the fits, and to warn of each.
        jobs: How many processes fit. 1 fits in this one, and -1 in one per core.
        executor: A `concurrent.futures` executor or a Dask client to fit on, in place of `jobs`. None leaves it to
            `jobs`.
        checkpoint: A folder that keeps finished fits, so that they are not done again. None keeps nothing.
        progress: Whether to show a progress bar. None shows one on terminals and in notebooks.

    Returns:
        `model, share, train_rows, metric, estimate, lower, upper, train_estimate`, with 95% intervals. `train_rows` is
            the mean over the folds, and `train_estimate` the mean score on those rows. Where a fit fails, the scores
            are null, with a warning.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9] * 3, "late": [0, 0, 0, 1, 1, 1] * 3})
        >>> models, split = {"tree": pe.tree.DecisionTree()}, pe.split.KFold(3)
        >>> curve = pe.learning_curve(rows, "late", models, shares=[1 / 6, 1], split=split, metrics="accuracy")
        >>> curve.select("train_rows", "estimate").rows()  # two rows are too few for the tree to split
        [(2, 0.5), (12, 1.0)]
    """
    shares = _checked(shares)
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
        by=(),
        keep=keep,
        kind=kind,
        final_test=final_test,
        missing=missing,
        variance=variance,
        checks=checks,
    )
    whole = setup.job
    if whole.estimator != "out_of_bag":
        raise InputError(
            f"estimator={whole.estimator!r} corrects a score toward that of a fit on all rows, so it has no meaning at "
            "a share of them. Use Bootstrap without an estimator, or KFold."
        )
    points = {_at(model, share): (model, share) for model in whole.learners for share in shares}
    learners = {name: whole.learners[model] for name, (model, _) in points.items()}
    job = SharesJob(
        **vars(replace(whole, learners=learners, extra=TrainingScores(setup.known, whole.problem.metrics))),
        shares={name: share for name, (_, share) in points.items()},
        nested=Nested.of(whole.frame, whole.task, whole.scheme),
    )
    record, _ = run(job, setup.known, execution, setup.facts, setup.groups)
    table, cautions = learning_points(record)
    for caution in cautions:
        warn(caution)
    folds, first = record.fits.select("repeat", "fold").unique(maintain_order=True).rows(), next(iter(whole.learners))
    sizes = {
        share: round(sum(int(job.fold_of(Key(_at(first, share), *fold)).train.sum()) for fold in folds) / len(folds))
        for share in shares
    }
    places = pl.DataFrame(
        [(name, model, share, sizes[share]) for name, (model, share) in points.items()],
        ["point", "model", "share", "train_rows"],
        orient="row",
    )
    return places.join(table.rename({"model": "point"}), on="point", maintain_order="left_right").drop("point")
