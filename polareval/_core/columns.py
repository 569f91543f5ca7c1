"""Column arguments: a name or an expression."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import polars as pl
import polars.selectors as cs

from polareval.errors import InputError

Column: TypeAlias = str | pl.Expr
Columns: TypeAlias = Column | Sequence[Column] | None

_WIDE = 500  # columns


def is_pattern(name: str) -> bool:
    """Whether Polars would take this name to select any number of columns."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def col(column: Column) -> pl.Expr:
    """The expression for a column argument. A name is never read as a pattern."""
    if isinstance(column, pl.Expr):
        return column
    if isinstance(column, int):
        raise InputError(f"a column must be a name or a Polars expression, not {column}. A name is text: '{column}'.")
    if not isinstance(column, str):
        raise InputError(
            f"a column must be a name or a Polars expression, not {type(column).__name__}. "
            "Put the values in the frame and pass the column's name."
        )
    return cs.by_name(column).as_expr() if is_pattern(column) else pl.col(column)


def as_list(columns: Columns) -> list[Column]:
    if columns is None:
        return []
    return list(columns) if isinstance(columns, Sequence) and not isinstance(columns, str) else [columns]


def name_of(column: Column) -> str:
    if isinstance(column, str):
        return column
    return col(column).meta.output_name(raise_if_undetermined=False) or str(column)


def values_of(frame: pl.DataFrame, column: Column) -> pl.Series:
    """A column argument's value on every row, under an inner name, since a Series reads its own name as a pattern.

    Messages take the user's name from `name_of`, and a result gets it back with `alias`.
    """
    values = frame[column] if isinstance(column, str) else frame.with_columns(__values=col(column))["__values"]
    return values.alias("values")


def frame_of(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """One or more columns under their own names. `pl.DataFrame` would rename one whose name is empty."""
    return columns[0].to_frame().hstack(list(columns[1:]))


def dtypes_of(frame: pl.DataFrame, names: Collection[str]) -> dict[str, pl.DataType]:
    """The types of these columns, in this order.

    Polars makes a new object for each column's type, and thousands of those set off Python's garbage collector, which
    then costs more than a fit. So on a wide frame, the columns that are like the first share one.
    """
    listed = list(names)
    if not listed:
        return {}
    dtypes = dict.fromkeys(listed, first := frame[listed[0]].dtype)
    others = frame[listed]
    if len(listed) > _WIDE and (first.is_float() or first.is_integer()):
        others = others.select(~cs.by_dtype(first))
    dtypes.update(zip(others.columns, others.dtypes, strict=True))
    return dtypes


def of_type(dtypes: Mapping[str, pl.DataType], test: Callable[[pl.DataType], bool]) -> list[str]:
    """The names whose type passes a test, which is asked once per class of type."""
    one_of_each = dict(zip(map(type, dtypes.values()), dtypes.values(), strict=True))
    passing = {kind for kind, dtype in one_of_each.items() if test(dtype)}
    return [name for name, dtype in dtypes.items() if type(dtype) in passing] if passing else []


def sources(*arguments: Columns) -> list[str]:
    """The names of the frame's columns that the arguments read."""
    columns = list(chain.from_iterable(map(as_list, arguments)))
    if set(map(type, columns)) <= {str}:
        return columns  # type: ignore[return-value]
    return [name for c in columns for name in ([c] if isinstance(c, str) else col(c).meta.root_names())]


def is_text(dtype: pl.DataType) -> bool:
    return dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum)


def field_at(values: pl.Expr, dtype: pl.Struct, place: int) -> pl.Expr:
    """A struct's field by its place, since Polars would read a name such as `*` as a pattern."""
    if (name := dtype.fields[place].name) != "*" and not name.startswith("^"):
        return values.struct.field(name)  # renaming takes time in proportion to the number of fields
    return values.struct.rename_fields([str(i) for i in range(len(dtype.fields))]).struct.field(str(place))


