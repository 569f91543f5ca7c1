"""Whether probabilities come true, and what acting on them brings."""

import math

import numpy as np
import polars as pl

from polareval._core import logistic
from polareval._core.columns import Column, bind, ratio
from polareval._core.labels import Label
from polareval._core.options import check_whole, is_number
from polareval._core.rows import Missing, Rows
from polareval._measuring import (
    Form,
    OnMeans,
    binary_score,
    builtin,
    calibration_bin,
    measure,
    on_means,
    probability_to_check,
    reaches,
    total,
)
from polareval.errors import InputError


def _binned_gap(rows: Rows, bins: int, positive: Label | None) -> tuple[pl.Expr, pl.Expr]:
    """Each row's outcome less its probability, and its bin."""
    binary = probability_to_check(rows, positive)
    probability = rows.probability(binary.score)
    return binary.actual.cast(pl.Float64) - probability, calibration_bin(probability, bins, binary.score.dtype)


def _gaps_by_bin(rows: Rows, bins: int, positive: Label | None = None) -> list[pl.Expr]:
    gap, own = _binned_gap(rows, bins, positive)
    return [pl.when(own == number).then(gap).otherwise(0.0) for number in range(bins)]


def _ece(rows: Rows, bins: int, positive: Label | None) -> pl.Expr:
    """The declared formula by one sort, where a mean per bin would take a pass over the rows for each."""
    gap, own = _binned_gap(rows, bins, positive)
    gap = rows.only(gap if rows.weight is None else gap * rows.weight).fill_null(0.0)
    numbers, gaps = pl.field("numbers").explode(), pl.field("gaps").explode()
    in_order = numbers.sort()
    running = gaps.sort_by(numbers).cum_sum().filter(in_order.ne_missing(in_order.shift(-1)))
    per_bin = running - running.shift(fill_value=0.0)
    return ratio(bind(total(per_bin.abs()), numbers=own.fill_null(0).implode(), gaps=gap.implode()), rows.count())


def _total_gap(*gaps: pl.Expr) -> pl.Expr:
    return pl.sum_horizontal((gap.abs() for gap in gaps), ignore_nulls=False)


@builtin(
    "probability",
    (0, 1),
    OnMeans(_gaps_by_bin, _total_gap, smooth=False),
    higher_is_better=False,
    title="Expected calibration error",
)
def ece(
    truth: Column,
    score: Column,
    *,
    bins: int = 10,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The expected calibration error: the mean gap between a bin's probabilities and its share of positives.

    Arguments:
        score: The probability of the positive class, from 0 to 1. Of a struct from `proba` without `positive`, it is that
            of each row's most probable class.
        bins: The number of equal-width bins, which are those of `curves.calibration`. A bin holds its upper edge.

    Returns:
        One number per group, in which each bin counts by its rows; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"rain": [0, 0, 1, 1], "chance": [0.25, 0.25, 0.75, 0.75]})
        >>> frame.select(pe.metrics.ece("rain", "chance")).item()
        0.25
    """
    check_whole("bins", bins, 1)
    return measure("ece", lambda rows: _ece(rows, bins, positive), missing, truth=truth, score=score, weight=weight)


def _slope_of(rows: pl.Series) -> float | None:
    table = rows.struct.unnest().filter(pl.col("probability").is_between(0, 1, closed="none"))
    actual, probability, weight = (column.to_numpy() for column in table)
    logit = np.log(probability) - np.log1p(-probability)
    if actual.all() or not actual.any() or logistic.separates(logit, actual):
        return None
    return float(logistic.slope(logit, actual.astype(float), weight).estimate)


def _slope(rows: Rows, positive: Label | None) -> pl.Expr:
    binary, weight = binary_score(rows, positive), pl.lit(1.0) if rows.weight is None else rows.weight
    group = pl.struct(actual=binary.actual, probability=rows.only(rows.probability(binary.score)), weight=weight)
    return group.implode().map_batches(
        lambda groups: pl.Series([_slope_of(own.drop_nulls()) for own in groups], dtype=pl.Float64),
        pl.Float64,
        is_elementwise=True,
    )


@builtin("probability", (-math.inf, math.inf), Form(), higher_is_better=None)
def calibration_slope(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The factor on the logit in a logistic fit of the outcome: 1 is right, and under 1 too extreme.

    It has no direction, so it chooses no winner. Scores of exactly 0 or 1 have no logit, and are left out.

    Arguments:
        score: The probability of the positive class, from 0 to 1.

    Returns:
        One number per group; null with one class, or where the scores separate the classes.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"ill": [0, 0, 0, 1, 0, 1, 1, 1], "risk": [0.1] * 4 + [0.9] * 4})
        >>> round(rows.select(pe.metrics.calibration_slope("ill", "risk")).item(), 3)
        0.5
    """
    return measure(
        "calibration_slope", lambda rows: _slope(rows, positive), missing, truth=truth, score=score, weight=weight
    )


def _benefit(rows: Rows, threshold: float, positive: Label | None = None) -> list[pl.Expr]:
    binary = binary_score(rows, positive)
    rows.probability(binary.score)
    worth = pl.when(binary.actual).then(1.0).otherwise(-threshold / (1 - threshold))
    return [worth * reaches(binary.score, pl.lit(threshold, pl.Float64))]


@builtin("probability", (-math.inf, math.inf), OnMeans(_benefit))
def net_benefit(
    truth: Column,
    score: Column,
    *,
    threshold: float | None = None,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The true positives per row, less the false positives at the price that the threshold implies (Vickers, 2006).

    Arguments:
        score: The probability of the positive class, from 0 to 1.
        threshold: The risk from which one would act, at least 0 and below 1. A false positive costs its odds. None is
            refused.

    Returns:
        One number per group, which is 0 for treating no one; null without rows.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"ill": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
        >>> rows.select(pe.metrics.net_benefit("ill", "risk", threshold=0.2)).item()
        0.4375
    """
    if threshold is None or not is_number(threshold) or not 0 <= threshold < 1:
        raise InputError(
            f"net_benefit needs the risk from which one would act, not {threshold!r}. Pass threshold=0.1 for 10%."
        )
    return on_means(net_benefit, truth, score, weight, missing, positive=positive, threshold=threshold)
