"""Metrics of predicted numbers."""

import math

import polars as pl

from polareval._core.columns import Column, bind, ratio
from polareval._core.guards import VALUES
from polareval._core.options import check_number
from polareval._core.rows import Missing, Rows
from polareval._measuring import Form, OnMeans, OnVariance, builtin, measure, on_means


def residual(rows: Rows) -> pl.Expr:
    for column in (rows["truth"], rows["prediction"]):
        rows.refuse(column.float().is_infinite(), f"{column} holds an infinite value. Remove or replace those rows.")
    return rows["truth"].float() - rows["prediction"].float()


def _squared_error(rows: Rows) -> pl.Expr:
    return residual(rows) ** 2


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

    A light row can lie any distance from the mean, so values are measured from the heaviest row so far. Struct fields
    would save repeating the running values, but a streaming group-by fails on them under `r2(...).first()`.
    """
    origin = pl.when(weights == weights.cum_max()).then(values).forward_fill()
    mass, odd = weights.cum_sum(), weights.cum_count() % 2 == 1
    offset, earlier_mass, move = values - origin, _previous(mass, odd), origin - _previous(origin, odd)
    moment = ((weights * offset).fill_null(0.0) - (earlier_mass * move).fill_null(0.0)).cum_sum()
    return (weights * (mass / _unless_zero(earlier_mass)) * (offset - moment / mass) ** 2).sum()


def _unless_zero(divisor: pl.Expr) -> pl.Expr:
    """Null in place of 0. `ratio` would compute the divisor twice, and these are costly."""
    return divisor.replace(0.0, None)


@builtin("value", (0, math.inf), OnMeans(lambda rows: [_squared_error(rows)]), higher_is_better=False, title="MSE")
def mse(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The mean squared error.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One number per group, in the square of truth's unit; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [2, 4, 8, 16], "forecast": [3, 4, 6, 20]})
        >>> frame.select(pe.metrics.mse("sold", "forecast")).item()
        5.25
    """
    return on_means(mse, truth, prediction, weight, missing)


@builtin(
    "value",
    (0, math.inf),
    OnMeans(lambda rows: [_squared_error(rows)], pl.Expr.sqrt),
    higher_is_better=False,
    title="RMSE",
)
def rmse(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The root of the mean squared error.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One number per group, in truth's unit; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [2, 4, 8, 16], "forecast": [3, 4, 6, 20]})
        >>> round(frame.select(pe.metrics.rmse("sold", "forecast")).item(), 3)
        2.291
    """
    return on_means(rmse, truth, prediction, weight, missing)


@builtin("value", (0, math.inf), OnMeans(lambda rows: [residual(rows).abs()]), higher_is_better=False, title="MAE")
def mae(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The mean absolute error.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One number per group, in truth's unit; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [2, 4, 8, 16], "forecast": [3, 4, 6, 20]})
        >>> frame.select(pe.metrics.mae("sold", "forecast")).item()
        1.75
    """
    return on_means(mae, truth, prediction, weight, missing)


@builtin("value", (-math.inf, 1), OnVariance(_squared_error), title="R²")
def r2(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The share of truth's variance that the predictions explain.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One number per group: 1 without errors, 0 for predicting the mean, and below 0 for worse than that. It is null
            when truth is constant.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [2, 4, 8, 16], "forecast": [3, 4, 6, 20]})
        >>> round(frame.select(pe.metrics.r2("sold", "forecast")).item(), 3)
        0.817
    """

    def formula(rows: Rows) -> pl.Expr:
        return 1 - ratio(rows.total(_squared_error(rows)), rows.count()) / _unless_zero(_variance(rows))

    return measure("r2", formula, missing, truth=truth, prediction=prediction, weight=weight)


def _relative_error(rows: Rows) -> list[pl.Expr]:
    """Each row's error as a share of its truth, and whether it has no such share."""
    truth = rows["truth"].float()
    return [ratio(residual(rows), truth).abs().fill_null(0.0), truth == 0]


def _unless_any(mean: pl.Expr, undefined: pl.Expr) -> pl.Expr:
    return pl.when(undefined == 0).then(mean)


