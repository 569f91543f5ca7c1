"""Metrics on predicted labels.

All take `(truth, prediction)`. With `threshold`, a number or a column, `prediction` is a score and a row is predicted
positive when it reaches the threshold. With `positive`, every other label is negative.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import polars as pl

from polareval._core.columns import Column, ratio
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_number, is_number
from polareval._core.rows import Missing, Rows
from polareval.errors import InputError
from polareval.metrics import _classes, _counts
from polareval.metrics._counts import Counts
from polareval.metrics._expression import measure
from polareval.metrics._predictions import comparable, predicted_positive

Average = Literal["macro", "micro", "weighted"]
Threshold = float | Column | None
_AnyClasses = Callable[[Rows, pl.Expr, pl.Expr, pl.DataType], pl.Expr]


def _label_metric(
    name: str,
    binary: Callable[[Counts], pl.Expr],
    truth: Column,
    prediction: Column,
    positive: Label | None,
    threshold: Threshold,
    weight: Column | None,
    missing: Missing,
    *,
    any_classes: _AnyClasses | None = None,
    average: Average | None = None,
) -> pl.Expr:
    """`binary` on the confusion counts; or, where no class is singled out, `any_classes` or an average."""
    cut_column = threshold if isinstance(threshold, str | pl.Expr) else None
    if threshold is not None and cut_column is None and not is_number(threshold):
        raise InputError(f"threshold={threshold!r} cannot be used. Pass a number or a column.")
    if average is not None:
        check_choice("average", average, ("macro", "micro", "weighted"))
    singled_out = positive is not None or threshold is not None

    def formula(rows: Rows) -> pl.Expr:
        if not singled_out and (average or any_classes):
            actual, predicted, dtype = comparable(rows)
            if any_classes and dtype != pl.Boolean:
                return any_classes(rows, actual, predicted, dtype)
        else:
            cut = rows["threshold"].float() if cut_column is not None else None
            if cut is None and threshold is not None:
                cut = pl.lit(threshold, pl.Float64)
            actual, dtype = rows.is_positive("truth", positive), pl.Boolean()
            predicted = predicted_positive(rows, positive, cut)
        if average:
            return _classes.averaged(_classes.class_table(rows, actual, predicted, dtype), binary, average)
        # These are not bound as struct fields, which would keep a group-by from streaming.
        cells = (actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted)
        return binary(Counts(*map(rows.count, cells)))

    return measure(name, formula, missing, truth=truth, prediction=prediction, threshold=cut_column, weight=weight)


def _share_right(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth == prediction), rows.count())


def _share_wrong(rows: Rows, truth: pl.Expr, prediction: pl.Expr, _: pl.DataType) -> pl.Expr:
    return ratio(rows.count(truth != prediction), rows.count())


def _on_class_table(formula: Callable[[pl.Expr], pl.Expr]) -> _AnyClasses:
    return lambda *labels: formula(_classes.class_table(*labels))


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
    return _label_metric(
        "accuracy", _counts.accuracy, truth, prediction, positive, threshold, weight, missing, any_classes=_share_right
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
    return _label_metric(
        "error_rate",
        _counts.error_rate,
        truth,
        prediction,
        positive,
        threshold,
        weight,
        missing,
        any_classes=_share_wrong,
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
    general = _on_class_table(_classes.balanced_accuracy)
    return _label_metric(
        "balanced_accuracy",
        _counts.balanced_accuracy,
        truth,
        prediction,
        positive,
        threshold,
        weight,
        missing,
        any_classes=general,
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
    """Matthews' correlation; null when truth or prediction has one class."""
    general = _on_class_table(_classes.mcc)
    return _label_metric(
        "mcc", _counts.mcc, truth, prediction, positive, threshold, weight, missing, any_classes=general
    )


def kappa(
    truth: Column,
    prediction: Column,
    *,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """Cohen's kappa: agreement beyond chance, as a share of the most there could be."""
    general = _on_class_table(_classes.kappa)
    return _label_metric(
        "kappa", _counts.kappa, truth, prediction, positive, threshold, weight, missing, any_classes=general
    )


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
    return _label_metric("g_mean", _counts.g_mean, truth, prediction, positive, threshold, weight, missing)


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
    return _label_metric(
        "precision", _counts.precision, truth, prediction, positive, threshold, weight, missing, average=average
    )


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
    return _label_metric(
        "recall", _counts.recall, truth, prediction, positive, threshold, weight, missing, average=average
    )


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
    return _label_metric("specificity", _counts.specificity, truth, prediction, positive, threshold, weight, missing)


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
    return _label_metric(
        "false_positive_rate", _counts.false_positive_rate, truth, prediction, positive, threshold, weight, missing
    )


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
    formula = partial(_counts.f_score, beta=beta)
    return _label_metric("f_score", formula, truth, prediction, positive, threshold, weight, missing, average=average)


def cost(
    truth: Column,
    prediction: Column,
    *,
    false_positive: float = 1,
    false_negative: float = 1,
    positive: Label | None = None,
    threshold: Threshold = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The mean cost per row, given the cost of each kind of error."""
    check_number("false_positive", false_positive)
    check_number("false_negative", false_negative)
    formula = partial(_counts.cost, false_positive=false_positive, false_negative=false_negative)
    return _label_metric("cost", formula, truth, prediction, positive, threshold, weight, missing)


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

    return _label_metric("confusion", formula, truth, prediction, positive, threshold, weight, missing)
