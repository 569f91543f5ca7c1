"""Metrics of predicted probabilities."""

import math
import sys

import polars as pl

from polareval._core.columns import Column
from polareval._core.labels import Label
from polareval._core.rows import Missing, Rows
from polareval._measuring import OnMeans, binary_score, builtin, distributions, has_classes, on_means, own_score

_EPSILON = sys.float_info.epsilon


def _surprise(rows: Rows, positive: Label | None = None) -> list[pl.Expr]:
    if has_classes(rows, positive):
        chance = own_score(distributions(rows))
    else:
        binary = binary_score(rows, positive)
        probability = rows.probability(binary.score)
        chance = pl.when(binary.actual).then(probability).otherwise(1 - probability)
    return [-chance.clip(_EPSILON, 1 - _EPSILON).log()]


def _squared_miss(rows: Rows, positive: Label | None = None) -> list[pl.Expr]:
    if not has_classes(rows, positive):
        binary = binary_score(rows, positive)
        return [(binary.actual.cast(pl.Float64) - rows.probability(binary.score)) ** 2]
    classes = distributions(rows)
    miss = pl.sum_horizontal((each.actual.cast(pl.Float64) - each.score.float()) ** 2 for each in classes)
    return [miss / 2 if len(classes) == 2 else miss]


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
