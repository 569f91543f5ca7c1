"""Metrics from totals that are folded in a batch at a time, where their expressions would hold every row."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import cast

import polars as pl

from polareval._core.columns import Column, Columns, ratio
from polareval._core.frames import By, Frame, check_positive, checked_select, like, rows_of, to_polars
from polareval._core.labels import Label
from polareval._core.rows import Missing, Rows
from polareval._measuring import OnCounts, OnMeans, OnVariance, reaches
from polareval._thresholds import folded
from polareval.curves._typing import curve
from polareval.errors import InputError
from polareval.metrics import Metric, get

WEIGHT = pl.col("weight")


def _checked(frame: pl.LazyFrame, rows: Rows, by: By, **more: pl.Expr) -> pl.LazyFrame:
    weight = pl.lit(1.0) if rows.weight is None else rows.weight
    return checked_select(frame, rows, *by.exprs, weight=weight, **more)


def _value(metric: Metric, rows: Rows, positive: Label | None, weight: pl.Expr | None) -> pl.Expr:
    """The metric on the columns `truth` and `prediction`, whose errors give the user's names for them."""
    truth, prediction = (pl.col(role).alias(rows[role].name) for role in ("truth", "prediction"))
    return metric(truth, prediction, positive=positive, weight=weight)


def _from_cells(frame: pl.LazyFrame, rows: Rows, by: By, positive: Label | None, metrics: list[Metric]) -> pl.LazyFrame:
    """Rows that no label metric can tell apart become one row, with the weight of them all."""
    outcomes = {}
    for metric in metrics:
        form, options = metric.form, metric.options
        assert isinstance(form, OnCounts)
        threshold = options.get("threshold")
        cut = None if threshold is None else pl.lit(threshold, pl.Float64)
        form.labels(rows, options.get("positive", positive), cut, options.get("average"))  # for its checks of each row
        outcomes[f"at {threshold}"] = rows["prediction"].expr if cut is None else reaches(rows["prediction"], cut)
    query = _checked(frame, rows, by, truth=rows["truth"].expr, prediction=rows["prediction"].expr, **outcomes)
    cells = folded(query, [*by.keys, "truth", *outcomes], [pl.col("prediction").first(), WEIGHT.sum()])
    return by.aggregate(cells, *(_value(metric, rows, positive, WEIGHT) for metric in metrics))


def _from_moments(frame: pl.LazyFrame, rows: Rows, by: By, metric: Metric) -> pl.LazyFrame:
    """A group's `mean` is measured from an `origin` in its heaviest part, so that a large truth cancels no digits."""
    assert isinstance(metric.form, OnVariance)
    loss, zero = metric.form.loss(rows), pl.lit(0.0)
    query = _checked(frame, rows, by, loss=loss, origin=rows["truth"].float(), mean=zero, squares=zero)
    origin = pl.col("origin").get(WEIGHT.arg_max())
    offset = pl.col("origin") - origin + pl.col("mean")
    mean = (WEIGHT * offset).sum() / WEIGHT.sum()
    squares = pl.col("squares").sum() + (WEIGHT * (offset - mean) ** 2).sum()
    totals = [WEIGHT.sum(), pl.col("loss").sum(), origin, mean.alias("mean"), squares.alias("squares")]
    moments = folded(query.with_columns(pl.col("loss") * WEIGHT), by.keys, totals)
    return moments.select(*by.keys, (1 - ratio(pl.col("loss"), pl.col("squares"))).alias(metric.name))


def _from_sums(frame: pl.LazyFrame, rows: Rows, by: By, positive: Label | None, metrics: list[Metric]) -> pl.LazyFrame:
    query = _checked(frame, rows, by, truth=rows["truth"].expr, prediction=rows["prediction"].expr)
    weight = None if rows.weight is None else WEIGHT
    return by.aggregate(query, *(_value(metric, rows, positive, weight) for metric in metrics))


def _streaming(metrics: str | Metric | Sequence[str | Metric]) -> list[Metric]:
    several = isinstance(metrics, Sequence) and not isinstance(metrics, str)
    chosen = [get(metric) for metric in cast(Sequence[str | Metric], metrics if several else [metrics])]
    names = [metric.name for metric in chosen]
    if not names or len(set(names)) < len(names):
        raise InputError(
            f"metrics are named {names}. Pass one or more, each with a name of its own: pe.metrics.get(..., name=)."
        )
    for metric in chosen:
        if metric.columns or not isinstance(metric.form, OnCounts | OnMeans | OnVariance):
            raise InputError(
                f"metric {metric.name!r} cannot be computed from totals of truth and prediction. "
                "Use its expression or, for AUC and average precision, curves.areas."
            )
    return chosen


@curve
def measures(
    frame: Frame,
    truth: Column,
    prediction: Column,
    metrics: str | Metric | Sequence[str | Metric],
    *,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """Label, probability and regression metrics per group, in memory that does not grow with the rows of a scan.

    The values are those of the expressions. Memory grows with the groups, times the pairs of labels that occur.

    Arguments:
        truth: The column of true labels or values: a name or an expression.
        prediction: The column that the metrics take as their second argument.
        metrics: One or a list: names, or a `Metric` from `pe.metrics.get` for options such as `average` and
            `threshold`. Metrics that sort, a `cost` per row and metrics of your own are refused.
        positive: The positive label. With None, a metric that needs one takes a truth that is Boolean or 0/1.
        missing: `"raise"` refuses a null or NaN in truth, prediction or weight. `"drop"` leaves those rows out.

    Returns:
        A row per group, in sorted order, with the `by` columns and a column per metric; null where a metric is
            undefined.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.LazyFrame({"pet": ["cat", "dog", "fox", "fox"], "guess": ["cat", "dog", "fox", "cat"]})
        >>> macro = pe.metrics.get("recall", average="macro")
        >>> pe.curves.measures(rows, "pet", "guess", ["accuracy", macro]).collect().row(0, named=True)
        {'accuracy': 0.75, 'recall': 0.833...}
    """
    frame, chosen = to_polars(frame), _streaming(metrics)
    groups = By(frame, by, [metric.name for metric in chosen])
    for label in {metric.options.get("positive", positive) for metric in chosen}:
        check_positive(frame, truth, label)
    rows = partial(rows_of, frame, missing, {"truth": truth, "prediction": prediction, "weight": weight})
    labels = [metric for metric in chosen if isinstance(metric.form, OnCounts)]
    variances = [metric for metric in chosen if isinstance(metric.form, OnVariance) and groups.keys]
    sums = [metric for metric in chosen if metric not in labels + variances]
    tables = [_from_moments(frame.lazy(), rows(), groups, metric) for metric in variances]
    for part, compute in ((labels, _from_cells), (sums, _from_sums)):
        if part:
            tables.append(compute(frame.lazy(), rows(), groups, positive, part))
    if groups.keys:
        table = reduce(lambda a, b: a.join(b, on=groups.keys, nulls_equal=True), tables)
        table = table.sort(groups.keys, nulls_last=True)
    else:
        table = reduce(lambda a, b: a.join(b, how="cross"), tables)
    return like(frame, groups.restore(table))
