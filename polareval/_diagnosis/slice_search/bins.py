"""A column of any type as numbered bins, and a run of bins as a condition in SQL."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import is_text

_BINS = 200
_FEW = 12  # so many distinct numbers are each a bin
_DAYS = 30  # times that span more days are cut between days
_NAN = "CAST('NaN' AS DOUBLE)"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    for kind, word in ((datetime, "TIMESTAMP"), (date, "DATE"), (time, "TIME")):
        if isinstance(value, kind):
            return f"{word} '{value}'"
    return repr(value)


@dataclass(frozen=True, eq=False)
class Bins:
    """With an order, bin i ends at `marks[i]` and a last one is open. Without, bin i is the value `marks[i]`
    and the last one is every rarer value. After these comes the bin of missing values.
    """

    sql: str
    codes: NDArray[np.uint8]
    marks: list[Any]
    ordered: bool
    has_nan: bool = False

    @property
    def missing(self) -> int:
        return len(self.marks) + 1

    def condition(self, first: int, last: int) -> str:
        """The rows in the bins from `first` to `last`."""
        if first == self.missing:
            return f"({self.sql} IS NULL OR {self.sql} = {_NAN})" if self.has_nan else f"{self.sql} IS NULL"
        if not self.ordered:
            return f"{self.sql} = {_literal(self.marks[first])}"
        parts = []
        if first > 0:
            parts.append(f"{self.sql} > {_literal(self.marks[first - 1])}")
        if last < len(self.marks):
            return " AND ".join([*parts, f"{self.sql} <= {_literal(self.marks[last])}"])
        parts = parts or [f"{self.sql} IS NOT NULL"]
        if self.has_nan:  # Polars sorts NaN above every number
            parts.append(f"{self.sql} <> {_NAN}")
        return " AND ".join(parts)


def _comparable(sql: str, values: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    """The column in forms that SQL can compare with a literal, each with the SQL that computes it."""
    dtype = values.dtype
    if isinstance(dtype, pl.Struct):
        for place, field in enumerate(values.struct.unnest().iter_columns()):
            inner = f"{sql}.{_identifier(dtype.fields[place].name)}"
            if field.dtype != pl.Struct and dtype.fields[place].name.isidentifier():
                yield from _comparable(inner, field.alias("values"))
    elif isinstance(dtype, pl.List):
        yield f"ARRAY_LENGTH({sql})", values.list.len()
    elif isinstance(dtype, pl.Datetime) and values.dt.date().n_unique() > _DAYS:
        yield f"CAST({sql} AS DATE)", values.dt.date()
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone is None:
        yield sql, values.dt.cast_time_unit("us")
    elif isinstance(dtype, pl.Datetime | pl.Duration):
        yield f"CAST({sql} AS BIGINT)", values.to_physical()
    elif dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
        yield f"CAST({sql} AS DOUBLE)", values.cast(pl.Float64)
    else:
        yield sql, values.cast(pl.String) if is_text(dtype) else values


def _shortened(cuts: NDArray[Any]) -> list[float]:
    """The cuts with the fewest digits that keep nearly all of them apart."""
    for digits in range(3, 18):
        short = {float(f"{cut:.{digits}g}") for cut in cuts.tolist()}
        if len(short) >= 0.9 * len(cuts):
            break
    return sorted(short)


def _by_order(sql: str, values: pl.Series, has_nan: bool) -> Bins:
    floats = values.dtype.is_float()
    known = (values.filter(values.is_finite()) if floats else values.drop_nulls()).sort()
    cuts = known.unique(maintain_order=True)
    if len(cuts) > _FEW:
        steps = min(_BINS, len(known) // 4)
        cuts = known.gather(np.arange(1, steps + 1) * len(known) // steps - 1).unique(maintain_order=True)
    cuts = cuts.head(-1)
    marks = cuts.to_list()
    if floats:
        # NumPy prints a Float32 with the digits that it has, and no more.
        marks = _shortened(cuts.to_numpy()) if len(cuts) > _FEW else [float(str(cut)) for cut in cuts.to_numpy()]
        cuts = pl.Series(marks, dtype=values.dtype)
    codes = np.searchsorted(cuts.to_physical().to_numpy(), values.to_physical().fill_null(0).to_numpy())
    codes[values.is_null().to_numpy()] = len(marks) + 1
    return Bins(sql, codes.astype(np.uint8), marks, True, has_nan)


def _by_value(sql: str, values: pl.Series, least: int) -> Bins:
    counts = values.drop_nulls().value_counts().filter(pl.col("count") >= least)
    common = counts.sort("count", "values", descending=[True, False])["values"].head(_BINS)
    codes = values.replace_strict(common, range(len(common)), default=len(common), return_dtype=pl.UInt8)
    return Bins(sql, np.where(values.is_null(), np.uint8(len(common) + 1), codes), common.to_list(), False)


def bins_of(column: pl.Series, rows: NDArray[np.intp], least: int) -> Iterator[Bins]:
    """The bins of a column on `rows`. A label needs `least` of them to have a bin of its own."""
    for sql, whole in _comparable(_identifier(column.name), column.alias("values")):
        values, dtype = whole.gather(rows), whole.dtype
        if dtype.is_float():
            yield _by_order(sql, values.fill_nan(None), bool(whole.is_nan().any()))
        elif dtype.is_integer() or dtype.is_temporal():
            yield _by_order(sql, values, False)
        elif dtype in (pl.String, pl.Boolean, pl.Binary):
            yield _by_value(sql, values, least)
        else:
            yield Bins(sql, values.is_null().to_numpy().astype(np.uint8), [], False)
