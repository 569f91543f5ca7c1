"""What a draw works on: rows or groups, their strata, and a random order within each stratum."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from polareval._core.columns import Column, Columns, Typed, as_list, with_types
from polareval._core.guards import VALUES, Check, guarded
from polareval._core.labels import sortable
from polareval._core.random import Stream, u64
from polareval._splitting._order import in_steady_order
from polareval.errors import InputError

ROWS = pl.len().cast(pl.Int64)


def _codes(columns: list[Typed]) -> pl.Expr:
    """0, 1, ... for the distinct values in sorted order. Null is a value."""
    values = [sortable(column.expr, column.dtype) for column in columns]
    if len(values) > 1:
        return pl.struct(value.alias(str(i)) for i, value in enumerate(values)).rank("dense").cast(pl.UInt64) - 1
    return (values[0].rank("dense").cast(pl.UInt64) - 1).fill_null(values[0].drop_nulls().n_unique())


def _strata(columns: list[Typed]) -> pl.Expr:
    """Small numbers in the order of the values. Strata are few, so the rows need no sorting."""
    if len(columns) > 1:
        return _codes(columns)
    values, dtype = sortable(columns[0].expr, columns[0].dtype), columns[0].dtype
    if dtype == pl.Boolean:
        return (values.cast(pl.UInt8) + 1).fill_null(0).cast(pl.UInt64)
    values = values.to_physical() if isinstance(dtype, pl.Enum) else values
    return values.unique().sort().search_sorted(values, "left").cast(pl.UInt64)


@dataclass(frozen=True, eq=False)
class DrawUnits:
    stratum: pl.Expr | None
    group: pl.Expr | None
    position: pl.Expr  # 0..n-1, by the key if there is one

    def in_order(self, number: pl.Expr) -> pl.Expr:
        """Each row's place, from 0, when rows are sorted by stratum and then by a UInt64 spread over its range."""
        if self.stratum is not None:
            strata = pl.field("stratum").max() + 1
            packed = pl.field("stratum") * (u64(2**64 - 1) // strata) + pl.field("number") // (strata + 1)
            number = pl.struct(stratum=self.stratum, number=number).struct.with_fields(number=packed)
            number = number.struct.field("number")
        return number.rank("ordinal").cast(pl.Int64) - 1

    def shuffled(self, stream: Stream) -> pl.Expr:
        return self.in_order(stream.at(self.position))


def draw(
    name: str,
    build: Callable[[DrawUnits], tuple[pl.Expr, list[Check]]],
    *,
    stratify: Columns = None,
    group: Columns = None,
    key: Columns = None,
) -> pl.Expr:
    """The column that `build` draws, behind its own checks and those of the group and key columns."""
    if isinstance(stratify, bool):
        raise InputError(
            f"stratify={stratify} names no column. In an expression, pass the target's name or leave it out."
        )
    arguments = {"stratify": as_list(stratify), "group": as_list(group), "key": as_list(key)}
    columns: dict[str, Column | None] = {f"{role} {i}": c for role, cs in arguments.items() for i, c in enumerate(cs)}

    def resolve(typed: dict[str, Typed]) -> pl.Expr:
        strata, groups, keys = ([c for role, c in typed.items() if role.startswith(name)] for name in arguments)
        checks = [
            Check(c.missing.any(), f"{role} column {c.name!r} holds null or NaN. Give every row a value.")
            for role, those in (("group", groups), ("key", keys))
            for c in those
        ]
        position = pl.int_range(pl.len(), dtype=pl.UInt64)
        if keys and not groups:
            position = _codes(keys)
            repeated = pl.struct(c.expr.alias(c.role) for c in keys).is_duplicated()
            message = (
                f"key column {keys[0].name!r} repeats {VALUES}, so it does not identify rows. "
                "To keep rows that share a value together, pass it as group= instead."
            )
            checks.append(Check(repeated, message, (keys[0].expr,)).reduced())
        value, more = build(
            DrawUnits(_strata(strata) if strata else None, _codes(groups) if groups else None, position)
        )
        return guarded(value, checks + more)

    drawn = with_types(columns, resolve) if columns else resolve({})
    by_position = not (arguments["group"] or arguments["key"])
    return (in_steady_order(drawn) if by_position else drawn).alias(name)
