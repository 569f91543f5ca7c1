"""The label metrics of screening and of selection. They take the arguments of those in `_labels`."""

import polars as pl

from polareval._core.columns import Column
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval.metrics import _counts
from polareval.metrics._forms import OnCounts
from polareval.metrics._native import Average, Threshold, on_counts
from polareval.metrics._registry import builtin


@builtin("label", (0, 1), OnCounts(_counts.recall, trials="positives"))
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
        truth: The true labels.
        prediction: The predicted labels, or scores if there is a `threshold`.
        average: `"macro"`, `"micro"` or `"weighted"`, for more than two classes.
        positive: The positive label, unless truth is Boolean or 0/1.
        threshold: A number or a column. A row whose score reaches it is predicted positive.
        weight: How many rows each row counts as.
        missing: `"drop"` leaves out rows with a null or NaN, which otherwise raise.

    Returns:
        One number per group; null when no row is positive.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.sensitivity("ill", "test")).item()
        0.5
    """
    return on_counts(sensitivity, truth, prediction, positive, threshold, weight, missing, average=average)


@builtin("label", (0, 1), OnCounts(_counts.npv, trials="predicted_negatives"), title="NPV")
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

    Arguments:
        truth: The true labels.
        prediction: The predicted labels, or scores if there is a `threshold`.
        positive: The positive label, unless truth is Boolean or 0/1.
        threshold: A number or a column. A row whose score reaches it is predicted positive.
        weight: How many rows each row counts as.
        missing: `"drop"` leaves out rows with a null or NaN, which otherwise raise.

    Returns:
        One number per group; null when no row is predicted negative.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.npv("ill", "test")).item()
        0.75
    """
    return on_counts(npv, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (-1, 1), OnCounts(_counts.youden, trials="classes"), title="Youden's J")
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

    Arguments:
        truth: The true labels.
        prediction: The predicted labels, or scores if there is a `threshold`.
        positive: The positive label, unless truth is Boolean or 0/1.
        threshold: A number or a column. A row whose score reaches it is predicted positive.
        weight: How many rows each row counts as.
        missing: `"drop"` leaves out rows with a null or NaN, which otherwise raise.

    Returns:
        One number per group, 0 for guessing and 1 for no errors; null when truth has one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.youden("ill", "test")).item()
        0.25
    """
    return on_counts(youden, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (0, 1), OnCounts(_counts.positive_rate, trials="rows"))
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

    Arguments:
        truth: The true labels.
        prediction: The predicted labels, or scores if there is a `threshold`.
        positive: The positive label, unless truth is Boolean or 0/1.
        threshold: A number or a column. A row whose score reaches it is predicted positive.
        weight: How many rows each row counts as.
        missing: `"drop"` leaves out rows with a null or NaN, which otherwise raise.

    Returns:
        One number per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"repaid": [1, 1, 0, 0], "score": [0.9, 0.6, 0.7, 0.1]})
        >>> frame.select(pe.metrics.positive_rate("repaid", "score", threshold=0.5)).item()
        0.75
    """
    return on_counts(positive_rate, truth, prediction, positive, threshold, weight, missing)
