"""The search for conditions under which the loss is high. It proves nothing: other rows test what it finds.

Each round takes the best condition and sets its rows aside, so the next round cannot find the same weakness again.
A condition's sums are read off a histogram of its columns, which scores thousands of conditions in one matrix product.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, product
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._diagnosis.slice_search.bins import Bins

Floats: TypeAlias = NDArray[np.float64]
Whole: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

LEAST_ROWS = 8
LEAST_UNITS = 3
_SHARES = np.array([0, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1])  # where pairs cut a column
_PAIRED, _ANCHORS, _PARTNERS = 25, 2, 200  # the best columns are paired among themselves, and the very best with more
_BOUND_COST = 3.0  # in units of a squared z-score, as is the next
_WORTH_TESTING = 3.0
_SECOND_COLUMN = 0.03  # the share by which it must improve on one, or it would only trim a few lucky rows
_ALIKE, _INSIDE = 0.5, 0.8


@dataclass(frozen=True, eq=False)
class Clause:
    bins: Bins
    first: int
    last: int

    @property
    def holds(self) -> Mask:
        return (self.bins.codes >= self.first) & (self.bins.codes <= self.last)


@dataclass(frozen=True, eq=False)
class Runs:
    """The runs of bins to try. `cell` merges the bins that no run tells apart, and `member` is runs by cells."""

    first: Whole
    last: Whole
    cost: Floats
    cell: Whole
    member: Floats


@lru_cache(maxsize=64)
def _runs(missing: int, ordered: bool, coarse: bool) -> Runs:
    if ordered:
        edges = np.unique((_SHARES * missing).round().astype(np.intp)) if coarse else np.arange(missing + 1)
        start, stop = np.triu_indices(len(edges), 1)
        first, last = edges[start], edges[stop] - 1
        bounds = np.maximum(1, (first > 0).astype(np.intp) + (last < missing - 1))
    else:
        edges = np.arange(missing + 1)
        first = last = np.arange(missing - 1)
        bounds = np.ones_like(first)
    first, last, bounds = np.append(first, missing), np.append(last, missing), np.append(bounds, 1)
    cell = np.searchsorted(edges, np.arange(missing + 1), side="right") - 1
    member = (first[:, None] <= edges) & (edges <= last[:, None]) if coarse else np.empty((0, 0))
    return Runs(first, last, _BOUND_COST * bounds, cell, member.astype(np.float64))


class Round:
    """The rows that no slice has taken, with their losses as standard scores."""

    def __init__(self, rows: Whole, loss: Floats, weight: Floats) -> None:
        self.rows = rows
        self.weight = weight[rows] / weight[rows].mean()
        excess = self.weight * (loss[rows] - np.average(loss[rows], weights=self.weight))
        self.excess = excess / excess.std()

    def _sums(self, cells: Whole, size: int, among: Mask | slice = slice(None)) -> Floats:
        amounts = (None, self.weight[among], self.excess[among])
        return np.array([np.bincount(cells[among], amount, size) for amount in amounts], dtype=np.float64)

    def _merit(self, sums: Floats) -> Floats:
        """The squared z-score of each slice against the rest, signed."""
        count, weight, excess = sums
        total = len(self.rows)
        merit = excess * np.abs(excess) / np.maximum(weight * (1 - weight / total), 1e-9)
        return np.where((count >= LEAST_ROWS) & (count <= total - LEAST_ROWS), merit, -np.inf)

    def single(self, bins: Bins, given: Clause | None = None) -> tuple[float, Clause]:
        """The best clause on one column, alone or together with a `given` one."""
        runs = _runs(bins.missing, bins.ordered, False)
        among = slice(None) if given is None else given.holds[self.rows]
        before = self._sums(bins.codes[self.rows].astype(np.intp) + 1, bins.missing + 2, among).cumsum(axis=1)
        merit = self._merit(before[:, runs.last + 1] - before[:, runs.first]) - runs.cost
        best = merit.argmax()
        return float(merit[best]), Clause(bins, int(runs.first[best]), int(runs.last[best]))

    def pair(self, one: Bins, other: Bins) -> tuple[float, list[Clause]]:
        a, b = (_runs(bins.missing, bins.ordered, True) for bins in (one, other))
        height, width = a.member.shape[1], b.member.shape[1]
        cells = (a.cell * width).take(one.codes.take(self.rows)) + b.cell.take(other.codes.take(self.rows))
        sums = a.member @ self._sums(cells, height * width).reshape(3, height, width) @ b.member.T
        merit = self._merit(sums) - a.cost[:, None] - b.cost
        i, j = np.unravel_index(merit.argmax(), merit.shape)
        clauses = [Clause(one, int(a.first[i]), int(a.last[i])), Clause(other, int(b.first[j]), int(b.last[j]))]
        return float(merit[i, j]), clauses

    def best(self, columns: Sequence[Bins]) -> tuple[float, list[Clause]]:
        """The best condition, after a charge for each column and bound that it uses."""
        charge = math.log(len(columns))
        singles = sorted((self.single(bins) for bins in columns), key=lambda found: -found[0])
        ranked = [clause.bins for _, clause in singles]
        merit, clauses = singles[0][0] - charge, [singles[0][1]]
        pairs = [*combinations(ranked[:_PAIRED], 2), *product(ranked[:_ANCHORS], ranked[_PAIRED:_PARTNERS])]
        if pairs:
            _, (one, other) = max((self.pair(*pair) for pair in pairs), key=lambda found: found[0])
            for _ in range(3):  # each clause in turn moves to its best cuts
                joint, moved = self.single(one.bins, given=other)
                one, other = other, moved
            joint -= _cost(one) + 2 * charge
            if joint > merit + _SECOND_COLUMN * max(merit, 0):
                return joint, sorted((one, other), key=lambda clause: columns.index(clause.bins))
        return merit, clauses


def _cost(clause: Clause) -> float:
    between = clause.bins.ordered and clause.first > 0 and clause.last < clause.bins.missing - 1
    return 2 * _BOUND_COST if between else _BOUND_COST


def _is_near_copy(rows: Mask, clauses: Sequence[Clause], earlier: Mask, its_clauses: Sequence[Clause]) -> bool:
    """Whether two slices share most of their rows, or one is the other made wider on a column of both."""
    shared = (rows & earlier).sum()
    related = {clause.bins for clause in clauses} & {clause.bins for clause in its_clauses}
    return bool(shared > _ALIKE * (rows | earlier).sum() or (related and shared > _INSIDE * earlier.sum()))


def _tamed(loss: Floats) -> Floats:
    """The losses with the top hundredth cut down, so that a few wild rows do not draw the search to themselves."""
    cap = np.quantile(loss, 0.99)
    return np.minimum(loss, cap) if cap > np.median(loss) else loss


def search(columns: Sequence[Bins], loss: Floats, weight: Floats, units: Whole, limit: int) -> Iterator[str]:
    """Up to `limit` conditions, the most promising first."""
    loss, free = _tamed(loss), np.ones(len(loss), np.bool_)
    found: list[tuple[Mask, list[Clause]]] = []
    for attempt in range(limit + 5):
        if not columns or len(found) == limit or free.sum() < 2 * LEAST_ROWS or np.ptp(loss[free]) == 0:
            return
        merit, clauses = Round(np.flatnonzero(free), loss, weight).best(columns)
        if merit < (_WORTH_TESTING if attempt else 0):
            return
        rows = np.all([clause.holds for clause in clauses], axis=0)
        free &= ~rows
        enough = pl.Series(units[rows]).n_unique() >= LEAST_UNITS
        if enough and not any(_is_near_copy(rows, clauses, *old) for old in found):
            found.append((rows, clauses))
            yield " AND ".join(clause.bins.condition(clause.first, clause.last) for clause in clauses)
