"""The second source of estimates: the bootstrap of the units, for a metric that has no influence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Codes, Floats
from polareval._core.columns import col, sources
from polareval._core.random import Stream
from polareval._inference._estimates import Estimates, Spread
from polareval._inference._influence import ONE_UNIT, Units, of_pairs
from polareval._inference._sample import Sample
from polareval._measuring import WeightedMetric, cell_matrix, in_threads
from polareval.metrics import Metric

_CHUNK = 3_200_000  # counts held at once by each thread
_DEFINED = 0.75  # with one row in a class, 37% of resamples lack it, and the rest say nothing of its spread
# At a kink, such as the absolute value of a gap whose truth is 0, resamples show only 0.41 of the bias. The rest of
# this factor allows for the noise in what they show.
_BIAS_FACTOR = 4.5


def drawn_counts(stream: Stream, units: int, resamples: range) -> NDArray[np.uint8]:
    """How often each unit is drawn: a column per resample. It is once on average, so 256 has a chance below 1e-500."""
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
    return np.ascontiguousarray(counts.T)


def on_resamples(metrics: Sequence[WeightedMetric], units: int, resamples: int, seed: int) -> Floats:
    """A row per value that the metrics give. The first column is on the rows as they are, and the rest on resamples."""
    stream, step = Stream.of(seed, "resample"), max(1, _CHUNK // max(units, max(each.cells for each in metrics) // 2))
    step = min(step - step % 16 or step, 256)

    def chunk(start: int) -> Floats:
        counts = (
            np.ones((units, 1))
            if start < 0
            else drawn_counts(stream, units, range(start, min(start + step, resamples)))
        )
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.vstack([each.value(counts) for each in metrics])

    return np.hstack(in_threads(chunk, range(-step, resamples, step)))


def by_expression(sample: Sample, metric: Metric, model: int, unit: Codes, units: int) -> WeightedMetric:
    """Any metric, by its own expression: a built-in on weighted rows, and a user's on repeated rows."""
    weights = sample.table["weight"].to_numpy() if metric.builtin and "weight" in sample.table else None
    measure = sample.measure(metric, model, weighted=bool(metric.builtin))
    names = {"truth", *sources(measure)} - ({"weight"} if metric.builtin else set())
    rows = sample.table.select(map(col, sorted(names)))
    matrix = cell_matrix(np.arange(len(rows)), len(rows), unit, units, weights)

    def value(counts: NDArray[Any]) -> Floats:
        totals = (matrix @ counts).T.astype(float, order="C").ravel()
        picks = np.flatnonzero(totals) if metric.builtin else np.repeat(np.arange(len(totals)), totals.astype(np.intp))
        resample, row = np.divmod(picks, len(rows))
        long = rows[row].with_columns(pl.Series("__resample", resample))
        if metric.builtin:
            long = long.with_columns(pl.Series("weight", totals[picks]))
        values = long.lazy().group_by("__resample").agg(value=measure).collect(engine="in-memory")
        found = np.full(counts.shape[1], np.nan)  # a resample can miss every row of a repeat
        found[values["__resample"]] = values["value"].to_numpy()
        return found

    return WeightedMetric(value, 4 * len(rows))


def _variance(values: Floats) -> Floats:
    """Of each row's finite values; NaN where too few are."""
    defined = np.isfinite(values)
    count, values = defined.sum(axis=-1), np.where(defined, values, 0)
    deviations = (values - (values.sum(axis=-1) / count)[..., None]) * defined
    squares = np.einsum("...j,...j->...", deviations, deviations)
    return np.where(count >= max(2, _DEFINED * values.shape[-1]), squares / (count - 1), np.nan)


@np.errstate(divide="ignore", invalid="ignore")
def from_resamples(
    values: Floats, resampled: Floats, units: Units, *, paired: bool, inflation: float = 1, **known: Any
) -> Estimates:
    """`resampled` has what `on_resamples` gives, per slice and model. `known` are fields of `Estimates`."""
    moves, count = resampled[..., 1:] - resampled[..., :1], units.count[:, None]
    correction = np.where(units.effective[:, None] < ONE_UNIT, np.nan, inflation * count / (count - 1))
    # The variance of few resamples is itself unsure.
    degrees = np.broadcast_to(1 / (1 / units.most_degrees + 1 / (moves.shape[-1] - 1)), values.shape).clip(1)
    pairs = None
    if paired:
        variances = np.stack([_variance(moves[:, i : i + 1] - moves) for i in range(values.shape[1])], axis=1)
        pairs = Spread(variances * correction[..., None], of_pairs(degrees, np.minimum))
    defined, variance = np.isfinite(moves), _variance(moves)
    bias = np.where(defined, moves, 0).sum(axis=-1) / defined.sum(axis=-1)
    # Only what stands out from the noise of the resamples counts.
    bias = np.sign(bias) * (abs(bias) - np.sqrt(variance / moves.shape[-1])).clip(0)
    return Estimates(
        values=values,
        own=Spread(variance * correction, degrees),
        pairs=pairs,
        test="bootstrap",
        units=units.count,
        trials=units.trials,
        inflation=inflation,
        bias=_BIAS_FACTOR * bias,
        **known,
    )
