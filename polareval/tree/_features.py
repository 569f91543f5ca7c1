"""Features as small integer codes for growing, and as numbers for predicting."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.columns import col, is_text, name_of, values_of
from polareval._core.foreign import are_numbers, spelt
from polareval._learning import Classes, Task, as_number, kind_of
from polareval.errors import InputError

MISSING = -1
_BATCH = 200_000  # values
Batch = TypeVar("Batch")
Result = TypeVar("Result")


def batch_size(rows: int) -> int:
    """How many features share a query. On few rows the number of queries sets the cost."""
    return max(1, _BATCH // rows)


def side_by_side(threads: Executor, work: Callable[[Batch], Result], batches: Sequence[Batch]) -> list[Result]:
    """A batch or two are done before a thread has woken."""
    return list((threads.map if len(batches) > 2 else map)(work, batches))


@dataclass(frozen=True)
class Feature:
    """`categories` are a multiway feature's training values, as text; they are None for one that splits at a threshold."""

    name: str
    kind: str  # "text", "boolean", "number", "date" or "duration"
    categories: Sequence[str] | None

    def values(self, dtype: pl.DataType) -> pl.Expr:
        """Float64: the number, or the category's place; null for a value that is missing or was never seen."""
        if dtype == pl.Null or self.categories == []:
            return pl.repeat(None, pl.len(), dtype=pl.Float64)
        if dtype.is_numeric() and self.categories is not None and are_numbers(pl.Series(self.categories)):
            return spelt(col(self.name)).cast(pl.Enum(self.categories), strict=False).to_physical().cast(pl.Float64)
        if _kind(self.name, dtype) != self.kind:
            raise InputError(
                f"feature column {self.name!r} is {dtype}, but held {self.kind} values in training. Cast it."
            )
        if self.categories is None:
            return as_number(self.name, dtype)
        places = col(self.name).cast(pl.String).cast(pl.Enum(self.categories), strict=False)
        return places.to_physical().cast(pl.Float64)


def _kind(name: str, dtype: pl.DataType) -> str:
    return "boolean" if dtype == pl.Boolean else kind_of(name, dtype)


def _feature(name: str, values: pl.Series) -> Feature:
    kind = _kind(name, values.dtype)
    if is_text(values.dtype) or kind == "boolean":
        return Feature(name, kind, values.drop_nulls().unique().sort().cast(pl.String).to_list())
    huge = values.dtype.is_integer() and (values.cast(pl.Float64).abs() > 2**53).any()
    if huge and values.cast(pl.Float64).n_unique() < values.n_unique():
        raise InputError(
            f"feature column {name!r} holds whole numbers too large and too close for a Float64 threshold to part. "
            "Subtract their minimum or, if it is an id, leave it out."
        )
    return Feature(name, kind, None)


def value_matrix(frame: pl.DataFrame, features: Sequence[Feature]) -> Floats:
    """A row per feature and a column per row of the frame, with NaN for what is missing."""
    if not features:
        return np.empty((0, len(frame)))
    query = frame.lazy().select(f.values(frame[f.name].dtype).alias(f.name) for f in features)
    return query.collect(engine="in-memory").to_numpy(order="fortran").T


def _bin_ends(ordered: Floats, cumulative: Floats | None, bins: int) -> NDArray[np.intp]:
    """The place, among sorted values, of the last value of each bin. Bins hold equal weight as far as ties allow."""
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    if len(ends) <= bins:
        return ends
    weight = ends + 1.0 if cumulative is None else cumulative[ends]
    return np.unique(ends[np.searchsorted(weight, weight[-1] * (np.arange(1, bins + 1) / bins))])


