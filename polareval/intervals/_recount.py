"""A metric as a function of how often each unit (a row or a group) is counted.

Rows are sorted or merged into cells once. A resample is then one sparse product, which gives the weight in each cell,
and a formula on those weights.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.frames import rows_of
from polareval._core.labels import Label
from polareval._core.learner import Floats
from polareval._core.rows import Rows
from polareval.intervals._sample import Sample
from polareval.metrics import (
    NAMES,
    ClassScore,
    Counts,
    Metric,
    OnCounts,
    OnMeans,
    OnThresholds,
    OnVariance,
    Steps,
    Sweep,
    binary_score,
    cells_of,
    class_scores,
    has_classes,
    mean_amount,
    reaches,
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


def _tuned(units: _Units, ranked: ClassScore, formula: Callable[[Steps], Floats]) -> Recount:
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
        fp = np.cumsum(between + tied if len(tied) else between, axis=0)
        return formula(Steps(hits, tied if len(tied) else None, fp, fp[-1] + totals[2 * size]))

    return Recount(value, matrix.shape[0])


def _swept(units: _Units, ranked: ClassScore, formula: Callable[[Sweep], pl.Expr]) -> Recount:
    actual, score = units.column(ranked.actual), units.column(ranked.score.number())
    tops = np.unique(score[actual])
    # A step is a positive's score, or the negatives between two of those. Step 0 is empty: the sweep starts there.
    place = np.searchsorted(tops, score, "left") + np.searchsorted(tops, score, "right")
    step = np.unique(-place, return_inverse=True)[1] + 1
    size = int(step.max()) + 1
    matrix = units.matrix(np.where(actual, step, size + step), 2 * size, units.weight)
    tp, fp = pl.col("tp"), pl.col("fp")
    result = formula(Sweep(tp, fp, tp.last(), fp.last(), resampled=True)).cast(pl.Float64)

    def value(counts: Floats) -> Floats:
        steps = np.ascontiguousarray((matrix @ counts).T).reshape(-1, 2, size)
        # A query per resample reads its sums in place, where a group-by would gather them.
        queries = [pl.LazyFrame({"tp": hits, "fp": misses}).select(result) for hits, misses in steps.cumsum(axis=2)]
        return pl.concat(queries).collect(engine="in-memory").to_series().to_numpy()

    return Recount(value, matrix.shape[0])


def _ranking(units: _Units, ranked: ClassScore, form: OnThresholds, settings: Mapping[str, Any]) -> Recount:
    if form.tuned and not settings:
        return _tuned(units, ranked, form.tuned.resampled)
    return _swept(units, ranked, lambda sweep: form.formula(sweep, **settings))


def _over_classes(units: _Units, classes: list[ClassScore], parts: list[Recount], weighted: bool) -> Recount:
    sizes = _sums(units, [each.actual for each in classes])

    def value(counts: Floats) -> Floats:
        values = np.array([part.value(counts) for part in parts])
        shares = np.where(np.isnan(values), 0, sizes @ counts if weighted else 1)
        return np.nansum(values * shares, axis=0) / shares.sum(axis=0)

    return Recount(value, max(part.cells for part in parts))


def _sums(units: _Units, terms: Sequence[pl.Expr]) -> Floats:
    """Each term's weighted sum per unit."""
    return np.array([np.bincount(units.unit, units.weight * units.column(t), units.count) for t in terms])


def _applied(formula: pl.Expr, names: Sequence[str], columns: Floats) -> Floats:
    table = pl.LazyFrame(dict(zip(names, columns, strict=True)))
    return table.select(formula.cast(pl.Float64)).collect(engine="in-memory").to_series().to_numpy()


def _of_means(units: _Units, terms: Sequence[pl.Expr], formula: Callable[..., pl.Expr]) -> Recount:
    sums, names = _sums(units, [pl.col("truth").is_not_null(), *terms]), [str(i) for i in range(len(terms))]
    result = formula(*map(pl.col, names))

    def value(counts: Floats) -> Floats:
        totals = np.einsum("tu,ur->tr", sums, counts)
        return _applied(result, names, totals[1:] / totals[0])

    return Recount(value, len(sums))


def _of_counts(units: _Units, rows: Rows, metric: Metric, form: OnCounts, positive: Label | None) -> Recount | None:
    """None where there are more than two classes, and so more than four counts."""
    threshold = metric.options.get("threshold")
    cut = None if threshold is None else pl.lit(threshold, pl.Float64)
    actual, predicted, dtype = form.labels(rows, positive, cut, None)
    if dtype != pl.Boolean:
        if units.table.select(actual.unique().append(predicted.unique()).n_unique()).item() > 2:
            return None
        # The metric treats the classes alike, so either can be the positive one.
        actual, predicted = actual == actual.first(), predicted == actual.first()
    terms, settings = dict(zip(NAMES, cells_of(actual, predicted), strict=True)), metric.settings
    for name in metric.columns:
        terms[name] = terms[form.per_row[name]] * pl.col(name).cast(pl.Float64)
        settings[name] = mean_amount(pl.col(name), pl.col(form.per_row[name]))
    sums, result = _sums(units, list(terms.values())), form.formula(Counts(*map(pl.col, NAMES)), **settings)
    return Recount(lambda counts: _applied(result, list(terms), np.einsum("tu,ur->tr", sums, counts)), len(sums))


def _of_variance(units: _Units, miss: pl.Expr, truth: pl.Expr) -> Recount:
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
        found = np.full(counts.shape[1], np.nan)  # a resample can miss every row of a fold
        found[values["resample"]] = values["value"].to_numpy()
        return found

    return Recount(value, len(cells))


def recount(sample: Sample, metric: Metric, column: str, unit: NDArray[np.intp], count: int) -> Recount:
    units, form = _Units(sample.table, unit, count), metric.form
    rows = rows_of(sample.table, "raise", {"truth": "truth", "score": column, "prediction": column})
    positive, average = metric.options.get("positive", sample.positive), metric.options.get("average")
    if isinstance(form, OnThresholds) and average != "hand_till":
        if form.per_class and has_classes(rows, positive):
            classes = class_scores(rows)
            parts = [_ranking(units, each, form, metric.settings) for each in classes]
            return _over_classes(units, classes, parts, average == "weighted")
        return _ranking(units, binary_score(rows, positive), form, metric.settings)
    if isinstance(form, OnMeans):
        settings = metric.settings
        if positive is not None and metric.takes("positive"):
            settings["positive"] = positive
        return _of_means(units, form.terms(rows, **settings), form.formula)
    if isinstance(form, OnVariance):
        return _of_variance(units, form.loss(rows), rows["truth"].float())
    if isinstance(form, OnCounts) and average is None and (binary := _of_counts(units, rows, metric, form, positive)):
        return binary
    return _by_expression(units, sample, metric, column)
