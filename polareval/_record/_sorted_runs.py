"""Exact AUC and average precision from sorted runs of scores on disk, one range of scores at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from numpy.typing import NDArray

from polareval._core.learner import Floats

_RANGE_ROWS = 4_000_000  # sorted at once


@dataclass(frozen=True, eq=False)
class Run:
    """One class's scores in a batch, ascending. `starts` says where each bin begins, and where the last ends."""

    is_positive: bool
    scores: Floats
    weights: Floats | None
    starts: NDArray[np.int32]

    @classmethod
    def of(cls, is_positive: bool, scores: Floats, weights: Floats | None, edges: Floats) -> "Run":
        if weights is None:
            scores = np.sort(scores)
        else:
            order = np.argsort(scores)
            scores, weights = scores[order], weights[order]
        starts = np.concatenate([[0], np.searchsorted(scores, edges), [len(scores)]]).astype(np.int32)
        return cls(is_positive, scores, weights, starts)


def _reaching(scores: Floats, weights: Floats | None, at: Floats, side: str) -> Floats:
    """The weight of the sorted scores from each of `at` up; with `side="right"`, of those above it."""
    place = np.searchsorted(scores, at, side)  # type: ignore[call-overload]
    return len(scores) - place if weights is None else np.append(np.cumsum(weights[::-1])[::-1], 0)[place]


@dataclass(eq=False)
class Spill:
    """One model's runs in a temporary file, with each bin's rows and its least and greatest score."""

    file: IO[bytes]
    bins: int
    weighted: bool
    _runs: list[tuple[bool, int, NDArray[np.int32]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rows = np.zeros(self.bins, np.int64)
        self.low, self.high = np.full(self.bins, np.inf), np.full(self.bins, -np.inf)

    def add(self, run: Run) -> None:
        sizes = np.diff(run.starts)
        filled = np.flatnonzero(sizes)
        self.rows += sizes
        self.low[filled] = np.minimum(self.low[filled], run.scores[run.starts[filled]])
        self.high[filled] = np.maximum(self.high[filled], run.scores[run.starts[filled + 1] - 1])
        self._runs.append((run.is_positive, self.file.tell(), run.starts))
        self.file.write((run.scores if run.weights is None else np.column_stack([run.scores, run.weights])).data)

    def _read(self, is_positive: bool, first: int, stop: int) -> tuple[Floats, Floats | None]:
        width, pieces = 16 if self.weighted else 8, [np.empty(0)]
        for side, offset, starts in self._runs:
            if side == is_positive:
                self.file.seek(offset + int(starts[first]) * width)
                pieces.append(np.frombuffer(self.file.read(int(starts[stop] - starts[first]) * width)))
        values = np.concatenate(pieces)
        if not self.weighted:
            values.sort()
            return values, None
        order = np.argsort(values[::2])
        return values[::2][order], values[1::2][order]

    def _ranges(self) -> Iterator[tuple[int, int]]:
        """Ranges of bins from the top down, each of a bounded size or a single bin."""
        stop, held = self.bins, 0
        for place in reversed(range(self.bins)):
            if held and held + self.rows[place] > _RANGE_ROWS:
                yield place + 1, stop
                stop, held = place + 1, 0
            held += self.rows[place]
        yield 0, stop

    def areas(self, positives: Floats, negatives: Floats) -> tuple[float | None, float | None]:
        """AUC and average precision, given each class's weight per bin."""
        tp = fp = inversions = precisions = 0.0
        for first, stop in self._ranges():
            own = positives[first:stop].sum(), negatives[first:stop].sum()
            hits: Floats | None
            if self.low[first:stop].min() >= self.high[first:stop].max():  # one tied score, which needs only its counts
                hits, found, reaching, above = np.array([own[0]]), np.array([own[0]]), np.array([own[1]]), np.zeros(1)
            else:
                (scores, hits), rivals = self._read(True, first, stop), self._read(False, first, stop)
                found = _reaching(scores, hits, scores, "left")
                reaching, above = _reaching(*rivals, scores, "left"), _reaching(*rivals, scores, "right")
            if own[0]:
                mass = 1 if hits is None else hits
                inversions += float((mass * (fp + (reaching + above) / 2)).sum())
                precisions += float((mass * (tp + found) / (tp + found + fp + reaching)).sum())
            tp, fp = tp + own[0], fp + own[1]
        return 1 - inversions / (tp * fp) if tp * fp else None, precisions / tp if tp else None
