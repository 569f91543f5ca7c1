"""Counting, dropping and sharing out what is missing in a frame."""

from typing import Any

import polars as pl

from polareval._core import limits
from polareval._core.columns import Column, col, is_missing, share_of
from polareval._core.filling import known
from polareval._core.frames import Frame, like, rows_of, to_eager, to_polars, typed
from polareval._core.guards import VALUES, Check, passes
from polareval._core.options import check_number, check_whole, is_whole
from polareval.errors import InputError
from polareval.impute._expressions import nothing_known


def _flags(frame: pl.DataFrame) -> list[pl.Expr]:
    return [is_missing(col(name), dtype) for name, dtype in frame.schema.items()]


def _allowed(max_missing: float, total: int) -> float:
    if is_whole(max_missing):
        check_whole("max_missing", int(max_missing), 0)
        return max_missing
    check_number("max_missing", max_missing, 0, 1)
    return max_missing * total + 1e-9


def summary(frame: Frame) -> pl.DataFrame:
    """How many of each column's values are null or NaN.

    Returns:
        A row per column, in the frame's order, with `column, missing, share`. `share` is null without rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"age": [30, None, 50, 60], "pet": ["cat", None, None, None]})
        >>> pe.impute.summary(frame)
        shape: (2, 3)
        ┌────────┬─────────┬───────┐
        │ column ┆ missing ┆ share │
        │ ---    ┆ ---     ┆ ---   │
        │ str    ┆ i64     ┆ f64   │
        ╞════════╪═════════╪═══════╡
        │ age    ┆ 1       ┆ 0.25  │
        │ pet    ┆ 3       ┆ 0.75  │
        └────────┴─────────┴───────┘
    """
    frame = to_eager(frame)
    counts = frame.select(flag.sum() for flag in _flags(frame)).row(0) if frame.width else ()
    table = pl.DataFrame({"column": frame.columns, "missing": counts}, {"column": pl.String, "missing": pl.Int64})
    return table.with_columns(share=share_of(pl.col("missing"), pl.lit(len(frame))))


def drop_rows(frame: Frame, *, max_missing: float = 0) -> pl.DataFrame:
    """Keep the rows with at most `max_missing` values that are null or NaN.

    Arguments:
        max_missing: A count if it is an int, and a share of the columns if a float. So 1 allows one missing value, and
            1.0 allows all.

    Returns:
        A DataFrame of the rows that are kept, in their order.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"age": [30, None, 50, 60], "pet": ["cat", None, None, None]})
        >>> pe.impute.drop_rows(frame, max_missing=1).rows()
        [(30, 'cat'), (50, None), (60, None)]
    """
    frame = to_eager(frame)
    return frame.filter(pl.sum_horizontal(0, *_flags(frame)) <= _allowed(max_missing, frame.width))


def drop_columns(frame: Frame, *, max_missing: float = 0.5) -> pl.DataFrame:
    """Keep the columns with at most `max_missing` values that are null or NaN.

    Arguments:
        max_missing: A count if it is an int, and a share of the rows if a float. So 1 allows one missing value, and 1.0
            allows all.

    Returns:
        A DataFrame of the columns that are kept, in their order.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"age": [30, None, 50, 60], "pet": ["cat", None, None, None]})
        >>> pe.impute.drop_columns(frame, max_missing=0.5).columns
        ['age']
    """
    frame = to_eager(frame)
    kept = summary(frame).filter(pl.col("missing") <= _allowed(max_missing, len(frame)))
    return frame.select(map(col, kept["column"]))


def fractional(frame: Frame, column: Column, *, weight: Column | None = None) -> Any:
    """A row that lacks `column` becomes a row per known value, with a `weight` in proportion to that value's share.

    Arguments:
        frame: A Polars or pandas frame, or an Arrow table. A LazyFrame gives a LazyFrame.
        column: The column of categories whose nulls and NaNs are shared out.
        weight: A column of row weights. They count in the shares and are shared out, in `weight` and, if given by name,
            in their own column. With None each row weighs 1. If the frame has a column `weight`, it must be this one.

    Returns:
        The frame with those rows in place, and the Float64 column `weight`. The total weight stays the same.

    Examples:
        >>> import polareval as pe
        >>> pe.impute.fractional(pl.DataFrame({"pet": ["cat", "cat", "cat", "dog", None]}), "pet").rows()
        [('cat', 1.0), ('cat', 1.0), ('cat', 1.0), ('dog', 1.0), ('cat', 0.75), ('dog', 0.25)]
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
