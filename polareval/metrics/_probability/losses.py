"""Metrics of predicted probabilities."""

import math
import sys

import polars as pl

from polareval._core.columns import Column, bind, ratio
from polareval._core.guards import VALUES
from polareval._core.labels import Label
from polareval._core.options import check_whole
from polareval._core.rows import Missing, Rows
from polareval._measuring import (
    ClassScore,
    OnMeans,
    binary_score,
    builtin,
    calibration_bin,
    class_scores,
    has_classes,
    measure,
    on_means,
    own_score,
    total,
)

_EPSILON = sys.float_info.epsilon
_ROUNDING = 0.005  # what each probability may be off by when a file keeps two decimals


def _distributions(rows: Rows) -> list[ClassScore]:
    classes = class_scores(rows)
    mass = pl.sum_horizontal(rows.probability(each.score) for each in classes)
    message = f"the probabilities of a row of {rows['score']} add up to {VALUES}. Divide them by their sum."
    rows.refuse((mass - 1).abs() > _ROUNDING * len(classes) + 1e-9, message, mass)
    return classes


def _surprise(rows: Rows, positive: Label | None = None) -> list[pl.Expr]:
    if has_classes(rows, positive):
        chance = own_score(_distributions(rows))
    else:
        binary = binary_score(rows, positive)
        probability = rows.probability(binary.score)
        chance = pl.when(binary.actual).then(probability).otherwise(1 - probability)
    return [-chance.clip(_EPSILON, 1 - _EPSILON).log()]


def _squared_miss(rows: Rows, positive: Label | None = None) -> list[pl.Expr]:
    if not has_classes(rows, positive):
        binary = binary_score(rows, positive)
        return [(binary.actual.cast(pl.Float64) - rows.probability(binary.score)) ** 2]
    classes = _distributions(rows)
    miss = pl.sum_horizontal((each.actual.cast(pl.Float64) - each.score.float()) ** 2 for each in classes)
    return [miss / 2 if len(classes) == 2 else miss]


def _binned_gap(rows: Rows, bins: int, positive: Label | None) -> tuple[pl.Expr, pl.Expr]:
    """Each row's outcome less its probability, and its bin."""
    binary = binary_score(rows, positive)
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


@builtin("probability", (0, math.inf), OnMeans(_surprise), higher_is_better=False)
def log_loss(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The mean of -ln(probability of the true class), with probabilities kept 2.2e-16 away from 0 and 1.

    Arguments:
        score: The probability of the positive class, from 0 to 1; or a struct from `proba`, whose probabilities add up
            to 1 on each row.
        positive: The positive label; every other label is negative. With None, truth must be Boolean or 0/1, unless
            `score` is a struct.

    Returns:
        One number per group, in which lower is better; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"rain": [1, 0], "chance": [0.75, 0.5]})
        >>> round(frame.select(pe.metrics.log_loss("rain", "chance")).item(), 3)  # the mean of -ln 0.75 and -ln 0.5
        0.49
    """
    return on_means(log_loss, truth, score, weight, missing, positive=positive)


@builtin("probability", (0, 2), OnMeans(_squared_miss, trials="rows"), higher_is_better=False, title="Brier score")
def brier(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The mean squared error of the probabilities: from 0 to 1 for two classes, and from 0 to 2 for more.

    Arguments:
        score: The probability of the positive class, from 0 to 1; or a struct from `proba`, whose probabilities add up
            to 1 on each row.
        positive: The positive label; every other label is negative. With None, truth must be Boolean or 0/1, unless
            `score` is a struct.

    Returns:
        One number per group, in which lower is better; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"rain": [1, 0], "chance": [0.75, 0.5]})
        >>> frame.select(pe.metrics.brier("rain", "chance")).item()  # the mean of 0.25² and 0.5²
        0.15625
    """
    return on_means(brier, truth, score, weight, missing, positive=positive)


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
        score: The probability of the positive class, from 0 to 1.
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
