"""Every model's metric on the same resamples of the test rows: the bootstrap, and a jackknife for very many rows."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.random import Stream
from polareval.intervals._batches import Batch, batches_of
from polareval.intervals._parts import PART, recounts_of
from polareval.intervals._recount import Recount, from_places
from polareval.intervals._replicates import Replicates, Resampled
from polareval.intervals._sample import SLICE, Sample, in_threads
from polareval.intervals._tally import SMALL_COUNT, Units
from polareval.metrics import Metric

_CHUNK = 3_200_000  # counts held at once by each thread
_CACHED = 200_000  # totals that stay in the processor's cache
_KEPT = 100_000_000  # counts, of a byte each


def _drawn(stream: Stream, units: int, resamples: range) -> NDArray[np.uint8]:
    """A row per resample. A unit is drawn once on average, so 256 times has a chance below 1e-500."""
    counts, words = np.empty((len(resamples), units), np.uint8), (units + 1) // 2
    batch = max(1, 50_000 // units)  # small enough to stay in the processor's cache
    for start in range(0, len(resamples), batch):
        size = min(batch, len(resamples) - start)
        # Each 64-bit number gives two draws.
        halves = stream.bits(words * size, words * resamples[start]).astype("<u8", copy=False).view("<u4")
        picks = halves.reshape(size, -1)[:, :units].astype(np.uint64)
        picks *= np.uint64(units)
        picks >>= np.uint64(32)
        if size > 1:
            picks += np.arange(size, dtype=np.uint64)[:, None] * np.uint64(units)
        counts[start : start + size] = np.bincount(picks.view(np.int64).ravel(), minlength=size * units).reshape(
            size, -1
        )
    return counts


def drawn_counts(stream: Stream, units: int, resamples: range) -> Floats:
    """How often each unit is drawn in `units` draws: a column per resample."""
    return _drawn(stream, units, resamples).T.astype(float, order="C")


class Drawn:
    """Keeps the counts of the bootstrap, up to `room` bytes, for the next metric on the same rows."""

    def __init__(self, room: int = _KEPT) -> None:
        self._room = room
        self._kept: dict[Hashable, NDArray[np.uint8]] = {}

    def counts(self, seed: int, sizes: tuple[int, ...], resamples: range) -> NDArray[np.uint8]:
        """A row per unit of each slice in turn, and a column per resample."""
        if (key := (seed, sizes, resamples)) in self._kept:
            return self._kept[key]
        stream = Stream.of(seed, "resample")
        of_size = {size: np.ascontiguousarray(_drawn(stream, size, resamples).T) for size in set(sizes)}
        counts = np.concatenate([of_size[size] for size in sizes])
        if counts.size <= self._room:
            self._room -= counts.size
            self._kept[key] = counts
        return counts


def units_of(sample: Sample) -> tuple[NDArray[np.intp], int]:
    """The number of each row's group, or of the row itself, and how many there are."""
    table = sample.table
    unit = (table["group"].rank("dense") - 1).to_numpy().astype(np.intp) if "group" in table else np.arange(len(table))
    return unit, int(unit.max()) + 1


def _in_chunks(
    recounts: Sequence[Recount], reduced: Callable[[range], list[Floats]], total: int, step: int, slices: int
) -> Floats:
    """A row per value of a recount, and a column per slice and resample."""

    def chunk(start: int) -> list[Floats]:
        these = range(start, min(start + step, total))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return [each.reshape(*each.shape[:-1], slices, len(these)) for each in reduced(these)]

    values = []
    for each, parts in zip(recounts, zip(*in_threads(chunk, range(0, total, step)), strict=True), strict=True):
        whole = np.concatenate(parts, axis=-1)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            values.append(each.finish(whole.reshape(*whole.shape[:-2], -1)))
    return np.vstack(values)


