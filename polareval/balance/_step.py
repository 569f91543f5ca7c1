"""What the balancing steps share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import Column
from polareval._core.frames import Frame
from polareval._core.learner import Classes
from polareval._core.options import check_number, check_whole
from polareval._core.task import Task, as_task
from polareval.errors import InputError


def members(frame: pl.DataFrame, task: Task) -> tuple[Classes, list[NDArray[np.intp]]]:
    """The classes, and the rows of each."""
    if task.kind == "regression":
        raise InputError("balancing needs classes, but the task is regression. Leave the balancing out.")
    truth = task.truth(frame)
    classes = Classes.of(truth, task)
    codes = classes.codes(truth).astype(np.int32)
    order = np.argsort(codes.astype(np.int16) if len(classes) < 2**15 else codes, kind="stable")
    return classes, np.split(order, np.cumsum(np.bincount(codes))[:-1])


class Balancer(ABC):
    """A pipeline step that changes the training rows or their weights. Calling it does so to a frame."""

    @abstractmethod
    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]: ...

    def __call__(self, frame: Frame, task: Task | Column) -> pl.DataFrame:
        return self.balance(*as_task(task).read(frame))[0]


@dataclass(frozen=True, kw_only=True)
class Resampler(Balancer):
    """`ratio` is that of the smallest class to the largest afterwards. Classes that meet it are left alone."""

    ratio: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("ratio", self.ratio, 1e-9, 1)
        check_whole("seed", self.seed)

    def shortfalls(self, rows: list[NDArray[np.intp]]) -> list[int]:
        least = round(self.ratio * max(map(len, rows)))
        return [max(least - len(each), 0) for each in rows]

    def ceiling(self, rows: list[NDArray[np.intp]]) -> int:
        return round(min(map(len, rows)) / self.ratio)
