"""Expressions that fill null and NaN, and keep the column's name.

`fit_on` is a Boolean column: what is filled in comes from those rows alone.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polareval._core.columns import Column, Columns, Typed, as_list, col, is_text, with_types, within
from polareval._core.filling import STATISTICS, Average, known
from polareval._core.guards import Check, guarded
from polareval._core.times import in_order
from polareval._learning import ROUNDING
from polareval.errors import InputError


def _sources(values: pl.Expr, typed: dict[str, Typed]) -> pl.Expr:
    if (fit_on := typed.get("fit_on")) is None:
        return values
    if fit_on.dtype != pl.Boolean:
        raise InputError(f"{fit_on} is {fit_on.dtype}, but must be Boolean: true on the rows to learn from.")
    return pl.when(fit_on.expr).then(values)


def nothing_known(column: object) -> str:
    return f"{column} has no known value to learn from. Drop it, for instance with pe.impute.drop_columns."


def _by_statistic(name: str, column: Column, by: Columns, fit_on: Column | None) -> pl.Expr:
    def build(typed: dict[str, Typed]) -> pl.Expr:
        values = known(typed["imputed"], quantity=name != "mode")
        sources, statistic = _sources(values, typed), STATISTICS[name]
        checks = [Check((sources.count() == 0) & (values.len() > 0), nothing_known(typed["imputed"]))]
        if name == "mean" and typed["imputed"].dtype.is_float():
            message = f"{typed['imputed']} holds an infinite value, so it has no mean. Use median."
            checks.append(Check(sources.is_infinite().any(), message))
        if keys := as_list(by):
            values = values.fill_null(within(statistic(sources), keys))
        return values.fill_null(guarded(statistic(sources), checks))

    return with_types({"imputed": column, "fit_on": fit_on}, build)


def mean(column: Column, *, by: Columns = None, fit_on: Column | None = None) -> pl.Expr:
    """Fill with the mean. A `by` group without a known value gets the mean of all groups.

    Returns:
        The filled column, under its own name. Integers become Float64. Text, an infinite value, or no known value to
            learn from raises `pe.InputError`.

    Examples:
        >>> import polareval as pe
        >>> pl.DataFrame({"x": [1, 2, None]}).select(pe.impute.mean("x"))["x"].to_list()
        [1.0, 2.0, 1.5]
        >>> frame = pl.DataFrame({"x": [1, 2, 90, None], "train": [True, True, False, False]})
        >>> frame.select(pe.impute.mean("x", fit_on="train"))["x"].to_list()
        [1.0, 2.0, 90.0, 1.5]
    """
    return _by_statistic("mean", column, by, fit_on)


def median(column: Column, *, by: Columns = None, fit_on: Column | None = None) -> pl.Expr:
    """Fill with the median. A `by` group without a known value gets the median of all groups.

    Returns:
        The filled column, under its own name. Integers become Float64. Text, or no known value to learn from, raises
            `pe.InputError`.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"shop": list("aaaabb"), "x": [1, 2, 9, None, 40, None]})
        >>> frame.select(pe.impute.median("x", by="shop"))["x"].to_list()
        [1.0, 2.0, 9.0, 2.0, 40.0, 40.0]
    """
    return _by_statistic("median", column, by, fit_on)


def mode(column: Column, *, by: Columns = None, fit_on: Column | None = None) -> pl.Expr:
    """Fill with the commonest known value; of several, the first in sorted or Enum order.

    A `by` group without a known value gets the commonest of all groups.

    Returns:
        The filled column, with its own name and type. No known value to learn from raises `pe.InputError`.

    Examples:
        >>> import polareval as pe
        >>> pl.DataFrame({"pet": ["dog", "cat", "dog", None]}).select(pe.impute.mode("pet"))["pet"].to_list()
        ['dog', 'cat', 'dog', 'dog']
    """
    return _by_statistic("mode", column, by, fit_on)


def regression(column: Column, predictors: Columns, *, by: Columns = None, fit_on: Column | None = None) -> pl.Expr:
    """Fill with a least-squares fit, with an intercept, on the complete rows.

    Arguments:
        predictors: The numeric column, or columns, to predict from; None is refused. A missing predictor counts as its
            mean over the complete rows.
        by: A column or a list, whose groups each get a fit of their own. None takes all rows together.

    Returns:
        The filled column, as Float64 under its own name. A fit needs more complete rows than predictors, and no
            infinite value, or it raises `pe.InputError`.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"rooms": [1, 2, 3, 4], "area": [30, 50, None, 90]})
        >>> frame.select(pe.impute.regression("area", "rooms").round(1))["area"].to_list()
        [30.0, 50.0, 70.0, 90.0]
    """
    inputs: dict[str, Column | None] = {f"predictor {i + 1}": c for i, c in enumerate(as_list(predictors))}
    if not inputs:
        raise InputError("regression needs predictors. Name at least one column, or use mean.")

    def build(typed: dict[str, Typed]) -> pl.Expr:
        target = typed["imputed"]

        def fitted(batch: Sequence[pl.Series]) -> pl.Series:
            table = np.column_stack([series.to_numpy() for series in batch])
            if np.isinf(table).any():
                raise InputError(f"{target} or one of its predictors holds an infinite value. Replace it with null.")
            rows = table[~np.isnan(table).any(axis=1)]
            if len(rows) <= len(inputs) and len(table):
                raise InputError(
                    f"{target} has {len(rows)} complete rows to learn from, but needs {len(inputs) + 1}. "
                    "Use fewer predictors or groups, or use mean."
                )
            if not len(table):
                return batch[0]
            varies = np.ptp(rows, axis=0) > ROUNDING * abs(rows).max(axis=0)
            centre, spread = rows.mean(axis=0), np.where(varies, rows.std(axis=0), np.inf)[1:]
            slopes = np.linalg.lstsq((rows[:, 1:] - centre[1:]) / spread, rows[:, 0] - centre[0])[0]
            return pl.Series(centre[0] + np.nan_to_num((table[:, 1:] - centre[1:]) / spread) @ slopes)

        values = target.float().fill_nan(None)
        columns = [_sources(values, typed), *(typed[role].float() for role in inputs)]
        estimates = pl.map_batches([c.alias(str(i)) for i, c in enumerate(columns)], fitted, pl.Float64)
        return values.fill_null(within(estimates, as_list(by)))

    return with_types({"imputed": column, **inputs, "fit_on": fit_on}, build)


def _from_neighbours(
    column: Column, fill: Average, quantity: bool, order_by: Columns, by: Columns, fit_on: Column | None
) -> pl.Expr:
    order: dict[str, Column | None] = {f"order_by {i + 1}": c for i, c in enumerate(as_list(order_by))}

    def build(typed: dict[str, Typed]) -> pl.Expr:
        values = known(typed["imputed"], quantity=quantity)
        filled, keys = fill(_sources(values, typed)), [col(key) for key in as_list(by)]
        times = [in_order(typed[role]) for role in order]
        if order:
            filled = filled.over(keys or None, order_by=[*(time for time, _ in times), pl.int_range(pl.len())])
        else:
            filled = within(filled, keys)
        checks = [Check((values.count() == 0) & (values.len() > 0), nothing_known(typed["imputed"]))]
        if quantity and typed["imputed"].dtype.is_float():
            checks.append(
                Check(values.is_infinite().any(), f"{typed['imputed']} holds an infinite value. Use previous.")
            )
        checks += [
            Check(
                typed[role].missing.any(),
                f"order_by column {typed[role].name!r} holds null or NaN. Fill or drop those rows.",
            )
            for role in order
        ]
        checks += [check for _, own in times for check in own]
        return values.fill_null(guarded(filled, checks))

    return with_types({"imputed": column, **order, "fit_on": fit_on}, build)


def previous(column: Column, *, order_by: Columns = None, by: Columns = None, fit_on: Column | None = None) -> pl.Expr:
    """Fill with the last known value before.

    Arguments:
        order_by: A column or a list that puts the rows in order, without nulls. None takes the frame's order.

    Returns:
        The filled column, with its own name and type, and its rows in the frame's order. Rows ahead of the first known
            value stay null.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"day": [3, 1, 2, 4], "price": [None, None, 5, 7]})
        >>> frame.select(pe.impute.previous("price", order_by="day"))["price"].to_list()
        [5, None, 5, 7]
    """
    return _from_neighbours(column, lambda values: values.forward_fill(), False, order_by, by, fit_on)


def adjacent(column: Column, *, order_by: Columns = None, by: Columns = None, fit_on: Column | None = None) -> pl.Expr:
    """Fill with the mean of the known values before and after; at either end, with the one that there is.

    Arguments:
        order_by: A column or a list that puts the rows in order, without nulls. None takes the frame's order.

    Returns:
        The filled column, under its own name, and its rows in the frame's order. Integers become Float64. A `by` group
            without a known value stays null.

    Examples:
        >>> import polareval as pe
        >>> pl.DataFrame({"x": [1, None, None, 4, None]}).select(pe.impute.adjacent("x"))["x"].to_list()
        [1.0, 2.5, 2.5, 4.0, 4.0]
    """

    def between(values: pl.Expr) -> pl.Expr:
        before, after = values.forward_fill(), values.backward_fill()
        middle = pl.when(before == after).then(before).otherwise(before + (after - before) / 2)
        return pl.coalesce(middle, before, after)

    return _from_neighbours(column, between, True, order_by, by, fit_on)


def category(column: Column, label: str = "missing") -> pl.Expr:
    """Fill with a category of its own.

    Arguments:
        label: The text of that category.

    Returns:
        The filled column, under its own name. An Enum gains the label, and a column that is not text becomes text.

    Examples:
        >>> import polareval as pe
        >>> pl.DataFrame({"pet": ["cat", None]}).select(pe.impute.category("pet", "unknown"))["pet"].to_list()
        ['cat', 'unknown']
    """
    if not isinstance(label, str):
        raise InputError(f"label={label!r} cannot be used. Pass text, or use fill_null for a constant.")

    def build(typed: dict[str, Typed]) -> pl.Expr:
        dtype = typed["imputed"].dtype
        if isinstance(dtype, pl.Enum):
            dtype = pl.Enum(list(dict.fromkeys([*dtype.categories, label])))
        return known(typed["imputed"]).cast(pl.String).fill_null(label).cast(dtype if is_text(dtype) else pl.String)

    return with_types({"imputed": column}, build)
