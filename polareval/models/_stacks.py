"""Columns of one type laid end to end, so that one expression serves them all.

Polars spends more on building and planning an expression than on a few hundred rows, which tells on a wide frame.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from polareval._core.columns import frame_of

_CELLS = 100_000  # of a stack, unless one column alone has more


@dataclass(frozen=True, eq=False)
class Stack:
    """Its values go under the first column's name, which is the one that an error about their type should give."""

    frame: pl.DataFrame
    names: list[str]

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def dtype(self) -> pl.DataType:
        return self.frame[self.name].dtype

    def select(self, values: pl.Expr) -> pl.LazyFrame:
        """An expression of the column `name`, as the column `values`."""
        stacked = pl.concat(self.frame[self.names].get_columns(), rechunk=len(self.names) > 1)
        return stacked.to_frame().lazy().select(values.alias("values"))

    def arrays(self, values: pl.Expr) -> pl.LazyFrame:
        """A row per column, with the array of its `values`."""
        return self.select(values.reshape((len(self.names), len(self.frame))))

    def each(self, constants: pl.Series) -> pl.Expr:
        """One constant per column, on all the rows of that column."""
        if len(self.names) == 1:
            return pl.lit(constants).first()
        if constants.dtype == pl.Float64:
            return pl.lit(pl.Series(constants.to_numpy().repeat(len(self.frame))))
        return pl.lit(constants.gather(np.arange(len(self.names), dtype=np.uint32).repeat(len(self.frame))))


def stacks(frame: pl.DataFrame, kinds: Mapping[str, Hashable]) -> Iterator[Stack]:
    """The columns that `kinds` names, by their kind. Those of one kind must have one type."""
    alike: defaultdict[Hashable, list[str]] = defaultdict(list)
    for kind, run in groupby(kinds, kinds.__getitem__):  # neighbours are mostly alike, and a type is slow to hash
        alike[kind] += run
    step = max(_CELLS // max(len(frame), 1), 1)
    for names in alike.values():
        for start in range(0, len(names), step):
            yield Stack(frame, names[start : start + step])


def _collected(
    frame: pl.DataFrame, kinds: Mapping[str, Hashable], query: Callable[[Stack], pl.LazyFrame]
) -> Iterator[tuple[Stack, pl.DataFrame]]:
    """As many stacks at a time as there are threads, which bounds the memory of their copies."""
    parts, step = list(stacks(frame, kinds)), pl.thread_pool_size()
    for start in range(0, len(parts), step):
        batch = parts[start : start + step]
        yield from zip(batch, pl.collect_all(map(query, batch), engine="in-memory"), strict=True)


def summarised(
    frame: pl.DataFrame, kinds: Mapping[str, Hashable], query: Callable[[Stack], pl.LazyFrame]
) -> dict[str, tuple[Any, ...]]:
    """Each column's row of a query that gives a row per column of a stack, in the order of `kinds`."""
    found: dict[str, tuple[Any, ...]] = dict.fromkeys(kinds, ())
    for stack, table in _collected(frame, kinds, query):
        found.update(zip(stack.names, table.rows(), strict=True))
    return found


def mapped(frame: pl.DataFrame, kinds: Mapping[str, Hashable], change: Callable[[Stack], pl.Expr]) -> pl.DataFrame:
    """The frame with each of these columns changed, row by row."""
    if not kinds:
        return frame
    names, rows = frame.columns, len(frame)
    columns = [frame.get_column(name) for name in names if name not in kinds]
    for stack, table in _collected(frame, kinds, lambda stack: stack.select(change(stack))):
        values = table.to_series()
        columns += [values.slice(i * rows, rows).alias(name) for i, name in enumerate(stack.names)]
    return frame_of(columns)[names]
