"""The calibration curve."""

import polars as pl

from polareval._core.columns import Column, Columns, share_of
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.options import check_whole
from polareval._core.rows import Missing
from polareval.curves._scored import ACTUAL, SCORE, scored
from polareval.curves._typing import curve
from polareval.metrics import as_stored


@curve
def calibration(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    bins: int = 10,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """`bin, score, observed, count`: the mean score and the share of positives in each equal-width bin that has rows.

    Bins are numbered from 0 and hold their upper edge. With weights, `count` is their sum.
    """
    check_whole("bins", bins, 1)
    rows = scored(
        frame,
        truth,
        score,
        positive,
        by,
        weight,
        missing,
        results=("bin", "score", "observed", "count"),
        probability=True,
    )
    keys, mass = rows.by.keys, rows.mass(ACTUAL.is_not_null())
    # The product can round across an edge, so the edge itself has the last word.
    near = (SCORE * bins).round()
    edge = as_stored(share_of(near, pl.lit(float(bins))), rows.dtype)
    number = (near - (edge >= SCORE).cast(pl.Float64)).clip(0, bins - 1).cast(pl.Int32)
    table = (
        rows.query.with_columns(bin=number, score=SCORE * mass, observed=rows.mass(ACTUAL), count=mass)
        .group_by(*keys, "bin")
        .agg(pl.col("score", "observed", "count").sum())
        .with_columns(pl.col("score", "observed") / pl.col("count"))
        .sort(*keys, "bin", descending=[False] * len(keys) + [True], nulls_last=True)
    )
    return like(frame, rows.by.restore(table))
