"""The schemes that the data decide, with no chance in them."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta

import numpy as np
import polars as pl

from polareval._core.columns import Column, Columns, is_text, name_of
from polareval._core.options import check_whole
from polareval._core.task import Task, complete
from polareval.errors import InputError
from polareval.split._draws import leave_one_out
from polareval.split._scheme import Design, Fold, Scheme, check_groups_whole


@dataclass(frozen=True, kw_only=True)
class LeaveOneOut(Scheme):
    """Each row, or each group, is tested alone."""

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
    if is_text(times.dtype) and not isinstance(times.dtype, pl.Enum):
        spelling = times.cast(pl.String)
        if not (spelling.str.contains(r"^\d{4}\D").all() and spelling.str.len_chars().n_unique() == 1):
            raise InputError(
                f"order_by column {times.name!r} is text such as {spelling[0]!r}, which does not sort in time order. "
                "Parse it with str.to_date or str.to_datetime, or write the dates as 2024-01-31."
            )
        return spelling
    return times


@dataclass(frozen=True)
class TimeOrdered(Scheme):
    """The latest `k` blocks of time are tested in turn, each after training on what came before it.

    Rows with the same time stay together. `gap` leaves that many distinct times, or that `timedelta`, out before each
    block. With `group`, the groups of a test block are left out of its training rows.
    """

    name = "time_ordered"
    k: int = 5
    _: KW_ONLY
    order_by: Column = field()
    gap: int | timedelta = 0
    group: Columns = None

    def __post_init__(self) -> None:
        check_whole("k", self.k, 2)
        if not isinstance(self.gap, timedelta) or self.gap < timedelta(0):
            check_whole("gap", self.gap, 0)  # type: ignore[arg-type]

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        times = times_of(frame, self.order_by)
        if isinstance(self.gap, timedelta) and not times.dtype.is_temporal():
            raise InputError(f"gap={self.gap} needs dates, but order_by column {times.name!r} is {times.dtype}.")
        count = times.n_unique()
        if count <= self.k:
            raise InputError(
                f"k={self.k} needs at least {self.k + 1} distinct times, but {times.name!r} has {count}. Lower k."
            )
        step = times.rank("dense").cast(pl.Int64) - 1
        size = count // (self.k + 1)
        block = ((step - (count - self.k * size)) // size).clip(-1).cast(pl.Int32)
        return self.with_blocks(frame, block)

    def with_blocks(self, frame: pl.DataFrame, block: pl.Series) -> pl.DataFrame:
        """The draw in which each row is tested in its `block`, or never if that is -1."""
        times = times_of(frame, self.order_by)
        step = times if isinstance(self.gap, timedelta) else times.rank("dense").cast(pl.Int64)
        drawn = pl.DataFrame({"fold": block, "time": step})
        if self.group is not None:
            drawn = drawn.with_columns(group=frame.select(leave_one_out(group=self.group)).to_series())
        if not all(self.fold(drawn, number).train.any() for number in block.unique() if number >= 0):
            raise InputError(f"gap={self.gap} and the groups leave a fold without training rows. Test on fewer rows.")
        return drawn

    def numbers(self, drawn: pl.DataFrame) -> list[int]:
        return list(range(self.k))

    def fold(self, drawn: pl.DataFrame, number: int) -> Fold:
        test = pl.col("fold") == number
        train = pl.col("time") < pl.col("time").filter(test).min() - self.gap
        if "group" in drawn:
            train &= ~test.any().over("group")
        sides = drawn.select(train=train, test=test)
        return Fold(sides["train"].to_numpy(), sides["test"].to_numpy())

    def design(self, drawn: pl.DataFrame) -> Design:
        return "time_ordered"


def fold_numbers(values: pl.Series) -> pl.Series:
    """Small whole numbers stay as they are; other values are numbered from 0 in sorted order."""
    if values.dtype.is_integer() and values.is_between(np.iinfo(np.int32).min, np.iinfo(np.int32).max).all():
        return values.cast(pl.Int32).alias("fold")
    return values.to_frame("fold").select(leave_one_out(group="fold")).to_series()


@dataclass(frozen=True)
class Predefined(Scheme):
    """Each value of `column` is a fold. A Boolean column is one hold-out instead, of the rows where it is true."""

    name = "predefined"
    column: Column
    _: KW_ONLY
    group: Columns = None

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        values = complete(frame, "fold", self.column)
        if values.n_unique() < 2:
            raise InputError(f"fold column {name_of(self.column)!r} has one value, but needs at least two.")
        check_groups_whole(frame, self.group, values, f"fold column {name_of(self.column)!r}")
        return values.to_frame("test") if values.dtype == pl.Boolean else fold_numbers(values).to_frame()

    def design(self, drawn: pl.DataFrame) -> Design:
        if "test" in drawn:
            return "single"
        return "leave_one_out" if drawn["fold"].n_unique() == len(drawn) else "folds"
