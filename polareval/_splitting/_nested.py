"""Shares of a fold's training rows, of which each smaller one lies inside the larger ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polareval._core.columns import Columns, as_list
from polareval._core.random import Stream
from polareval._learning import Task
from polareval._splitting._draws import leave_one_out
from polareval._splitting._fixed_schemes import times_of
from polareval._splitting._random_schemes import KFold
from polareval._splitting._scheme import Fold, Scheme, Shuffled


@dataclass(frozen=True, eq=False)
class Nested:
    """`rows` has each row's `time`, or else its `unit` (a group or the row itself) and its `stratum`."""

    rows: pl.DataFrame
    seed: int

    @classmethod
    def of(cls, frame: pl.DataFrame, task: Task, scheme: Scheme) -> Self:
        if task.order_by is not None:
            return cls(times_of(frame, task.order_by).rank("dense").to_frame("time"), 0)
        options = (scheme if isinstance(scheme, Shuffled) else KFold()).options(task, 0)

        def numbered(columns: Columns) -> pl.Series:
            return frame.select(leave_one_out(group=columns)).to_series()

        units = numbered(task.group if as_list(task.group) else options["key"])
        strata = numbered(options["stratify"]) if as_list(options["stratify"]) else 0
        return cls(units.to_frame("unit").with_columns(stratum=strata), options["seed"])

    def part(self, fold: Fold, share: float, repeat: int, number: int) -> Fold:
        """The fold with that share of its training rows, or groups, and all its test rows."""
        if share == 1:
            return fold
        places = np.flatnonzero(fold.train)
        rows = self.rows[places]
        chosen = _latest(rows, share) if "time" in rows else self._drawn(rows, share, repeat, number)
        train = fold.train.copy()
        train[places[~chosen.to_numpy()]] = 0
        return Fold(train, fold.test)

    def _drawn(self, rows: pl.DataFrame, share: float, repeat: int, number: int) -> pl.Series:
        """Each stratum gives a unit first, and then its share. A group counts toward its rarest stratum."""
        chance = Stream.of(self.seed, "nested", repeat, number).at(pl.col("unit"))
        turn = (pl.int_range(pl.len()) / pl.len()).over("stratum")
        units = (
            rows.sort(pl.len().over("stratum"), "stratum")
            .unique("unit", keep="first")
            .sort(chance)
            .sort(turn, maintain_order=True)
        )
        return rows["unit"].is_in(units["unit"].head(_count(share, len(units))).implode())


def _count(share: float, size: int) -> int:
    return max(1, round(share * size))


def _latest(rows: pl.DataFrame, share: float) -> pl.Series:
    """Rows with the same time stay together."""
    return rows["time"].rank("min", descending=True) <= _count(share, len(rows))
