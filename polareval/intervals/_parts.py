"""A metric's mean over folds, as a function of how often each unit is counted in all the folds at once."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval.intervals._recount import Recount, recount, recount_on
from polareval.intervals._sample import Sample
from polareval.intervals._tally import Units
from polareval.metrics import Metric

PART = "part"  # the column of a sample that numbers its folds


def _scarce(sample: Sample, metric: Metric) -> NDArray[np.bool_]:
    """The rows that a fold's score mostly rests on: all of them, or those of its smaller class."""
    truth, trials = pl.col("truth"), metric.form.trials
    if metric.needs == "value" or trials == "rows" or (trials is None and metric.needs != "score"):
        return np.ones(len(sample.table), dtype=bool)
    if sample.positive is None:
        scarce = truth.is_not_null()
    else:
        actual = truth == sample.positive
        side = {"positives": pl.lit(True), "negatives": pl.lit(False)}.get(str(trials), actual.mean() <= 0.5)
        scarce = actual == side
    return sample.table.select(scarce | ~scarce.any().over(PART)).to_series().to_numpy()


def _mean_of(folds: list[tuple[NDArray[np.intp], Floats, Recount]]) -> Recount:
    def value(counts: Floats) -> Floats:
        total, mass = np.zeros((2, counts.shape[1]))
        for units, shares, each in folds:
            own = counts[units]
            score = each.value(own)
            # A fold weighs as much as it was drawn. Its one or two positives would otherwise show no spread.
            weight = np.where(np.isfinite(score), shares @ own, 0)
            total += np.where(weight > 0, score, 0) * weight
            mass += weight
        return total / mass

    return Recount(value, max(each.cells for _, _, each in folds))


def recounts_of(whole: Units, metric: Metric) -> list[Recount]:
    """A recount per model: of the rows as one set or, if the sample has a column `part`, of the mean over its parts."""
    sample, table, unit = whole.sample, whole.sample.table, whole.unit
    if PART not in table:
        return [recount_on(whole, metric, column) for column in sample.columns]
    mass = _scarce(sample, metric) * (table["weight"].to_numpy() if "weight" in table else 1.0)
    folds: list[list[tuple[NDArray[np.intp], Floats, Recount]]] = [[] for _ in sample.columns]
    for rows in table.with_row_index("__row").group_by(PART, maintain_order=True).agg("__row")["__row"]:
        units, local = np.unique(unit[rows], return_inverse=True)
        shares, fold = np.bincount(local, mass[rows]) / mass[rows].sum(), replace(sample, table=table[rows])
        for own, column in zip(folds, sample.columns, strict=True):
            own.append((units, shares, recount(fold, metric, column, local, len(units))))
    return [_mean_of(own) for own in folds]
