"""The calibration curve."""

from typing import Literal

import polars as pl

from polareval._core.columns import Column, Columns, within
from polareval._core.frames import By, Frame, like, to_polars
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_share, check_whole
from polareval._core.rows import Missing
from polareval._inference import units_in, wilson
from polareval._measuring import calibration_bin
from polareval._thresholds import ACTUAL, ROUNDING, SCORE, Scored, scored
from polareval.curves._typing import curve

_SUMS = ("score", "observed", "count")


def _equal_counts(rows: Scored, bins: int) -> pl.LazyFrame:
    """Edge k is the interpolated quantile at place k (n - 1) / bins. Ties take the place of their first row."""
    keys, mass = rows.by.keys, rows.mass(ACTUAL.is_not_null())
    below = pl.when(SCORE.ne_missing(SCORE.shift())).then(mass.cum_sum().shift(fill_value=0)).forward_fill()
    # A weight below 1 is no count of rows, so the lightest row stands for one.
    last_place = mass.sum() - mass.min().clip(upper_bound=1)
    edges_below = (below / last_place * bins * (1 - ROUNDING)).fill_nan(0).ceil() - 1
    return rows.query.sort("score").with_columns(bin=within(edges_below, keys).clip(0, bins - 1).cast(pl.Int32))


def _with_intervals(units: pl.LazyFrame, keys: list[str], level: float) -> pl.LazyFrame:
    """The bins' sums and Wilson's bounds, from the sums of each independent unit in each bin.

    The trials are as many rows of equal weight as would tell a bin's share as surely. Kish's count of the units is too
    high where the rarer class weighs more, so the count that the share's own variance implies caps it.
    """
    hits, mass = pl.col("observed").cast(pl.Float64), pl.col("count").cast(pl.Float64)
    products = {"hits": hits**2, "both": hits * (mass - hits), "misses": (mass - hits) ** 2}
    table = units.with_columns(**products).group_by(*keys, "bin").agg(pl.col(*_SUMS, *products).sum())
    share, (positives, both, negatives) = (hits / mass).clip(0, 1), map(pl.col, products)
    variance = (positives * (1 - share) ** 2 - 2 * both * share * (1 - share) + negatives * share**2) / mass**2
    kish, implied = mass**2 / (positives + 2 * both + negatives), share * (1 - share) / variance
    lower, upper = wilson(
        share, pl.min_horizontal(kish, pl.when(variance > 0, share > 0, share < 1).then(implied)), level
    )
    return table.with_columns(lower=lower, upper=upper)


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
    group: Columns = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """Whether the probabilities come true: the mean score and the share of positives in each bin.

    Arguments:
        score: The probability of the positive class, from 0 to 1. Of a struct from `proba` without `positive`, it is that
            of each row's most probable class, and `observed` is how often that class is right.
        bins: How many bins. They are numbered from 0 and hold their upper edge.
        strategy: `"uniform"` bins are equally wide. `"quantile"` bins hold about equally many rows; tied scores stay
            together, so some bins may be empty.
        level: A level such as 0.95 adds `lower` and `upper`, Wilson's interval for `observed`. It counts rows of
            unequal weight as fewer, and a row that `Results.predictions` holds several times once. None gives no
            interval.
        group: A column or a list that marks rows which belong together, for the interval. None takes the rows to be
            independent.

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
    table = to_polars(frame)
    units = units_in(table, group, By(table, by, results)) if level is not None else []
    rows = scored(
        table,
        truth,
        score,
        positive,
        by,
        weight,
        missing,
        results=results,
        probability=True,
        top_class=True,
        units=units,
    )
    keys, mass = rows.by.keys, rows.mass(ACTUAL.is_not_null())
    if strategy == "uniform":
        binned = rows.query.with_columns(bin=calibration_bin(SCORE, bins, rows.dtype))
    else:
        binned = _equal_counts(rows, bins)
    sums = binned.with_columns(score=SCORE * mass, observed=rows.mass(ACTUAL), count=mass)
    if units or level is None:
        sums = sums.group_by(*keys, "bin", *(["unit"] if units else [])).agg(pl.col(_SUMS).sum())
    if level is not None:
        sums = _with_intervals(sums, keys, level)
    means = sums.with_columns(pl.col("score", "observed") / pl.col("count"))
    return like(
        frame, rows.by.restore(means.sort(*keys, "bin", descending=[False] * len(keys) + [True], nulls_last=True))
    )
