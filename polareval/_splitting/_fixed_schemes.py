"""The schemes that the data decide, with no chance in them."""

import math
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, timedelta
from typing import Any

import polars as pl

from polareval._core.columns import Column, Columns, Typed, name_of
from polareval._core.foreign import spelt
from polareval._core.guards import guarded
from polareval._core.labels import Label, plain
from polareval._core.options import check_whole, listing
from polareval._core.times import in_order
from polareval._learning import Task, complete
from polareval._splitting._draws import leave_one_out
from polareval._splitting._scheme import Design, Fold, Scheme, check_groups_whole
from polareval.errors import InputError


@dataclass(frozen=True, kw_only=True)
class LeaveOneOut(Scheme):
    """Each row, or each group, is tested alone.

    Arguments:
        group: A column or a list. Rows that share it are tested together. None takes the task's group if it has one,
            and else single rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"site": ["bath", "york", "bath"]})
        >>> pe.split.LeaveOneOut(group="site").assign(frame).filter("test").select("fold", "row").rows()
        [(0, 0), (0, 2), (1, 1)]
    """

    name = "leave_one_out"
    group: Columns = None

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        drawn = frame.select(leave_one_out(group=self.group))
        if drawn["fold"].max() == 0:
            raise InputError("LeaveOneOut needs at least 2 rows or groups, but there is 1. Add rows.")
        return drawn

    def design(self, drawn: pl.DataFrame) -> Design:
        return "leave_one_out"


def times_of(frame: pl.DataFrame, order_by: Column) -> pl.Series:
    times = complete(frame, "order_by", order_by)
    key, checks = in_order(Typed(pl.col("time"), times.dtype, "order_by", name_of(order_by)), dates_only=True)
    return times.to_frame("time").select(guarded(key, checks)).to_series()


