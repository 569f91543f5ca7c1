"""What missing values are filled from, by an expression and by a pipeline step alike."""

from collections.abc import Callable

import polars as pl

from polareval._core.columns import Typed, is_text
from polareval.errors import InputError

Average = Callable[[pl.Expr], pl.Expr]


STATISTICS: dict[str, Average] = {
    "mean": lambda values: values.mean(),
    "median": lambda values: values.median(),
    "mode": lambda values: values.drop_nulls().mode().sort().first(),
}


def known(column: Typed, *, quantity: bool = False) -> pl.Expr:
    """The values with null for NaN. As a `quantity`, integers become floats, so that an average is not cut short."""
    if column.dtype.is_float():
        return column.expr.fill_nan(None)
    if not quantity or column.dtype.is_temporal():
        return column.expr
    if is_text(column.dtype):
        raise InputError(
            f"{column} is {column.dtype}, which has no average. Use mode or category, or cast it to numbers."
        )
    return column.float()
