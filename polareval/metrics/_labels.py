"""Metrics on predicted labels.

All take `(truth, prediction)`. With `threshold`, a number or a column, `prediction` is a score and a row is predicted
positive when it reaches the threshold. With `positive`, every other label is negative.
"""

import math
from collections.abc import Callable

import polars as pl

from polareval._core.columns import Column, ratio
from polareval._core.labels import Label
from polareval._core.options import check_number
from polareval._core.rows import Missing, Rows
from polareval.metrics import _classes, _counts
from polareval.metrics._counts import Counts
from polareval.metrics._forms import OnCounts
from polareval.metrics._native import Average, Threshold, on_counts
from polareval.metrics._registry import builtin

_AnyClasses = Callable[[Rows, pl.Expr, pl.Expr, pl.DataType], pl.Expr]


def _share_right(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth == prediction), rows.count())


def _share_wrong(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth != prediction), rows.count())


def _on_class_table(formula: Callable[[pl.Expr], pl.Expr]) -> _AnyClasses:
    return lambda *labels: formula(_classes.class_table(*labels))


@builtin("label", (0, 1), OnCounts(_counts.accuracy, _share_right, trials="rows", equals="share_right"))
def accuracy(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of rows predicted right."""
    return on_counts(accuracy, truth, prediction, positive, threshold, weight, missing)


@builtin(
    "label",
    (0, 1),
    OnCounts(_counts.error_rate, _share_wrong, trials="rows", equals="share_wrong"),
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
    """The share of rows predicted wrong."""
    return on_counts(error_rate, truth, prediction, positive, threshold, weight, missing)


@builtin(
    "label", (0, 1), OnCounts(_counts.balanced_accuracy, _on_class_table(_classes.balanced_accuracy), trials="classes")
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
    """The mean recall of the classes that occur in truth."""
    return on_counts(balanced_accuracy, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (-1, 1), OnCounts(_counts.mcc, _on_class_table(_classes.mcc), trials="classes"), title="MCC")
def mcc(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """Matthews' correlation; null when truth or prediction has one class."""
    return on_counts(mcc, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (0, 1), OnCounts(_counts.g_mean, trials="classes"), title="G-mean")
def g_mean(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The geometric mean of recall and specificity."""
    return on_counts(g_mean, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (0, 1), OnCounts(_counts.precision, trials="predicted_positives"))
def precision(
    truth: Column,
    prediction: Column,
    *,
    average: Average | None = None,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of predicted positives that are positive; null when none is predicted."""
    return on_counts(precision, truth, prediction, positive, threshold, weight, missing, average=average)


@builtin("label", (0, 1), OnCounts(_counts.recall, trials="positives"))
def recall(
    truth: Column,
    prediction: Column,
    *,
    average: Average | None = None,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of positives that are predicted positive."""
    return on_counts(recall, truth, prediction, positive, threshold, weight, missing, average=average)


@builtin("label", (0, 1), OnCounts(_counts.specificity, trials="negatives"))
def specificity(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of negatives that are predicted negative."""
    return on_counts(specificity, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (0, 1), OnCounts(_counts.false_positive_rate, trials="negatives"), higher_is_better=False)
def false_positive_rate(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The share of negatives that are predicted positive."""
    return on_counts(false_positive_rate, truth, prediction, positive, threshold, weight, missing)


@builtin("label", (0, 1), OnCounts(_counts.f_score, trials="not_tn"), title="F-score")
def f_score(
    truth: Column,
    prediction: Column,
    *,
    beta: float = 1,
    average: Average | None = None,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The weighted harmonic mean of precision and recall; `beta` above 1 favours recall.

    >>> import polareval as pe
    >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
    >>> frame.select(pe.metrics.f_score("y", "s", threshold=0.5)).item()
    0.8
    """
    check_number("beta", beta)
    return on_counts(f_score, truth, prediction, positive, threshold, weight, missing, average=average, beta=beta)


@builtin(
    "label",
    (0, math.inf),
    OnCounts(_counts.cost, per_row={"false_positive": "fp", "false_negative": "fn"}),
    higher_is_better=False,
)
def cost(
    truth: Column,
    prediction: Column,
    *,
    false_positive: float | Column = 1,
    false_negative: float | Column = 1,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The mean cost per row, given the cost of each kind of error: a number, or a column such as the amount lent."""
    for name, amount in (("false_positive", false_positive), ("false_negative", false_negative)):
        if not isinstance(amount, str | pl.Expr):
            check_number(name, amount)
    return on_counts(
        cost,
        truth,
        prediction,
        positive,
        threshold,
        weight,
        missing,
        false_positive=false_positive,
        false_negative=false_negative,
    )


def confusion(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """A struct of `tp, fp, fn, tn`: Int64 counts, or Float64 sums of weights."""
    dtype = pl.Int64 if weight is None else pl.Float64

    def formula(counts: Counts) -> pl.Expr:
        return pl.struct(getattr(counts, name).cast(dtype).alias(name) for name in _counts.NAMES)

    return on_counts(confusion, truth, prediction, positive, threshold, weight, missing, form=OnCounts(formula))
