"""The kinds of feature column, and how each becomes a number."""

import sys
from collections.abc import Mapping
from typing import Any

import polars as pl

from polareval._core.columns import col, dtypes_of, is_missing, is_text, values_of
from polareval._core.foreign import are_numbers, spelt
from polareval._core.frames import require
from polareval.errors import InputError

Types = Mapping[str, pl.DataType]
ROUNDING = 4 * sys.float_info.epsilon  # relative


def kind_of(name: str, dtype: pl.DataType) -> str:
    if is_text(dtype):
        return "text"
    if isinstance(dtype, pl.Date | pl.Datetime):
        return "date"
    if dtype.is_temporal():
        return "duration"
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return "number"
    raise InputError(
        f"feature column {name!r} is {dtype}, which cannot be learnt from. Cast it, or leave it out with features=."
    )


def _is_blank(values: pl.Series) -> bool:
    return bool(values.to_frame().select(is_missing(pl.first(), values.dtype).all()).item())


def conformed(frame: pl.DataFrame, trained: Types) -> tuple[pl.DataFrame, Types]:
    """A frame to predict for, checked against the training types, and the types that those columns have in it.

    A column without values can have come as any type.
    """
    require(frame.columns, feature=list(trained))
    schema, changed = dtypes_of(frame, trained), []
    if schema == trained:
        return frame, trained
    for name, dtype in trained.items():
        if schema[name] == dtype:
            continue
        values = values_of(frame, name)
        if dtype == pl.Null or _is_blank(values):
            changed.append(pl.lit(None, dtype).alias(name))
        elif dtype == pl.Boolean and values.dtype.is_numeric() and set(values.drop_nulls().unique()) <= {0, 1}:
            changed.append(col(name).cast(pl.Boolean))
        elif values.dtype.is_numeric() and isinstance(dtype, pl.Enum) and are_numbers(dtype.categories):
            changed.append(spelt(col(name)).alias(name))
        elif kind_of(name, dtype) != kind_of(name, values.dtype):
            raise InputError(
                f"feature column {name!r} is {values.dtype}, but was {dtype} in training. Cast it to that type."
            )
    frame = frame.with_columns(changed)
    return frame, dtypes_of(frame, trained)


def spread_of(values: pl.Expr, ddof: int, *, of_arrays: bool = False) -> pl.Expr:
    """The standard deviation of finite floats; null where they differ by rounding alone, as 0.3 and 0.1 + 0.2 do.

    `of_arrays` asks for that of each array in a column of them.
    """

    def over(numbers: pl.Expr) -> Any:
        return numbers.arr if of_arrays else numbers

    # Dividing by a power of two changes no digit, and keeps the squares from overflowing.
    low, high = over(values).min(), over(values).max()
    unit = 2 ** pl.max_horizontal(-low, high).log(2).floor()
    return pl.when(high / unit - low / unit > ROUNDING).then(over(values / unit).std(ddof) * unit).fill_nan(None)


def as_number(name: str, dtype: pl.DataType) -> pl.Expr:
    """Float64: dates as days since 1970 and times and durations as seconds, whatever their unit."""
    values, kind = col(name), kind_of(name, dtype)
    if dtype == pl.Date:
        return values.to_physical().cast(pl.Float64)
    if kind == "number":
        return values.cast(pl.Float64)
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(dtype, "time_unit", "ns")]
    return values.to_physical().cast(pl.Float64) / per_second / (86_400 if kind == "date" else 1)
