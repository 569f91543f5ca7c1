"""The random stream: SplitMix64's mixer applied to (seed, purpose, position).

The expression and the NumPy form give the same numbers. Changing either changes every user's folds.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.options import check_whole

_STEP = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def u64(value: int) -> pl.Expr:
    return pl.lit(value, pl.UInt64)


@dataclass(frozen=True)
class Stream:
    start: int

    @classmethod
    def of(cls, seed: int, *purpose: str | int) -> Self:
        """An independent stream for each seed and purpose."""
        check_whole("seed", seed)
        name = "/".join(str(part) for part in (int(seed), *purpose))
        return cls(int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little"))

    def at(self, position: pl.Expr) -> pl.Expr:
        """A UInt64 for each position; distinct positions get distinct numbers."""
        state = pl.struct(x=position.cast(pl.UInt64) * u64(_STEP) + u64(self.start))
        x = pl.field("x")
        for shift, factor in _ROUNDS:
            state = state.struct.with_fields(x=x.xor(x // u64(1 << shift)) * u64(factor))
        return state.struct.field("x")

    def bits(self, count: int, first: int = 0) -> NDArray[np.uint64]:
        """The numbers at `count` positions in a row."""
        x = np.arange(first, first + count, dtype=np.uint64)
        x *= np.uint64(_STEP)
        x += np.uint64(self.start)
        for shift, factor in _ROUNDS:
            x ^= x >> np.uint64(shift)
            x *= np.uint64(factor)
        return x

    def uniform(self, count: int, first: int = 0) -> NDArray[np.float64]:
        """Numbers in [0, 1)."""
        return (self.bits(count, first) >> np.uint64(11)) * 2.0**-53

    def integers(self, below: int, count: int, first: int = 0) -> NDArray[np.int64]:
        return (self.uniform(count, first) * below).astype(np.int64)

    def permutation(self, count: int) -> NDArray[np.intp]:
        return np.argsort(self.bits(count))
