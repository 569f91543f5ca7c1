"""The checked rows that every curve starts from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polareval._core.columns import Column, Columns
from polareval._core.frames import By, Frame, check_positive, checked_select, rows_of, to_polars, typed
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval._measuring import binary_score, probability_to_check

ACTUAL, SCORE = pl.col("actual"), pl.col("score")


@dataclass(frozen=True, eq=False)
class Scored:
    """`query` has the private `by` columns, `actual` (Boolean), `score`, and `weight` if there are weights."""

    query: pl.LazyFrame
    by: By
    weighted: bool
    dtype: pl.DataType  # of the score as it was given
    unchecked: (
        pl.LazyFrame
    )  # the `by` columns and `score`, for a second pass: Polars would hold a shared query in memory

    def mass(self, where: pl.Expr) -> pl.Expr:
        """Each row's weight if `where` holds, else 0: Int64 without weights."""
        return pl.when(where).then("weight").otherwise(0.0) if self.weighted else where.cast(pl.Int64)


def scored(
    frame: Frame,
    truth: Column,
    score: Column,
    positive: Label | None,
    by: Columns,
    weight: Column | None,
    missing: Missing,
    *,
    results: Collection[str],
    probability: bool = False,
    top_class: bool = False,
    costs: Mapping[str, Column] | None = None,
    units: Sequence[Column] = (),
) -> Scored:
    """With `units`, the query also has the column `unit`, which rows of one group share."""
    frame = to_polars(frame)
    rows = rows_of(frame, missing, {"truth": truth, "score": score, "weight": weight, **(costs or {})})
    groups = By(frame, by, results)
    binary = (probability_to_check if top_class else binary_score)(rows, positive)
    columns = {
        "actual": binary.actual,
        "score": rows.probability(binary.score) if probability else binary.score.number(),
    }
    columns |= {name: rows.amount(rows[name]) for name in costs or ()}
    if rows.weight is not None:
        columns["weight"] = rows.weight
    if units:
        keys = [typed(frame, "group", column) for column in units]
        for key in keys:
            rows.refuse(key.missing, f"{key} holds null or NaN. Give each row a group.")
        columns["unit"] = pl.struct(key.expr.alias(str(n)) for n, key in enumerate(keys))
    unchecked = (
        frame.lazy().with_columns(*groups.exprs, score=rows.only(columns["score"])).select(*groups.keys, "score")
    )
    check_positive(frame, truth, positive)
    query = checked_select(frame.lazy(), rows, *groups.exprs, **columns)
    return Scored(query, groups, weight is not None, binary.score.dtype, unchecked)