def _bootstrap(recounts: Sequence[Recount], sizes: tuple[int, ...], resamples: int, seed: int, drawn: Drawn) -> Floats:
    dtype: Any = SMALL_COUNT if all(each.takes_small_counts for each in recounts) else float

    def reduced(these: range) -> list[Floats]:
        counts = drawn.counts(seed, sizes, these).astype(dtype)
        return [each.reduced(counts) for each in recounts]

    # Most metrics take the same step, and so find the counts that another has drawn.
    step = max(1, _CHUNK // max(sum(sizes), max(each.cells for each in recounts) // 2))
    return _in_chunks(recounts, reduced, resamples, min(step - step % 16 or step, 256), len(sizes))


def _jackknife(recounts: Sequence[Recount], units: int, slices: int) -> Floats:
    subtracts = all(each.tally is not None and each.tally.exact for each in recounts)
    step = max(1, (_CACHED if subtracts else _CHUNK) // max(units, *(each.cells for each in recounts)))
    return _in_chunks(
        recounts, lambda these: [each.reduced_without(these, units) for each in recounts], units, step, slices
    )


def on_resamples(recounts: Sequence[Recount], units: int, resamples: int | None, seed: int) -> Floats:
    """The recounts' values, with a column per resample or, with `resamples=None`, per unit that is left out."""
    return _bootstrap(recounts, (units,), resamples, seed, Drawn(0)) if resamples else _jackknife(recounts, units, 1)


def _estimates(sample: Sample, metric: Metric) -> Floats:
    """A row per model and a column per slice."""
    if PART not in sample.table and (found := from_places(sample, metric)) is not None:
        return found
    values = [sample.measure(metric, column).alias(column) for column in sample.columns]
    rows = sample.table.lazy()
    if PART in sample.table:
        query = rows.group_by(PART).agg(values).select(pl.col(sample.columns).mean())
    elif sample.slice_count > 1:
        query = rows.group_by(SLICE).agg(values).sort(SLICE).drop(SLICE)
    else:
        query = rows.select(values)
    return query.collect(engine="in-memory").to_numpy().T


def _of_batch(batch: Batch, metric: Metric, resamples: int, seed: int, inflation: float, drawn: Drawn) -> Resampled:
    units, slices = batch.units, len(batch.sizes)
    with metric.explained():
        estimates = _estimates(units.sample, metric)
    recounts = recounts_of(units, metric)
    with metric.explained():
        if batch.jackknife:
            values = _jackknife(recounts, units.count, slices)
        else:
            values = _bootstrap(recounts, batch.sizes, resamples, seed, drawn)
    values = values.reshape(len(recounts), slices, -1)
    return [
        (keys, Replicates(estimates[:, n], values[:, n], size, batch.jackknife, inflation))
        for n, (keys, size) in enumerate(zip(batch.keys, batch.sizes, strict=True))
    ]


def replicate(
    sample: Sample,
    metric: Metric,
    resamples: int,
    seed: int,
    inflation: float = 1,
    jackknife_above: float = math.inf,
    drawn: Drawn | None = None,
) -> Resampled:
    """Each slice's bootstrap or, above that many rows, the jackknife that leaves out each of some random blocks."""
    batches = sample.once(("batches", jackknife_above, seed), lambda: batches_of(sample, jackknife_above, seed))
    drawn = drawn or Drawn(0)
    return [each for batch in batches for each in _of_batch(batch, metric, resamples, seed, inflation, drawn)]


def in_and_out(sample: Sample, metric: Metric, resamples: int, seed: int) -> tuple[Floats, Floats]:
    """Each model's value on each bootstrap resample, and on the rows that it leaves out."""
    unit, units = units_of(sample)
    inside = recounts_of(Units(sample, unit, units), metric)
    outside = [Recount(lambda counts, each=each: each.value((counts == 0) * 1.0), each.cells) for each in inside]  # type: ignore[misc]
    with metric.explained():
        values = on_resamples([*inside, *outside], units, resamples, seed)
    return values[: len(inside)], values[len(inside) :]
