"""Stored results: a row per fold or data set, and a column per model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from polareval._core.columns import Columns
from polareval._core.frames import By, Frame, checked_select, to_eager, typed
from polareval._core.rows import Missing, Rows
from polareval.compare._pairs import Models, gap, named, pair_table
from polareval.errors import InputError


@dataclass(frozen=True, eq=False)
class Stored:
    """`long` has the private `by` columns, `unit` (the row), `i` (the model's place) and `value`."""

    long: pl.DataFrame
    names: list[str]
    by: By

    def need(self, least: int, what: str, test: str) -> None:
        count = self.long.group_by(*self.by.keys, "i").len()["len"].min() or 0
        if count < least:  # type: ignore[operator]
            where = " in each group" if self.by.keys else ""
            raise InputError(f"{test} needs at least {least} {what}{where}, but got {count!r}. Give a row for each.")


def stored(
    frame: Frame, models: Models, by: Columns, missing: Missing, results: Collection[str], least: int = 2
) -> Stored:
    frame, columns = to_eager(frame), named(models, least)
    groups = By(frame, by, results)
    rows = Rows({str(i): typed(frame, "model", column) for i, (_, column) in enumerate(columns)}, missing)
    for column in rows.columns.values():
        rows.refuse(column.float().is_infinite(), f"{column} holds an infinite value. Remove or replace that row.")
    wide = checked_select(frame.lazy(), rows, *groups.exprs, **{i: c.float() for i, c in rows.columns.items()})
    long = wide.with_row_index("unit").unpivot(index=[*groups.keys, "unit"], variable_name="i")
    return Stored(long.with_columns(pl.col("i").cast(pl.Int64)).collect(), [name for name, _ in columns], groups)


def differences(long: pl.DataFrame, names: Sequence[str], keys: Sequence[str]) -> pl.DataFrame:
    """For each pair of models and each unit, `value` is a's minus b's."""
    other = long.select(*keys, "unit", j="i", other="value")
    paired = pair_table(names).join(long, on="i").join(other, on=[*keys, "unit", "j"], nulls_equal=True)
    return paired.with_columns(value=gap(pl.col("value"), pl.col("other"))).sort("unit")
