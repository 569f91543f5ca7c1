"""The schemes that draw at random."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import polars as pl

from polareval._core.options import check_choice, check_whole
from polareval._core.task import Task
from polareval.errors import InputError
from polareval.split._draws import bootstrap, check_test_size, holdout, kfold, leave_one_out
from polareval.split._scheme import Design, Fold, Shuffled
from polareval.split._units import draw

DRAWS = "__draws"  # beside a resample's predictions for all rows: how often it drew each


@dataclass(frozen=True)
class KFold(Shuffled):
    """Every row is tested once per repeat, in one of `k` folds."""

    name = "kfold"
    k: int = 10
    _: KW_ONLY
    repeats: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("k", self.k, 2)

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        return frame.select(kfold(self.k, **self.options(task, repeat)))

    def design(self, drawn: pl.DataFrame) -> Design:
        return "leave_one_out" if self.k == len(drawn) and self.repeats == 1 else "folds"


@dataclass(frozen=True)
class Holdout(Shuffled):
    """A share or a count of the rows is tested, once per repeat."""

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

    The out-of-bag estimate is pessimistic; `estimator=".632"` and `".632+"` correct it. `"optimism"` is Harrell's
    correction: the apparent score, less the mean of (score on the resample - score on all rows).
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