def is_missing(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Null or NaN; for a struct, in any field."""
    if isinstance(dtype, pl.Struct):
        fields = (is_missing(field_at(values, dtype, i), field.dtype) for i, field in enumerate(dtype.fields))  # type: ignore[arg-type]
        return pl.any_horizontal(values.is_null(), *fields)
    return values.is_nan().fill_null(True) if dtype.is_float() else values.is_null()


@dataclass(frozen=True, eq=False)
class Typed:
    """A column argument whose type is known, with the words that errors use for it."""

    expr: pl.Expr
    dtype: pl.DataType
    role: str
    name: str

    def __post_init__(self) -> None:
        if self.role.startswith(("group", "fold")) and self.dtype in (pl.List, pl.Array):
            raise InputError(f"{self} holds lists, but a row has one value there. Pick one, or join them as text.")

    def __str__(self) -> str:
        return f"{self.role} column {self.name!r}"

    @property
    def missing(self) -> pl.Expr:
        return is_missing(self.expr, self.dtype)

    def number(self) -> pl.Expr:
        """The values as numbers, in their own type where that keeps more digits than Float64."""
        if self.dtype.is_integer() or self.dtype in (pl.Float32, pl.Float64):
            return self.expr
        if self.dtype.is_numeric() or self.dtype in (pl.Boolean, pl.Null):
            return self.expr.cast(pl.Float64)
        raise InputError(f"{self} is {self.dtype}, but must hold numbers. Cast it, or name another column.")

    def float(self) -> pl.Expr:
        return self.number().cast(pl.Float64)


def with_types(columns: Mapping[str, Column | None], build: Callable[[dict[str, Typed]], pl.Expr]) -> pl.Expr:
    """Build an expression once the query knows the types of `columns`, which are given by role.

    This is the one use of `pipe_with_dtype`, which Polars marks unstable.
    """
    given = {role: column for role, column in columns.items() if column is not None}

    def resolve(inputs: list[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        anchor = next((expr for expr, _ in inputs if expr.meta.root_names()), pl.int_range(pl.len())).is_null()
        typed = {}
        for role, (expr, dtype) in zip(given, inputs, strict=True):
            # A literal or an aggregate is one value; sums and filters need one per row.
            per_row = expr if expr.meta.is_column() else pl.when(anchor).then(expr).otherwise(expr)
            typed[role] = Typed(per_row, dtype, role, name_of(expr))
        return build(typed)

    return pl.pipe_with_dtype([col(column) for column in given.values()], resolve)


def bind(formula: pl.Expr, **values: pl.Expr) -> pl.Expr:
    """Evaluate each value once and give it to `formula` as `pl.field(name)`."""
    return (
        pl.struct(value.alias(name) for name, value in values.items())
        .struct.with_fields(result=formula)
        .struct.field("result")
    )


def ratio(numerator: pl.Expr, denominator: pl.Expr) -> pl.Expr:
    """A quotient that is null where it is undefined."""
    return pl.when(denominator != 0).then(numerator / denominator)


def share_of(parts: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """`ratio` by a single value. Polars would multiply by its reciprocal, which leaves 49 / 49 short of 1."""
    return ratio(parts, whole + parts * 0)


def within(expr: pl.Expr, keys: Sequence[Column]) -> pl.Expr:
    """`expr.over(keys)`, where no keys means the whole frame."""
    return expr.over([col(key) for key in keys]) if keys else expr


Models: TypeAlias = Sequence[Column] | Mapping[str, Column]


def named(models: Models | Column, least: int = 2) -> list[tuple[str, Column]]:
    """Each model's name and column."""
    if isinstance(models, Mapping):
        pairs = [(str(name), column) for name, column in models.items()]
    else:
        pairs = [(name_of(column), column) for column in ([models] if isinstance(models, str | pl.Expr) else models)]
    if len(pairs) < least:
        raise InputError(f"this needs at least {least} models, but got {len(pairs)}. List a column per model.")
    return pairs
