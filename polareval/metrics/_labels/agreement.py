"""Metrics on predicted labels that treat all classes alike, and so need no positive one."""

from collections.abc import Callable

import polars as pl

from polareval._core.columns import Column, ratio
from polareval._core.labels import Label
from polareval._core.rows import Missing, Rows
from polareval._measuring import OnCounts, Threshold, builtin, on_counts
from polareval._measuring.forms import confusion as _counts
from polareval._measuring.forms import per_class as _classes

_AnyClasses = Callable[[Rows, pl.Expr, pl.Expr, pl.DataType], pl.Expr]


def _share_right(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth == prediction), rows.count())


def _share_wrong(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth != prediction), rows.count())


def _on_class_table(formula: Callable[[pl.Expr], pl.Expr]) -> _AnyClasses:
    return lambda *labels: formula(_classes.class_table(*labels))


@builtin("label", (0, 1), OnCounts(_counts.accuracy, _share_right, _classes.SHARE_RIGHT, trials="rows"))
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
        truth: The column of true labels: a name or an expression.
        prediction: The column of predicted labels, or of scores if there is a `threshold`.
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.
        threshold: A number or a column. A row is predicted positive when its score is at least this. With None,
            `prediction` holds labels.
        weight: A column of how many rows each row counts as. None counts each once.
        missing: `"raise"` refuses a null or NaN in any of the columns. `"drop"` leaves those rows out.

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
    OnCounts(_counts.error_rate, _share_wrong, _classes.SHARE_WRONG, trials="rows"),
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
        truth: The column of true labels: a name or an expression.
        prediction: The column of predicted labels, or of scores if there is a `threshold`.
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.
        threshold: A number or a column. A row is predicted positive when its score is at least this. With None,
            `prediction` holds labels.
        weight: A column of how many rows each row counts as. None counts each once.
        missing: `"raise"` refuses a null or NaN in any of the columns. `"drop"` leaves those rows out.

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
        _counts.balanced_accuracy, _on_class_table(_classes.balanced_accuracy), _classes.MEAN_RECALL, trials="classes"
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
        truth: The column of true labels: a name or an expression.
        prediction: The column of predicted labels, or of scores if there is a `threshold`.
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.
        threshold: A number or a column. A row is predicted positive when its score is at least this. With None,
            `prediction` holds labels.
        weight: A column of how many rows each row counts as. None counts each once.
        missing: `"raise"` refuses a null or NaN in any of the columns. `"drop"` leaves those rows out.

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
    "label", (-1, 1), OnCounts(_counts.mcc, _on_class_table(_classes.mcc), _classes.MCC, trials="classes"), title="MCC"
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
        truth: The column of true labels: a name or an expression.
        prediction: The column of predicted labels, or of scores if there is a `threshold`.
        positive: One label to set against all others. None keeps every class apart, however many there are; a
            `threshold` then needs a truth that is Boolean or 0/1.
        threshold: A number or a column. A row is predicted positive when its score is at least this. With None,
            `prediction` holds labels.
        weight: A column of how many rows each row counts as. None counts each once.
        missing: `"raise"` refuses a null or NaN in any of the columns. `"drop"` leaves those rows out.

    Returns:
        One number per group, from -1 to 1, and 0 for guessing; null when truth or prediction has one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> round(frame.select(pe.metrics.mcc("ill", "test")).item(), 3)
        0.25
    """
    return on_counts(mcc, truth, prediction, positive, threshold, weight, missing)
