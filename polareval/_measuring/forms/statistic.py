"""A metric on the test rows of several models: what an interval or a test needs to know of it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Codes, Floats, Mask
from polareval._core.frames import typed
from polareval._core.guards import Check, passes
from polareval._core.labels import Label
from polareval._core.rows import Rows

PART, FOLD = "__part", "__fold"
_THREADS = 4
_THREADED = (20_000, 5_000_000)  # rows: fewer are not worth it, and more would take too much memory at once
_In = TypeVar("_In")
_Out = TypeVar("_Out")


def in_threads(function: Callable[[_In], _Out], inputs: Sequence[_In]) -> list[_Out]:
    if len(inputs) < 2:
        return [function(each) for each in inputs]
    with ThreadPoolExecutor(min(_THREADS, pl.thread_pool_size())) as threads:
        return list(threads.map(function, inputs))


@dataclass(frozen=True)
class Options:
    """A metric's arguments. `settings` are those of its own formula, and `amounts` the ones that are columns."""

    name: str
    role: str  # of the models' outputs: "score" or "prediction"
    positive: Label | None = None
    threshold: float | None = None
    average: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    amounts: Sequence[str] = ()
    across_folds: bool = False  # whether an AUC also counts the pairs of rows from different folds


@dataclass(frozen=True, eq=False)
class Outputs:
    """`table` has `truth`, a column per model ("0", "1", ...) and perhaps `weight`, which is above 0.

    The column `PART`, if there is one, numbers the sets of rows that each get a value, such as slices or repeats.
    `FOLD` numbers the folds within a part.
    """

    table: pl.DataFrame
    models: int
    parts: int = 1
    folds: int = 1
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, key: Hashable, compute: Callable[[], _Out]) -> _Out:
        """What several metrics need of these rows is computed for the first of them."""
        if key not in self._kept:
            self._kept[key] = compute()
        found: _Out = self._kept[key]
        return found

    def per_model(self, function: Callable[[int], _Out]) -> list[_Out]:
        if not _THREADED[0] <= len(self.table) <= _THREADED[1]:
            return [function(model) for model in range(self.models)]
        return in_threads(function, range(self.models))

    @cached_property
    def part(self) -> Codes | None:
        return self.table[PART].to_numpy() if self.parts > 1 else None

    @cached_property
    def weight(self) -> Floats | None:
        return self.table["weight"].to_numpy() if "weight" in self.table else None

    def rows(self, model: int, role: str) -> Rows:
        """Truth, and a model's column as a `"score"` or a `"prediction"`."""
        output = replace(typed(self.table, role, str(model)), name=role)
        return Rows({"truth": typed(self.table, "truth", "truth"), role: output}, "raise")

    def evaluate(self, exprs: Sequence[pl.Expr], checks: Sequence[Check] = ()) -> list[pl.Series]:
        checked = [passes([check.reduced() for check in checks])] if checks else []
        query = self.table.lazy().select(expr.alias(str(n)) for n, expr in enumerate([*exprs, *checked]))
        return query.collect(engine="in-memory").get_columns()[: len(exprs)]

    def totals(self, place: Codes | int, size: int, amount: Floats | None) -> Floats:
        """Per part, the sum of the amounts, or the number of rows, at each of `size` places."""
        if self.part is None and isinstance(place, int):
            return np.eye(1, size, place) * (len(self.table) if amount is None else amount.sum())
        return np.bincount(self.cells(place, size), amount, self.parts * size).reshape(self.parts, size).astype(float)

    def cells(self, place: Codes | int, size: int) -> Any:
        """Each row's place in a flat table that has `size` places for each part."""
        if self.part is None:
            return place
        dtype = np.min_scalar_type(self.parts * size)
        return self.part.astype(dtype, copy=False) * dtype.type(size) + np.asarray(place).astype(dtype, copy=False)

    def at_rows(self, values: Floats, place: Codes | int) -> Floats:
        """Each row's entry of a table that is laid out as `totals` are."""
        return values.ravel()[self.cells(place, values.shape[1])]


@dataclass(frozen=True, eq=False)
class Influence:
    """A metric's `values`, per model and part, and `column(model)`: a new array of how far each row moves its value.

    Rows of a kind that never occurred, such as a missed positive, have no influence to show. `unseen` has how far a few
    of them would move each value, downward and upward. `unbiased` says that the sum of squares needs no further
    correction for the number of units.
    """

    values: Floats
    column: Callable[[int], Floats]
    unseen: Floats | None = None
    unbiased: bool = False


@dataclass(frozen=True, eq=False)
class WeightedMetric:
    """A metric as a function of how often each unit is drawn: a row of counts per unit, and a column per resample.

    It gives NaN where the metric is undefined. `cells` is how many numbers it holds for one resample.
    """

    value: Callable[[NDArray[Any]], Floats]
    cells: int


def cell_matrix(cell: Codes, cells: int, unit: Codes, units: int, weight: Floats | None) -> Any:
    """The sparse matrix whose product with the units' counts gives the weight in each cell."""
    from scipy import sparse

    if weight is None:
        # Sums of small whole numbers run four times as fast, and resampled rows are no more than the rows.
        weight = np.ones(len(cell), np.uint16 if units == len(cell) < 2**16 else float)
    return sparse.csc_array((weight, (cell, unit)), shape=(cells, units))


@dataclass(frozen=True, eq=False)
class Statistic:
    """The general case, in which nothing is known of a metric but its expression."""

    outputs: Outputs
    options: Options

    def strata(self) -> tuple[list[Codes | int], int]:
        """The sets of rows that the metric rests on, such as each class, and how many sets there are.

        There is an array per model, or one for all, that numbers each row's set. A row in none has the count of sets.
        """
        return [0], 1

    def outcomes(self) -> Mask | None:
        """Per model, the rows that count and are right, if the metric is a share of rows that are the same for all."""
        return None

    def influence(self, sizes: Floats) -> Influence | None:
        """None if the metric is not smooth. `sizes` has the units in each of the `strata`, per model and part."""
        return None

    def weighted(self, model: int, unit: Codes, units: int) -> WeightedMetric | None:
        """For rows of one part. None if the metric's expression must be run on each resample."""
        return None
