"""pandas frames and Arrow tables as Polars frames, with what Polars' own conversion would lose."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, TypeVar

import polars as pl

from polareval._core.options import listing
from polareval._core.warn import warn
from polareval.errors import InputError

Values = TypeVar("Values", pl.Series, pl.Expr)
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True, eq=False)
class Converted:
    frame: pl.DataFrame
    index: Collection[str] = ()  # the columns that hold a pandas index
    codes: Mapping[str, pl.Enum] = field(default_factory=dict)  # the columns of numbers that stand for categories


def is_unnamed_index(name: str) -> bool:
    """Whether this is the name under which pandas saves an index that has none."""
    return _UNNAMED_INDEX.fullmatch(name) is not None


def warn_of_index(names: Collection[str]) -> None:
    if names:
        warn(
            f"{listing(names)} holds a saved row index of pandas, so it is left out. "
            "If it is a feature, name it among the features, or call reset_index() before saving."
        )


def spelt(numbers: Values) -> Values:
    """Numbers as the names of categories, alike for 10 and 10.0."""
    return numbers.cast(pl.String).replace("NaN", None).str.replace(r"\.0+$", "")


def are_numbers(categories: pl.Series) -> bool:
    """Whether these are categories such as '10', '20' and '30'."""
    return not categories.cast(pl.Float64, strict=False).has_nulls()


def from_pandas(frame: Any, named: Collection[str] = ()) -> Converted:
    """A level of the index becomes a column only if it is `named`."""
    import pyarrow as pa

    columns = [(str(name), values) for name, values in frame.items()]
    counts = Counter(name for name, _ in columns)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"two columns of the pandas frame are named {repeated[0]!r}. Give each one name and one type.")
    levels = {name: i for i, name in enumerate(frame.index.names) if name in named and name not in counts}
    columns += [(name, frame.index.get_level_values(i).to_series()) for name, i in levels.items()]
    table = pa.table({name: _array(name, values) for name, values in columns})
    converted = from_arrow(table)
    return Converted(converted.frame, list(levels), converted.codes)


def _array(name: str, values: Any) -> Any:
    import pyarrow as pa

    try:
        array = pa.array(values.sparse.to_dense() if hasattr(values, "sparse") else values, from_pandas=True)
    except (TypeError, ValueError, NotImplementedError, OverflowError) as error:
        raise InputError(
            f"column {name!r} of the pandas frame cannot be read: {error}. Give it one type, as with astype(str)."
        ) from None
    return array.cast(pa.large_string()) if pa.types.is_null(array.type) else array


def from_arrow(source: Any) -> Converted:
    import pyarrow as pa

    table = pa.table(source)
    if repeated := [name for name, count in Counter(table.column_names).items() if count > 1]:
        raise InputError(f"two columns are named {repeated[0]!r}. Rename one.")
    saved = table.schema.pandas_metadata or {}
    # Parquet stores a category of numbers as plain numbers, and only these notes tell the two apart.
    noted = {entry.get("field_name") for entry in saved.get("columns", ()) if entry["pandas_type"] == "categorical"}
    columns, codes = [], {}
    for place, name in enumerate(table.column_names):
        part = table.select([place]).rename_columns(["values"])
        values, kind = _series(part, table.field(place)), part.field(0).type
        levels = None
        if pa.types.is_dictionary(kind) and len(table) and not isinstance(values.dtype, pl.Enum):
            known = pa.concat_arrays([chunk.dictionary for chunk in part.column(0).chunks])
            levels = _series(pa.table({"values": known}), pa.field("values", known.type))
        if _extension(values) == "pandas.interval":
            values = _intervals(values, levels)
        elif _extension(values) == "pandas.period":
            values = _periods(values)
        elif levels is not None and levels.dtype == pl.String and kind.ordered:
            values = values.cast(pl.String).cast(_enum(levels))
        elif values.dtype.is_numeric() and (levels is not None or name in noted):
            names = _enum(spelt(values.unique().sort() if levels is None else levels))
            if len(names.categories) > 2:  # two numbers say no more than which of the two it is
                codes[name] = names
        columns.append(values.alias(name))
    index = [name for name in saved.get("index_columns", ()) if name in table.column_names]
    return Converted(pl.DataFrame({column.name: column for column in columns}), index, codes)


def _series(part: Any, described: Any) -> pl.Series:
    """The one column of a table. Polars keeps its Enums in the field's notes, and knows no zone such as +05:30."""
    import pyarrow as pa

    column = part.column(0)
    if pa.types.is_timestamp(column.type) and re.fullmatch(r"[+-]\d\d:(?!00)\d\d", column.type.tz or ""):
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))
    schema = pa.schema([described.with_name("values").with_type(column.type)])
    return pl.DataFrame(pa.table([column], schema=schema)).to_series()


def _enum(names: pl.Series) -> pl.Enum:
    return pl.Enum(names.drop_nulls().unique(maintain_order=True))


def _extension(values: pl.Series) -> str | None:
    return values.dtype.ext_name() if isinstance(values.dtype, pl.BaseExtension) else None


def _setting(values: pl.Series, key: str) -> str:
    assert isinstance(values.dtype, pl.BaseExtension)
    return str(json.loads(values.dtype.ext_metadata() or "{}")[key])


def _intervals(values: pl.Series, levels: pl.Series | None) -> pl.Series:
    """An Enum of the intervals as pandas prints them, in the order of `levels` or else from low to high."""
    closed, ends = _setting(values, "closed"), values.ext.storage()
    opening, closing = "[" if closed in ("left", "both") else "(", "]" if closed in ("right", "both") else ")"
    bins = (ends.unique().sort() if levels is None else levels.ext.storage()).struct.unnest().drop_nulls()
    names = pl.Series("name", [f"{opening}{left}, {right}{closing}" for left, right in bins.rows()], pl.String)
    named = bins.with_columns(names.cast(_enum(names))).unique()
    return ends.struct.unnest().join(named, on=["left", "right"], how="left", maintain_order="left")["name"]


def _periods(values: pl.Series) -> pl.Series:
    """When each period starts. Only pandas knows its calendars; without it, the periods keep their running numbers."""
    ordinals = values.ext.storage()
    if find_spec("pandas") is None:
        return ordinals
    import pandas as pd

    periods = pd.PeriodIndex.from_ordinals(ordinals.fill_null(pd.NaT.value).to_numpy(), freq=_setting(values, "freq"))
    return pl.Series(periods.to_timestamp())
