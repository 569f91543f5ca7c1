"""How a prediction column is read: as labels, or as scores cut at a threshold."""

import polars as pl

from polareval._core.columns import Typed, is_text
from polareval._core.guards import VALUES
from polareval._core.labels import Label
from polareval._core.rows import Rows
from polareval.errors import InputError


def as_stored(edge: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A threshold or bin edge as a score of this type would hold it, so that a Float32 0.7 equals 0.7."""
    return edge.cast(dtype if dtype.is_float() else pl.Float64).cast(pl.Float64)


def reaches(score: Typed, threshold: pl.Expr) -> pl.Expr:
    """`score >= threshold`, in the score's own precision."""
    return score.float() >= as_stored(threshold, score.dtype)


def _refuse_scores(rows: Rows) -> None:
    fixes = {
        "truth": "For a continuous target use a regression metric; otherwise cast the labels to text.",
        "prediction": "If it is a score, pass threshold=.",
    }
    for role, fix in fixes.items():
        column = rows[role]
        if column.dtype.is_nested():
            raise InputError(f"{column} is {column.dtype}, but must hold class labels. Name the column of labels.")
        if column.dtype.is_float() or column.dtype.is_decimal():
            values = column.float()
            rows.refuse(values != values.floor(), f"{column} holds {VALUES}, which is not a class label. {fix}", values)


def comparable(rows: Rows) -> tuple[pl.Expr, pl.Expr, pl.DataType]:
    """Truth and predicted labels in one type, and that type."""
    _refuse_scores(rows)
    truth, prediction = rows["truth"], rows["prediction"]
    dtypes = (truth.dtype, prediction.dtype)
    dtype: pl.DataType
    if truth.dtype == prediction.dtype or pl.Null in dtypes:
        dtype = next((known for known in dtypes if known != pl.Null), pl.Boolean())
    elif all(is_text(known) for known in dtypes):
        dtype = pl.String()
    elif all(known.is_integer() or known == pl.Boolean for known in dtypes):
        dtype = pl.Int128() if {pl.UInt64(), pl.Int128()} & set(dtypes) else pl.Int64()
    elif all(known.is_numeric() or known == pl.Boolean for known in dtypes):
        dtype = pl.Float64()
    else:
        raise InputError(
            f"{truth} is {truth.dtype} and {prediction} is {prediction.dtype}, so no label can match. "
            "Cast them to one type or, if the prediction is a score, pass threshold= and positive=."
        )
    return truth.expr.cast(dtype), prediction.expr.cast(dtype), dtype


def predicted_positive(rows: Rows, positive: Label | None, threshold: pl.Expr | None) -> pl.Expr:
    if threshold is not None:
        return reaches(rows["prediction"], threshold)
    if rows["prediction"].dtype == pl.Boolean and positive not in (0, 1):
        # True cannot be one of these labels, so it says "is positive".
        return rows["prediction"].expr
    comparable(rows)
    return rows.is_positive("prediction", positive)
