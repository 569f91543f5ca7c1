"""What every metric does around its formula: typed inputs, checks and the result's name."""

from collections.abc import Callable

import polars as pl

from polareval._core.columns import Column, Typed, with_types
from polareval._core.rows import Missing, Rows, check_missing


def measure(name: str, formula: Callable[[Rows], pl.Expr], missing: Missing, **columns: Column | None) -> pl.Expr:
    check_missing(missing)

    def build(typed: dict[str, Typed]) -> pl.Expr:
        rows = Rows(typed, missing)
        return rows.checked(formula(rows))

    return with_types(columns, build).alias(name)


def total(values: pl.Expr) -> pl.Expr:
    """The sum of values exploded from a list. A plain `sum` there costs twice as much when groups are many."""
    return values.implode().list.sum()
