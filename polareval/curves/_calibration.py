"""The calibration curve."""

from typing import Literal

import polars as pl

from polareval._core.columns import Column, Columns, within
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_share, check_whole
from polareval._core.rows import Missing
from polareval.curves._criteria import ROUNDING
from polareval.curves._scored import ACTUAL, SCORE, Scored, scored
from polareval.curves._typing import curve
from polareval.intervals import wilson
from polareval.metrics import calibration_bin


def _equal_counts(rows: Scored, bins: int) -> pl.LazyFrame:
    """Edge k is the interpolated quantile at place k (n - 1) / bins. Ties take the place of their first row."""
    keys, mass = rows.by.keys, rows.mass(ACTUAL.is_not_null())
    below = pl.when(SCORE.ne_missing(SCORE.shift())).then(mass.cum_sum().shift(fill_value=0)).forward_fill()
    # A weight below 1 is no count of rows, so the lightest row stands for one.
    last_place = mass.sum() - mass.min().clip(upper_bound=1)
    edges_below = (below / last_place * bins * (1 - ROUNDING)).fill_nan(0).ceil() - 1
    return rows.query.sort("score").with_columns(bin=within(edges_below, keys).clip(0, bins - 1).cast(pl.Int32))


def _effective_rows() -> pl.Expr:
    """How many rows of equal weight would tell a bin's share as surely. Without weights, its rows.

    Kish's count is too high where the rarer class weighs more, so the one from the share's own variance caps it.
    """
    share, total = pl.col("observed"), pl.col("count").cast(pl.Float64)
    positives, negatives = pl.col("positive_squares"), pl.col("negative_squares")
    variance = (positives * (1 - share) ** 2 + negatives * share**2) / total**2
    mixed = (share > 0) & (share < 1) & (negatives > 0)
    return pl.min_horizontal(total**2 / (positives + negatives), pl.when(mixed).then(share * (1 - share) / variance))


@curve
def calibration(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    bins: int = 10,
    strategy: Literal["uniform", "quantile"] = "uniform",
    level: float | None = None,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """Whether the probabilities come true: the mean score and the share of positives in each bin.

    Arguments:
        frame: The predictions: a Polars or pandas frame, or an Arrow table. A LazyFrame gives a LazyFrame.
        truth: The column of true labels: a name or an expression.
        score: The probability of the positive class, from 0 to 1.
        bins: How many bins. They are numbered from 0 and hold their upper edge.
        strategy: `"uniform"` bins are equally wide. `"quantile"` bins hold about equally many rows; tied scores stay
            together, so some bins may be empty.
        level: A level such as 0.95 adds `lower` and `upper`, Wilson's interval for `observed`. It takes the rows to be
            independent, and counts rows of unequal weight as fewer. None gives no interval.
        positive: The positive label; every other label is negative. With None, truth must be Boolean or 0/1.
        by: A column or a list, whose groups each get their own rows. These columns come first in the result. None takes
            all rows together.
        weight: A column of how many rows each row counts as. None counts each once.
        missing: `"raise"` refuses a null or NaN in truth, score or weight. `"drop"` leaves those rows out.

    Returns:
        A row per bin that has rows, from the highest down, with `bin, score, observed, count`: the bin's number, its
            mean score, its share of positives, and its rows or the sum of their weights.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 0, 0], "s": [0.4, 0.3, 0.2, 0.1]})
        >>> table = pe.curves.calibration(frame, "y", "s", bins=2, strategy="quantile", level=0.95)
        >>> table.select("bin", "observed", pl.col("lower", "upper").round(2)).rows()
        [(1, 0.5, 0.09, 0.91), (0, 0.0, 0.0, 0.66)]
    """
    check_whole("bins", bins, 1)
    check_choice("strategy", strategy, ("uniform", "quantile"))
    results = ["bin", "score", "observed", "count"]
    if level is not None:
        check_share("level", level)
        results += ["lower", "upper"]
    rows = scored(frame, truth, score, positive, by, weight, missing, results=results, probability=True)
    keys, mass, count = rows.by.keys, rows.mass(ACTUAL.is_not_null()), pl.col("count")
    if strategy == "uniform":
        binned = rows.query.with_columns(bin=calibration_bin(SCORE, bins, rows.dtype))
    else:
        binned = _equal_counts(rows, bins)
    table = (
        binned.with_columns(score=SCORE * mass, observed=rows.mass(ACTUAL), count=mass)
        .with_columns(positive_squares=rows.mass(ACTUAL) ** 2, negative_squares=rows.mass(~ACTUAL) ** 2)
        .group_by(*keys, "bin")
        .agg(pl.col("score", "observed", "count", "positive_squares", "negative_squares").sum())
        .with_columns(pl.col("score", "observed") / count)
        .sort(*keys, "bin", descending=[False] * len(keys) + [True], nulls_last=True)
    )
    if level is not None:
        lower, upper = wilson(pl.col("observed").clip(0, 1), _effective_rows(), level)
        table = table.with_columns(lower=lower, upper=upper)
    return like(frame, rows.by.restore(table))
