"""A metric as a function of how often each unit (a row or a group) is counted.

Rows are sorted or merged into cells once. A resample is then one sparse product, which gives the weight in each cell,
and a formula on those weights.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.columns import col, sources
from polareval._core.frames import rows_of
from polareval._core.labels import Label
from polareval._core.rows import Rows
from polareval.intervals._places import Places
from polareval.intervals._sample import SLICE, Sample
from polareval.intervals._tally import Tally, Units, all_but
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

_SHORT_SWEEP = 5_000  # steps
_STEPS = 30_000  # given to a formula at once, so that its arrays stay in the processor's cache


def _itself(values: Floats) -> Floats:
    return values


@dataclass(frozen=True, eq=False)
class Recount:
    """`value` takes counts, with a row per unit and a column per resample, and gives NaN where undefined.

    It has two steps: `reduce` runs on a few resamples at a time, and `finish` once on all that it gave. Where slices
    are numbered, the values of each slice follow those of the last. With a `tally`, `reduce` takes its totals,
    which may be whole numbers of a small type.
    """

    reduce: Callable[[Floats], Floats]
    cells: int
    finish: Callable[[Floats], Floats] = _itself
    tally: Tally | None = None

    @property
    def takes_small_counts(self) -> bool:
        return self.tally is not None and self.tally.takes_small_counts

    def reduced(self, counts: NDArray[Any]) -> Floats:
        return self.reduce(counts if self.tally is None else self.tally.of(counts))

    def reduced_without(self, left_out: range, units: int) -> Floats:
        return self.reduce(all_but(left_out, units) if self.tally is None else self.tally.without(left_out))

    def value(self, counts: Floats) -> Floats:
        return self.finish(self.reduced(counts))


def _tuned(units: Units, places: Places, formula: Callable[[Steps], Floats]) -> Recount:
    # Only the positives' scores matter. The negatives between two neighbouring ones are one cell.
    place, size = places.place, max(1, (int(places.place.max()) + 1) // 2)
    is_negative = ~places.actual
    is_tied = is_negative & (place & 1).astype(bool)
    cell = (place >> 1) + is_negative * np.int32(size) + is_tied * np.int32(size + 1)
    tally = units.tally(cell, (3 if is_tied.any() else 2) * size + 1, units.weight)

    def of_few(totals: NDArray[Any]) -> Floats:
        # Running sums are fastest on 64-bit whole numbers that lie next to each other.
        totals = np.asfortranarray(totals, np.result_type(totals, np.int64))
        hits, between, tied = totals[:size], totals[size : 2 * size], totals[2 * size + 1 :]
        fp = np.cumsum(between + tied if len(tied) else between, axis=0)
        return formula(Steps(hits, tied if len(tied) else None, fp, fp[-1] + totals[2 * size]))

    def value(totals: NDArray[Any]) -> Floats:
        width = max(1, _STEPS // size)
        return np.concatenate([of_few(totals[:, start : start + width]) for start in range(0, totals.shape[1], width)])

    return Recount(value, tally.size, tally=tally)


def _swept(units: Units, places: Places, formula: Callable[[Sweep], pl.Expr]) -> Recount:
    # A step is a positive's score, or the negatives between two of those. Step 0 is empty: the sweep starts there.
    step = (np.bincount(places.place) > 0).cumsum()[places.place]
    size = int(step.max()) + 1
    tally = units.tally(np.where(places.actual, step, size + step), 2 * size, units.weight)
    tp, fp = pl.col("tp"), pl.col("fp")
    result = formula(Sweep(tp, fp, tp.last(), fp.last(), resampled=True)).cast(pl.Float64)

    def value(totals: Floats) -> Floats:
        steps = np.ascontiguousarray(totals.T, float).reshape(-1, 2, size)
        sums = steps.cumsum(axis=2)
        if size > _SHORT_SWEEP:
            # A query per resample reads its sums in place, where a group-by would gather them.
            query = pl.concat(pl.LazyFrame({"tp": hits, "fp": misses}).select(result) for hits, misses in sums)
        else:
            resample = pl.Series(np.repeat(np.arange(len(sums), dtype=np.uint32), size)).set_sorted()
            long = pl.LazyFrame({"resample": resample, "tp": sums[:, 0].ravel(), "fp": sums[:, 1].ravel()})
            query = long.group_by("resample", maintain_order=True).agg(value=result).select("value")
        return query.collect(engine="in-memory").to_series().to_numpy()

    return Recount(value, tally.size, tally=tally)


def _ranking(units: Units, places: Places, form: OnThresholds, settings: Mapping[str, Any]) -> Recount:
    if form.tuned and not settings:
        return _tuned(units, places, form.tuned.resampled)
    return _swept(units, places, lambda sweep: form.formula(sweep, **settings))


def _over_classes(units: Units, classes: list[ClassScore], parts: list[Recount], weighted: bool) -> Recount:
    sizes = _sums(units, [each.actual for each in classes])

    def value(counts: Floats) -> Floats:
        values = np.array([part.value(counts) for part in parts])
        shares = np.where(np.isnan(values), 0, sizes(counts) if weighted else 1)
        return np.nansum(values * shares, axis=0) / shares.sum(axis=0)

    return Recount(value, max(part.cells for part in parts))


def _sums(units: Units, terms: Sequence[pl.Expr]) -> Callable[[Floats], Floats]:
    """From counts to each term's weighted sum."""
    cell, weight = np.zeros(len(units.unit), np.uint8), 1.0 if units.weight is None else units.weight
    tallies = [units.tally(cell, 1, np.multiply(weight, units.column(term), dtype=float)) for term in terms]
    return lambda counts: np.vstack([tally.of(counts) for tally in tallies])


