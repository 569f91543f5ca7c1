"""What the balancing steps share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import Column
from polareval._core.frames import Frame
from polareval._core.options import check_number, check_whole
from polareval._learning import Classes, Task, as_task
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
    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
        """The training rows and their task after this step. A `Pipeline` calls this at `fit`.

        Arguments:
            frame: The training rows, as a Polars DataFrame.
            task: A classification task with its features spelled out, as by `Task.resolved`.

        Returns:
            The balanced rows, and the task to learn from them with. A step that changes weights names them there.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 9], "late": [0, 0, 0, 1]})
            >>> balanced, task = pe.balance.Oversample().balance(rows, pe.Task("late", features=["days"]))
            >>> balanced["late"].to_list()
            [0, 0, 0, 1, 1, 1]
        """

    def __call__(self, frame: Frame, task: Task | Column) -> pl.DataFrame:
        """Balance a frame outside a pipeline. Done ahead of a split, that can put copies of test rows in training.

        Arguments:
            frame: The rows.
            task: A `Task`, or just the target's name.

        Returns:
            The balanced rows, with the same columns and types.

        Examples:
            >>> import polareval as pe
            >>> pl.DataFrame({"late": [0, 0, 0, 1]}).pipe(pe.balance.Undersample(), "late")["late"].to_list()
            [0, 1]
        """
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
        """How many rows each class must gain to meet `ratio`.

        Arguments:
            rows: The row numbers of each class.

        Returns:
            A count per class.

        Examples:
            >>> import polareval as pe
            >>> pe.balance.Oversample(ratio=0.5).shortfalls([np.arange(10), np.arange(10, 12)])
            [0, 3]
        """
        least = round(self.ratio * max(map(len, rows)))
        return [max(least - len(each), 0) for each in rows]

    def ceiling(self, rows: list[NDArray[np.intp]]) -> int:
        """The most rows that a class may keep to meet `ratio`.

        Arguments:
            rows: The row numbers of each class.

        Returns:
            One count for all the classes.

        Examples:
            >>> import polareval as pe
            >>> pe.balance.Undersample(ratio=0.5).ceiling([np.arange(10), np.arange(10, 12)])
            4
        """
        return round(min(map(len, rows)) / self.ratio)
