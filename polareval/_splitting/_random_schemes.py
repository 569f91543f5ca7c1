"""The schemes that draw at random."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import polars as pl

from polareval._core.frames import require
from polareval._core.options import check_choice, check_whole
from polareval._learning import Task
from polareval._splitting._draws import bootstrap, check_test_size, holdout, kfold, leave_one_out
from polareval._splitting._scheme import Design, Fold, Scheme, Shuffled
from polareval._splitting._units import draw
from polareval.errors import InputError

DRAWS = "__draws"  # beside a resample's predictions for all rows: how often it drew each


class AtMost(int):
    """A number of folds that the user did not give."""


_TEN = AtMost(10)


@dataclass(frozen=True)
class KFold(Shuffled):
    """Cross-validation: every row is tested once per repeat, in one of `k` folds.

    Arguments:
        k: How many folds: at least 2, and at most the number of rows or groups. If it is not given, grouped rows get
            fewer than ten folds where that lets each hold every class.
        stratify: True stratifies by the target, unless the task is regression. A column or a list stratifies by its
            values. False or None does not stratify.
        group: A column or a list. Rows that share it are never on both sides of a fold. None takes the task's group, if
            it has one.
        key: A column or a list that identifies rows. The draw then follows it, whatever the row order. With None and no
            `group`, it follows the rows' positions.
        seed: Fixes the draws.
        repeats: How often the folds are drawn anew.

    Examples:
        >>> import polareval as pe
        >>> folds = pe.split.KFold(3, repeats=2).assign(pl.DataFrame({"y": list("aaabbb")}), "y")
        >>> folds.group_by("repeat", "fold", maintain_order=True).agg(pl.col("train", "test").sum()).rows()
        [(0, 0, 4, 2), (0, 1, 4, 2), (0, 2, 4, 2), (1, 0, 4, 2), (1, 1, 4, 2), (1, 2, 4, 2)]
    """

    name = "kfold"
    k: int = _TEN
    _: KW_ONLY
    repeats: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("k", self.k, 2)

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        return frame.select(kfold(self.k, **self.options(task, repeat)))

    def design(self, drawn: pl.DataFrame) -> Design:
        return "leave_one_out" if self.k == len(drawn) and self.repeats == 1 else "folds"

    def folds(self, frame: pl.DataFrame, task: Task) -> Iterator[tuple[int, int, Fold]]:
        return Scheme.folds(suited(self, frame, task), frame, task)


def suited(scheme: Scheme, frame: pl.DataFrame, task: Task) -> Scheme:
    """A k-fold of groups whose `k` was not given, with the most folds that each hold every class."""
    if not isinstance(scheme, KFold) or not isinstance(scheme.k, AtMost) or scheme.group is None:
        return scheme
    require(frame.columns, split=scheme.columns())
    stratified = scheme.stratify is True and scheme.options(task, 0)["stratify"] is not None
    rows = frame.select(group=leave_one_out(group=scheme.group)).with_columns(
        truth=task.truth(frame) if stratified else 0
    )
    # A class that lies in one group is in one fold, however few there are.
    groups = rows.group_by("truth").agg(pl.col("group").n_unique()).filter(pl.col("group") > 1)
    shared = rows["truth"].is_in(groups["truth"].implode())
    for k in range(min([scheme.k, *groups["group"]]), 2, -1):
        cells = rows.with_columns(replace(scheme, k=k).draw(frame, task, 0)).filter(shared).n_unique(["fold", "truth"])
        if cells == k * len(groups) and k <= rows["group"].n_unique():
            return replace(scheme, k=k)
    return replace(scheme, k=2)


@dataclass(frozen=True)
class Holdout(Shuffled):
    """A share or a count of the rows is tested, once per repeat.

    The other rows are trained on.

    Arguments:
        test: A share of the rows, between 0 and 1; or, as an int, their number.
        stratify: True stratifies by the target, unless the task is regression. A column or a list stratifies by its
            values. False or None does not stratify.
        group: A column or a list. Rows that share it are never on both sides of a fold. None takes the task's group, if
            it has one.
        key: A column or a list that identifies rows. The draw then follows it, whatever the row order. With None and no
            `group`, it follows the rows' positions.
        seed: Fixes the draws.
        repeats: How often the test rows are drawn anew.

    Examples:
        >>> import polareval as pe
        >>> folds = pe.split.Holdout(0.25).assign(pl.DataFrame({"y": list("aaaabbbb")}), "y")
        >>> folds.select(pl.col("train", "test").sum()).row(0, named=True)
        {'train': 6, 'test': 2}
    """

    name = "holdout"
    test: float = 1 / 3
    _: KW_ONLY
    repeats: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_test_size(self.test)

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        return frame.select(holdout(self.test, **self.options(task, repeat)))

    def design(self, drawn: pl.DataFrame) -> Design:
        return "single" if self.repeats == 1 else "folds"


@dataclass(frozen=True)
class Bootstrap(Shuffled):
    """Train on n rows, or groups, drawn with replacement, and test on those never drawn.

    Arguments:
        repeats: How many resamples, 2 or more. Each is one fit per model.
        stratify: True stratifies by the target, unless the task is regression. A column or a list stratifies by its
            values. False or None does not stratify.
        group: A column or a list. Rows that share it are drawn together. None takes the task's group, if it has one.
        key: A column or a list that identifies rows. The draw then follows it, whatever the row order. With None and no
            `group`, it follows the rows' positions.
        seed: Fixes the draws.
        estimator: `"out_of_bag"` is the score on the rows never drawn, which is pessimistic; `".632"` and `".632+"`
            correct it. `"optimism"` is Harrell's correction: the apparent score, less the mean of (score on the
            resample - score on all rows).

    Examples:
        >>> import polareval as pe
        >>> folds = pe.split.Bootstrap(2).assign(pl.DataFrame({"y": list("aaaabbbb")}), "y")
        >>> folds.group_by("repeat", maintain_order=True).agg(pl.col("train").sum()).rows()
        [(0, 8), (1, 8)]
        >>> folds.filter("test")["train"].unique().to_list()
        [0]
    """

    name = "bootstrap"
    repeats: int = 100
    _: KW_ONLY
    estimator: Literal["out_of_bag", ".632", ".632+", "optimism"] = "out_of_bag"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("repeats", self.repeats, 2)
        check_choice("estimator", self.estimator, ("out_of_bag", ".632", ".632+", "optimism"))

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        options = self.options(task, repeat)
        if options.pop("group") is None:
            return frame.select(bootstrap(**options))
        stratum = draw(
            "stratum", lambda u: (u.position * 0 if u.stratum is None else u.stratum, []), stratify=options["stratify"]
        )
        rows = frame.select(leave_one_out(group=self.group), stratum)
        # A group counts for its commonest stratum.
        groups = rows.group_by("fold").agg(pl.col("stratum").mode().min()).sort("fold")
        return groups.select(bootstrap(stratify="stratum", seed=options["seed"]).gather(rows["fold"]))

    def fold(self, drawn: pl.DataFrame, number: int) -> Fold:
        draws = drawn["draws"].to_numpy()
        return Fold(draws, draws == 0)

    def first_draw(self, frame: pl.DataFrame, task: Task) -> pl.DataFrame:
        if len(frame) < 3:
            raise InputError(f"Bootstrap needs at least 3 rows, but there are {len(frame)}. Add rows.")
        return super().first_draw(frame, task)

    def design(self, drawn: pl.DataFrame) -> Design:
        return "bootstrap"
