"""What a learner is, and the base class of the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Generic, Protocol, TypeVar

import polars as pl

from polareval._core.columns import Column, name_of, values_of
from polareval._core.frames import Frame
from polareval._core.labels import find_positive, implied_positive
from polareval._learning._checked_calls import answers_of, is_ours
from polareval._learning._classes import Classes
from polareval._learning._fitted import Model, Outer, Wrapper
from polareval._learning._task import Task, as_task


class Learner(Protocol):
    """Anything whose `fit` takes a frame and a `Task`, and returns a new fitted model.

    A class of your own need not inherit from this. In a run each fit starts from a deep copy, so there `fit` may also
    change and return `self`.

    Examples:
        >>> import polareval as pe
        >>> class Median:
        ...     def fit(self, frame, task):
        ...         self.value = frame[task.target].median()
        ...         return self
        ...
        ...     def predict(self, frame):
        ...         return frame.with_columns(prediction=self.value)
        >>> flats = pl.DataFrame({"rent": [500, 500, 500, 500, 500, 1100]})
        >>> models, split = {"median": Median()}, pe.split.KFold(2)
        >>> results = pe.evaluate(flats, "rent", models, kind="regression", split=split, metrics="mae")
        >>> results.summary()["estimate"].item()  # one of six is off by 600
        100.0
    """

    def fit(self, frame: Frame, task: Any) -> Model:
        """Learn from the training rows.

        Arguments:
            frame: The training rows. A run passes a Polars DataFrame.
            task: The `Task`, which names the target, the features and the other roles. The built-in learners also take
                the target's name in its place.

        Returns:
            A fitted `Model`.

        Examples:
            >>> import polareval as pe
            >>> flats = pl.DataFrame({"rent": [500, 700]})
            >>> model = pe.models.Baseline().fit(flats, pe.Task("rent", kind="regression"))
            >>> model.predict(flats)["prediction"].to_list()
            [600.0, 600.0]
        """


Fitted = TypeVar("Fitted", bound=Model)


class BaseLearner(ABC, Generic[Fitted]):
    def fit(self, frame: Frame, task: Task | Column) -> Fitted:
        """A new model fitted on `frame`. The learner stays as it is.

        Arguments:
            frame: The training rows: a Polars DataFrame or LazyFrame, a pandas frame or an Arrow table.
            task: A `Task`, or just the target's name, which means classification from all the other columns.

        Returns:
            The fitted `Model`, which has `predict`.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9], "late": [0, 0, 0, 1, 1, 1]})
            >>> model = pe.tree.DecisionTree().fit(rows, "late")
            >>> model.predict(pl.DataFrame({"days": [0, 30]}))["prediction"].to_list()
            [0, 1]
        """
        frame, task = as_task(task).read(frame, reserved_by(self))
        model = self._fit(frame, task)
        if isinstance(model, Wrapper) and not is_ours(model.model):
            model = replace(model, inner_classes=_classes_to_cut(frame, task))
        return replace(model, answers=answers_of(task)) if isinstance(model, Outer) else model

    @abstractmethod
    def _fit(self, frame: pl.DataFrame, task: Task) -> Fitted: ...


def reserved_by(learner: object) -> Sequence[str]:
    """The columns that a learner, or one that it wraps, names for its own use. They are not features."""
    inner = getattr(learner, "learner", None)
    return [*getattr(learner, "reserved_columns", ()), *(() if inner is None else reserved_by(inner))]


def _classes_to_cut(frame: pl.DataFrame, task: Task) -> Classes | None:
    """The classes of a task that has a positive one. The target of any other need not hold classes at all."""
    if task.kind == "regression":
        return None
    labels = values_of(frame, task.target).drop_nulls().unique()
    positive = implied_positive(labels) if task.positive is None else task.positive
    if positive is None or positive not in labels.to_list():
        return None
    labels = labels.sort() if task.classes is None else task.classes
    return Classes(labels, find_positive(labels, positive, name_of(task.target)))
