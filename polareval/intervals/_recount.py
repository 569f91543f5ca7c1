"""A metric as a function of how often each unit (a row or a group) is counted.

Rows are sorted or merged into cells once. A resample is then one sparse product, which gives the weight in each cell,
and a formula on those weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.frames import rows_of
from polareval._core.learner import Floats
from polareval.intervals._sample import Sample
from polareval.metrics import (
    ClassScore,
    Metric,
    binary_score,
    class_scores,
    has_classes,
    in_top,
    reaches,
    residual,
    squared_miss,
    surprise,
)


@dataclass(frozen=True, eq=False)
class Recount:
    """`value` takes counts, with a row per unit and a column per resample, and gives NaN where undefined."""

    value: Callable[[Floats], Floats]
    cells: int


@dataclass(frozen=True, eq=False)
class _Units:
    table: pl.DataFrame
    unit: NDArray[np.intp]
    count: int

    @property
    def weight(self) -> Floats:
        return self.table["weight"].to_numpy() if "weight" in self.table else np.ones(len(self.table))

    def column(self, values: pl.Expr) -> NDArray[Any]:
        return self.table.select(values).to_series().to_numpy()

    def matrix(self, cell: NDArray[Any], cells: int, weight: Floats) -> Any:
        from scipy import sparse

        return sparse.csr_array((weight, (cell, self.unit)), shape=(cells, self.count))


def _ranking(units: _Units, ranked: ClassScore, name: str) -> Recount:
    actual, score = units.column(ranked.actual), units.column(ranked.score.number())
    tops = np.unique(score[actual])
    if not len(tops):
        return Recount(lambda counts: np.full(counts.shape[1], np.nan), 1)
    # Only the positives' scores matter. The negatives between two neighbouring ones are one cell.
    size, reached = len(tops), np.searchsorted(tops, score, "right")
    step, is_tied = size - reached, ~actual & (tops[reached - 1] == score)
    cell = np.where(actual, step, np.where(is_tied, 2 * size + 1 + step, size + step))
    matrix = units.matrix(cell, (3 if is_tied.any() else 2) * size + 1, units.weight)

    def value(counts: Floats) -> Floats:
        totals = matrix @ counts
        hits, between, tied = totals[:size], totals[size : 2 * size], totals[2 * size + 1 :]
        positives = hits.sum(axis=0)
        fp = np.cumsum(between + tied if len(tied) else between, axis=0)
        if name == "roc_auc":
            inversions = np.einsum("ij,ij->j", hits, fp - tied / 2 if len(tied) else fp)
            return 1 - inversions / (positives * (fp[-1] + totals[2 * size]))
        tp = np.cumsum(hits, axis=0)
        if name == "average_precision":
            credit = tp / np.maximum(tp + fp, 1e-300)
        else:
            tie = np.maximum(hits + tied if len(tied) else hits, 1e-300)
            credit = np.clip((positives - (tp + fp)) / tie + 1, 0, 1)
        return np.einsum("ij,ij->j", hits, credit) / positives

    return Recount(value, matrix.shape[0])


def _over_classes(units: _Units, classes: list[ClassScore], name: str, weighted: bool) -> Recount:
    parts = [_ranking(units, each, name) for each in classes]
    sizes = _sums(units, [each.actual for each in classes])

    def value(counts: Floats) -> Floats:
        values = np.array([part.value(counts) for part in parts])
        shares = np.where(np.isnan(values), 0, sizes @ counts if weighted else 1)
        return np.nansum(values * shares, axis=0) / shares.sum(axis=0)

    return Recount(value, max(part.cells for part in parts))


def _sums(units: _Units, terms: list[pl.Expr]) -> Floats:
    """Each term's weighted sum per unit."""
    return np.array([np.bincount(units.unit, units.weight * units.column(t), units.count) for t in terms])


def _of_means(units: _Units, terms: list[pl.Expr], formula: Callable[..., Floats]) -> Recount:
    sums = _sums(units, [pl.col("truth").is_not_null(), *terms])

    def value(counts: Floats) -> Floats:
        weight, *totals = np.einsum("tu,ur->tr", sums, counts)
        return formula(*(total / weight for total in totals))

    return Recount(value, len(sums))


