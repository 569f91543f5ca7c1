"""The areas under the ROC and PR curves, per group: exact, or from bins in bounded memory."""

import polars as pl

from polareval._core.columns import Column, Columns, ratio, within
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.options import check_whole
from polareval._core.rows import Missing
from polareval.curves._counting import FP, TP, tallied
from polareval.curves._scored import ACTUAL, SCORE, Scored, scored
from polareval.curves._typing import curve
from polareval.metrics import average_precision, roc_auc

_ROUNDING = 1e-12


def _exact(rows: Scored) -> pl.LazyFrame:
    weight = "weight" if rows.weighted else None
    metrics = (metric(ACTUAL, SCORE, weight=weight) for metric in (roc_auc, average_precision))
    table = rows.by.aggregate(rows.query, *metrics, rows=pl.len().cast(pl.Int64))
    return table.with_columns(error_bound=pl.col("roc_auc") * 0)


def _binned(rows: Scored, bins: int) -> pl.LazyFrame:
    """Binning keeps the order of scores except within a bin, where a pair counts half and so is off by at most half."""
    keys, half = rows.by.keys, SCORE.cast(pl.Float64) / 2  # halved, so that no range overflows
    finite = pl.when(half.is_finite()).then(half)
    ranges = rows.by.aggregate(rows.unchecked, low=finite.min(), high=finite.max())
    placed = (
        rows.query.join(ranges, on=keys, how="left", nulls_equal=True) if keys else rows.query.join(ranges, how="cross")
    )
    place = ((half - pl.col("low")) / (pl.col("high") - pl.col("low")) * bins).fill_nan(0).clip(0, bins - 1).floor()
    marked = placed.with_columns(
        bin=pl.when(half.is_finite()).then(place).otherwise(half),
        tp=rows.mass(ACTUAL),
        fp=rows.mass(~ACTUAL),
        low=SCORE,
        high=SCORE,
        rows=pl.lit(1, pl.Int64),
    )
    totals = [pl.col("tp", "fp", "rows").sum(), pl.col("low").min(), pl.col("high").max()]
    cells = tallied(marked, keys, "bin", totals).sort("bin", descending=True).cast({"tp": pl.Float64, "fp": pl.Float64})
    cells = cells.with_columns(hits=within(TP.cum_sum(), keys), misses=within(FP.cum_sum(), keys))
    hits, misses, pairs = pl.col("hits"), pl.col("misses"), TP.sum() * FP.sum()
    return rows.by.aggregate(
        cells,
        roc_auc=1 - ratio((TP * (misses - FP / 2)).sum(), pairs),
        average_precision=ratio((TP * hits / (hits + misses)).sum(), TP.sum()),
        error_bound=ratio((TP * FP * (pl.col("low") < pl.col("high"))).sum(), 2 * pairs) + _ROUNDING,
        rows=pl.col("rows").sum(),
    )


@curve
def areas(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    bins: int | None = None,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """`roc_auc, average_precision, error_bound, rows`, a row per group.

    With `bins`, each group's range of scores is cut into that many equal bins. The query then reads its source twice and
    streams, in memory that grows with groups x bins, and the exact AUC lies within `error_bound`.
    """
    if bins is not None:
        check_whole("bins", bins, 1)
    results = ("roc_auc", "average_precision", "error_bound", "rows")
    rows = scored(frame, truth, score, positive, by, weight, missing, results=results)
    return like(frame, rows.by.restore(_exact(rows) if bins is None else _binned(rows, int(bins))))
