"""One model's metric in each of several slices, with the errors that a test between slices needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval.intervals import (
    Recount,
    Replicates,
    Sample,
    delong_estimates,
    normal_reach,
    on_resamples,
    recount,
    span_of,
    trials_of,
    units_of,
    wilson,
)
from polareval.metrics import Metric

SEEN = pl.col("seen")  # the rows or groups in the smallest set that the metric rests on, such as the positives
_FEW = 20  # with fewer rows in a class, DeLong's plain test raises too many false alarms
_SHAPE_LEVEL = 0.95  # Wilson's bounds are read at one level, so that p-values do not depend on `level`


@dataclass(frozen=True, eq=False)
class SliceErrors:
    """`table` has `estimate, down, up, freedom` per slice: `down` and `up` are the standard errors to either side."""

    table: pl.DataFrame
    correlation: Floats
    units: int


def fits_delong(sample: Sample, metric: Metric) -> bool:
    plain = "weight" not in sample.table and "group" not in sample.table
    two_classes = sample.positive is not None or not sample.table["0"].dtype.is_nested()
    return plain and two_classes and metric.form.equals == "auc" and not metric.settings


def _among(rows: Sample, metric: Metric, own: NDArray[np.intp]) -> Recount:
    """A slice's metric from the counts of all units, of which it holds those in `own`."""
    inner = recount(rows, metric, "0", np.searchsorted(held := np.unique(own), own), len(held))

    def value(counts: Floats) -> Floats:
        counts, values = counts[held], np.full(counts.shape[1], np.nan)
        if (drawn := counts.any(axis=0)).any():
            values[drawn] = inner.value(counts if drawn.all() else counts[:, drawn])
        return values

    return Recount(value, inner.cells)


def _sided(table: pl.DataFrame, metric: Metric, skewed: pl.Expr) -> pl.DataFrame:
    """Add `down` and `up`. A share errs further toward the middle of its range, as in Wilson's interval (Newcombe, 1998).

    That is applied to the slices that are `skewed` or have no spread.
    """
    low, span, error = metric.bounds[0], span_of(metric), pl.col("error")
    flat = error <= 1e-10 * pl.col("estimate").abs().clip(lower_bound=span)
    if not span or metric.form.trials is None:
        spread = pl.when(flat).then(0.0).otherwise(error)
        return table.with_columns(down=spread, up=spread)
    share = ((pl.col("estimate") - low) / span).clip(0, 1)
    trials = pl.when(flat).then(SEEN).otherwise(share * (1 - share) * (span / error) ** 2)
    (lower, upper), scale = wilson(share, trials, _SHAPE_LEVEL), span / normal_reach(_SHAPE_LEVEL)
    sides = {"down": (share - lower) * scale, "up": (upper - share) * scale}
    return table.with_columns(
        pl.when(error.is_not_null()).then(pl.when(flat | skewed).then(side).otherwise(error)).alias(name)
        for name, side in sides.items()
    )


def _correlation(values: Floats, held: Sequence[NDArray[np.intp]], units: int) -> Floats:
    """Between the slices' estimates, over the resamples. It is 0 unless a group spans slices."""
    if sum(map(len, held)) == units:
        return np.zeros((len(held), len(held)))
    return np.ma.corrcoef(np.ma.masked_invalid(values)).filled(0).clip(-1, 1)  # type: ignore[no-untyped-call]


def slice_errors(sample: Sample, metric: Metric, resamples: int, seed: int) -> SliceErrors:
    """For the slices that the column `slice` numbers, in that order. All share the resamples of rows or groups."""
    unit, units = units_of(sample)
    numbered = sample.table.with_columns(__unit=unit).sort("slice", maintain_order=True)
    tables = numbered.partition_by("slice", maintain_order=True)
    parts = [replace(sample, table=table) for table in tables]
    own = [table["__unit"].to_numpy() for table in tables]
    held = [np.unique(each) for each in own]
    sliced = replace(sample, keys=["slice"])
    seen = trials_of([0], sliced.of_model, metric).select("slice", seen="trials")
    sizes = numbered.group_by("slice").agg(units=pl.col("__unit").n_unique()).join(seen, on="slice", how="left")
    sizes, count = sizes.sort("slice"), pl.col("units")
    if fits_delong(sample, metric):
        table = delong_estimates(sliced, _SHAPE_LEVEL).sort("slice").select("estimate", error="standard_error")
        table = table.hstack(sizes).with_columns(freedom=pl.when(SEEN < _FEW).then(SEEN).otherwise(count) - 1)
        return SliceErrors(_sided(table, metric, SEEN < _FEW), np.zeros((len(parts), len(parts))), units)
    with metric.explained():
        estimates = pl.concat(rows.table.select(estimate=rows.measure(metric, "0")) for rows in parts)
        values = on_resamples(
            [_among(rows, metric, u) for rows, u in zip(parts, own, strict=True)], units, resamples, seed
        )
    centres = estimates.to_series().to_numpy()
    errors = [Replicates(centres, values, len(each), False).standard_error(values[i]) for i, each in enumerate(held)]
    table = estimates.hstack(sizes).with_columns(
        error=pl.Series(errors, dtype=pl.Float64), freedom=SEEN.fill_null(count) - 1
    )
    return SliceErrors(_sided(table, metric, pl.lit(True)), _correlation(values, held, units), units)
