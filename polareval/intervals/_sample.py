"""Test rows with one or more models' outputs, checked and under fixed names."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.columns import Column, Columns, as_list, col, sources
from polareval._core.frames import By, Frame, checked_select, require, rows_of, to_eager, typed
from polareval._core.labels import Label
from polareval._core.rows import Missing, Rows
from polareval.errors import InputError
from polareval.intervals._places import Places, places_of
from polareval.metrics import ClassScore, Metric
from polareval.split import leave_one_out

SLICE = "__slice"  # the column of a sample that numbers its slices, if they are worked on together
_TAKEN = ("prediction", "score", "proba", "group", "model", "repeat", "fold", "row")
_THREADS = 4
_WORTH_THREADS = 20_000  # rows
_In = TypeVar("_In")
_Out = TypeVar("_Out")


def in_threads(function: Callable[[_In], _Out], inputs: Sequence[_In]) -> list[_Out]:
    if len(inputs) < 2:
        return [function(each) for each in inputs]
    with ThreadPoolExecutor(min(_THREADS, pl.thread_pool_size())) as threads:
        return list(threads.map(function, inputs))


@dataclass(frozen=True, eq=False)
class Sample:
    """`table` has the `keys`, `truth`, a column per model ("0", "1", ...), and `weight` and `group` if given.

    A metric's options that are columns lie there under the options' names.
    """

    table: pl.DataFrame
    keys: Sequence[str]
    models: int
    positive: Label | None
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, key: Hashable, compute: Callable[[], _Out]) -> _Out:
        """What several metrics need of these rows is computed for the first of them."""
        if key not in self._kept:
            self._kept[key] = compute()
        found: _Out = self._kept[key]
        return found

    def per_model(self, function: Callable[[str], _Out]) -> list[_Out]:
        if len(self.table) < _WORTH_THREADS:
            return [function(column) for column in self.columns]
        return in_threads(function, self.columns)

    def places(self, ranked: ClassScore, name: Hashable) -> Places:
        """`name` tells apart the scores and classes that are ranked."""

        def compute() -> Places:
            query = self.table.lazy().select(actual=ranked.actual, score=ranked.score.number())
            actual, score = query.collect(engine="in-memory")
            return places_of(actual, score, self.slice_numbers)

        return self.once(("places", name), compute)

    @cached_property
    def _numbered(self) -> "Sample":
        groups = (
            self.table.select(self.keys)
            .with_row_index("__row")
            .group_by(self.keys, maintain_order=True)
            .agg("__row")["__row"]
        )
        number = np.empty(len(self.table), np.min_scalar_type(len(groups)))
        number[groups.explode().to_numpy()] = np.repeat(np.arange(len(groups)), groups.list.len().to_numpy())
        return replace(self, table=self.table.with_columns(pl.Series(SLICE, number)))

    @property
    def numbered(self) -> "Sample":
        """With the column `SLICE`, if there are slices."""
        return self._numbered if self.keys else self

    @cached_property
    def slice_numbers(self) -> NDArray[Any] | None:
        return self.table[SLICE].to_numpy() if SLICE in self.table else None

    @cached_property
    def slice_sizes(self) -> NDArray[np.intp]:
        return np.array([len(self.table)]) if self.slice_numbers is None else np.bincount(self.slice_numbers)

    @property
    def slice_count(self) -> int:
        return len(self.slice_sizes)

    @property
    def largest_slice(self) -> int:
        return int(self.slice_sizes.max())

    @property
    def columns(self) -> list[str]:
        return [str(i) for i in range(self.models)]

    @property
    def weights(self) -> Floats:
        """Each row's weight as a share of the largest."""
        weights = self.table["weight"].to_numpy() if "weight" in self.table else np.ones(len(self.table))
        return weights / weights.max()

    def measure(self, metric: Metric, column: str) -> pl.Expr:
        return metric.with_columns_as(str)(
            "truth", column, positive=self.positive, weight="weight" if "weight" in self.table else None
        )

    def of_model(self, place: int) -> "Sample":
        others = [column for column in self.columns if column != str(place)]
        return replace(self, table=self.table.drop(others).rename({str(place): "0"}), models=1)

    def aggregate(self, *exprs: pl.Expr, **named: pl.Expr) -> pl.DataFrame:
        """A row per slice."""
        query = self.table.lazy()
        query = query.group_by(self.keys).agg(*exprs, **named) if self.keys else query.select(*exprs, **named)
        return query.collect(engine="in-memory")

    def slices(self) -> Iterator[tuple[list[pl.Expr], "Sample"]]:
        """Each slice's keys, as literals, and its rows."""
        if not self.keys:
            yield [], self
            return
        groups = self.table.with_row_index("__row").group_by(self.keys).agg("__row")
        for i, rows in enumerate(groups["__row"]):
            yield (
                [pl.lit(groups[key][i : i + 1]).first() for key in self.keys],
                replace(self, table=self.table[rows], keys=()),
            )


