"""Metrics of predicted numbers."""

import math

import polars as pl

from polareval._core.columns import Column, ratio
from polareval._core.rows import Missing, Rows
from polareval.metrics._expression import measure
from polareval.metrics._forms import OnMeans, OnVariance
from polareval.metrics._native import on_means
from polareval.metrics._registry import builtin


def _residual(rows: Rows) -> pl.Expr:
    for column in (rows["truth"], rows["prediction"]):
        rows.refuse(column.float().is_infinite(), f"{column} holds an infinite value. Remove or replace those rows.")
    return rows["truth"].float() - rows["prediction"].float()


def _squared_error(rows: Rows) -> pl.Expr:
    return _residual(rows) ** 2


def _variance(rows: Rows) -> pl.Expr:
    """The variance of truth in one pass, so that it streams; exactly 0 for a constant."""
    truth = rows.only(rows["truth"].float())
    if rows.weight is not None:
        return _weighted_squares(truth, rows.only(rows.weight).fill_null(0.0)) / _unless_zero(rows.count())
    # Measuring from the first value keeps the digits that a large mean would cancel.
    offset = truth - pl.when(truth.cum_count() == 1).then(truth).forward_fill()
    return ratio(rows.total(offset**2), rows.count()) - ratio(rows.total(offset), rows.count()) ** 2


def _previous(values: pl.Expr, odd: pl.Expr) -> pl.Expr:
    """`values.shift()`, beside which the streaming engine would hold every row while it computes the other sums."""
    last_odd, last_even = (pl.when(side).then(values).forward_fill() for side in (odd, ~odd))
    return pl.when(odd).then(last_even).otherwise(last_odd)


def _weighted_squares(values: pl.Expr, weights: pl.Expr) -> pl.Expr:
    """The sum of squares about the mean, from each row's distance to the running mean (West, 1979).

    A light row can lie any distance from the mean, so values are measured from the heaviest row so far.
    """
    origin = pl.when(weights == weights.cum_max()).then(values).forward_fill()
    mass, odd = weights.cum_sum(), weights.cum_count() % 2 == 1
    offset, earlier_mass, move = values - origin, _previous(mass, odd), origin - _previous(origin, odd)
    moment = ((weights * offset).fill_null(0.0) - (earlier_mass * move).fill_null(0.0)).cum_sum()
    return (weights * (mass / _unless_zero(earlier_mass)) * (offset - moment / mass) ** 2).sum()


def _unless_zero(divisor: pl.Expr) -> pl.Expr:
    """Null in place of 0. `ratio` would compute the divisor twice, and these are costly."""
    return divisor.replace(0.0, None)


@builtin("value", (0, math.inf), OnMeans(lambda rows: [_squared_error(rows)]), higher_is_better=False)
def mse(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The mean squared error."""
    return on_means(mse, truth, prediction, weight, missing)


@builtin("value", (0, math.inf), OnMeans(lambda rows: [_squared_error(rows)], pl.Expr.sqrt), higher_is_better=False)
def rmse(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The root of the mean squared error."""
    return on_means(rmse, truth, prediction, weight, missing)


@builtin("value", (0, math.inf), OnMeans(lambda rows: [_residual(rows).abs()]), higher_is_better=False)
def mae(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The mean absolute error."""
    return on_means(mae, truth, prediction, weight, missing)


@builtin("value", (-math.inf, 1), OnVariance(_squared_error))
def r2(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The share of truth's variance that the predictions explain; null when truth is constant."""

    def formula(rows: Rows) -> pl.Expr:
        return 1 - ratio(rows.total(_squared_error(rows)), rows.count()) / _unless_zero(_variance(rows))

    return measure("r2", formula, missing, truth=truth, prediction=prediction, weight=weight)