@dataclass(frozen=True)
class TimeOrdered(Scheme):
    """The latest `k` blocks of time are tested in turn, each after training on what came before it.

    Rows with the same time stay together. Of n distinct times each block has n // (k + 1), and the earlier ones are
    only trained on. With `test_size`, the blocks are rolling windows that end at the latest time.

    Arguments:
        k: How many blocks are tested, 2 or more.
        order_by: The column of times: dates, numbers, an Enum, or text that starts with the year, as `2024-01-31` does.
        gap: Leaves that many distinct times, or that `timedelta`, out of the training rows before each block.
        test_size: The length of each block, in distinct times or as a `timedelta`. None divides the times evenly.
        step: How far apart the blocks begin, in the same unit. None is `test_size`. Blocks that overlap go into
            different repeats.
        train_size: How far back the training rows reach, so that the window slides. None takes all earlier rows.
        group: A column or a list. The groups of a test block are left out of its training rows. None takes the task's
            group, if it has one.

    Examples:
        >>> import polareval as pe
        >>> folds = pe.split.TimeOrdered(2, order_by="day", gap=1).assign(pl.DataFrame({"day": range(6)}))
        >>> row = pl.col("row")
        >>> folds.group_by("fold").agg(train=row.filter(pl.col("train") > 0), test=row.filter("test")).sort("fold")
        shape: (2, 3)
        ┌──────┬───────────┬───────────┐
        │ fold ┆ train     ┆ test      │
        │ ---  ┆ ---       ┆ ---       │
        │ i32  ┆ list[i64] ┆ list[i64] │
        ╞══════╪═══════════╪═══════════╡
        │ 0    ┆ [0]       ┆ [2, 3]    │
        │ 1    ┆ [0, 1, 2] ┆ [4, 5]    │
        └──────┴───────────┴───────────┘
    """

    name = "time_ordered"
    k: int = 5
    _: KW_ONLY
    order_by: Column = field()
    gap: int | timedelta = 0
    test_size: int | timedelta | None = None
    step: int | timedelta | None = None
    train_size: int | timedelta | None = None
    group: Columns = None

    def __post_init__(self) -> None:
        check_whole("k", self.k, 2)
        for name, size in self._sizes.items():
            if not isinstance(size, timedelta) or size < timedelta(microseconds=name != "gap"):
                check_whole(name, size, int(name != "gap"))
        if self.step is not None and (
            self.test_size is None or isinstance(self.step, timedelta) != isinstance(self.test_size, timedelta)
        ):
            raise InputError(
                "step needs a test_size in the same unit. Give both in distinct times, or both as a timedelta."
            )

    @property
    def _sizes(self) -> dict[str, Any]:
        return {
            name: size
            for name in ("gap", "test_size", "step", "train_size")
            if (size := getattr(self, name)) is not None
        }

    @property
    def repeats(self) -> int:  # type: ignore[override]
        """How many blocks overlap."""
        sizes = self._sizes
        return 1 if self.step is None else min(math.ceil(sizes["test_size"] / sizes["step"]), self.k)

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        times, name = times_of(frame, self.order_by), name_of(self.order_by)
        for option, size in self._sizes.items():
            if isinstance(size, timedelta) and not times.dtype.is_temporal():
                raise InputError(f"{option}={size} needs dates, but order_by column {name!r} is {times.dtype}.")
        count = times.n_unique()
        if count <= self.k:
            raise InputError(
                f"k={self.k} needs at least {self.k + 1} distinct times, but {name!r} has {count}. Lower k."
            )
        size = self.test_size or count // (self.k + 1)
        own = times if isinstance(size, timedelta) else times.rank("dense").cast(pl.Int64)
        age = own.to_frame("time").select(pl.max("time") - pl.col("time")).to_series()
        block = pl.repeat(-1, len(own), dtype=pl.Int32, eager=True)
        for number in range(repeat, self.k, self.repeats):
            end: Any = (self.k - 1 - number) * (self.step or size)
            if not (within := (age >= end) & (age < end + size)).any() or not (age >= end + size).any():
                raise InputError(
                    f"{self.k} blocks of test_size={size} do not fit the {count:,} times of {name!r}: one has no rows, or none before it. Lower k or the sizes."
                )
            block = block.scatter(within.arg_true(), number)
        return self.with_blocks(frame, block)

    def with_blocks(self, frame: pl.DataFrame, block: pl.Series) -> pl.DataFrame:
        """The draw in which each row is tested in its `block`, or never if that is -1.

        Arguments:
            frame: The rows to split, as a Polars DataFrame.
            block: Each row's block, numbered from 0.

        Returns:
            A row for each of the frame's, with `fold`, `time` and its `place` among the times, and `group` if there is one.

        Examples:
            >>> import polareval as pe
            >>> scheme = pe.split.TimeOrdered(2, order_by="year")
            >>> scheme.with_blocks(pl.DataFrame({"year": [2021, 2022, 2023]}), pl.Series([-1, 0, 1])).rows()
            [(-1, 2021, 1), (0, 2022, 2), (1, 2023, 3)]
        """
        times = times_of(frame, self.order_by)
        drawn = pl.DataFrame({"fold": block, "time": times, "place": times.rank("dense").cast(pl.Int64)})
        if not all(self.fold(drawn, number).train.any() for number in self.numbers(drawn)):
            raise InputError(f"gap={self.gap} leaves a fold without training rows. Lower it, or test on fewer rows.")
        if self.group is not None:
            drawn = drawn.with_columns(group=frame.select(leave_one_out(group=self.group)).to_series())
            if not all(self.fold(drawn, number).train.any() for number in self.numbers(drawn)):
                raise InputError(
                    "group= keeps each group that is tested out of the training rows, to test on groups that are new. Here every earlier "
                    "row belongs to such a group, as in a panel, which leaves a fold without training rows. To forecast known series, leave group= out."
                )
        return drawn

    def numbers(self, drawn: pl.DataFrame) -> list[int]:
        return drawn["fold"].filter(drawn["fold"] >= 0).unique().sort().to_list()

    def fold(self, drawn: pl.DataFrame, number: int) -> Fold:
        def scale(size: int | timedelta) -> pl.Expr:
            return pl.col("time" if isinstance(size, timedelta) else "place")

        test = pl.col("fold") == number
        train = scale(self.gap) < scale(self.gap).filter(test).min() - self.gap
        if self.train_size is not None:
            train &= scale(self.train_size) > scale(self.train_size).filter(train).max() - self.train_size
        if "group" in drawn:
            train &= ~test.any().over("group")
        sides = drawn.select(train=train.fill_null(False), test=test)
        return Fold(sides["train"].to_numpy(), sides["test"].to_numpy())

    def design(self, drawn: pl.DataFrame) -> Design:
        return "time_ordered"