def _coded(values: Floats, weights: Floats | None, bins: int | None) -> tuple[NDArray[Any], Floats, Floats]:
    """Each value's code, and each code's least and greatest value. No value is missing."""
    if bins is None or not len(values):
        distinct, places = np.unique(values, return_inverse=True)
        return places, distinct, distinct
    if weights is None:
        ordered, cumulative = pl.Series(values).sort().to_numpy(), None
    else:
        order = np.argsort(values)
        ordered, cumulative = values[order], np.cumsum(weights[order])
    ends = _bin_ends(ordered, cumulative, bins)
    codes = pl.Series(ordered[ends]).search_sorted(pl.Series(values), "left").to_numpy()
    return codes, ordered[np.append(0, ends[:-1] + 1)], ordered[ends]


def _targets(truth: pl.Series, task: Task) -> Floats:
    values = truth.cast(pl.Float64).to_numpy()
    largest = np.abs(values).max()
    if largest and not 1e-120 < largest < 1e120:
        raise InputError(
            f"target column {name_of(task.target)!r} reaches {largest:.3g} in size, so its squared errors do not fit "
            "a Float64. Rescale it."
        )
    return values


@dataclass(frozen=True, eq=False)
class Training:
    """The training rows. `codes` has a row per feature; a feature's codes run from 0 in the order of its values."""

    features: list[Feature]
    classes: Classes | None  # None in regression, where all rows have the label 0
    codes: NDArray[Any]
    widths: NDArray[np.intp]  # how many codes each feature has
    least: Floats  # the least and the greatest value behind each code, feature after feature
    greatest: Floats
    labels: NDArray[np.intp]
    targets: Floats | None  # of regression
    weights: Floats | None

    @classmethod
    def of(cls, frame: pl.DataFrame, task: Task, bins: int | None, threads: Executor) -> "Training":
        truth, given = task.truth(frame), task.weights(frame)
        if given is not None:
            frame, truth, given = frame.filter(given > 0), truth.filter(given > 0), given.filter(given > 0)
        weights = None if given is None else given.to_numpy()
        if task.kind == "regression":
            classes, labels, targets = None, np.zeros(len(truth), np.intp), _targets(truth, task)
        else:
            classes = Classes.of(truth, task)
            labels, targets = classes.codes(truth), None
        features = [_feature(name, values_of(frame, name)) for name in task.feature_names]
        narrow = bins is not None and max([bins, *(len(f.categories or ()) for f in features)]) < 2**15
        codes = np.full((len(features), len(frame)), MISSING, np.int16 if narrow else np.int32)

        def encode(i: int, values: Floats) -> tuple[Floats, Floats]:
            missing, categories = np.isnan(values), features[i].categories
            known = ~missing if missing.any() else slice(None)
            if categories is None:
                codes[i, known], low, high = _coded(values[known], None if weights is None else weights[known], bins)
            else:
                codes[i, known] = values[known]
                low = high = np.arange(len(categories), dtype=float)
            return low, high

        def encode_batch(start: int) -> list[tuple[Floats, Floats]]:
            matrix = value_matrix(frame, features[start : start + size])
            return [encode(i, values) for i, values in enumerate(matrix, start)]

        size = batch_size(len(frame))
        bounds = [
            each for batch in side_by_side(threads, encode_batch, range(0, len(features), size)) for each in batch
        ]
        least, greatest = [low for low, _ in bounds], [high for _, high in bounds]
        lows = np.concatenate([[], *least])
        highs = lows if bins is None else np.concatenate([[], *greatest])
        widths = np.array([len(low) for low in least], dtype=np.intp)
        return cls(features, classes, codes, widths, lows, highs, labels, targets, weights)

    @property
    def label_count(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    @property
    def multiway(self) -> NDArray[np.bool_]:
        return np.array([feature.categories is not None for feature in self.features], dtype=bool)

    def midpoints(self, feature: NDArray[Any], below: NDArray[Any], above: NDArray[Any]) -> Floats:
        """A finite threshold between two codes, which the lower one reaches and the upper one exceeds."""
        start = (np.cumsum(self.widths) - self.widths)[feature]
        low, high = self.greatest[start + below], self.least[start + above]
        with np.errstate(invalid="ignore", over="ignore"):
            middle = np.nan_to_num(low / 2 + high / 2)
        return np.where((low <= middle) & (middle < high), middle, low)
