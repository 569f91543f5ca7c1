"""Every model's metric on the same resamples of the test rows: the bootstrap, and a jackknife for very many rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.learner import Floats
from polareval._core.random import Stream
from polareval.intervals._parts import PART, recounts_of
from polareval.intervals._recount import Recount
from polareval.intervals._sample import Sample
from polareval.metrics import Metric

BLOCKS = 100  # of the jackknife
_CHUNK = 1_000_000  # counts held at once by each thread
_THREADS = 4
_DEFINED = 0.75  # with one row in a class, 37% of resamples lack it, and the rest say nothing of its spread


def drawn_counts(stream: Stream, units: int, resamples: range) -> Floats:
    """How often each unit is drawn in `units` draws: a column per resample."""
    counts, words = np.empty((units, len(resamples))), (units + 1) // 2
    batch = max(1, 50_000 // units)  # small enough to stay in the processor's cache
    for start in range(0, len(resamples), batch):
        size = min(batch, len(resamples) - start)
        # Each 64-bit number gives two draws.
        halves = stream.bits(words * size, words * resamples[start]).astype("<u8", copy=False).view("<u4")
        picks = (halves.reshape(size, -1)[:, :units] * np.uint64(units) >> np.uint64(32)).view(np.int64)
        picks += np.arange(size)[:, None] * units
        counts[:, start : start + size] = np.bincount(picks.ravel(), minlength=size * units).reshape(size, -1).T
    return counts


@dataclass(frozen=True, eq=False)
class Replicates:
    """One slice's estimates, and their values on each resample: a row per model."""

    estimates: Floats
    values: Floats
    units: int
    jackknife: bool
    inflation: float = 1  # by how much the variance exceeds that of the resamples

    def _usable(self, values: Floats) -> Floats | None:
        defined = values[np.isfinite(values)]
        # An estimate that is undefined without one block rests on that block alone, whose spread no jackknife sees.
        needed = len(values) if self.jackknife else _DEFINED * len(values)
        return defined if self.units > 1 and len(defined) >= max(2, needed) else None

    def standard_error(self, values: Floats) -> float | None:
        if (defined := self._usable(values)) is None:
            return None
        if self.jackknife:
            return float(np.sqrt(self.inflation * (self.units - 1) * defined.var()))
        return float(np.sqrt(self.inflation * self.units / (self.units - 1) * defined.var(ddof=1)))

    def interval(self, model: int, level: float) -> tuple[float | None, float | None]:
        from scipy import special

        values, error = self._usable(self.values[model]), self.standard_error(self.values[model])
        if values is None or error is None:
            return None, None
        reach = special.stdtrit(self.units - 1, (1 + level) / 2)
        if self.jackknife or self.inflation != 1:
            return self.estimates[model] - reach * error, self.estimates[model] + reach * error
        # Percentiles, widened as a t interval is when units are few (Hesterberg, 2015).
        tail = special.ndtr(-reach * np.sqrt(self.units / (self.units - 1)))
        lower, upper = np.quantile(values, [tail, 1 - tail])
        return float(lower), float(upper)

    def moves(self, count: int, seed: int) -> Floats:
        """How far each estimate moves on each resample, with the variance of `standard_error`."""
        deviations = self.values - self.estimates[:, None]
        if self.jackknife:
            return t_draws(deviations, self.inflation * (self.units - 1) ** 2 / self.units, count, seed)
        return deviations * np.sqrt(self.inflation * self.units / max(self.units - 1, 1))


def t_draws(values: Floats, factor: float, count: int, seed: int) -> Floats:
    """Draws from the joint t distribution about 0 whose scale is `factor` times the covariance of the rows of `values`."""
    from scipy import special

    stream, size = Stream.of(seed, "t draws"), values.shape[1]
    if size < 2:
        return np.empty((len(values), 0))
    shares = stream.uniform((size + 1) * count).reshape(size + 1, count).clip(1e-300)
    centred = values - values.mean(axis=1, keepdims=True)
    return centred @ special.ndtri(shares[1:]) * np.sqrt(factor / special.chdtri(size - 1, shares[0]))


def units_of(sample: Sample) -> tuple[NDArray[np.intp], int]:
    """The number of each row's group, or of the row itself, and how many there are."""
    table = sample.table
    unit = (table["group"].rank("dense") - 1).to_numpy().astype(np.intp) if "group" in table else np.arange(len(table))
    return unit, int(unit.max()) + 1


def on_resamples(recounts: Sequence[Recount], units: int, resamples: int | None, seed: int) -> Floats:
    """The recounts' values, with a column per resample or, with `resamples=None`, per unit that is left out."""
    stream = Stream.of(seed, "resample")
    total, step = resamples or units, max(1, _CHUNK // max(units, *(each.cells for each in recounts)))

    def chunk(start: int) -> Floats:
        these = range(start, min(start + step, total))
        counts = drawn_counts(stream, units, these) if resamples else 1 - np.eye(units)[:, these]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.vstack([each.value(counts) for each in recounts])

    with ThreadPoolExecutor(min(_THREADS, pl.thread_pool_size())) as threads:
        return np.hstack(list(threads.map(chunk, range(0, total, step))))


def replicate(sample: Sample, metric: Metric, resamples: int | None, seed: int, inflation: float = 1) -> Replicates:
    """The bootstrap of one slice or, with `resamples=None`, the jackknife that leaves out each of some random blocks."""
    values_of = [sample.measure(metric, column).alias(column) for column in sample.columns]
    with metric.explained():
        rows = sample.table.lazy()
        query = (
            rows.group_by(PART).agg(values_of).select(pl.col(sample.columns).mean())
            if PART in sample.table
            else rows.select(values_of)
        )
        estimates = query.collect(engine="in-memory")
    unit, units = units_of(sample)
    if resamples is None:
        unit, units = (Stream.of(seed, "resample").permutation(units) % BLOCKS)[unit], min(units, BLOCKS)
    recounts = recounts_of(sample, metric, unit, units)
    with metric.explained():
        values = on_resamples(recounts, units, resamples, seed)
    return Replicates(estimates.to_numpy()[0], values, units, resamples is None, inflation)


def in_and_out(sample: Sample, metric: Metric, resamples: int, seed: int) -> tuple[Floats, Floats]:
    """Each model's value on each bootstrap resample, and on the rows that it leaves out."""
    unit, units = units_of(sample)
    inside = recounts_of(sample, metric, unit, units)
    outside = [Recount(lambda counts, each=each: each.value((counts == 0) * 1.0), each.cells) for each in inside]  # type: ignore[misc]
    with metric.explained():
        values = on_resamples([*inside, *outside], units, resamples, seed)
    return values[: len(inside)], values[len(inside) :]


Resampled = list[tuple[list[pl.Expr], Replicates]]


def resampled_estimates(slices: Resampled, level: float) -> pl.DataFrame:
    """The keys, and `i, estimate, standard_error, lower, upper, freedom`."""
    schema = {"i": pl.Int64, **dict.fromkeys(("estimate", "standard_error", "lower", "upper"), pl.Float64)}
    parts = []
    for keys, each in slices:
        rows = [
            (i, e, each.standard_error(each.values[i]), *each.interval(i, level)) for i, e in enumerate(each.estimates)
        ]
        parts.append(
            pl.DataFrame(rows, schema, orient="row")
            .fill_nan(None)
            .with_columns(keys, freedom=pl.lit(each.units - 1, pl.Int64))
        )
    return pl.concat(parts)
