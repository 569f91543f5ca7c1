"""Balancing by repeating or leaving out rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._core.random import Stream
from polareval._learning import Task
from polareval.balance._step import Resampler, members


@dataclass(frozen=True)
class Oversample(Resampler):
    """Balances the classes by appending copies of rows of the smaller ones, drawn with replacement.

    It is a step for a `Pipeline`, and can be called on a frame and a target.

    Arguments:
        ratio: The size of the smallest class over that of the largest afterwards: above 0, and at most 1. Classes that
            meet it are left alone.
        seed: Fixes which rows are copied.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 9], "late": [0, 0, 0, 1]})
        >>> pe.balance.Oversample()(rows, "late").rows()
        [(1, 0), (2, 0), (3, 0), (9, 1), (9, 1), (9, 1)]
    """

    adds_rows = True

    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
        _, rows = members(frame, task)
        copies = [
            each[Stream.of(self.seed, "oversample", i).integers(len(each), count)]
            for i, (each, count) in enumerate(zip(rows, self.shortfalls(rows), strict=True))
        ]
        return pl.concat([frame, frame[np.concatenate(copies)]]), task


@dataclass(frozen=True)
class Undersample(Resampler):
    """Balances the classes by keeping a random part of the larger ones, in the frame's order.

    It is a step for a `Pipeline`, and can be called on a frame and a target.

    Arguments:
        ratio: The size of the smallest class over that of the largest afterwards: above 0, and at most 1. Classes that
            meet it are left alone.
        seed: Fixes which rows are kept.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 4, 5, 9], "late": [0, 0, 0, 0, 0, 1]})
        >>> pe.balance.Undersample(ratio=0.5)(rows, "late")["late"].to_list()
        [0, 0, 1]
    """

    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
        _, rows = members(frame, task)
        orders = (each[Stream.of(self.seed, "undersample", i).permutation(len(each))] for i, each in enumerate(rows))
        return frame[np.sort(np.concatenate([order[: self.ceiling(rows)] for order in orders]))], task
