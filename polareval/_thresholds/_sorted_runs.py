"""Exact AUC and average precision from sorted runs of scores on disk, one range of scores at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import IO, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.columns import within

_RANGE_ROWS = 2_000_000  # sorted at once
_STEP = 512  # of a run's scores, one in this many stays in memory
_RANKS = 2**32  # more than a range has scores


@dataclass(frozen=True, eq=False)
class ScoreRun:
    """Rows of one class. Groups are numbered from 0."""

    values: NDArray[Any]
    weights: Floats | None = None
    groups: NDArray[Any] | None = None

    @property
    def columns(self) -> list[NDArray[Any] | None]:
        return [self.values, self.weights, self.groups]

    @staticmethod
    def of(columns: Sequence[Any]) -> "ScoreRun":
        return ScoreRun(*columns)

    @staticmethod
    def joined(pieces: Sequence["ScoreRun"]) -> "ScoreRun":
        columns: list[Any] = list(zip(*(piece.columns for piece in pieces), strict=True))
        return ScoreRun.of([None if parts[0] is None else np.concatenate(parts) for parts in columns])

    def __getitem__(self, rows: slice | NDArray[Any]) -> "ScoreRun":
        return ScoreRun.of([None if column is None else column[rows] for column in self.columns])

    def ascending(self) -> "ScoreRun":
        if self.weights is None and self.groups is None:
            return ScoreRun(pl.Series(self.values).sort().to_numpy())
        return self[pl.Series(self.values).arg_sort().to_numpy()]

    def totals(self, values: Floats | None, groups: int) -> Floats:
        """The sum of a value per row, or without one the number of rows, in each group."""
        if self.groups is None:
            return np.array([len(self.values) if values is None else values.sum()], float)
        return np.bincount(self.groups, values, groups).astype(float)


def _in_order(positives: ScoreRun, negatives: ScoreRun) -> tuple[ScoreRun, ScoreRun]:
    """Both classes, sorted. With groups, a score becomes a key that sorts by group and then by score."""
    if positives.groups is None:
        return positives.ascending(), negatives.ascending()
    both = ScoreRun.joined([positives, negatives])
    assert both.groups is not None
    keys = both.groups.astype(np.int64) * _RANKS + np.unique(both.values, return_inverse=True)[1]
    keyed, cut = ScoreRun(keys, both.weights), len(positives.values)
    sides = (keyed[:cut].ascending(), keyed[cut:].ascending())
    positives, negatives = (ScoreRun(s.values, s.weights, (s.values // _RANKS).astype(np.uint32)) for s in sides)
    return positives, negatives


def _reaching(side: ScoreRun, at: ScoreRun, *ends: Literal["left", "right"]) -> Iterator[NDArray[Any]]:
    """For each of `at`, the weight in its group of a side's higher scores and, for `"left"`, of its equal ones."""
    stop = len(side.values) if at.groups is None else np.searchsorted(side.values, (at.values // _RANKS + 1) * _RANKS)
    places = (np.searchsorted(side.values, at.values, end) for end in ends)
    if side.weights is None:
        return (stop - place for place in places)
    # A difference of running sums over all groups would lose a light group's digits.
    groups = {} if side.groups is None else {"group": side.groups}
    running = within(pl.col("weight").cum_sum(reverse=True), list(groups))
    table = pl.DataFrame({"weight": side.weights, **groups})
    onward = np.append(table.select(running).to_series().to_numpy(), 0)
    return (np.where(place < stop, onward[place], 0) for place in places)


class _Descent:
    """Each group's sums over the scores so far, from the highest down."""

    def __init__(self, groups: int) -> None:
        self.groups = groups
        self.tp, self.fp, self.inversions, self.precisions = np.zeros((4, groups))

    def add_range(self, positives: ScoreRun, negatives: ScoreRun) -> None:
        positives, negatives = _in_order(positives, negatives)
        own = 0 if positives.groups is None else positives.groups
        (found,) = _reaching(positives, positives, "left")
        reaching, above = _reaching(negatives, positives, "left", "right")
        tp, fp, mass = self.tp[own] + found, self.fp[own], 1 if positives.weights is None else positives.weights
        self.inversions += positives.totals(mass * (fp + (reaching + above) / 2), self.groups)
        self.precisions += positives.totals(mass * (tp / (tp + fp + reaching)), self.groups)
        self.tp += positives.totals(positives.weights, self.groups)
        self.fp += negatives.totals(negatives.weights, self.groups)

    def add_tie(self, positives: Floats, negatives: Floats) -> None:
        self.inversions += positives * (self.fp + negatives / 2)
        self.tp += positives
        self.fp += negatives
        self.precisions += positives * (self.tp / np.where(positives > 0, self.tp + self.fp, 1))


@dataclass(frozen=True, eq=False)
class _Run:
    is_positive: bool
    rows: int
    marks: NDArray[Any]  # every `_STEP`th score
    columns: list[tuple[int, np.dtype[Any]] | None]  # where each begins in the file, and its type


@dataclass(eq=False)
class SortedRuns:
    """Scores that wait in an empty temporary `file`, in runs that are each of one class and ascending."""

    file: IO[bytes]
    _runs: list[_Run] = field(default_factory=list)

    def _write(self, column: NDArray[Any]) -> tuple[int, np.dtype[Any]]:
        offset = self.file.seek(0, 2)
        self.file.write(np.ascontiguousarray(column).data)
        return offset, column.dtype

    def _read(self, offset: int, dtype: np.dtype[Any], first: int, stop: int) -> NDArray[Any]:
        self.file.seek(offset + first * dtype.itemsize)
        return np.frombuffer(self.file.read((stop - first) * dtype.itemsize), dtype)

    def add(self, is_positive: bool, run: ScoreRun) -> None:
        columns = [None if column is None else self._write(column) for column in run.columns]
        self._runs.append(_Run(is_positive, len(run.values), run.values[::_STEP].copy(), columns))

    def _between(self, run: _Run, low: Any, high: Any) -> ScoreRun:
        """The run's scores from `low` up to, but not including, `high`. None sets no upper end."""
        first = max(int(run.marks.searchsorted(low)) - 1, 0) * _STEP
        stop = run.rows if high is None else min(int(run.marks.searchsorted(high)) * _STEP, run.rows)
        piece = ScoreRun.of([column and self._read(*column, first, stop) for column in run.columns])
        return piece[piece.values.searchsorted(low) : None if high is None else piece.values.searchsorted(high)]

    def _pieces(self, low: Any, high: Any) -> Iterator[tuple[bool, ScoreRun, ScoreRun]]:
        for run in self._runs:
            piece = self._between(run, low, high)
            tie = piece[: piece.values.searchsorted(low, "right")]
            # The rest is a copy, which lets go of the tie.
            yield run.is_positive, ScoreRun.joined([piece[len(tie.values) :]]) if len(tie.values) else piece, tie

    def ranges(self) -> Iterator[Iterator[tuple[bool, ScoreRun, ScoreRun]]]:
        """From the highest range of scores down, each run's class, its rows above the range's lower end, and at it.

        Whatever the order of the rows, the marks bound how many lie above. Any number may tie at the end, so of those
        only totals should be kept.
        """
        marks = np.sort(np.concatenate([run.marks for run in self._runs]))
        ends = np.unique(marks[:: max(_RANGE_ROWS // _STEP, 1)])[::-1]
        return (self._pieces(low, high) for high, low in pairwise([None, *ends]))

    def areas(self, groups: int = 1) -> tuple[Floats, Floats]:
        """Each group's AUC and average precision, or NaN where it has none."""
        sums = _Descent(groups)
        for runs in self.ranges():
            pieces: dict[bool, list[ScoreRun]] = {True: [], False: []}
            tied = {side: np.zeros(groups) for side in pieces}
            for side, piece, tie in runs:
                pieces[side].append(piece)
                if len(tie.values):
                    tied[side] += tie.totals(tie.weights, groups)
            sums.add_range(ScoreRun.joined(pieces.pop(True)), ScoreRun.joined(pieces.pop(False)))
            sums.add_tie(tied[True], tied[False])
        with np.errstate(divide="ignore", invalid="ignore"):
            return (1 - sums.inversions / (sums.tp * sums.fp)).clip(0, 1), (sums.precisions / sums.tp).clip(0, 1)
