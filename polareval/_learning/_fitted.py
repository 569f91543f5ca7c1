"""What a fitted model is, and the base classes of the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import polars as pl

from polareval._core.frames import Frame, require, to_eager
from polareval._core.options import is_number
from polareval._learning._checked_calls import is_ours, outputs_of, without_answers
from polareval._learning._classes import Classes, no_threshold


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
