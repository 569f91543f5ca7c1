"""A few thousand weighted rows that stand in for any number of scores in every curve over the threshold."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from polareval import curves
from polareval._core.labels import Label

GAINS_BINS = 10
_CELLS = 2_000  # per axis of a curve, so a cell is under a fifth of a pixel


def condensed(
    rows: pl.DataFrame, score: str, positive: Label, weight: str | None, cuts: Sequence[float] = ()
) -> pl.DataFrame:
    """`truth` (Boolean), `score` and `weight`, from one sort. Each run of neighbouring scores is put at its lowest.

    So every point of their curves is a point of the curves of `rows`, and the points between lie within a cell of
    one. The counts at `cuts`, the gains table and the break-even point are exact.
    """
    return downsampled_scores(swept(rows, score, positive, weight), rows[score].dtype == pl.Float32, cuts)


def swept(rows: pl.DataFrame, score: str, positive: Label, weight: str | None) -> pl.DataFrame:
    """A sweep's `threshold, tp, fp`."""
    sweep = curves.sweep(rows.lazy(), "truth", score, positive=positive, weight=weight)
    return sweep.select("threshold", "tp", "fp").collect(engine="in-memory")


def downsampled_scores(counts: pl.DataFrame, single: bool, cuts: Sequence[float]) -> pl.DataFrame:
    """`condensed`, from the counts that `swept` gives. `single` says that the scores are Float32."""
    if len(counts) > _CELLS:
        counts = counts[_ends_of_runs(counts, cuts)]
    # A cut is rounded to the type of the scores that it is compared with.
    lowest = pl.col("threshold").cast(pl.Float32 if single else pl.Float64)
    sides = (
        counts.lazy().select(truth=pl.lit(truth), score=lowest, weight=total - total.shift(fill_value=0))
        for truth, total in ((True, pl.col("tp")), (False, pl.col("fp")))
    )
    return pl.concat(sides).filter(pl.col("weight") > 0).collect(engine="in-memory")


def curve_per(rows: pl.DataFrame, key: str, order: Sequence[str], function: Any, **options: Any) -> pl.DataFrame:
    """One of `curves` for each `key` among condensed rows, in one query."""
    table: pl.DataFrame = function(rows, "truth", "score", by=key, weight="weight", **options)
    return table.sort(pl.col(key).cast(pl.Enum(order)), maintain_order=True)


def _ends_of_runs(counts: pl.DataFrame, cuts: Sequence[float]) -> pl.Series:
    """The places in a sweep that are kept."""
    tp, fp = counts["tp"].cast(pl.Float64), counts["fp"].cast(pl.Float64)
    taken, grid = tp + fp, pl.int_range(_CELLS + 1, eager=True) / _CELLS
    drawn = [total.search_sorted(grid * total[-1], "right") for total in (tp, fp)]  # just past each cell
    # Precision, unlike the counts, can rise and fall.
    cell = (tp * _CELLS / taken).floor()
    drawn.append(cell.ne_missing(cell.shift(-1)).arg_true() + 1)
    bin_ends = pl.Series([taken[-1] * i / GAINS_BINS for i in range(GAINS_BINS + 1)])
    exact = pl.concat(
        [
            taken.search_sorted(bin_ends.append(tp.tail(1))),
            counts["threshold"].search_sorted(pl.Series(cuts, dtype=pl.Float64), "right", descending=True),
        ]
    ).cast(pl.Int64)
    # Either side of an exact place is kept, with one to spare for rounding.
    places = pl.concat([pl.concat(drawn).cast(pl.Int64) - 1, *(exact + step for step in (-2, -1, 0, 1))])
    return places.clip(0, len(counts) - 1).unique().sort()
