"""Metrics of forecasts and of their bounds."""

import math

import polars as pl

from polareval._core.columns import Column, ratio
from polareval._core.guards import VALUES
from polareval._core.options import is_number
from polareval._core.rows import Missing, Rows
from polareval._measuring import Form, OnMeans, builtin, measure, on_means, within_bounds
from polareval.errors import InputError
from polareval.metrics._regression.errors import residual


def _sizes(rows: Rows) -> list[pl.Expr]:
    return [residual(rows).abs(), rows["truth"].float().abs()]


def _symmetric_error(rows: Rows) -> list[pl.Expr]:
    return [
        ratio(2 * residual(rows).abs(), rows["truth"].float().abs() + rows["prediction"].float().abs()).fill_null(0.0)
    ]


@builtin("value", (0, math.inf), OnMeans(_sizes, ratio), higher_is_better=False, title="WAPE")
def wape(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The sum of the absolute errors over that of the absolute truths. Unlike `mape`, it allows zeros.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One fraction per group; null if every truth is 0.

    Examples:
        >>> import polareval as pe
        >>> pl.DataFrame({"sold": [0, 8], "guess": [1, 7]}).select(pe.metrics.wape("sold", "guess")).item()
        0.25
    """
    return on_means(wape, truth, prediction, weight, missing)


@builtin("value", (0, 2), OnMeans(_symmetric_error), higher_is_better=False, title="sMAPE")
def smape(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The mean of each absolute error over the mean size of its truth and prediction. Two zeros have no error.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One fraction per group, from 0 to 2; null without rows.

    Examples:
        >>> import polareval as pe
        >>> pl.DataFrame({"sold": [0, 3], "guess": [0, 1]}).select(pe.metrics.smape("sold", "guess")).item()
        0.5
    """
    return on_means(smape, truth, prediction, weight, missing)


@builtin("value", (-math.inf, math.inf), OnMeans(lambda rows: [-residual(rows)]), higher_is_better=None)
def bias(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The mean of prediction less truth. Above 0 the predictions are too high.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One number per group, in truth's unit; null without rows.

    Examples:
        >>> import polareval as pe
        >>> pl.DataFrame({"sold": [2, 8], "guess": [5, 7]}).select(pe.metrics.bias("sold", "guess")).item()
        1.0
    """
    return on_means(bias, truth, prediction, weight, missing)


def _of_bounds(name: str, level: float | None, missing: Missing, **columns: Column | None) -> pl.Expr:
    """The share of the truths within their bounds or, with a `level`, the interval score."""

    def formula(rows: Rows) -> pl.Expr:
        truth, lower, upper = (rows[role].float() for role in ("truth", "lower", "upper"))
        rows.refuse(
            lower > upper, f"{rows['lower']} holds {VALUES}, above {rows['upper']}. Check which is which.", lower
        )
        return ratio(rows.total(within_bounds(truth, lower, upper, level)), rows.count())

    return measure(name, formula, missing, **columns)


@builtin("value", (0, 1), Form(trials="rows", per_row={"upper": ""}), higher_is_better=None)
def coverage(
    truth: Column, lower: Column, upper: Column, *, weight: Column | None = None, missing: Missing = "raise"
) -> pl.Expr:
    """The share of the truths that lie within their bounds, ends included. For 80% bounds it should be 0.8.

    Arguments:
        truth: The column of true values: a name or an expression.
        lower: The column of lower bounds.
        upper: The column of upper bounds.

    Returns:
        One share per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"sold": [2, 8], "low": [1, 1], "high": [5, 5]})
        >>> rows.select(pe.metrics.coverage("sold", "low", "high")).item()
        0.5
    """
    return _of_bounds("coverage", None, missing, truth=truth, lower=lower, upper=upper, weight=weight)


@builtin("value", (0, math.inf), Form(per_row={"upper": ""}), higher_is_better=False)
def interval_score(
    truth: Column,
    lower: Column,
    upper: Column,
    *,
    level: float,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """Winkler's score: the width of the bounds, plus a penalty for how far the truth lies outside. Honest, narrow bounds win.

    Arguments:
        truth: The column of true values: a name or an expression.
        lower: The column of lower bounds.
        upper: The column of upper bounds.
        level: What the bounds claim to cover: a share such as 0.8, or the percentage 80.

    Returns:
        One number per group, in truth's unit; null without rows.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"sold": [2, 8], "low": [1, 1], "high": [5, 5]})
        >>> rows.select(pe.metrics.interval_score("sold", "low", "high", level=0.5)).item()
        10.0
    """
    if not is_number(level) or not 0 < level < 100 or level == 1:
        raise InputError(f"level={level!r} cannot be used. Pass a share such as 0.8, or a percentage such as 80.")
    share = level if level < 1 else level / 100
    return _of_bounds("interval_score", share, missing, truth=truth, lower=lower, upper=upper, weight=weight)
