"""Test rows with one or more models' outputs, checked and under fixed names, and their independent units."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats
from polareval._core.columns import Column, Columns, as_list, col, sources
from polareval._core.frames import By, Frame, check_positive, checked_select, require, rows_of, to_eager, typed
from polareval._core.labels import Label
from polareval._core.rows import Missing, Rows
from polareval._inference._influence import Units
from polareval._inference._time import cosines_for, time_blocks
from polareval._measuring import FOLD, PART, Outputs
from polareval.errors import InputError
from polareval.metrics import Metric
from polareval.split import leave_one_out

SLICE = "__slice"
_TAKEN = ("prediction", "score", "proba", "group", "time", "model", "repeat", "fold", "row")
_PREDICTION_KEY = {"model", "repeat", "fold", "row"}


def numbered(codes: Codes) -> tuple[Codes, int]:
    """Whole numbers from 0 without their gaps, and how many distinct ones there are."""
    size = int(codes.max()) + 1
    if size > 8 * len(codes):
        distinct, places = np.unique(codes, return_inverse=True)
        return places, len(distinct)
    present = np.zeros(size, bool)
    present[codes] = True
    count = int(np.count_nonzero(present))
    return codes.astype(np.intp, copy=False) if count == size else (present.cumsum() - 1).take(codes), count


@dataclass(frozen=True, eq=False)
class Sample:
    """`table` has `truth`, a column per model ("0", "1", ...), and what there is of `weight`, `group`, `time`, `repeat`, `fold`.

    Rows of one `group`, a whole number, are one unit. Weights are above 0. A metric's options that are columns lie
    there under the options' names.

    Attributes:
        keys: The columns that name the slices. Only `by_slice` sets them.
        grouped: Whether the groups are the user's, and not just the tests of one row.
        inflation: 2 if the test rows also trained the models, since each pair of rows then meets twice.
        k: The number of folds, if each repeat tests every row once.
        unit_column: What the units are taken from, if the table has it. `time` holds whole numbers that rise with the time.
        most_cosines: A limit for errors that are known to persist.
    """

    table: pl.DataFrame
    models: int
    positive: Label | None
    keys: Sequence[str] = ()
    grouped: bool = False
    inflation: float = 1
    k: int = 0
    unit_column: str = "group"
    most_cosines: int | None = None
    _kept: dict[Hashable, Outputs] = field(default_factory=dict, init=False, repr=False)

    def among(self, table: pl.DataFrame) -> "Sample":
        """Some of the rows, as one slice."""
        return replace(self, table=table, keys=())

    def in_units(self, column: str) -> "Sample":
        """The same rows with other units. What was computed of the rows is shared."""
        other = replace(self, unit_column=column, grouped=column == "time" or (self.grouped and column == "group"))
        object.__setattr__(other, "_kept", self._kept)
        return other

    def in_stretches(self) -> "Sample":
        """With stretches of time as its groups, which can be resampled."""
        timed = self.in_units("time")
        times = timed.unit_counts[self.slice]
        block = time_blocks(timed.unit - timed.unit_starts[self.slice], times, cosines_for(times, self.most_cosines))
        return replace(self, table=self.table.drop("time").with_columns(group=block), unit_column="group", grouped=True)

    def by_slice(self, keys: Sequence[str]) -> "Sample":
        """With the rows of each slice together, and the slices in sorted order."""
        if not keys:
            return self
        places = self.table.select(keys).with_row_index(SLICE).group_by(keys).agg(SLICE).sort(keys, nulls_last=True)
        number = np.arange(len(places), dtype=np.min_scalar_type(len(places))).repeat(places[SLICE].list.len())
        table = self.table[places[SLICE].explode()].with_columns(pl.Series(SLICE, number))
        return replace(self, table=table, keys=keys)

    @property
    def columns(self) -> list[str]:
        return [str(i) for i in range(self.models)]

    @cached_property
    def slice(self) -> Codes:
        return self.table[SLICE].to_numpy() if self.keys else np.zeros(len(self.table), np.uint8)

    @property
    def slice_count(self) -> int:
        return int(self.slice[-1]) + 1

    @cached_property
    def starts(self) -> Codes:
        """Each slice's first row."""
        return self.slice.searchsorted(np.arange(self.slice_count, dtype=self.slice.dtype))

    @property
    def slice_keys(self) -> pl.DataFrame:
        """A row per slice."""
        return self.table.select(self.keys)[self.starts] if self.keys else pl.DataFrame()

    def slices(self) -> Iterator["Sample"]:
        if not self.keys:
            yield self
            return
        for start, size in zip(self.starts, np.diff(self.starts, append=len(self.table)), strict=True):
            yield self.among(self.table.slice(start, size))

    @cached_property
    def repeat(self) -> Codes:
        return self.table["repeat"].to_numpy()

    @cached_property
    def repeats(self) -> int:
        return int(self.repeat.max()) + 1 if "repeat" in self.table else 1

    @cached_property
    def weights(self) -> Floats | None:
        """Each row's weight as a share of the largest, unless all are the same."""
        weights = self.table["weight"].to_numpy() if "weight" in self.table else None
        return None if weights is None or weights.min() == weights.max() else weights / weights.max()

    @property
    def is_plain(self) -> bool:
        """Whether this is one test set of independent rows that weigh the same."""
        return self.inflation == 1 and self.weights is None and not {"group", "time"} & set(self.table.columns)

    @cached_property
    def units(self) -> tuple[Codes | None, int]:
        """Each row's unit, or None if each row is one, and their number. A slice's units follow those of the last."""
        if self.unit_column not in self.table:
            return None, len(self.table)
        unit, count = numbered(self.table[self.unit_column].to_numpy())
        return numbered(self.slice.astype(np.intp) * count + unit) if self.keys else (unit, count)

    @property
    def unit(self) -> Codes:
        unit, count = self.units
        return np.arange(count) if unit is None else unit

    @cached_property
    def unit_starts(self) -> Codes:
        unit = self.units[0]
        return self.starts if unit is None else np.minimum.reduceat(unit, self.starts)

    @property
    def unit_counts(self) -> Floats:
        return np.diff(self.unit_starts, append=self.units[1]).astype(float)

    def _effective_sizes(self, stratum: Codes | int, sets: int) -> Floats:
        """Per slice, how many units of equal weight each set of rows amounts to. The set numbered `sets` is left out."""
        # Repeats of k-fold test each row equally often, so their rows need not be matched.
        even = bool(self.k) and not self.grouped
        unit, weights, size = None if even else self.units[0], self.weights, sets + 1
        if unit is None and weights is None and isinstance(stratum, int):
            return self.unit_counts[:, None]
        cell = self.slice.astype(np.intp) * size + stratum if self.keys else np.broadcast_to(stratum, self.slice.shape)
        if unit is not None:
            member, count = numbered(unit * size + stratum)
            own, weights = np.empty(count, np.intp), np.bincount(member, weights).astype(float)
            own[member] = cell
            cell = own
        sizes = np.bincount(cell, weights, self.slice_count * size).astype(float)
        if weights is not None:
            sizes = sizes**2 / np.maximum(np.bincount(cell, weights**2, len(sizes)), 1e-300)
        tests = np.diff(self.starts, append=len(self.table)) / self.unit_counts if even else np.ones(1)
        return sizes.reshape(-1, size)[:, :sets] / tests[:, None]

    def distinct(self, *columns: str) -> Floats:
        """Per slice, how many values these columns have."""
        counts = self.table.group_by(pl.Series(SLICE, self.slice)).agg(count=pl.struct(columns).n_unique())
        return counts.sort(SLICE)["count"].to_numpy()

    def units_of(self, strata: Sequence[Codes | int] = (0,), sets: int = 1) -> Units:
        """For a metric that rests on these sets of rows: those of `Statistic.strata`."""
        sizes = np.stack([self._effective_sizes(stratum, sets) for stratum in strata], axis=1)
        sizes = np.broadcast_to(sizes, (self.slice_count, self.models, sets))
        cosines = cosines_for(self.unit_counts, self.most_cosines) if self.unit_column == "time" else None
        return Units(self.unit_starts, self.unit_counts, self._effective, sizes, self.grouped, cosines)

    @cached_property
    def _effective(self) -> Floats:
        return self._effective_sizes(0, 1)[:, 0]

    def measure(self, metric: Metric, model: int, weighted: bool = False) -> pl.Expr:
        weight = "weight" if weighted or "weight" in self.table else None
        return metric.with_columns_as(str)("truth", str(model), positive=self.positive, weight=weight)

    def outputs(self, metric: Metric) -> Outputs:
        """The rows as a metric's form reads them. Each repeat of each slice is a part, which gets a value of its own.

        A mean over classes would flatter a repeat that lacks one, so then a slice's repeats are taken together.
        """
        by_class = metric.needs == "label" and (metric.form.trials == "classes" or "average" in metric.options)
        merges = by_class and self.repeats > 1 and not self.k
        if merges not in self._kept:
            part, parts, folds, own = pl.col(SLICE), self.slice_count * self.repeats, 1, {}
            if self.repeats > 1:
                classes, repeat = pl.col("truth").n_unique(), pl.col("repeat")
                if merges:
                    repeat = repeat * (classes.over(part, "repeat").min() == classes).over(part)
                part = (part.cast(pl.Int32) * self.repeats + repeat).cast(pl.UInt16 if parts < 2**16 else pl.Int32)
            if "fold" in self.table:
                fold = self.table["fold"].to_numpy()
                fold, folds = numbered(fold - np.int64(fold.min()))
                own[FOLD] = fold.astype(np.min_scalar_type(folds))
            table = self.table.with_columns(pl.Series(SLICE, self.slice), **own)
            table = table.with_columns(part.alias(PART)) if parts > 1 else table
            self._kept[merges] = Outputs(table, self.models, parts, folds)
        return self._kept[merges]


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


