"""The one sort of a model's scores, from which come its ranking metrics, their resamples and DeLong's placements."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Places:
    """Where each row lies among the distinct scores of its slice's positives, from the highest down.

    `place` is 0 above the highest, 1 at it, 2 between it and the next, and so on. No ranking metric needs more.
    """

    actual: NDArray[np.bool_]
    place: NDArray[np.int32]


def places_of(actual: pl.Series, score: pl.Series, slices: NDArray[Any] | None) -> Places:
    if score.dtype in (pl.Int128, pl.UInt128):  # NumPy has no such type
        score = score.rank("dense")
    is_positive, values = actual.to_numpy(), score.to_numpy()
    order = score.arg_sort(descending=True).to_numpy()
    if slices is not None:
        order = order[np.argsort(slices[order], kind="stable")]
    values, starts = values[order], np.zeros(len(order), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    if slices is not None:
        sizes = np.bincount(slices)
        firsts = sizes.cumsum() - sizes
        starts[firsts[1:]] = True
    tie = starts.cumsum(dtype=np.int32)
    has_positive = np.zeros(len(order), dtype=bool)
    has_positive[tie[is_positive[order]]] = True
    ordered = (2 * has_positive.cumsum(dtype=np.int32) - has_positive)[tie]
    if slices is not None:
        ordered -= np.repeat(ordered[firsts] // 2 * 2, sizes)
    place = np.empty_like(ordered)
    place[order] = ordered
    return Places(is_positive, place)
