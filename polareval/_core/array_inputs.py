"""Arrays, Series and tensors as columns. They become a frame at the edge, and nothing behind it knows of them."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.frames import free_names, to_eager
from polareval.errors import InputError


def is_column(argument: Any) -> bool:
    """Whether it names or computes a column, and so does not hold its values."""
    return argument is None or isinstance(argument, str | pl.Expr)


def as_array(role: str, values: Any) -> NDArray[Any]:
    if hasattr(values, "toarray"):
        raise InputError(
            f"{role} is a sparse matrix, which is not taken. Pass {role}.toarray(), if that fits in memory."
        )
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{role} cannot be read as an array: {error}") from None


def as_series(role: str, values: Any, length: int | None = None) -> pl.Series:
    """Values by their position, whatever their index. It keeps a Series' name, and is otherwise named `role`."""
    name = getattr(values, "name", None)
    if hasattr(values, "iloc") and values.ndim == 1:
        values = to_eager(values.to_frame("values")).to_series()
    if not isinstance(values, pl.Series):
        array = as_array(role, values)
        if array.ndim == 0 or array.size != len(array):
            raise InputError(f"{role} has the shape {array.shape}, but must have one value per row. Pass one column.")
        try:
            values = pl.Series(array.ravel().tolist() if array.dtype == object else array.ravel())
        except TypeError:
            raise InputError(f"{role} holds values of several types. Give it one, as with astype(str).") from None
    if length is not None and len(values) != length:
        raise InputError(f"{role} has {len(values):,} values for {length:,} rows. Give each row one.")
    return values.alias(name if isinstance(name, str) and name else role)


def as_frame(features: Any) -> Any:
    """A frame as it is, and a matrix with the columns `x0, x1, ...`."""
    if isinstance(features, pl.LazyFrame) or hasattr(features, "columns") or hasattr(features, "schema"):
        return features
    matrix = as_array("X", features)
    if matrix.ndim != 2:
        raise InputError(
            f"frame is a {type(features).__name__} of the shape {matrix.shape}. Pass a Polars DataFrame or LazyFrame, "
            "a pandas frame, an Arrow table, or an array with a row per row and a column per feature."
        )
    if matrix.dtype == object:
        return pl.DataFrame([as_series(f"x{place}", column) for place, column in enumerate(matrix.T)])
    return pl.DataFrame(matrix, [f"x{place}" for place in range(matrix.shape[1])], orient="row")


def with_values(frame: Any, role: str, argument: Any) -> tuple[Any, Any]:
    """The frame and a column argument. Values become a column, unless they are one of its columns already."""
    if is_column(argument) or isinstance(argument, int):  # a number is refused as a name
        return frame, argument
    is_pandas = hasattr(frame, "iloc")
    frame = frame if is_pandas else to_eager(frame)
    values = as_series(role, argument, len(frame))
    if values.name in frame.columns and as_series(role, frame[values.name]).equals(values):
        return frame, values.name
    name = free_names([values.name], list(frame.columns)).get(values.name, values.name)
    return frame.assign(**{name: values.to_pandas().array}) if is_pandas else frame.with_columns(
        values.alias(name)
    ), name
