"""Steps that learn how to prepare features from the training rows. Rows count equally, whatever their weight."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import polars as pl

from polareval._core.columns import Column, Typed, col, is_missing, is_text
from polareval._core.features import as_number, conformed, spread_of
from polareval._core.frames import Frame, to_eager
from polareval._core.options import check_choice, is_number, listing
from polareval._core.task import Task, as_task
from polareval._core.warn import warn
from polareval.errors import InputError
from polareval.impute import STATISTICS, known


@dataclass(frozen=True, eq=False)
class FittedStep(ABC):
    dtypes: Mapping[str, pl.DataType]  # of the features in training

    def transform(self, frame: Frame) -> pl.DataFrame:
        return self._transform(conformed(to_eager(frame), self.dtypes))

    @abstractmethod
    def _transform(self, frame: pl.DataFrame) -> pl.DataFrame: ...


class Step(ABC):
    def fit(self, frame: Frame, task: Task | Column) -> FittedStep:
        """What the step learns from `frame`; its `transform` applies that to any frame."""
        frame, task = as_task(task).read(frame)
        names = task.feature_names
        return self._fit(frame, {name: frame[name].dtype for name in names})

    @abstractmethod
    def _fit(self, frame: pl.DataFrame, dtypes: dict[str, pl.DataType]) -> FittedStep: ...


def _is_category(dtype: pl.DataType) -> bool:
    return is_text(dtype) or dtype == pl.Boolean


def _known(name: str, dtype: pl.DataType, trained: pl.DataType) -> pl.Expr:
    if dtype == pl.Null:
        return col(name).cast(trained if _is_category(trained) or trained.is_temporal() else pl.Float64)
    return known(Typed(col(name), dtype, "feature", name), quantity=not _is_category(dtype))


@dataclass(frozen=True, eq=False)
class FittedImpute(FittedStep):
    values: Mapping[str, Any]  # what each feature is filled with
    indicated: Sequence[str]

    def _transform(self, frame: pl.DataFrame) -> pl.DataFrame:
        schema, filled = frame.schema, []
        for name, value in self.values.items():
            values, dtype = _known(name, schema[name], self.dtypes[name]), schema[name]
            outside = isinstance(value, str) and not (isinstance(dtype, pl.Enum) and value in dtype.categories)
            filled.append((values.cast(pl.String) if outside else values).fill_null(value))
        flags = [is_missing(col(name), schema[name]).alias(f"{name}_missing") for name in self.indicated]
        prepared = frame.with_columns(*filled, *flags)
        return prepared.drop(col(name).meta.as_selector() for name in self.dtypes if name not in self.values)


@dataclass(frozen=True)
class Impute(Step):
    """Fills numbers with their `"median"`, `"mean"`, `"mode"` or a constant, and categories with their `"mode"` or
    with the `"category"` "missing". `indicator` adds a Boolean `NAME_missing` for each feature that had gaps.
    """

    numeric: Literal["median", "mean", "mode"] | float = "median"
    categorical: Literal["mode", "category"] = "mode"
    _: KW_ONLY
    indicator: bool = False

    def __post_init__(self) -> None:
        if not is_number(self.numeric):
            check_choice("numeric", self.numeric, STATISTICS)
        check_choice("categorical", self.categorical, ("mode", "category"))

    def _fill(self, name: str, dtype: pl.DataType) -> pl.Expr:
        values = _known(name, dtype, dtype)
        if _is_category(dtype):
            return STATISTICS["mode"](values) if self.categorical == "mode" else pl.lit("missing")
        if isinstance(self.numeric, str):
            return STATISTICS[self.numeric](values.filter(values.is_finite()) if dtype.is_float() else values)
        return values.median() if dtype.is_temporal() else pl.lit(float(self.numeric))

    def _fit(self, frame: pl.DataFrame, dtypes: dict[str, pl.DataType]) -> FittedImpute:
        if not dtypes:
            return FittedImpute({}, {}, [])
        values = frame.select(self._fill(name, dtype).alias(name) for name, dtype in dtypes.items()).row(0, named=True)
        if empty := [name for name, value in values.items() if value is None]:
            warn(f"feature {listing(empty)} has no known value in the training rows, so Impute leaves it out.")
        gappy = [
            n for n, dtype in dtypes.items() if self.indicator and frame.select(is_missing(col(n), dtype).any()).item()
        ]
        if taken := [f"{name}_missing" for name in gappy if f"{name}_missing" in frame]:
            raise InputError(f"the frame has a column {taken[0]!r}, which is the name of an indicator. Rename it.")
        return FittedImpute(dtypes, {name: value for name, value in values.items() if value is not None}, gappy)


@dataclass(frozen=True, eq=False)
class FittedScale(FittedStep):
    moments: Mapping[str, tuple[float, float]]  # mean and standard deviation

    def _transform(self, frame: pl.DataFrame) -> pl.DataFrame:
        schema = frame.schema
        return frame.with_columns(
            (as_number(name, schema[name]) - mean) / spread for name, (mean, spread) in self.moments.items()
        )


@dataclass(frozen=True)
class Scale(Step):
    """Gives numbers and dates a mean of 0 and a standard deviation of 1. Text and Booleans pass through."""

    def _fit(self, frame: pl.DataFrame, dtypes: dict[str, pl.DataType]) -> FittedScale:
        numbers = {name: as_number(name, dtype) for name, dtype in dtypes.items() if not _is_category(dtype)}
        finite = [values.filter(values.is_finite()) for values in numbers.values()]
        table = frame.select(pl.concat_list(v.mean(), spread_of(v, 0)) for v in finite)
        moments = {name: (table[name][0][0] or 0.0, table[name][0][1] or 1.0) for name in numbers}
        return FittedScale({name: dtypes[name] for name in numbers}, moments)