def fold_numbers(values: pl.Series) -> pl.Series:
    """Small whole numbers stay as they are; other values are numbered from 0 in sorted order."""
    if values.dtype.is_integer() and not values.cast(pl.Int32, strict=False).has_nulls():
        return values.cast(pl.Int32).alias("fold")
    return values.to_frame("fold").select(leave_one_out(group="fold")).to_series()


def rows_marked(values: pl.Series, mark: Label) -> pl.Series:
    """Where a fold column holds `mark`, be it as -1, -1.0 or '-1'."""
    return spelt(values).eq_missing(spelt(pl.Series([plain(mark)])).item())


def training_mark(values: pl.Series) -> str | None:
    """The value of a fold column that says that its rows were trained on, if there is one."""
    names = spelt(values.unique())
    return names.filter(names.str.contains(r"(?i)^\s*(-1|train(ing)?)\s*$")).min()  # type: ignore[return-value]


@dataclass(frozen=True)
class Predefined(Scheme):
    """Each value of `column` is a fold. A Boolean column is one hold-out instead, of the rows where it is true.

    Arguments:
        column: The fold of each row: a name or an expression. Whole numbers stay the folds' numbers; other values are
            numbered from 0 in sorted order.
        group: A column or a list. Rows that share it must share a fold, or the split is refused. None takes the task's
            group, if it has one.
        train_only: The value of the rows that are in every training set and are never tested: -1, as in
            scikit-learn's `PredefinedSplit`. With None, every row is tested.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"fold": [-1, -1, -1, 0]})
        >>> pe.split.Predefined("fold", train_only=-1).assign(frame)["test"].to_list()
        [False, False, False, True]
    """

    name = "predefined"
    column: Column
    _: KW_ONLY
    group: Columns = None
    train_only: Label | None = -1

    def __post_init__(self) -> None:
        if not isinstance(plain(self.train_only), str | int | float | date | None):
            raise InputError(
                f"train_only={self.train_only!r} cannot be used. Pass one value of the column, such as -1."
            )

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        values = complete(frame, "fold", self.column)
        if values.n_unique() < 2:
            raise InputError(f"fold column {name_of(self.column)!r} has one value, but needs at least two.")
        check_groups_whole(frame, self.group, values, f"fold column {name_of(self.column)!r}")
        tested = ~rows_marked(values, self.train_only)
        if tested.all():
            if self.train_only not in (None, -1):
                raise InputError(
                    f"no row of fold column {name_of(self.column)!r} has train_only={self.train_only!r}. "
                    f"Choose from {listing(values.unique().sort())}."
                )
            if self.train_only is not None and (mark := training_mark(values)):
                raise InputError(
                    f"fold column {name_of(self.column)!r} holds {mark!r}, but each value is tested as a fold. "
                    f"To only train on those rows, pass train_only={mark!r}."
                )
            return values.to_frame("test") if values.dtype == pl.Boolean else fold_numbers(values).to_frame()
        untested = pl.repeat(None, len(values), dtype=pl.Int32, eager=True)
        return untested.scatter(tested.arg_true(), fold_numbers(values.filter(tested))).to_frame("fold")

    def design(self, drawn: pl.DataFrame) -> Design:
        if len(self.numbers(drawn)) == 1:
            return "single"
        return "leave_one_out" if len(self.numbers(drawn)) == drawn["fold"].count() else "folds"
