"""The label metrics of screening and of selection. They take the arguments of those in `_labels`."""

import polars as pl

from polareval._core.columns import Column
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval._measuring import Average, OnCounts, Threshold, builtin, on_counts
from polareval._measuring.forms import confusion


@builtin("label", (0, 1), OnCounts(confusion.recall, trials="positives"))
def sensitivity(
    truth: Column,
    prediction: Column,
    *,
    average: Average | None = None,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of positives that are predicted positive: `recall` under its clinical name.

    Arguments:
        positive: The positive label; every other label is negative, and an `average` is then over those two sides. With
            None, truth must be Boolean or 0/1, unless there is an `average` and no `threshold`.

    Returns:
        One number per group; null when no row is positive.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.sensitivity("ill", "test")).item()
        0.5
    """
    return on_counts(sensitivity, truth, prediction, positive, threshold, weight, missing, average=average)


@builtin("label", (0, 1), OnCounts(confusion.npv, trials="predicted_negatives"), title="NPV")
def npv(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The negative predictive value: the share of predicted negatives that are negative.

    Returns:
        One number per group; null when no row is predicted negative.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.npv("ill", "test")).item()
        0.75
    """
    return on_counts(npv, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (-1, 1), OnCounts(confusion.youden, trials="classes"), title="Youden's J")
def youden(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """Youden's J: sensitivity plus specificity, less 1.

    Returns:
        One number per group, 0 for guessing and 1 for no errors; null when truth has one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.youden("ill", "test")).item()
        0.25
    """
    return on_counts(youden, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (0, 1), OnCounts(confusion.positive_rate, trials="rows"), higher_is_better=None)
def positive_rate(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of rows that are predicted positive.

    It describes a decision and does not judge it. Where models are ranked by it, the highest comes first.

    Returns:
        One number per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"repaid": [1, 1, 0, 0], "score": [0.9, 0.6, 0.7, 0.1]})
        >>> frame.select(pe.metrics.positive_rate("repaid", "score", threshold=0.5)).item()
        0.75
    """
    return on_counts(positive_rate, truth, prediction, positive, threshold, weight, missing)
