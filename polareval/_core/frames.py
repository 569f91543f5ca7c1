"""Frame arguments: conversion, column look-up, and the `by` columns of a frame verb."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import polars as pl
import polars.selectors as cs

from polareval._core.columns import Column, Columns, Typed, as_list, col, name_of, sources
from polareval._core.foreign import Converted, from_arrow, from_pandas, is_unnamed_index, spelt, warn_of_index
from polareval._core.guards import passes
from polareval._core.labels import Label, equals, label_key
from polareval._core.options import listing, suggestion
from polareval._core.rows import Missing, Rows
from polareval.errors import InputError

# A Polars DataFrame or LazyFrame, a pandas frame or an Arrow table. The last two ship no usable types.
Frame: TypeAlias = Any


def _converted(frame: Frame, named: Collection[str]) -> Converted:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return Converted(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return from_pandas(frame, named)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        return from_arrow(frame)
    raise InputError(
        f"frame is a {type(frame).__name__}. Pass a Polars DataFrame or LazyFrame, a pandas frame or an Arrow table."
    )


def _without(frame: pl.DataFrame, index: Collection[str]) -> pl.DataFrame:
    warn_of_index(index)
    return frame.drop(cs.by_name(*index)) if index else frame


def to_polars(frame: Frame) -> pl.DataFrame | pl.LazyFrame:
    return frame if isinstance(frame, pl.LazyFrame) else to_eager(frame)


def to_eager(frame: Frame, named: Collection[str] = ()) -> pl.DataFrame:
    """A pandas index is no column unless it is `named`, or was saved under a name of its own."""
    source = _converted(frame, named)
    return _without(source.frame, [name for name in source.index if is_unnamed_index(name) and name not in named])


def to_training(frame: Frame, roles: Collection[str], named: Collection[str] = ()) -> pl.DataFrame:
    """A frame to learn from, in which any column outside `roles` may be a feature.

    So a pandas index is left out unless it has a role or is `named`, and categories that are numbers become Enums.
    """
    wanted = {*roles, *named}
    source = _converted(frame, wanted)
    categories = [spelt(col(name)).cast(dtype) for name, dtype in source.codes.items() if name not in roles]
    table = source.frame.with_columns(categories) if categories else source.frame
    return _without(table, [name for name in source.index if name not in wanted])


def like(frame: Frame, query: pl.LazyFrame) -> Any:
    """`query` itself for a LazyFrame, and its result for any other frame."""
    return query if isinstance(frame, pl.LazyFrame) else query.collect(engine="in-memory")


def require(names: Collection[str], **arguments: Columns) -> None:
    """Raise unless every column that the arguments read is among `names`."""
    for role, argument in arguments.items():
        wanted = sources(argument)
        if wanted and (absent := set(wanted).difference(names)):
            name = next(name for name in wanted if name in absent)
            raise InputError(f"{role} column {name!r} is not in the frame. {suggestion(name, names)}")


def typed(frame: pl.DataFrame | pl.LazyFrame, role: str, column: Column) -> Typed:
    require(frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema(), **{role: column})
    if isinstance(column, str):
        dtype = frame[column].dtype if isinstance(frame, pl.DataFrame) else frame.collect_schema()[column]
        return Typed(col(column), dtype, role, column)
    dtypes = frame.lazy().select(column).collect_schema().dtypes()
    if len(dtypes) != 1:
        raise InputError(f"{role} must be one column, but {column} selects {len(dtypes)}. Name a single column.")
    return Typed(column, dtypes[0], role, name_of(column))


def rows_of(frame: pl.DataFrame | pl.LazyFrame, missing: Missing, columns: Mapping[str, Column | None]) -> Rows:
    return Rows({role: typed(frame, role, c) for role, c in columns.items() if c is not None}, missing)


def check_positive(frame: pl.DataFrame | pl.LazyFrame, truth: Column, positive: Label | None) -> None:
    """Refuse a `positive` that no row of an eager frame has. Rows of one other class alone may rightly lack it."""
    if positive is None or isinstance(frame, pl.LazyFrame):
        return
    column = typed(frame, "truth", truth)
    if frame.select(equals(column, positive).any()).item():
        return
    labels = frame.select(column.expr.drop_nulls().unique().sort()).to_series()
    misspelt = isinstance(positive, str) and label_key(pl.Series([positive]))[0] in label_key(labels.cast(pl.String))
    if len(labels) > 1 or misspelt:
        raise InputError(f"no row of {column} has positive={positive!r}. Choose from {listing(labels, 20)}.")


def checked_select(frame: pl.LazyFrame, rows: Rows, *exprs: pl.Expr, **named: pl.Expr) -> pl.LazyFrame:
    """Columns computed on the rows that take part. The checks run batch by batch, so the query still streams."""
    columns = [*exprs, *(expr.alias(name) for name, expr in named.items())]
    taking_part = rows.kept(passes(rows.checks) if rows.checks else pl.lit(True))
    names = [name_of(column) for column in columns]
    return frame.with_columns(*columns, __keep=taking_part).filter("__keep").select(col(name) for name in names)


def check_names(role: str, names: Collection[str], taken: Collection[str]) -> None:
    """Raise if a column that is carried into a result would collide with another."""
    for name, count in Counter(names).items():
        if name in taken or count > 1:
            raise InputError(
                f"{role} column {name!r} has the name of another result column. "
                f"Give it an alias: pl.col({name!r}).alias({name + '_'!r})."
            )


def free_names(names: Collection[str], taken: Collection[str], others: Collection[str] = ()) -> dict[str, str]:
    """For each name that is `taken`, that name with underscores added until no other column has it."""
    free: dict[str, str] = {}
    for name in names:
        if name in taken:
            new = name
            while new in (*taken, *names, *others, *free.values()):
                new += "_"
            free[name] = new
    return free


class By:
    """The `by` columns of a frame verb. They work under private names, so no name of the user's can collide."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, by: Columns, results: Collection[str]) -> None:
        columns = [typed(frame, "by", column) for column in as_list(by)]
        self.names = [column.name for column in columns]
        check_names("by", self.names, results)
        self.keys = [f"__by{i}" for i in range(len(columns))]
        self.exprs = [column.expr.alias(key) for column, key in zip(columns, self.keys, strict=True)]
        self.results = list(results)

    def aggregate(self, query: pl.LazyFrame, *exprs: pl.Expr, **named: pl.Expr) -> pl.LazyFrame:
        """A row per group, in sorted order."""
        if not self.keys:
            return query.select(*exprs, **named)
        return query.group_by(self.keys).agg(*exprs, **named).sort(self.keys, nulls_last=True)

    def restore(self, query: pl.LazyFrame) -> pl.LazyFrame:
        """The `by` columns under their own names, then the result columns."""
        by = (pl.col(key).alias(name) for key, name in zip(self.keys, self.names, strict=True))
        return query.select(*by, *self.results)
