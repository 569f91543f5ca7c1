"""Stored results: a row per fold or data set, and a column per model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import Columns, Models, named
from polareval._core.frames import By, Frame, checked_select, to_eager, typed
from polareval._core.rows import Missing, Rows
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

    def by_slice(self) -> tuple[pl.DataFrame, Floats]:
        """The slices' keys, in sorted order, and the scores per slice, model and row. NaN pads the shorter slices."""
        keys, rows = self.by.keys, self.long.sort("unit")
        place = pl.int_range(pl.len()).over(*keys, "i")
        slices = rows.select(keys).unique().sort(keys, nulls_last=True) if keys else pl.DataFrame()
        rows = rows.with_columns(place=place, slice=0)
        if keys:
            rows = rows.drop("slice").join(slices.with_row_index("slice"), on=keys, nulls_equal=True)
        scores = np.full((max(len(slices), 1), len(self.names), rows["place"].to_numpy().max() + 1), np.nan)
        scores[rows["slice"], rows["i"], rows["place"]] = rows["value"].to_numpy()
        return slices, scores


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


def pairs_of(names: Sequence[str]) -> pl.DataFrame:
    """`i, j, a, b` for each pair of models, in the order given."""
    rows = [(i, j, names[i], names[j]) for i, j in combinations(range(len(names)), 2)]
    return pl.DataFrame(rows, {"i": pl.Int64, "j": pl.Int64, "a": pl.String, "b": pl.String}, orient="row")
