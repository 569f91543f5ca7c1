"""What a learner and a fitted model are, and the base classes of the built-in ones."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import Column, frame_of, name_of, values_of
from polareval._core.door import answers_of, is_ours, outputs_of, shares_of, without_answers
from polareval._core.frames import Frame, require, to_eager
from polareval._core.labels import Label, classes_of, find_positive, implied_positive, label_text, sortable
from polareval._core.options import is_number, listing
from polareval._core.task import Task, as_task
from polareval._core.warn import warn
from polareval.errors import InputError

Floats = NDArray[np.float64]
ABOVE_ONE = math.nextafter(1, 2)  # the threshold that no probability reaches


class Model(Protocol):
    """A fitted model: anything whose `predict` returns the frame plus `prediction` and, for classes, `proba`.

    Three attributes are optional. `threshold`, unless None, says that the model cuts its scores itself. `params` is
    what tuning chose. `has_probabilities = False` says that `proba` only ranks.

    A built-in model's `threshold` is the cut that it uses, also where that is the task's, and `with_threshold(t)` is a
    copy that cuts at `t`.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"late": [0, 0, 0, 1]})
        >>> model = pe.models.Baseline().fit(rows, "late")
        >>> model.predict(rows)["prediction"][0], model.threshold
        (0, 0.5)
        >>> model.with_threshold(0.2).predict(rows)["prediction"][0]  # a share of 0.25 reaches 0.2
        1
    """

    def predict(self, frame: Frame) -> Any:
        """What the model predicts for each row.

        Arguments:
            frame: Rows with the features. In a run their target and weight are null.

        Returns:
            The frame plus `prediction` and, for classes, `proba`. That is a struct with a field per class, from 0 to 1
                and adding up to 1. In a model of your own, the positive class's field alone will do.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"status": ["bad", "ok", "ok", "ok"]})
            >>> pe.models.Baseline().fit(rows, "status").predict(rows).row(0, named=True)
            {'status': 'bad', 'prediction': 'ok', 'proba': {'bad': 0.25, 'ok': 0.75}}
        """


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
        if task.positive in labels.to_list():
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
        if len(self) == 2 and self.labels.dtype.is_integer() and truth.dtype == self.labels.dtype:
            return (truth > self.labels[0]).to_numpy().astype(np.intp)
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


def no_threshold(reason: str) -> InputError:
    return InputError(f"the model has no threshold to move: {reason}")


def own_threshold_of(model: object) -> float | None:
    """The cut that a model insists on, so that a run takes its labels as they are. None if it leaves that to the task."""
    return getattr(model, "own_threshold" if is_ours(model) else "threshold", None)


def own_cut_of(model: object) -> float | None:
    """Where a model with a threshold of its own cuts, on the scale of its scores. None if it has none on that scale."""
    cut: Any = None if own_threshold_of(model) is None else getattr(model, "threshold", None)
    return float(cut) if is_number(cut) else None


class Cutting:
    """A fitted model that turns scores into labels by its `classes`, which are None in regression."""

    classes: Classes | None

    @property
    def _why_uncut(self) -> str | None:
        """Why its labels come from no threshold, even with a positive class."""
        return None

    @property
    def threshold(self) -> float | None:
        """The score of the positive class from which that class is predicted; None if no such cut decides."""
        return None if self.classes is None or self._why_uncut else self.classes.cut

    @property
    def own_threshold(self) -> float | None:
        return self.classes.threshold if self.classes is not None and self.classes.fixed else None

    def with_threshold(self, threshold: float) -> Self:
        """A copy that predicts the positive class where its score reaches `threshold`. Nothing is fitted again.

        Arguments:
            threshold: The cut, on the scale of `proba`.

        Returns:
            A model with the same scores. This one stays as it is.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 0, 1]})
            >>> model = pe.models.Baseline().fit(rows, "late")
            >>> model.threshold, model.with_threshold(0.2).predict(rows)["prediction"][0]
            (0.5, 1)
        """
        return replace(self, classes=self._cut_at(threshold))  # type: ignore[type-var]

    def _cut_at(self, threshold: float) -> Classes:
        if self.classes is None:
            raise no_threshold("it knows no classes, as in regression. Fit a classifier.")
        if reason := self._why_uncut:
            raise no_threshold(reason)
        return self.classes.cut_at(threshold)


class BaseModel(ABC):
    def predict(self, frame: Frame) -> pl.DataFrame:
        """What the model predicts for each row.

        Arguments:
            frame: Rows with the features. The target may be absent.

        Returns:
            The frame plus `prediction` and, for classes, `proba`, a struct with a field per class.

        Examples:
            >>> import polareval as pe
            >>> rows = pl.DataFrame({"late": [0, 0, 0, 1]})
            >>> pe.models.Baseline().fit(rows, "late").predict(rows).row(0, named=True)
            {'late': 0, 'prediction': 0, 'proba': {'0': 0.75, '1': 0.25}}
        """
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
    # For a user's model, which cannot be asked for its classes.
    inner_classes: Classes | None = field(default=None, kw_only=True, repr=False)

    @property
    def threshold(self) -> float | None:
        return getattr(self.model, "threshold", None)

    @property
    def own_threshold(self) -> float | None:
        return own_threshold_of(self.model)

    def with_threshold(self, threshold: float) -> Self:
        """A copy that predicts the positive class where its score reaches `threshold`. Nothing is fitted again."""
        if hasattr(self.model, "with_threshold"):
            return replace(self, model=self.model.with_threshold(threshold))
        if self.inner_classes is None:
            raise no_threshold(
                f"its {type(self.model).__name__} was fitted without a positive class. "
                "Fit a classifier with pe.Task(target, positive=...)."
            )
        return replace(self, model=Recut(self.model, self.inner_classes).with_threshold(threshold))

    @property
    def params(self) -> dict[str, Any]:
        return params_of(self.model)

    @property
    def has_probabilities(self) -> bool:
        return bool(getattr(self.model, "has_probabilities", True))

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        return outputs_of(self.model, frame)


def innermost(model: Model) -> Model:
    return innermost(model.model) if isinstance(model, Wrapper) else model


@dataclass(frozen=True, eq=False)
class Recut(Cutting, Wrapper):
    """Another model's scores, cut at a threshold of its own."""

    classes: Classes

    @property
    def own_threshold(self) -> float:
        return self.classes.threshold

    def _cut_at(self, threshold: float) -> Classes:
        return self.classes.cut_at(threshold, bounded=self.has_probabilities or is_ours(innermost(self)))

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        outputs = super()._outputs(frame)
        return outputs.with_columns(self.classes.chosen(self.classes.shares(outputs)))


@dataclass(frozen=True, eq=False)
class Committee(Cutting, Outer):
    """A fitted model that combines several."""

    models: Sequence[Model]
    classes: Classes

    @property
    def has_probabilities(self) -> bool:
        return all(getattr(model, "has_probabilities", True) for model in self.models)

    @property
    def params(self) -> dict[str, Any]:
        """The rounds of each member, if they stopped early."""
        rounds = [params["rounds"] for params in map(params_of, self.models) if "rounds" in params]
        return {"rounds": rounds} if rounds else {}


def params_of(model: Model) -> dict[str, Any]:
    params = getattr(model, "params", None)
    return dict(params) if isinstance(params, Mapping) else {}
