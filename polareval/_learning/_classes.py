"""The classes of a training set, and how their shares become a label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._core.columns import Column, frame_of, name_of, values_of
from polareval._core.labels import Label, classes_of, find_positive, implied_positive, label_text, sortable
from polareval._core.options import is_number, listing
from polareval._core.warn import warn
from polareval._learning._checked_calls import shares_of
from polareval._learning._task import Task
from polareval.errors import InputError

ABOVE_ONE = math.nextafter(1, 2)  # the threshold that no probability reaches


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes of a training set, in class order. A `fixed` threshold is the model's own, and not the task's."""

    labels: pl.Series
    positive: Label | None
    threshold: float = 0.5
    fixed: bool = False

    @classmethod
    def of(cls, truth: pl.Series, task: Task) -> "Classes":
        name = name_of(task.target)
        labels = classes_of(truth, name)
        # Outside a run, which knows all the classes, two other labels show that `positive` is a mistake.
        if task.positive in labels.to_list() or (
            task.positive is not None and task.classes is None and len(labels) > 1
        ):
            return cls(labels, find_positive(labels, task.positive, name), task.threshold)
        if task.positive is not None:  # a fold may lack the class, so this is no error
            warn(f"no training row has positive={task.positive!r}. The labels are {listing(labels)}.")
        elif task.threshold != 0.5 and len(labels) == 2 and (implied := implied_positive(labels)) is not None:
            return cls(labels, implied, task.threshold)
        return cls(labels, None)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def fields(self) -> list[str]:
        return [label_text(label) for label in self.labels]

    @property
    def cut_class(self) -> Label | None:
        """The class whose share a threshold cuts: the positive one, which for 0/1 or Boolean classes goes unsaid."""
        if len(self) < 2:
            return None
        return implied_positive(self.labels) if self.positive is None else self.positive

    @property
    def cut(self) -> float | None:
        """The share of `cut_class` at which `choose` turns."""
        if self.cut_class is None:
            return None
        return 0.5 if self.positive is None else float(self.threshold)

    def cut_at(self, threshold: float, *, bounded: bool = True) -> "Classes":
        """These classes with a fixed threshold. `bounded` says that the scores run from 0 to 1."""
        if len(self) < 2:
            raise no_threshold(f"it was fitted on the one class {listing(self.labels)}. Fit it on two or more.")
        if self.cut_class is None:
            raise no_threshold(
                f"none of its classes {listing(self.labels)} is the positive one, so the likeliest wins. "
                "Fit it with pe.Task(target, positive=...)."
            )
        if not is_number(threshold) or (bounded and not 0 <= threshold <= ABOVE_ONE):
            scale = " from 0 to 1, the range of the model's scores" if bounded else ""
            raise InputError(f"threshold={threshold!r} cannot be used. Pass a number{scale}.")
        return Classes(self.labels, self.cut_class, float(threshold), fixed=True)

    def known(self, rows: pl.DataFrame, target: Column) -> pl.DataFrame:
        """The rows whose label is one of these classes."""
        return rows.filter(values_of(rows, target).is_in(self.labels.implode()))

    def codes(self, truth: pl.Series) -> NDArray[np.intp]:
        """Each label's place among the classes."""
        if (
            len(self) == 2
            and truth.dtype == self.labels.dtype
            and (truth.dtype.is_integer() or truth.dtype == pl.Boolean)
        ):
            return (truth != self.labels[0]).to_numpy().astype(np.intp)
        labels, values = (sortable(pl.lit(s.alias("x")), s.dtype).to_physical() for s in (self.labels, truth))
        return pl.select(labels.search_sorted(values, "left")).to_series().to_numpy().astype(np.intp)

    @property
    def _positive_place(self) -> int | None:
        return None if self.positive is None or len(self) == 1 else self.labels.to_list().index(self.positive)

    def _winner(self, shares: Sequence[pl.Expr]) -> pl.Expr:
        """The predicted class's place. The positive class wins at the threshold; other ties go to the first class."""
        first = self._positive_place
        if first is not None and len(self) == 2:
            return pl.when(shares[first] >= self.threshold).then(first).otherwise(1 - first)
        # Shares that differ by rounding alone are tied.
        code = pl.concat_arr(share.round(12) for place, share in enumerate(shares) if place != first).arr.arg_max()
        if first is None:
            return code
        return pl.when(shares[first] >= self.threshold).then(first).otherwise(code + (code >= first))

    def choose(self, shares: Sequence[pl.Expr]) -> pl.Expr:
        """The predicted label."""
        places, dtype = list(range(len(self))), self.labels.dtype
        return self._winner(shares).replace_strict(places, self.labels, return_dtype=dtype).alias("prediction")

    def chosen(self, shares: Sequence[pl.Series]) -> pl.Series:
        """`choose` on shares that are at hand."""
        if (first := self._positive_place) is not None and len(self) == 2:  # a comparison needs no query
            places = (shares[first] >= self.threshold if first else shares[first] < self.threshold).cast(pl.UInt32)
        else:
            table = pl.DataFrame([share.alias(str(i)) for i, share in enumerate(shares)])
            places = table.select_seq(self._winner([pl.col(name) for name in table.columns])).to_series()
        return self.labels[places].alias("prediction")

    def packed(self, shares: Sequence[pl.Series]) -> pl.Series:
        """`proba` of shares that are at hand."""
        fields = [share.alias(name) for share, name in zip(shares, self.fields, strict=True)]
        return frame_of(fields).to_struct("proba")

    def outputs(self, shares: Floats) -> pl.DataFrame:
        """`prediction` and `proba` from a row of shares per row and a column per class."""
        columns = [pl.Series(shares[:, i]) for i in range(len(self))]
        return pl.DataFrame([self.chosen(columns), self.packed(columns)])

    def proba(self, shares: Sequence[pl.Expr]) -> pl.Expr:
        return pl.struct(share.alias(name) for share, name in zip(shares, self.fields, strict=True)).alias("proba")

    def shares(self, outputs: pl.DataFrame) -> list[pl.Series]:
        """Each class's share in a model's outputs."""
        return shares_of(outputs, self.labels, self.positive)

    def share_matrix(self, outputs: pl.DataFrame) -> Floats:
        """A row per row of a model's outputs and a column per class."""
        return np.array([share.to_numpy() for share in self.shares(outputs)]).T


def no_threshold(reason: str) -> InputError:
    return InputError(f"the model has no threshold to move: {reason}")
