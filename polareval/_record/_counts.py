"""Tables of counts that add up. They stand in for predictions that are too many to hold."""

from dataclasses import dataclass

import polars as pl

from polareval._core.frames import rows_of
from polareval._core.rows import Rows
from polareval._record._problem import Problem
from polareval.metrics import Metric, OnCounts, OnMeans, OnThresholds, OnVariance, cells_of, reaches

BLOCKS = 100  # of rows or groups, for the jackknife
WHOLE = -1  # in place of a `by` column's number


@dataclass(frozen=True, eq=False)
class Counts:
    """`by` numbers the `by` columns, `slice` their values, and `i` the models."""

    sums: pl.DataFrame  # `by, slice, block, rows, mass`, and the weighted sum of each model's `terms_of`
    cells: pl.DataFrame  # `i, by, slice, block, bin, positives, negatives`; slices have coarser bins
    bins: pl.DataFrame  # `i, by, bin, low, high`: the least and the greatest score in each bin
    areas: pl.DataFrame  # `i, roc_auc, average_precision`, exact, on all the rows
    slices: pl.DataFrame  # a column of values per `by` column, padded with nulls
    groups: pl.LazyFrame | None = None  # `row` and the group columns, if the blocks hold whole groups


def can_count(metric: Metric) -> bool:
    known = isinstance(metric.form, OnCounts | OnMeans | OnThresholds | OnVariance)
    return known and not metric.columns and not {"average", "k"} & set(metric.options)  # the top k may lie inside a bin


def key_of(problem: Problem, metric: Metric) -> str:
    """What a metric's sums are stored under. All label metrics at one threshold share theirs."""
    if isinstance(metric.form, OnCounts):
        return f"cells at {metric.options.get('threshold', problem.threshold):.17g}"
    return f"{metric.builtin} {metric.settings}"


def terms_of(
    problem: Problem, metric: Metric, batch: pl.DataFrame, output: str, centre: float
) -> tuple[Rows, list[pl.Expr]]:
    """The numbers per row whose sums give the metric, after the checks of `Rows`. Ranking metrics have none."""
    rows, form = rows_of(batch, "raise", {"truth": "truth", "score": output, "prediction": output}), metric.form
    if isinstance(form, OnCounts):
        cut = pl.lit(metric.options.get("threshold", problem.threshold), pl.Float64)
        return rows, cells_of(rows.is_positive("truth", problem.positive), reaches(rows["score"], cut))
    if isinstance(form, OnMeans):
        positive = {"positive": problem.positive} if metric.takes("positive") else {}
        return rows, list(form.terms(rows, **metric.settings, **positive))
    if isinstance(form, OnVariance):
        centred = rows["truth"].float() - centre
        return rows, [form.loss(rows), centred, centred**2]
    return rows, []
