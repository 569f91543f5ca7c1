"""Differences that every resample or fold agrees on. Their spread of 0 gives neither an interval nor a p-value."""

from collections.abc import Sequence

import polars as pl

from polareval.intervals import (
    FLAT,
    LOWER,
    TRIALS,
    UPPER,
    ModelRows,
    has_no_width,
    normal_reach,
    span_of,
    trials_of,
)
from polareval.metrics import Metric

DIFFERENCE, P_VALUE = pl.col("difference"), pl.col("p_value")
SIGN_TEST = 0.5 ** pl.col("freedom")  # the p-value when all rows, groups or folds lean one way


def _replaced(table: pl.DataFrame, **numbers: pl.Expr) -> pl.DataFrame:
    return table.with_columns(pl.when(FLAT).then(value).otherwise(name).alias(name) for name, value in numbers.items())


def without_certainty(table: pl.DataFrame) -> pl.DataFrame:
    """For scores whose rows are not at hand: no bounds in place of those that coincide, and the sign test."""
    return _replaced(
        table.with_columns(flat=has_no_width("difference")),
        lower=pl.lit(None),
        upper=pl.lit(None),
        statistic=pl.when(P_VALUE == 1).then("statistic"),
        p_value=P_VALUE.clip(lower_bound=SIGN_TEST),
    )


def widened_pairs(
    table: pl.DataFrame, keys: Sequence[str], rows: ModelRows, metric: Metric, level: float
) -> pl.DataFrame:
    """Pairs with new bounds in place of those that coincide. `flat` marks those rows.

    Wilson's interval limits the share of rows that are unlike all those seen, and on them either model may be the
    better by the metric's whole range. The test is the one that this interval inverts.
    """
    from scipy import special

    span = span_of(metric)
    table = table.with_columns(flat=has_no_width("difference", span))
    if not table["flat"].any():
        return table
    flat = table.filter(FLAT)
    trials = trials_of({*flat["i"], *flat["j"]}, rows, metric)
    for side, name in (("i", "trials"), ("j", "rival")):
        own = trials.rename({"i": side, "trials": name})
        table = table.join(own, on=[*keys, side], how="left", nulls_equal=True, maintain_order="left")
    table = table.with_columns(TRIALS.clip(upper_bound=pl.col("rival")))
    unseen = normal_reach(level) ** 2 / (TRIALS + normal_reach(level) ** 2)
    z = DIFFERENCE.sign() * (TRIALS * DIFFERENCE.abs() / span).sqrt()
    p_value = pl.Series(2 * special.ndtr(-table.select(z.abs()).to_series().to_numpy()), nan_to_null=True)
    return _replaced(
        table,
        lower=DIFFERENCE - unseen * (span + DIFFERENCE),
        upper=DIFFERENCE + unseen * (span - DIFFERENCE),
        statistic=pl.when(DIFFERENCE == 0).then(0.0).otherwise(z),
        p_value=P_VALUE.clip(lower_bound=pl.lit(p_value).fill_null(SIGN_TEST)),
    ).drop("trials", "rival")


def name_of_test(test: str | pl.Expr) -> pl.Expr:
    """The test's name, and what stood in for it where a difference had no spread."""
    name = pl.lit(test) if isinstance(test, str) else test
    stand_in = pl.when(LOWER < UPPER).then(pl.lit(" (no spread: Wilson)")).otherwise(pl.lit(" (no spread: sign test)"))
    return pl.when(FLAT & (DIFFERENCE != 0)).then(name + stand_in).otherwise(name)
