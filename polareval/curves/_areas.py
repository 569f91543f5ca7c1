"""The areas under the ROC and PR curves, per group."""

from typing import Any

import polars as pl

from polareval._core.columns import Column, Columns
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval.curves._scored import ACTUAL, SCORE, scored
from polareval.metrics import average_precision, roc_auc


def areas(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> Any:
    """`roc_auc, average_precision, error_bound, rows`, a row per group."""
    results = ("roc_auc", "average_precision", "error_bound", "rows")
    rows = scored(frame, truth, score, positive, by, weight, missing, results=results)
    weight = "weight" if rows.weighted else None
    table = rows.by.aggregate(
        rows.query,
        roc_auc(ACTUAL, SCORE, weight=weight),
        average_precision(ACTUAL, SCORE, weight=weight),
        rows=pl.len().cast(pl.Int64),
    )
    return like(frame, rows.by.restore(table.with_columns(error_bound=pl.col("roc_auc") * 0)))