def as_text(keys: Sequence[str]) -> pl.Expr:
    """A slice's name."""
    return pl.concat_str((pl.col(key).cast(pl.String).fill_null("null") for key in keys), separator=", ")


def units_in(frame: pl.DataFrame | pl.LazyFrame, group: Columns, by: By) -> list[Column]:
    """The columns whose rows belong together. In the predictions of a run, a row that was tested again counts once."""
    if as_list(group) or not _PREDICTION_KEY <= set(frame.collect_schema()):
        return as_list(group)
    if isinstance(frame, pl.DataFrame) and frame.select(pl.struct("row", *by.exprs).is_unique().all()).item():
        return []
    return ["row"]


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
    check_positive(frame, truth, metric.options.get("positive", positive))
    role = "prediction" if metric.needs in ("label", "value") else "score"
    outputs = {str(i): typed(frame, role, column) for i, column in enumerate(models)}
    rows = Rows(
        {**rows_of(frame, missing, {"truth": truth, "weight": weight, **metric.columns}).columns, **outputs}, missing
    )
    columns = {name: column.expr for name, column in rows.columns.items()}
    if rows.weight is not None:
        columns["weight"] = rows.weight
    if units := units_in(frame, group, slices):
        columns["group"] = leave_one_out(group=units)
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
    return Sample(table, len(models), positive, grouped=bool(units)).by_slice(slices.keys), slices
