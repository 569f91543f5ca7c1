"""One model's sorted scores on their way to disk, and the least and greatest score in each of its bins."""

from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval.curves import Scores, SortedRuns


@dataclass(frozen=True, eq=False)
class Run:
    """One class's scores in a batch, ascending. `starts` says where each bin begins, and where the last ends."""

    is_positive: bool
    scores: Scores
    starts: NDArray[np.int32]

    @classmethod
    def of(cls, is_positive: bool, scores: Floats, weights: Floats | None, edges: Floats) -> "Run":
        ascending = Scores(scores, weights).ascending()
        starts = np.concatenate([[0], np.searchsorted(ascending.values, edges), [len(scores)]]).astype(np.int32)
        return cls(is_positive, ascending, starts)


@dataclass(eq=False)
class Spill:
    """One model's runs in a temporary file, with each bin's least and greatest score."""

    file: IO[bytes]
    bins: int

    def __post_init__(self) -> None:
        self._runs = SortedRuns(self.file)
        self.low, self.high = np.full(self.bins, np.inf), np.full(self.bins, -np.inf)

    def add(self, run: Run) -> None:
        filled, scores = np.flatnonzero(np.diff(run.starts)), run.scores.values
        self.low[filled] = np.minimum(self.low[filled], scores[run.starts[filled]])
        self.high[filled] = np.maximum(self.high[filled], scores[run.starts[filled + 1] - 1])
        self._runs.add(run.is_positive, run.scores)

    def areas(self, positives: Floats, negatives: Floats) -> tuple[float | None, float | None]:
        """AUC and average precision, given each class's weight per bin."""
        if not positives.any():
            return None, None
        auc, average_precision = self._runs.areas()
        return auc.item() if negatives.any() else None, average_precision.item()
