"""Metrics on predicted labels that single out a positive class.

All take `(truth, prediction)`. With `threshold`, a number or a column, `prediction` is a score and a row is predicted
positive when it reaches the threshold. With `positive`, every other label is negative.
"""

import math

import polars as pl

from polareval._core.columns import Column
from polareval._core.labels import Label
from polareval._core.options import check_number
from polareval._core.rows import Missing
from polareval._measuring import Average, Counts, OnCounts, Threshold, builtin, on_counts
from polareval._measuring.forms import confusion as _counts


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
    """The geometric mean of recall and specificity.

    Returns:
        One number per group, 0 if either class is always missed; null when truth has one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> round(frame.select(pe.metrics.g_mean("ill", "test")).item(), 3)  # the root of 1/2 times 3/4
        0.612
    """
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
    """The share of predicted positives that are positive.

    Arguments:
        positive: The positive label; every other label is negative, and an `average` is then over those two sides. With
            None, truth must be Boolean or 0/1, unless there is an `average` and no `threshold`.

    Returns:
        One number per group; null when no row is predicted positive. In an average, a class that is never predicted has
            precision 0.

    Examples:
        >>> import polareval as pe
        >>> loans = pl.DataFrame({"status": ["bad", "ok", "bad", "ok"], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> loans.select(pe.metrics.precision("status", "score", positive="bad", threshold=0.5)).item()
        0.5
        >>> pets = pl.DataFrame({"pet": ["cat", "cat", "dog", "fox"], "guess": ["cat", "dog", "dog", "fox"]})
        >>> pets.select(pe.metrics.precision("pet", "guess", average="macro")).item()  # the mean of 1, 1/2 and 1
        0.833...
    """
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
    """The share of positives that are predicted positive.

    Arguments:
        positive: The positive label; every other label is negative, and an `average` is then over those two sides. With
            None, truth must be Boolean or 0/1, unless there is an `average` and no `threshold`.

    Returns:
        One number per group; null when no row is positive. In a macro average, a class that occurs only in the
            predictions has recall 0.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.recall("ill", "test")).item()
        0.5
    """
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
    """The share of negatives that are predicted negative.

    Returns:
        One number per group; null when no row is negative.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.specificity("ill", "test")).item()
        0.75
    """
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
    """The share of negatives that are predicted positive.

    Returns:
        One number per group, which is 1 less the specificity; null when no row is negative.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.false_positive_rate("ill", "test")).item()
        0.25
    """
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
    """The weighted harmonic mean of precision and recall.

    Arguments:
        beta: How many times as much recall matters as precision, 0 or more. 1 gives F1, and above 1 favours recall.
        positive: The positive label; every other label is negative, and an `average` is then over those two sides. With
            None, truth must be Boolean or 0/1, unless there is an `average` and no `threshold`.

    Returns:
        One number per group, 0 when there are errors and no true positives; null when no row is positive or predicted
            positive.

    Examples:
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
    """The mean cost per row, given the cost of each kind of error.

    Arguments:
        false_positive: What it costs to predict a negative row positive: a number of 0 or more, or a column.
        false_negative: What it costs to miss a positive row: a number of 0 or more, or a column such as the amount
            lent.

    Returns:
        One number per group, in which right predictions cost nothing; null without rows.

    Examples:
        >>> import polareval as pe
        >>> loans = pl.DataFrame({"bad": [1, 1, 0, 0], "refused": [1, 0, 1, 0], "amount": [500, 300, 200, 100]})
        >>> loans.select(pe.metrics.cost("bad", "refused", false_positive=20, false_negative="amount")).item()
        80.0
    """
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
    """How many rows are true positives, false positives, false negatives and true negatives.

    Returns:
        A struct of `tp, fp, fn, tn` per group: Int64 counts, or Float64 sums of weights.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0, 0], "test": [1, 0, 1, 0, 0, 0]})
        >>> frame.select(pe.metrics.confusion("ill", "test")).item()
        {'tp': 1, 'fp': 1, 'fn': 1, 'tn': 3}
    """
    dtype = pl.Int64 if weight is None else pl.Float64

    def formula(counts: Counts) -> pl.Expr:
        return pl.struct(getattr(counts, name).cast(dtype).alias(name) for name in _counts.NAMES)

    return on_counts(confusion, truth, prediction, positive, threshold, weight, missing, form=OnCounts(formula))
