"""The kinds of feature column, and how each becomes a number."""

import polars as pl

from polareval._core.columns import col, is_text
from polareval.errors import InputError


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


def check_same_kind(name: str, trained: pl.DataType, given: pl.DataType) -> None:
    if pl.Null not in (trained, given) and kind_of(name, trained) != kind_of(name, given):
        raise InputError(f"feature column {name!r} is {given}, but was {trained} in training. Cast it to that type.")


def as_number(name: str, dtype: pl.DataType) -> pl.Expr:
    """Float64: dates as days since 1970 and times and durations as seconds, whatever their unit."""
    values, kind = col(name), kind_of(name, dtype)
    if dtype == pl.Date:
        return values.to_physical().cast(pl.Float64)
    if kind == "number":
        return values.cast(pl.Float64)
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(dtype, "time_unit", "ns")]
    return values.to_physical().cast(pl.Float64) / per_second / (86_400 if kind == "date" else 1)
