"""What a learner and a fitted model are, and the base classes of the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import Column, name_of
from polareval._core.door import answers_of, outputs_of, shares_of, without_answers
from polareval._core.frames import Frame, require, to_eager
from polareval._core.labels import Label, classes_of, find_positive, label_text, sortable
from polareval._core.options import listing
from polareval._core.task import Task, as_task
from polareval._core.warn import warn

Floats = NDArray[np.float64]


class Model(Protocol):
    """A fitted model. `predict` returns the frame plus `prediction` and, for classes, the struct `proba`.

    Three attributes are optional. `threshold`, unless None, says that the model cuts its scores itself. `params` is
    what tuning chose. `has_probabilities = False` says that `proba` only ranks.
    """

    def predict(self, frame: Frame) -> Any: ...


class Learner(Protocol):
    """Anything whose `fit` takes a frame and a `Task`, and returns a new fitted model."""

    def fit(self, frame: Frame, task: Any) -> Model: ...


Fitted = TypeVar("Fitted", bound=Model)


class BaseLearner(ABC, Generic[Fitted]):
    def fit(self, frame: Frame, task: Task | Column) -> Fitted:
        """A new model fitted on `frame`. `task` is a `Task`, or just the target's name."""
        frame, task = as_task(task).read(frame, reserved_by(self))
        model = self._fit(frame, task)
        return replace(model, answers=answers_of(task)) if isinstance(model, Outer) else model

    @abstractmethod
    def _fit(self, frame: pl.DataFrame, task: Task) -> Fitted: ...


def reserved_by(learner: object) -> Sequence[str]:
    """The columns that a learner, or one that it wraps, names for its own use. They are not features."""
    inner = getattr(learner, "learner", None)
    return [*getattr(learner, "reserved_columns", ()), *(() if inner is None else reserved_by(inner))]


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes of a training set, in class order."""

    labels: pl.Series
    positive: Label | None
    threshold: float = 0.5

    @classmethod
    def of(cls, truth: pl.Series, task: Task) -> "Classes":
        name = name_of(task.target)
        labels = classes_of(truth, name)
        if task.positive in labels.to_list():
            return cls(labels, find_positive(labels, task.positive, name), task.threshold)
        if task.positive is not None:  # a fold may lack the class, so this is no error
            warn(f"no training row has positive={task.positive!r}. The labels are {listing(labels)}.")
        return cls(labels, None)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def fields(self) -> list[str]:
        return [label_text(label) for label in self.labels]

    def codes(self, truth: pl.Series) -> NDArray[np.intp]:
        """Each label's place among the classes."""
        labels, values = (
            s.to_frame("x").select(sortable(pl.col("x"), s.dtype).to_physical())["x"] for s in (self.labels, truth)
        )
        return labels.search_sorted(values, "left").to_numpy().astype(np.intp)

    def choose(self, shares: Sequence[pl.Expr]) -> pl.Expr:
        """The predicted label. The positive class wins at the threshold; other ties go to the first class."""
        places = list(range(len(self)))
        first = None if self.positive is None or len(self) == 1 else self.labels.to_list().index(self.positive)
        rest = [place for place in places if place != first]
        # Shares that differ by rounding alone are tied.
        code = pl.concat_arr(shares[place].round(12) for place in rest).arr.arg_max().cast(pl.Int64)
        if first is not None:
            other = pl.lit(rest[0]) if len(rest) == 1 else code + (code >= first)
            code = pl.when(shares[first] >= self.threshold).then(first).otherwise(other)
        return code.replace_strict(places, self.labels, return_dtype=self.labels.dtype).alias("prediction")

    def outputs(self, shares: Floats) -> pl.DataFrame:
        """`prediction` and `proba` from a row of shares per row and a column per class."""
        table = pl.DataFrame({str(i): shares[:, i] for i in range(len(self))})
        columns = [pl.col(name) for name in table.columns]
        return table.select(self.choose(columns), self.proba(columns))

    def proba(self, shares: Sequence[pl.Expr]) -> pl.Expr:
        return pl.struct(share.alias(name) for share, name in zip(shares, self.fields, strict=True)).alias("proba")

    def shares(self, outputs: pl.DataFrame) -> list[pl.Expr]:
        """Each class's share in a model's outputs."""
        return shares_of(outputs, self.labels, self.positive)

    def share_matrix(self, outputs: pl.DataFrame) -> Floats:
        """A row per row of a model's outputs and a column per class."""
        return outputs.select(share.alias(str(i)) for i, share in enumerate(self.shares(outputs))).to_numpy()


class BaseModel(ABC):
    def predict(self, frame: Frame) -> pl.DataFrame:
        """The frame plus `prediction` and, for classes, `proba`: a struct with a field per class."""
        frame = to_eager(frame)
        require(frame.columns, feature=getattr(self, "features", ()))
        return frame.with_columns(self._outputs(without_answers(frame, getattr(self, "answers", ()))))

    @abstractmethod
    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Outer(BaseModel):
    """A fitted model that hands rows on to others, with the columns of `answers` null."""

    answers: Sequence[str] = field(default=(), kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Wrapper(Outer):
    """A fitted model around another, whose threshold and chosen parameters it passes on."""

    model: Model

    @property
    def threshold(self) -> float | None:
        return getattr(self.model, "threshold", None)

    @property
    def params(self) -> dict[str, Any]:
        return params_of(self.model)

    @property
    def has_probabilities(self) -> bool:
        return bool(getattr(self.model, "has_probabilities", True))

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        return outputs_of(self.model, frame)


@dataclass(frozen=True, eq=False)
class Committee(Outer):
    """A fitted model that combines several."""

    models: Sequence[Model]
    classes: Classes

    @property
    def has_probabilities(self) -> bool:
        return all(getattr(model, "has_probabilities", True) for model in self.models)


def params_of(model: Model) -> dict[str, Any]:
    params = getattr(model, "params", None)
    return dict(params) if isinstance(params, Mapping) else {}
