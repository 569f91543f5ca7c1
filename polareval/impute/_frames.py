"""Counting, dropping and sharing out what is missing in a frame."""

from typing import Any

import polars as pl

from polareval._core import limits
from polareval._core.columns import Column, col, is_missing, share_of
from polareval._core.frames import Frame, like, rows_of, to_eager, to_polars, typed
from polareval._core.guards import VALUES, Check, passes
from polareval._core.options import check_number, check_whole, is_whole
from polareval.errors import InputError
from polareval.impute._expressions import known, nothing_known


def _flags(frame: pl.DataFrame) -> list[pl.Expr]:
    return [is_missing(col(name), dtype) for name, dtype in frame.schema.items()]


def _allowed(max_missing: float, total: int) -> float:
    if is_whole(max_missing):
        check_whole("max_missing", int(max_missing), 0)
        return max_missing
    check_number("max_missing", max_missing, 0, 1)
    return max_missing * total + 1e-9


def summary(frame: Frame) -> pl.DataFrame:
    """`column, missing, share`: how many of each column's values are null or NaN."""
    frame = to_eager(frame)
    counts = frame.select(flag.sum() for flag in _flags(frame)).row(0) if frame.width else ()
    table = pl.DataFrame({"column": frame.columns, "missing": counts}, {"column": pl.String, "missing": pl.Int64})
    return table.with_columns(share=share_of(pl.col("missing"), pl.lit(len(frame))))


def drop_rows(frame: Frame, *, max_missing: float = 0) -> pl.DataFrame:
    """Keep the rows with at most `max_missing` missing values: a count if it is an int, and a share if a float."""
    frame = to_eager(frame)
    return frame.filter(pl.sum_horizontal(0, *_flags(frame)) <= _allowed(max_missing, frame.width))


def drop_columns(frame: Frame, *, max_missing: float = 0.5) -> pl.DataFrame:
    """Keep the columns with at most `max_missing` missing values: a count if it is an int, and a share if a float."""
    frame = to_eager(frame)
    kept = summary(frame).filter(pl.col("missing") <= _allowed(max_missing, len(frame)))
    return frame.select(map(col, kept["column"]))


def fractional(frame: Frame, column: Column, *, weight: Column | None = None) -> Any:
    """A row that lacks `column` becomes a row per known value, with a `weight` in proportion to that value's share.

    Given weights count in the shares and are shared out, both in their own column and in `weight`.
    """
    query = to_polars(frame).lazy()
    imputed, rows = typed(query, "imputed", column), rows_of(query, "raise", {"weight": weight})
    if "weight" in query.collect_schema() and not (weight is not None and rows["weight"].name == "weight"):
        raise InputError("the frame has a column 'weight' already. Pass weight='weight' to share it out, or rename it.")
    mass = pl.lit(1.0) if rows.weight is None else pl.when(passes(rows.checks)).then(rows.weight)
    name, own, limit = imputed.name, pl.col("weight"), limits.CATEGORIES
    query = query.with_columns(known(imputed).alias(name), weight=mass)
    checks = [
        Check(pl.len() == 0, nothing_known(imputed)),
        Check(
            pl.len() > limit.value,
            f"{imputed} has {VALUES} values to share each row among, over the limit of {limit.value:,}. "
            f"Use median for a quantity. To raise the limit, set the environment variable {limit.variable}.",
            (pl.len(),),
        ),
    ]
    shares = query.filter(col(name).is_not_null(), own > 0).group_by(__value=col(name)).agg(own.sum()).sort("__value")
    lists = shares.select(
        pl.when(passes(checks)).then(pl.struct("__value", __share=share_of(own, own.sum())).implode()).alias("__values")
    ).with_columns(__lacking=True)
    spread = (
        query.with_columns(__lacking=col(name).is_null())
        .join(lists, on="__lacking", how="left", maintain_order="left")
        .explode("__values")
        .unnest("__values")
        .with_columns(col(name).fill_null(pl.col("__value")), own * pl.col("__share").fill_null(1))
        .drop("__lacking", "__value", "__share")
    )
    return like(frame, spread.with_columns(own.alias(weight)) if isinstance(weight, str) else spread)
