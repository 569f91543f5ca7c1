"""What every scheme does: repeat a draw, and turn each draw into training and test rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core import limits
from polareval._core.columns import Column, Columns, as_list, name_of, sources
from polareval._core.frames import Frame, require, to_eager
from polareval._core.options import check_whole
from polareval._core.random import Stream
from polareval._core.warn import warn
from polareval._learning import Task, as_task
from polareval._splitting._draws import leave_one_out
from polareval.errors import InputError

# How the test rows of a scheme relate to each other, which decides the interval and the test.
Design = Literal["folds", "bootstrap", "single", "leave_one_out", "time_ordered"]


@dataclass(frozen=True, eq=False)
class Fold:
    """How often each row is in the training set, and whether it is in the test set."""

    train: NDArray[Any]
    test: NDArray[np.bool_]

    def train_rows(self) -> NDArray[np.intp]:
        rows = np.flatnonzero(self.train)
        return rows if self.train.dtype == bool else np.repeat(rows, self.train[rows])

    def test_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.test)


class Scheme(ABC):
    """The base of the schemes, which say what rows each fit is trained and tested on.

    Pass one as `split=` to `pe.evaluate`, and see what it does with `assign`. The other methods are the steps that a
    run takes. Only one repeat's draw is ever held, never a table of rows by folds.

    Examples:
        >>> import polareval as pe
        >>> isinstance(pe.split.KFold(5), pe.split.Scheme)
        True
    """

    name: ClassVar[str]
    repeats: int = 1
    group: Columns = None

    @abstractmethod
    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        """What one repeat needs to know of each row.

        Arguments:
            frame: The rows to split, as a Polars DataFrame.
            task: The roles of the frame's columns.
            repeat: Which repeat, from 0.

        Returns:
            A row for each of the frame's. It has `fold`, or `test` for a hold-out, or `draws` for the bootstrap.

        Examples:
            >>> import polareval as pe
            >>> pe.split.LeaveOneOut().draw(pl.DataFrame({"y": [0, 1, 1]}), pe.Task("y"), 0)["fold"].to_list()
            [0, 1, 2]
        """

    @abstractmethod
    def design(self, drawn: pl.DataFrame) -> Design:
        """How the test rows relate to each other, which decides the interval and the test.

        Arguments:
            drawn: What `draw` returned.

        Returns:
            One of `"folds"`, `"bootstrap"`, `"single"`, `"leave_one_out"` and `"time_ordered"`.

        Examples:
            >>> import polareval as pe
            >>> pe.split.Holdout().design(pl.DataFrame({"test": [True, False, False]}))
            'single'
        """

    def numbers(self, drawn: pl.DataFrame) -> list[int]:
        """The folds of a draw. A row without one is never tested.

        Arguments:
            drawn: What `draw` returned.

        Returns:
            The folds' numbers, rising. A hold-out or a resample has only 0.

        Examples:
            >>> import polareval as pe
            >>> pe.split.KFold(2).numbers(pl.DataFrame({"fold": [1, 0, 1, 0]}))
            [0, 1]
        """
        return drawn["fold"].drop_nulls().unique().sort().to_list() if "fold" in drawn else [0]

    def fold(self, drawn: pl.DataFrame, number: int) -> Fold:
        """The training and test rows of one fold of a draw.

        Arguments:
            drawn: What `draw` returned.
            number: One of the draw's `numbers`.

        Returns:
            An object with two NumPy arrays: `train`, how often each row is trained on, and the Boolean `test`.

        Examples:
            >>> import polareval as pe
            >>> pe.split.KFold(2).fold(pl.DataFrame({"fold": [1, 0, 1]}), 0).test.tolist()
            [False, True, False]
        """
        test = drawn["fold"].to_numpy() == number if "fold" in drawn else drawn["test"].to_numpy()
        return Fold(~test, test)

    def cautions(self, frame: pl.DataFrame) -> list[str]:
        """What the user may not have meant by splitting `frame` this way.

        Arguments:
            frame: The rows to split, as a Polars DataFrame.

        Returns:
            The text of each warning; empty if there is none.

        Examples:
            >>> import polareval as pe
            >>> pe.split.KFold(2).cautions(pl.DataFrame({"ill": [0, 1, 0]}))
            []
        """
        return []

    def columns(self) -> list[str]:
        """The columns that steer the split, and so are not features.

        Returns:
            The names of the columns that `group`, `key`, `order_by` and a predefined `column` read.

        Examples:
            >>> import polareval as pe
            >>> pe.split.TimeOrdered(order_by="day", group="shop").columns()
            ['shop', 'day']
        """
        return sources(*(getattr(self, name, None) for name in ("group", "key", "order_by", "column")))

    def settings(self) -> dict[str, Any]:
        """The scheme as plain data, for the record.

        Returns:
            The kind under `"scheme"`, and each argument that is not None. An expression or a `timedelta` is text.

        Examples:
            >>> import polareval as pe
            >>> pe.split.KFold(5).settings()
            {'scheme': 'kfold', 'stratify': True, 'seed': 0, 'k': 5, 'repeats': 1}
        """

        def plain(value: object) -> object:
            if isinstance(value, list | tuple):
                return [plain(item) for item in value]
            value = value.item() if isinstance(value, np.generic) else value
            return value if isinstance(value, str | int | float) else str(value)

        values = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        return {"scheme": self.name, **{name: plain(value) for name, value in values.items() if value is not None}}

    def respecting(self, task: Task) -> "Scheme":
        """This scheme with the task's group, if it names none of its own.

        Arguments:
            task: The roles of the frame's columns.

        Returns:
            A copy with that group, or this scheme itself.

        Examples:
            >>> import polareval as pe
            >>> pe.split.KFold(5).respecting(pe.Task("ill", group="patient")).group
            'patient'
        """
        inherits = self.group is None and task.group is not None
        return replace(self, group=task.group) if inherits else self  # type: ignore[type-var]

    def first_draw(self, frame: pl.DataFrame, task: Task) -> pl.DataFrame:
        """Repeat 0, after the checks that hold for every repeat.

        Arguments:
            frame: The rows to split, as a Polars DataFrame.
            task: The roles of the frame's columns.

        Returns:
            What `draw` returns. A column that the frame lacks, or more folds than the limit, raises `pe.InputError`.

        Examples:
            >>> import polareval as pe
            >>> pe.split.LeaveOneOut().first_draw(pl.DataFrame({"y": [0, 1, 1]}), pe.Task("y"))["fold"].to_list()
            [0, 1, 2]
        """
        stratify = getattr(self, "stratify", None)
        require(frame.columns, split=self.columns(), stratify=None if isinstance(stratify, bool) else stratify)
        drawn = self.draw(frame, task, 0)
        count = len(self.numbers(drawn)) * self.repeats
        fix = "KFold(10) is as informative at a fraction of the cost."
        limits.FOLDS.check(count, f"{type(self).__name__} makes {count:,} folds of these {len(frame):,} rows", fix)
        return drawn

    def folds(self, frame: pl.DataFrame, task: Task) -> Iterator[tuple[int, int, Fold]]:
        """Every fold of every repeat, drawn as it is asked for.

        Arguments:
            frame: The rows to split, as a Polars DataFrame.
            task: The roles of the frame's columns.

        Returns:
            An iterator of the repeat, the fold's number, and what `fold` returns for it.

        Examples:
            >>> import polareval as pe
            >>> folds = pe.split.LeaveOneOut().folds(pl.DataFrame({"y": [0, 1]}), pe.Task("y"))
            >>> [(repeat, number, fold.test.tolist()) for repeat, number, fold in folds]
            [(0, 0, [True, False]), (0, 1, [False, True])]
        """
        for repeat in range(self.repeats):
            drawn = self.draw(frame, task, repeat) if repeat else self.first_draw(frame, task)
            for number in self.numbers(drawn):
                yield repeat, number, self.fold(drawn, number)

    def assign(self, frame: Frame, target: Task | Column | None = None) -> pl.DataFrame:
        """Which rows each fold trains on, and which it tests.

        Arguments:
            frame: The rows to split: a Polars or pandas frame, or an Arrow table.
            target: The column that `stratify=True` stratifies by, or a `Task`. A floating-point column with fractions
                is taken for a regression target, and is not stratified by. With None there is no target to stratify by.

        Returns:
            A row per repeat, fold and row, with `repeat, fold, row, train, test`. `row` is the position in the frame,
                `train` is how often the row is trained on, and `test` is Boolean.

        Examples:
            >>> import polareval as pe
            >>> pe.split.LeaveOneOut().assign(pl.DataFrame({"x": [10, 20]}))
            shape: (4, 5)
            ┌────────┬──────┬─────┬───────┬───────┐
            │ repeat ┆ fold ┆ row ┆ train ┆ test  │
            │ ---    ┆ ---  ┆ --- ┆ ---   ┆ ---   │
            │ i32    ┆ i32  ┆ i64 ┆ i32   ┆ bool  │
            ╞════════╪══════╪═════╪═══════╪═══════╡
            │ 0      ┆ 0    ┆ 0   ┆ 0     ┆ true  │
            │ 0      ┆ 0    ┆ 1   ┆ 1     ┆ false │
            │ 0      ┆ 1    ┆ 0   ┆ 1     ┆ false │
            │ 0      ┆ 1    ┆ 1   ┆ 0     ┆ true  │
            └────────┴──────┴─────┴───────┴───────┘
        """
        task = as_task(pl.lit(0) if target is None else target)
        frame = to_eager(frame, [*self.columns(), *task.role_columns])
        task = replace(task, features=task.features or ()).resolved(frame)
        require(frame.columns, split=self.columns())
        for caution in self.cautions(frame):
            warn(caution)
        truth = task.truth(frame)
        if not isinstance(target, Task) and truth.dtype.is_float() and (truth != truth.floor()).any():
            task = replace(task, kind="regression")
        return pl.concat(
            pl.DataFrame({"train": fold.train.astype(np.int32), "test": fold.test}).select(
                pl.lit(repeat, pl.Int32).alias("repeat"),
                pl.lit(number, pl.Int32).alias("fold"),
                pl.int_range(pl.len()).alias("row"),
                "train",
                "test",
            )
            for repeat, number, fold in self.respecting(task).folds(frame, task)
        )


@dataclass(frozen=True, kw_only=True)
class Shuffled(Scheme):
    """A scheme that draws at random. `stratify=True` stratifies by the target, unless the task is regression."""

    stratify: bool | Columns = True
    group: Columns = None
    key: Columns = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("repeats", self.repeats, 1)
        check_whole("seed", self.seed)

    def options(self, task: Task, repeat: int) -> dict[str, Any]:
        """The arguments of a repeat's expression. Repeat 0 is that expression with this scheme's seed.

        Arguments:
            task: The roles of the frame's columns.
            repeat: Which repeat, from 0.

        Returns:
            `stratify`, `group`, `key` and `seed`, by name.

        Examples:
            >>> import polareval as pe
            >>> pe.split.KFold(5, seed=7).options(pe.Task("ill"), 0)
            {'stratify': 'ill', 'group': None, 'key': None, 'seed': 7}
        """
        stratify = self.stratify
        if isinstance(stratify, bool):
            stratify = task.target if stratify and task.kind == "classification" and sources(task.target) else None
        seed = Stream.of(self.seed, "repeat", repeat).start if repeat else self.seed
        return {"stratify": stratify, "group": self.group, "key": self.key, "seed": seed}


def check_groups_whole(frame: pl.DataFrame, group: Columns, side: pl.Series, what: str) -> None:
    """Raise if rows that share a group differ in `side`."""
    if columns := as_list(group):
        pairs = pl.DataFrame({"group": frame.select(leave_one_out(group=columns)).to_series(), "side": side})
        if pairs.n_unique() > pairs["group"].n_unique():
            raise InputError(
                f"{what} puts rows of one group ({name_of(columns[0])!r}) on both sides, which leaks. "
                "Draw that column with the same group=."
            )
