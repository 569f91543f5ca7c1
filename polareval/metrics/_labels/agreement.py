"""Metrics on predicted labels that treat all classes alike, and so need no positive one."""

from collections.abc import Callable

import polars as pl

from polareval._core.columns import Column, ratio
from polareval._core.labels import Label
from polareval._core.rows import Missing, Rows
from polareval._measuring import OnCounts, Threshold, builtin, on_counts
from polareval._measuring.forms import confusion, per_class

_AnyClasses = Callable[[Rows, pl.Expr, pl.Expr, pl.DataType], pl.Expr]


def _share_right(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth == prediction), rows.count())


def _share_wrong(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth != prediction), rows.count())


def _on_class_table(formula: Callable[[pl.Expr], pl.Expr]) -> _AnyClasses:
    return lambda *labels: formula(per_class.class_table(*labels))


@builtin("label", (0, 1), OnCounts(confusion.accuracy, _share_right, per_class.SHARE_RIGHT, trials="rows"))
def accuracy(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of rows predicted right.

    Arguments:
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.

    Returns:
        One number per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> pets = pl.DataFrame({"pet": ["cat", "cat", "dog", "fox"], "guess": ["cat", "dog", "dog", "fox"]})
        >>> pets.select(pe.metrics.accuracy("pet", "guess")).item()
        0.75
    """
    return on_counts(accuracy, truth, prediction, positive, threshold, weight, missing)


@builtin(
    "label",
    (0, 1),
    OnCounts(confusion.error_rate, _share_wrong, per_class.SHARE_WRONG, trials="rows"),
    higher_is_better=False,
)
def error_rate(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of rows predicted wrong.

    Arguments:
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.

    Returns:
        One number per group, which is 1 less the accuracy; null without rows.

    Examples:
        >>> import polareval as pe
        >>> pets = pl.DataFrame({"pet": ["cat", "cat", "dog", "fox"], "guess": ["cat", "dog", "dog", "fox"]})
        >>> pets.select(pe.metrics.error_rate("pet", "guess")).item()
        0.25
    """
    return on_counts(error_rate, truth, prediction, positive, threshold, weight, missing)


@builtin(
    "label",
    (0, 1),
    OnCounts(
        confusion.balanced_accuracy,
        _on_class_table(per_class.balanced_accuracy),
        per_class.MEAN_RECALL,
        trials="classes",
    ),
)
def balanced_accuracy(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The mean recall of the classes that occur in truth.

    A rare class counts as much as a common one, so always predicting the commoner of two classes gives 0.5.

    Arguments:
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.

    Returns:
        One number per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.balanced_accuracy("ill", "test")).item()  # the mean of 1/2 and 3/4
        0.625
    """
    return on_counts(balanced_accuracy, truth, prediction, positive, threshold, weight, missing)


@builtin(
    "label",
    (-1, 1),
    OnCounts(confusion.mcc, _on_class_table(per_class.mcc), per_class.MCC, trials="classes"),
    title="MCC",
)
def mcc(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """Matthews' correlation between the predicted and the true labels.

    Arguments:
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.

    Returns:
        One number per group, from -1 to 1, and 0 for guessing; null when truth or prediction has one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> round(frame.select(pe.metrics.mcc("ill", "test")).item(), 3)
        0.25
    """
    return on_counts(mcc, truth, prediction, positive, threshold, weight, missing)
