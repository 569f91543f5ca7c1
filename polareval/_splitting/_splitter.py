"""A splitter in scikit-learn's style as a scheme. Its own folds are used, and analysed as what they are."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core import limits
from polareval._core.columns import Columns, sources
from polareval._core.warn import recorded
from polareval._learning import Task
from polareval._splitting._draws import leave_one_out
from polareval._splitting._scheme import Design, Fold, Scheme
from polareval.errors import InputError

POSITION = "__position"  # the column of row numbers that stands for the time under a TimeSeriesSplit
_Sides = tuple[NDArray[np.intp] | None, NDArray[np.intp]]  # the training rows, None for all others, and the test rows


@dataclass(frozen=True, eq=False)
class Splitter(Scheme):
    """`on` gives it its folds, since their kind shows only once they are drawn."""

    splitter: Any
    group: Columns = None
    order_by: str | None = None
    rounds: Sequence[Sequence[_Sides]] = field(default=(), repr=False)  # per repeat, the folds
    kind: Literal["kfold", "holdout", "time_ordered"] = "kfold"

    @property
    def repeats(self) -> int:  # type: ignore[override]
        return len(self.rounds)

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"split={type(self.splitter).__name__} cannot be used: {cause}")

    def _splits(self, frame: pl.DataFrame, task: Task) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        splitter = copy.deepcopy(self.splitter)
        if getattr(splitter, "random_state", 0) is None:  # so that a run can be repeated
            splitter.random_state = 0
        groups = None if self.group is None else frame.select(leave_one_out(group=self.group)).to_series().to_numpy()
        rows = frame[task.feature_names] if task.features else np.zeros((len(frame), 1))
        try:
            with recorded():  # a splitter that ignores the groups warns, and is refused below
                drawn = (
                    splitter.split(rows, task.truth(frame).to_numpy(), groups)
                    if hasattr(splitter, "split")
                    else splitter
                )
                splits = [
                    (np.asarray(train), np.asarray(test)) for train, test in islice(drawn, limits.FOLDS.value + 1)
                ]
        except (TypeError, ValueError) as error:
            raise self._refusal(f"{error} Pass groups= to a splitter of groups, or use pe.split.KFold.") from None
        limits.FOLDS.check(len(splits), f"the splitter makes {len(splits):,} folds or more", "Use KFold(10).")
        for train, test in splits or [(np.empty(0), np.empty(0))]:
            both = np.concatenate([train, test])
            if (
                not (len(train) and len(test))
                or both.dtype.kind not in "iu"
                or not 0 <= both.min() <= both.max() < len(frame)
            ):
                raise self._refusal(
                    f"each side of a split must hold numbers of the {len(frame):,} rows. Check the splitter."
                )
            if pl.Series(both).n_unique() < len(both):
                raise self._refusal(
                    "a split holds a row twice, or on both sides. For resamples, use pe.split.Bootstrap."
                )
            if groups is not None and np.isin(groups[test], groups[train]).any():
                raise self._refusal(
                    "it puts rows of one group on both sides. Use a splitter of groups, such as GroupKFold."
                )
        return splits

    def on(self, frame: pl.DataFrame, task: Task) -> "Splitter":
        splits, rounds, tested = self._splits(frame, task), list[list[_Sides]]([[]]), np.zeros(len(frame), bool)
        whole = [len(train) + len(test) == len(frame) for train, test in splits]
        sides = [(None if is_whole else train, test) for (train, test), is_whole in zip(splits, whole, strict=True)]
        for own in sides:
            if tested[own[1]].any():
                rounds.append([])
                tested[:] = False
            rounds[-1].append(own)
            tested[own[1]] = True
        if len(rounds) == 1 and len(splits) > 1 and all(train.max() < test.min() for train, test in splits):
            return replace(self, rounds=rounds, kind="time_ordered")
        covering = all(sum(len(test) for _, test in own) == len(frame) for own in rounds)
        if all(whole) and len(splits) > 1 and (covering or len(rounds) == 1):
            return replace(self, rounds=rounds, kind="kfold")
        return replace(self, rounds=[[own] for own in sides], kind="holdout")

    def draw(self, frame: pl.DataFrame, task: Task, repeat: int) -> pl.DataFrame:
        fold, columns = np.full(len(frame), np.nan), {}
        for number, (train, test) in enumerate((self.rounds or self.on(frame, task).rounds)[repeat]):
            fold[test] = number
            if train is not None:
                columns[f"train {number}"] = np.bincount(train, minlength=len(frame)) > 0
        return pl.DataFrame({"fold": fold, **columns}, nan_to_null=True).cast({"fold": pl.Int32})

    def fold(self, drawn: pl.DataFrame, number: int) -> Fold:
        test = drawn["fold"].to_numpy() == number
        return Fold(drawn[f"train {number}"].to_numpy() if f"train {number}" in drawn else ~test, test)

    def design(self, drawn: pl.DataFrame) -> Design:
        if self.kind == "time_ordered":
            return "time_ordered"
        if self.repeats == 1 and len(self.rounds[0]) in (1, len(drawn)):
            return "single" if len(self.rounds[0]) == 1 else "leave_one_out"
        return "folds"

    def settings(self) -> dict[str, Any]:
        described = repr(self.splitter) if hasattr(self.splitter, "split") else "a list of splits"
        grouped = {} if self.group is None else {"group": ", ".join(sources(self.group))}
        return {"scheme": self.kind, "splitter": " ".join(described.split()), "repeats": self.repeats, **grouped}