def _applied(formula: pl.Expr, names: Sequence[str], columns: Floats) -> Floats:
    table = pl.LazyFrame(dict(zip(names, columns.astype(float), strict=True)))
    return table.select(formula.cast(pl.Float64)).collect(engine="in-memory").to_series().to_numpy()


def _of_means(units: Units, terms: Sequence[pl.Expr], formula: Callable[..., pl.Expr]) -> Recount:
    sums, names = _sums(units, [pl.col("truth").is_not_null(), *terms]), [str(i) for i in range(len(terms))]
    result = formula(*map(pl.col, names))
    return Recount(sums, len(terms) + 1, lambda totals: _applied(result, names, totals[1:] / totals[0]))


def _of_counts(units: Units, rows: Rows, metric: Metric, form: OnCounts, positive: Label | None) -> Recount | None:
    """None where there are more than two classes, and the metric is no mean over them."""
    threshold, average = metric.options.get("threshold"), metric.options.get("average")
    cut = None if threshold is None else pl.lit(threshold, pl.Float64)
    actual, predicted, dtype = form.labels(rows, positive, cut, average)
    tp, fp, fn, _ = map(pl.col, NAMES)
    if average is not None:
        formula = form.formula(Counts(tp, fp, fn, pl.lit(None)), **metric.settings)
        return _of_classes(units, actual, predicted, formula, average)
    if dtype != pl.Boolean:
        if metric.builtin == "balanced_accuracy":
            return _of_classes(units, actual, predicted, tp / (tp + fn), "true classes")
        if units.sample.table.select(actual.unique().append(predicted.unique()).n_unique()).item() > 2:
            return None
        # The metric treats the classes alike, so either can be the positive one.
        actual, predicted = actual == actual.first(), predicted == actual.first()
    terms, settings = dict(zip(NAMES, cells_of(actual, predicted), strict=True)), metric.settings
    for name in metric.columns:
        terms[name] = terms[form.per_row[name]] * pl.col(name).cast(pl.Float64)
        settings[name] = mean_amount(pl.col(name), pl.col(form.per_row[name]))
    finish = partial(_applied, form.formula(Counts(*map(pl.col, NAMES)), **settings), list(terms))
    if metric.columns:
        return Recount(_sums(units, list(terms.values())), len(terms), finish)
    cell = units.column((~actual).cast(pl.UInt8) + 2 * (~predicted).cast(pl.UInt8))
    return Recount(_itself, len(NAMES), finish, units.tally(cell, len(NAMES), units.weight))


def _of_classes(units: Units, actual: pl.Expr, predicted: pl.Expr, formula: pl.Expr, average: str) -> Recount:
    """The mean of a formula on `tp`, `fp` and `fn`, for each class against the rest."""
    truth, guess = np.split(units.column(actual.append(predicted).to_physical().rank("dense") - 1).astype(np.intp), 2)
    size, wrong = int(max(truth.max(), guess.max())) + 1, truth != guess
    by_truth = units.tally(truth + size * wrong, 2 * size, units.weight)
    by_guess = units.tally(np.where(wrong, guess, size), size + 1, units.weight)

    def value(counts: Floats) -> Floats:
        (tp, fn), fp = np.split(by_truth.of(counts), 2), by_guess.of(counts)[:size]
        if average == "micro":
            return _applied(formula, NAMES[:3], np.array([tp, fp, fn]).sum(axis=1))
        values = _applied(formula, NAMES[:3], np.array([tp, fp, fn]).reshape(3, -1)).reshape(tp.shape)
        shares = {"weighted": tp + fn, "macro": tp + fn + fp > 0, "true classes": tp + fn > 0}[average]
        return (np.nan_to_num(values) * shares).sum(axis=0) / shares.sum(axis=0)

    return Recount(value, 4 * (by_truth.size + by_guess.size))