def also_read(metric: Metric, positive: Label | None, weighted: bool) -> list[str]:
    """The columns that a user's own function reads besides those that it is handed. A sample holds them by name."""
    if metric.builtin:
        return []
    value = metric("truth", "__output", positive=positive, weight="weight" if weighted else None)
    names = sorted(set(sources(value)) - {"truth", "__output", "weight"})
    if taken := [name for name in names if name in _TAKEN or name.isdigit()]:
        raise InputError(
            f"metric {metric.name!r} reads the column {taken[0]!r}, a name that resampling uses. Rename the column."
        )
    return names


def in_order(tables: Sequence[pl.DataFrame], keys: Sequence[str]) -> pl.LazyFrame:
    """The slices' tables as one, sorted by slice."""
    whole = pl.concat(tables).lazy()
    return whole.sort(keys, nulls_last=True, maintain_order=True) if keys else whole


def as_text(keys: Sequence[pl.Expr]) -> pl.Expr:
    """A slice's name."""
    return pl.concat_str((key.cast(pl.String).fill_null("null") for key in keys), separator=", ")


def sample_of(
    frame: Frame,
    truth: Column,
    models: Sequence[Column],
    metric: Metric,
    *,
    positive: Label | None,
    by: Columns,
    missing: Missing,
    results: Collection[str],
    weight: Column | None = None,
    group: Columns = None,
) -> tuple[Sample, By]:
    """A row that is missing for one model is dropped, or refused, for all."""
    frame = to_eager(frame)
    slices = By(frame, by, results)
    require(frame.columns, group=group)
    role = "prediction" if metric.needs in ("label", "value") else "score"
    outputs = {str(i): typed(frame, role, column) for i, column in enumerate(models)}
    rows = Rows(
        {**rows_of(frame, missing, {"truth": truth, "weight": weight, **metric.columns}).columns, **outputs}, missing
    )
    columns = {name: column.expr for name, column in rows.columns.items()}
    if rows.weight is not None:
        columns["weight"] = rows.weight
    if as_list(group):
        columns["group"] = leave_one_out(group=group)
    others = also_read(metric, positive, weight is not None)
    require(frame.columns, metric=others)
    table = checked_select(frame.lazy(), rows, *slices.exprs, *map(col, others), **columns).collect(engine="in-memory")
    if table.is_empty():
        raise InputError("the frame has no rows to measure. Check its filters, weights and missing values.")
    if metric.builtin:
        # A few rows under the user's own column names, so that an error about their types or labels names them.
        trial = metric.function
        options = {"positive": positive} if positive is not None and metric.takes("positive") else {}
        head = frame.head(1_000)
        head.select(
            trial(truth, c, missing="drop", **{**options, **metric.options}).alias(str(i)) for i, c in enumerate(models)
        )
    return Sample(table, slices.keys, len(models), positive), slices
