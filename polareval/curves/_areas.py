"""The areas under the ROC and PR curves, per group: exact, or from bins."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from polareval._core import limits
from polareval._core.columns import Column, Columns, ratio, within
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.options import check_whole
from polareval._core.rows import Missing
from polareval._thresholds import ACTUAL, FP, SCORE, TP, Scored, ScoreRun, SortedRuns, batches, scored, tallied
from polareval.curves._typing import curve
from polareval.metrics import average_precision, roc_auc

_ROUNDING = 1e-12


def _exact(rows: Scored) -> pl.LazyFrame:
    weight = "weight" if rows.weighted else None
    metrics = (metric(ACTUAL, SCORE, weight=weight) for metric in (roc_auc, average_precision))
    table = rows.by.aggregate(rows.query, *metrics, rows=pl.len().cast(pl.Int64))
    return table.with_columns(error_bound=pl.col("roc_auc") * 0)


def _numbered(batch: pl.DataFrame, groups: pl.DataFrame, keys: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The batch with each row's `group`, which is a place in `groups`; and `groups` with the batch counted in."""
    sizes = batch.group_by(keys).agg(rows=pl.len().cast(pl.Int64))
    groups = pl.concat([groups, sizes]).group_by(keys, maintain_order=True).agg(pl.col("rows").sum())
    return batch.join(groups.select(keys).with_row_index("group"), on=keys, nulls_equal=True), groups


def _from_disk(rows: Scored, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    keys = rows.by.keys
    groups = rows.by.aggregate(rows.query.clear(), rows=pl.len().cast(pl.Int64)).collect()
    with tempfile.TemporaryFile(prefix="polareval-") as file:
        runs = SortedRuns(file)
        for batch in parts:
            batch, groups = _numbered(batch, groups, keys) if keys else (batch, groups + len(batch))
            for side in (True, False):
                own = batch.drop(keys).filter(ACTUAL == side)
                columns = [own[name].to_numpy() if name in own else None for name in ("score", "weight", "group")]
                runs.add(side, ScoreRun.of(columns).ascending())
        auc, precision = (pl.Series(area, nan_to_null=True) for area in runs.areas(len(groups)))
    table = groups.with_columns(roc_auc=auc, average_precision=precision, error_bound=auc * 0)
    return table.sort(keys, nulls_last=True) if keys else table


def _emptying(held: list[pl.DataFrame], rest: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    while held:
        yield held.pop()
    yield from rest


def _exact_of_any_size(rows: Scored) -> pl.LazyFrame:
    """Reads the source once. Its size is known only then, and decides whether the scores are sorted on disk."""
    columns, limit = rows.query.collect_schema(), limits.HELD.value
    results = {"roc_auc": pl.Float64(), "average_precision": pl.Float64(), "rows": pl.Int64()}
    schema = pl.Schema({**{key: columns[key] for key in rows.by.keys}, **results, "error_bound": pl.Float64()})

    def compute() -> pl.DataFrame:
        held, parts = [pl.DataFrame(schema=columns)], batches(rows.query)
        for batch in parts:
            held.append(batch)
            if sum(map(len, held)) > limit:
                return _from_disk(rows, _emptying(held, parts)).select(schema.names())
        return _exact(replace(rows, query=pl.concat(held).lazy())).collect(engine="in-memory")

    return pl.defer(compute, schema=schema)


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
    """How well the scores rank, as the areas under the ROC and precision-recall curves, also for more rows than memory.

    Arguments:
        bins: None gives exact areas. A LazyFrame of over 5 million rows is then sorted in the system's temporary
            folder, in memory that does not grow with the rows. A number cuts each group's range of scores into that
            many equal bins. The query then reads its source twice and streams, in memory that grows with groups x bins,
            and both areas are approximate.

    Returns:
        A row per group, with `roc_auc, average_precision, error_bound, rows`. The exact AUC lies within `error_bound`
            of `roc_auc`; without `bins` that is 0. Both are null with one class, and `average_precision` is null
            without positives. `rows` counts rows, not weight.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> pe.curves.areas(frame, "bad", "score")
        shape: (1, 4)
        ┌─────────┬───────────────────┬─────────────┬──────┐
        │ roc_auc ┆ average_precision ┆ error_bound ┆ rows │
        │ ---     ┆ ---               ┆ ---         ┆ ---  │
        │ f64     ┆ f64               ┆ f64         ┆ i64  │
        ╞═════════╪═══════════════════╪═════════════╪══════╡
        │ 0.75    ┆ 0.833333          ┆ 0.0         ┆ 4    │
        └─────────┴───────────────────┴─────────────┴──────┘
    """
    if bins is not None:
        check_whole("bins", bins, 1)
    results = ("roc_auc", "average_precision", "error_bound", "rows")
    rows = scored(frame, truth, score, positive, by, weight, missing, results=results)
    if bins is not None:
        table = _binned(rows, int(bins))
    elif isinstance(frame, pl.LazyFrame) and rows.dtype not in (pl.Int128, pl.UInt128):  # NumPy has no such types
        table = _exact_of_any_size(rows)
    else:
        table = _exact(rows)
    return like(frame, rows.by.restore(table))