def _pinball(rows: Rows, quantile: float) -> list[pl.Expr]:
    error = residual(rows)
    return [pl.max_horizontal(float(quantile) * error, (float(quantile) - 1) * error)]


def _poisson_deviance(rows: Rows) -> list[pl.Expr]:
    count, rate = rows["truth"].float(), rows["prediction"].float()
    rows.refuse(count < 0, f"{rows['truth']} holds {VALUES}. poisson_deviance needs counts of 0 or more.", count)
    fix = "poisson_deviance needs predictions above 0: use a model with a log link, or clip them."
    rows.refuse(rate <= 0, f"{rows['prediction']} holds {VALUES}. {fix}", rate)
    surprise = pl.when(count > 0).then(count * (count / rate).log()).otherwise(0.0)
    return [2 * (surprise - residual(rows)).clip(lower_bound=0)]


def _median_error(rows: Rows) -> pl.Expr:
    error = rows.only(residual(rows).abs())
    if rows.weight is None:
        return error.median()
    weights = rows.only(rows.weight).sort_by(error, nulls_last=True)
    errors, reached = pl.field("errors").explode(), pl.field("reached").explode()
    half = pl.field("reached").list.max() / 2
    # Where half the weight ends between two errors, up to rounding, the median lies midway.
    lower, upper = (errors.filter(reached >= half * slack).first() for slack in (1 - 1e-12, 1 + 1e-12))
    return bind((lower + upper) / 2, errors=error.sort(nulls_last=True).implode(), reached=weights.cum_sum().implode())


@builtin("value", (0, math.inf), OnMeans(_relative_error, _unless_any), higher_is_better=False, title="MAPE")
def mape(truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise") -> pl.Expr:
    """The mean absolute error relative to truth, as a fraction: 0.25 is 25%.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One number per group; null when a truth is 0.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [2, 4, 8, 16], "forecast": [3, 4, 6, 20]})
        >>> frame.select(pe.metrics.mape("sold", "forecast")).item()
        0.25
    """
    return on_means(mape, truth, prediction, weight, missing)


@builtin("value", (0, math.inf), Form(), higher_is_better=False)
def median_absolute_error(
    truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise"
) -> pl.Expr:
    """The median of the absolute errors, which a few wild ones do not move.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.

    Returns:
        One number per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [2, 4, 8, 16], "forecast": [3, 4, 6, 20]})
        >>> frame.select(pe.metrics.median_absolute_error("sold", "forecast")).item()
        1.5
    """
    return measure("median_absolute_error", _median_error, missing, truth=truth, prediction=prediction, weight=weight)


@builtin("value", (0, math.inf), OnMeans(_pinball), higher_is_better=False, title="Pinball loss")
def pinball(
    truth: Column,
    prediction: Column,
    *,
    quantile: float = 0.5,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The mean pinball loss, which is least for predictions of the given quantile.

    Arguments:
        truth: The column of true values: a name or an expression.
        prediction: The column of predicted values.
        quantile: The quantile that is predicted, from 0 to 1. A unit too low costs `quantile`, and a unit too high the
            rest of 1.

    Returns:
        One number per group, at `quantile=0.5` half of `mae`; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [2, 4, 8, 16], "forecast": [3, 4, 6, 20]})
        >>> frame.select(pe.metrics.pinball("sold", "forecast", quantile=0.75)).item()
        0.6875
    """
    check_number("quantile", quantile, 0, 1)
    return on_means(pinball, truth, prediction, weight, missing, quantile=quantile)


@builtin("value", (0, math.inf), OnMeans(_poisson_deviance), higher_is_better=False)
def poisson_deviance(
    truth: Column, prediction: Column, *, weight: Column | None = None, missing: Missing = "raise"
) -> pl.Expr:
    """The mean Poisson deviance, for predictions of counts or rates.

    Arguments:
        truth: The true counts or rates, 0 or more.
        prediction: Their predicted means, above 0.

    Returns:
        One number per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"claims": [0, 2], "expected": [0.5, 2.0]})
        >>> frame.select(pe.metrics.poisson_deviance("claims", "expected")).item()
        0.5
    """
    return on_means(poisson_deviance, truth, prediction, weight, missing)