def _r2(units: _Units, miss: pl.Expr, truth: pl.Expr) -> Recount:
    values, weight = units.column(truth), units.weight
    centred = truth - float(np.average(values, weights=weight))
    sums = _sums(units, [truth.is_not_null(), miss, centred, centred**2])

    def value(counts: Floats) -> Floats:
        mass, misses, total, squares = np.einsum("tu,ur->tr", sums, counts)
        spread = squares - total * (total / mass)
        # A resample that lacks an outlier lies far from the centre, and the subtraction leaves it few digits.
        for resample in np.flatnonzero(spread <= 1e-4 * squares):
            drawn = weight * counts[units.unit, resample]
            offset = values - values[drawn.argmax()]
            spread[resample] = drawn @ (offset - drawn @ offset / mass[resample]) ** 2
        return np.where(spread > 0, 1 - misses / spread, np.nan)

    return Recount(value, len(sums))


def _by_expression(units: _Units, sample: Sample, metric: Metric, column: str) -> Recount:
    """Any metric, by its own expression: a built-in on weighted cells, and the user's on repeated rows."""
    if metric.builtin:
        output = pl.col(column)
        if (threshold := metric.options.get("threshold")) is not None:
            output = reaches(rows_of(units.table, "raise", {"score": column})["score"], pl.lit(threshold))
        cell = units.column(pl.struct("truth", output.alias("output")).rank("dense") - 1)
        examples = np.zeros(cell.max() + 1, dtype=np.intp)
        examples[cell] = np.arange(len(cell))
        cells, matrix = units.table[examples].select("truth", column), units.matrix(cell, len(examples), units.weight)
        measure = metric("truth", column, positive=sample.positive, weight="weight")
    else:
        cells = units.table.select(name for name in ("truth", column, "weight") if name in units.table)
        matrix = units.matrix(np.arange(len(cells)), len(cells), np.ones(len(cells)))
        measure = sample.measure(metric, column)

    def value(counts: Floats) -> Floats:
        totals = (matrix @ counts).T.ravel()
        picks = np.flatnonzero(totals) if metric.builtin else np.repeat(np.arange(len(totals)), totals.astype(np.intp))
        resample, cell = np.divmod(picks, len(cells))
        long = cells[cell].with_columns(pl.Series("resample", resample))
        if metric.builtin:
            long = long.with_columns(pl.Series("weight", totals[picks]))
        values = long.lazy().group_by("resample").agg(value=measure).collect(engine="in-memory")
        return values.sort("resample")["value"].to_numpy()

    return Recount(value, len(cells))


def recount(sample: Sample, metric: Metric, column: str, unit: NDArray[np.intp], count: int) -> Recount:
    units, name = _Units(sample.table, unit, count), metric.builtin
    rows = rows_of(sample.table, "raise", {"truth": "truth", "score": column, "prediction": column})
    positive, average = metric.options.get("positive", sample.positive), metric.options.get("average")
    if name in ("roc_auc", "average_precision", "break_even") and average != "hand_till":
        if name != "break_even" and has_classes(rows, positive):
            return _over_classes(units, class_scores(rows), name, average == "weighted")
        return _ranking(units, binary_score(rows, positive), name)
    if name in ("log_loss", "brier"):
        return _of_means(units, [(surprise if name == "log_loss" else squared_miss)(rows, positive)], np.positive)
    if name == "top_k_accuracy":
        return _of_means(units, [in_top(rows, metric.options.get("k", 2))], np.positive)
    if name == "mae":
        return _of_means(units, [residual(rows).abs()], np.positive)
    if name in ("mse", "rmse"):
        return _of_means(units, [residual(rows) ** 2], np.sqrt if name == "rmse" else np.positive)
    if name == "r2":
        return _r2(units, residual(rows) ** 2, rows["truth"].float())
    return _by_expression(units, sample, metric, column)
