"""The weight in each cell of rows, as a function of how often each unit (a row or a group) is counted.

Slices are tallied together. Their totals lie side by side, so a formula takes them for further resamples.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval.intervals._sample import Sample

SMALL_COUNT = np.uint16  # sums of these run four times as fast as sums of floats


@dataclass(frozen=True, eq=False)
class Units:
    """The unit of each of a sample's rows, and how many units there are."""

    sample: Sample
    unit: NDArray[np.intp]
    count: int

    @cached_property
    def weight(self) -> Floats | None:
        return self.sample.table["weight"].to_numpy() if "weight" in self.sample.table else None

    @cached_property
    def members(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows in the order of their units, and where each unit starts among them."""
        order = np.argsort(self.unit.astype(np.min_scalar_type(self.count)), kind="stable")
        return order, np.append(0, np.bincount(self.unit, minlength=self.count).cumsum())

    def column(self, values: pl.Expr) -> NDArray[Any]:
        return self.sample.table.lazy().select(values).collect(engine="in-memory").to_series().to_numpy()

    def tally(self, cell: NDArray[Any], cells: int, weight: Floats | None) -> "Tally":
        """Every slice gets its own `cells`."""
        if (number := self.sample.slice_numbers) is None:
            return Tally(self, cell, cells, cells, weight)
        slices = self.sample.slice_count
        return Tally(self, cell.astype(np.intp) * slices + number, cells * slices, cells, weight)


class Tally:
    """`size` cells, whose totals come as `height` rows with a column per slice and resample."""

    def __init__(self, units: Units, cell: NDArray[Any], size: int, height: int, weight: Floats | None) -> None:
        self.units, self.size, self.height = units, size, height
        self._dense: Floats | None = None
        if units.count == 1 or size * units.count <= len(cell):
            pairs = cell if units.count == 1 else cell.astype(np.intp) * units.count + units.unit
            self._dense = np.bincount(pairs, weight, size * units.count).reshape(size, -1).astype(float)
        else:
            self._cell, self._weight = cell, weight
        self.exact = self._dense is None and weight is None
        # Resampled rows are as many as the rows, so no total passes that number.
        self.takes_small_counts = (
            self.exact and units.count == len(cell) and units.sample.largest_slice <= np.iinfo(SMALL_COUNT).max
        )

    @cached_property
    def _matrix(self) -> Any:
        from scipy import sparse

        ones = np.ones(len(self._cell), SMALL_COUNT if self.takes_small_counts else float)
        entries = ones if self._weight is None else self._weight
        return sparse.csc_array((entries, (self._cell, self.units.unit)), shape=(self.size, self.units.count))

    @cached_property
    def _whole(self) -> NDArray[np.intp]:
        return np.bincount(self._cell, minlength=self.size)

    def of(self, counts: NDArray[Any]) -> NDArray[Any]:
        """`counts` has a row per unit and a column per resample. Totals of whole numbers may keep a small type."""
        totals = self._matrix @ counts if self._dense is None else np.einsum("cu,ur->cr", self._dense, counts)
        return np.asarray(totals).reshape(self.height, -1)

    def without(self, left_out: range) -> NDArray[Any]:
        """With each of these units left out in turn."""
        if not self.exact:  # a subtraction would lose the digits of small weights beside large ones
            return self.of(all_but(left_out, self.units.count))
        (order, starts), width = self.units.members, len(left_out)
        bounds = starts[left_out.start : left_out.stop + 1]
        cell = self._cell[order[bounds[0] : bounds[-1]]].astype(np.intp)
        totals = np.tile(self._whole, width)
        np.subtract.at(totals, cell + np.repeat(np.arange(width) * self.size, np.diff(bounds)), 1)
        return totals.reshape(width, -1).T.reshape(self.height, -1)


def all_but(left_out: range, units: int) -> Floats:
    """Counts with a column for each unit that is left out."""
    return np.not_equal.outer(np.arange(units), np.array(left_out)).astype(float)