def _of_variance(units: Units, miss: pl.Expr, truth: pl.Expr) -> Recount:
    values, number = units.column(truth), units.sample.slice_numbers
    weight = np.ones(len(values)) if units.weight is None else units.weight
    number = np.zeros(len(values), np.uint8) if number is None else number
    centred = truth - pl.Series((np.bincount(number, weight * values) / np.bincount(number, weight))[number])
    sums = _sums(units, [truth.is_not_null(), miss, centred, centred**2])
    members = np.split(np.argsort(number, kind="stable"), units.sample.slice_sizes.cumsum()[:-1])

    def value(counts: Floats) -> Floats:
        mass, misses, total, squares = sums(counts)
        spread = squares - total * (total / mass)
        # A resample that lacks an outlier lies far from the centre, and the subtraction leaves it few digits.
        for place in np.flatnonzero(spread <= 1e-4 * squares):
            rows, resample = members[place // counts.shape[1]], place % counts.shape[1]
            drawn = weight[rows] * counts[units.unit[rows], resample]
            offset = values[rows] - values[rows[drawn.argmax()]]
            spread[place] = drawn @ (offset - drawn @ offset / mass[place]) ** 2
        return np.where(spread > 0, 1 - misses / spread, np.nan)

    return Recount(value, 4)


def _by_expression(units: Units, metric: Metric, column: str) -> Recount:
    """Any metric, by its own expression: a built-in on weighted cells, and the user's on repeated rows."""
    sample, table = units.sample, units.sample.table
    if metric.builtin:
        output = pl.col(column)
        if (threshold := metric.options.get("threshold")) is not None:
            output = reaches(rows_of(table, "raise", {"score": column})["score"], pl.lit(threshold))
        alike = pl.struct(cs.by_name(SLICE, require_all=False), "truth", output.alias("output"))
        cell = units.column(alike.rank("dense") - 1)
        examples = np.zeros(cell.max() + 1, dtype=np.intp)
        examples[cell] = np.arange(len(cell))
        cells, weight = table[examples].select("truth", column), units.weight
        measure = metric("truth", column, positive=sample.positive, weight="weight")
    else:
        cell = examples = np.arange(len(table))
        measure = sample.measure(metric, column)
        cells, weight = table.select(col(name) for name in dict.fromkeys(["truth", *sources(measure)])), None
    number = None if sample.slice_numbers is None else sample.slice_numbers[examples].astype(np.intp)

    def value(by_cell: Floats) -> Floats:
        totals, width = by_cell.T.astype(float, order="C").ravel(), by_cell.shape[1]
        picks = np.flatnonzero(totals) if metric.builtin else np.repeat(np.arange(len(totals)), totals.astype(np.intp))
        resample, cell = np.divmod(picks, len(cells))
        if number is not None:
            resample += number[cell] * width
        long = cells[cell].with_columns(pl.Series("resample", resample))
        if metric.builtin:
            long = long.with_columns(pl.Series("weight", totals[picks]))
        values = long.lazy().group_by("resample").agg(value=measure).collect(engine="in-memory")
        found = np.full(sample.slice_count * width, np.nan)  # a resample can miss every row of a fold
        found[values["resample"]] = values["value"].to_numpy()
        return found

    return Recount(value, 4 * len(cells), tally=Tally(units, cell, len(cells), len(cells), weight))


def from_places(sample: Sample, metric: Metric) -> Floats | None:
    """A ranking metric's value per model and numbered slice, if the models' one sort gives it at once."""
    form, positive = metric.form, metric.options.get("positive", sample.positive)
    if not isinstance(form, OnThresholds) or not form.tuned or metric.settings or metric.options.get("average"):
        return None
    if positive is None or "weight" in sample.table:
        return None
    whole = Units(sample, np.broadcast_to(np.intp(0), len(sample.table)), 1)

    def of_model(column: str) -> Floats:
        rows = rows_of(sample.table, "raise", {"truth": "truth", "score": column})
        binary_score(rows, positive)
        sample.table.lazy().select(rows.checked(pl.len())).collect(engine="in-memory")
        with np.errstate(divide="ignore", invalid="ignore"):
            return recount_on(whole, metric, column).value(np.ones((1, 1))).clip(*metric.bounds)

    return sample.once(("values", metric.builtin, positive), lambda: np.array(sample.per_model(of_model)))


def recount(sample: Sample, metric: Metric, column: str, unit: NDArray[np.intp], count: int) -> Recount:
    return recount_on(Units(sample, unit, count), metric, column)


def recount_on(units: Units, metric: Metric, column: str) -> Recount:
    sample, form = units.sample, metric.form
    rows = rows_of(sample.table, "raise", {"truth": "truth", "score": column, "prediction": column})
    positive, average = metric.options.get("positive", sample.positive), metric.options.get("average")
    if isinstance(form, OnThresholds) and average != "hand_till":
        if form.per_class and has_classes(rows, positive):
            classes = class_scores(rows)
            places = (sample.places(each, (column, None, n)) for n, each in enumerate(classes))
            parts = [_ranking(units, each, form, metric.settings) for each in places]
            return _over_classes(units, classes, parts, average == "weighted")
        return _ranking(units, sample.places(binary_score(rows, positive), (column, positive)), form, metric.settings)
    if isinstance(form, OnMeans):
        settings = metric.settings
        if positive is not None and metric.takes("positive"):
            settings["positive"] = positive
        return _of_means(units, form.terms(rows, **settings), form.formula)
    if isinstance(form, OnVariance):
        return _of_variance(units, form.loss(rows), rows["truth"].float())
    if isinstance(form, OnCounts) and (counted := _of_counts(units, rows, metric, form, positive)):
        return counted
    return _by_expression(units, metric, column)
