"""Balancing by repeating or leaving out rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._core.random import Stream
from polareval._core.task import Task
from polareval.balance._step import Resampler, members


@dataclass(frozen=True)
class Oversample(Resampler):
    """Appends copies of rows of the smaller classes, drawn with replacement."""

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
    """Keeps a random part of the larger classes, in the frame's order."""

    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
        _, rows = members(frame, task)
        orders = (each[Stream.of(self.seed, "undersample", i).permutation(len(each))] for i, each in enumerate(rows))
        return frame[np.sort(np.concatenate([order[: self.ceiling(rows)] for order in orders]))], task
