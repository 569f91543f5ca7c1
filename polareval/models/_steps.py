"""Steps that learn how to prepare features from the training rows. Rows count equally, whatever their weight."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import polars as pl
import polars.selectors as cs

from polareval._core.columns import Column, Typed, col, dtypes_of, is_missing, is_text, of_type
from polareval._core.filling import STATISTICS, known
from polareval._core.frames import Frame, to_eager
from polareval._core.options import check_choice, is_number, listing
from polareval._core.warn import warn
from polareval._learning import Task, Types, as_number, as_task, conformed, spread_of
from polareval.errors import InputError
from polareval.models._stacks import Stack, mapped, summarised

_VALUES = pl.col("values")


@dataclass(frozen=True, eq=False)
class FittedStep(ABC):
    dtypes: Mapping[str, pl.DataType]  # of the features in training

    def transform(self, frame: Frame) -> pl.DataFrame:
        """Any rows, prepared with what was learnt from the training rows.

        Arguments:
            frame: Rows with the features. Other columns pass through.

        Returns:
            A DataFrame with the same rows.

        Examples:
            >>> import polareval as pe
            >>> step = pe.models.Scale().fit(pl.DataFrame({"age": [20, 40], "late": [0, 1]}), "late")
            >>> step.transform(pl.DataFrame({"age": [30, 50]}))["age"].to_list()
            [0.0, 2.0]
        """
        return self._transform(*conformed(to_eager(frame), self.dtypes))

    @abstractmethod
    def _transform(self, frame: pl.DataFrame, schema: Types) -> pl.DataFrame: ...


class Step(ABC):
    def fit(self, frame: Frame, task: Task | Column) -> FittedStep:
        """What the step learns from `frame`. Rows count equally, whatever their weight.

        Arguments:
            frame: The training rows.
            task: A `Task`, or just the target's name. Only the features are prepared.

        Returns:
            A fitted step, whose `transform(frame)` applies that to any frame.

        Examples:
            >>> import polareval as pe
            >>> step = pe.models.Impute().fit(pl.DataFrame({"age": [20, 30, 70], "late": [0, 1, 1]}), "late")
            >>> step.transform(pl.DataFrame({"age": [50, None]}))["age"].to_list()
            [50.0, 30.0]
        """
        frame, task = as_task(task).read(frame)
        return self._fit(frame, dtypes_of(frame, task.feature_names))

    @abstractmethod
    def _fit(self, frame: pl.DataFrame, dtypes: dict[str, pl.DataType]) -> FittedStep: ...


def _is_category(dtype: pl.DataType) -> bool:
    return is_text(dtype) or dtype == pl.Boolean


def _known(name: str, dtype: pl.DataType, trained: pl.DataType) -> pl.Expr:
    if dtype == pl.Null:
        return col(name).cast(trained if _is_category(trained) or trained.is_temporal() else pl.Float64)
    return known(Typed(col(name), dtype, "feature", name), quantity=not _is_category(dtype))


def _is_outside(value: Any, dtype: pl.DataType) -> bool:
    """Whether a column must become plain text to take this value."""
    return isinstance(value, str) and not (isinstance(dtype, pl.Enum) and value in dtype.categories)


def _gaps(stack: Stack) -> pl.Expr:
    return is_missing(col(stack.name), stack.dtype)


def _finite(values: pl.Expr) -> pl.Expr:
    return pl.when(values.is_finite()).then(values)


@dataclass(frozen=True, eq=False)
class FittedImpute(FittedStep):
    values: Mapping[str, Any]  # what each feature is filled with
    indicated: Sequence[str]

    def _transform(self, frame: pl.DataFrame, schema: Types) -> pl.DataFrame:
        def filled(stack: Stack) -> pl.Expr:
            dtype, fills = stack.dtype, pl.Series([self.values[name] for name in stack.names])
            values = _known(stack.name, dtype, self.dtypes[stack.name])
            if _is_outside(fills[0], dtype):
                return values.cast(pl.String).fill_null(stack.each(fills))
            keeps_type = isinstance(dtype, pl.Enum) or dtype.is_float()
            return values.fill_null(stack.each(fills.cast(dtype) if keeps_type else fills))

        kinds = {
            name: (schema[name], self.dtypes[name], _is_outside(value, schema[name]))
            for name, value in self.values.items()
        }
        prepared = mapped(frame, kinds, filled)
        if self.indicated:
            flags = mapped(frame[list(self.indicated)], {name: schema[name] for name in self.indicated}, _gaps)
            prepared = prepared.with_columns(flag.alias(f"{flag.name}_missing") for flag in flags)
        if empty := [name for name in self.dtypes if name not in self.values]:
            return prepared.drop(cs.by_name(empty))
        return prepared


@dataclass(frozen=True)
class Impute(Step):
    """A pipeline step that fills null and NaN in the features with values learnt from the training rows.

    A feature that has no known value to learn from is left out, with a warning.

    Arguments:
        numeric: Fills numbers and dates with their `"median"`, `"mean"` or `"mode"`. A number is used as a constant,
            and dates then get their median.
        categorical: Fills text and Booleans with their `"mode"`, or with a `"category"` of its own, "missing".
        indicator: Whether to add a Boolean `NAME_missing` for each feature that had gaps in the training rows.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"age": [20.0, 40.0, None], "job": [None, "cook", "cook"], "late": [0, 1, 1]})
        >>> pe.models.Impute(categorical="category").fit(rows, "late").transform(rows).rows()
        [(20.0, 'missing', 0), (40.0, 'cook', 1), (30.0, 'cook', 1)]
    """

    numeric: Literal["median", "mean", "mode"] | float = "median"
    categorical: Literal["mode", "category"] = "mode"
    _: KW_ONLY
    indicator: bool = False

    def __post_init__(self) -> None:
        if not is_number(self.numeric):
            check_choice("numeric", self.numeric, STATISTICS)
        check_choice("categorical", self.categorical, ("mode", "category"))

    def _fills(self, stack: Stack) -> pl.LazyFrame:
        dtype = stack.dtype
        values, how = _known(stack.name, dtype, dtype), self.numeric
        if _is_category(dtype) and self.categorical == "category":
            return pl.LazyFrame({"values": ["missing"] * len(stack.names)})
        if _is_category(dtype):
            how = "mode"
        elif not isinstance(how, str):
            if not dtype.is_temporal():
                return pl.LazyFrame({"values": [float(how)] * len(stack.names)})
            how = "median"
        arrays = stack.arrays(_finite(col(stack.name)) if dtype.is_float() else values)
        return arrays.select(_VALUES.arr.agg(STATISTICS[how](pl.element())))

    def _fit(self, frame: pl.DataFrame, dtypes: dict[str, pl.DataType]) -> FittedImpute:
        values = {name: value for name, (value,) in summarised(frame, dtypes, self._fills).items()}
        if empty := [name for name, value in values.items() if value is None]:
            warn(f"feature {listing(empty)} has no known value in the training rows, so Impute leaves it out.")
        gappy = []
        if self.indicator:
            found = summarised(frame, dtypes, lambda stack: stack.arrays(_gaps(stack)).select(_VALUES.arr.any()))
            gappy = [name for name, (has_gaps,) in found.items() if has_gaps]
        present = set(frame.columns)
        if taken := [f"{name}_missing" for name in gappy if f"{name}_missing" in present]:
            raise InputError(f"the frame has a column {taken[0]!r}, which is the name of an indicator. Rename it.")
        return FittedImpute(dtypes, {name: value for name, value in values.items() if value is not None}, gappy)


@dataclass(frozen=True, eq=False)
class FittedScale(FittedStep):
    moments: Mapping[str, tuple[float, float]]  # mean and standard deviation

    def _transform(self, frame: pl.DataFrame, schema: Types) -> pl.DataFrame:
        def scaled(stack: Stack) -> pl.Expr:
            means, spreads = (pl.Series(part) for part in zip(*map(self.moments.get, stack.names), strict=True))
            # Times the reciprocal, as Polars divides by a single value, so a column's digits do not depend on its stack.
            return (as_number(stack.name, stack.dtype) - stack.each(means)) * stack.each(1 / spreads)

        return mapped(frame, {name: schema[name] for name in self.moments}, scaled)


@dataclass(frozen=True)
class Scale(Step):
    """A pipeline step that gives numbers and dates a mean of 0 and a standard deviation of 1.

    Both are those of the training rows, and the deviation divides by n. A constant feature is only centred. Text and
    Booleans pass through, and missing values stay missing.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"age": [20, 40], "job": ["cook", "vet"], "late": [0, 1]})
        >>> pe.models.Scale().fit(rows, "late").transform(rows).rows()
        [(-1.0, 'cook', 0), (1.0, 'vet', 1)]
    """

    def _fit(self, frame: pl.DataFrame, dtypes: dict[str, pl.DataType]) -> FittedScale:
        def moments(stack: Stack) -> pl.LazyFrame:
            arrays = stack.arrays(_finite(as_number(stack.name, stack.dtype)))
            return arrays.select(_VALUES.arr.mean(), spread=spread_of(_VALUES, 0, of_arrays=True))

        numbers = {name: dtypes[name] for name in of_type(dtypes, lambda dtype: not _is_category(dtype))}
        found = summarised(frame, numbers, moments)
        return FittedScale(numbers, {name: (mean or 0.0, spread or 1.0) for name, (mean, spread) in found.items()})
