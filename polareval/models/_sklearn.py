"""The adapter for estimators in scikit-learn's style. It does not import scikit-learn."""

import copy
import inspect
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import col
from polareval._core.learner import BaseLearner, BaseModel, Classes, Floats, Learner
from polareval._core.options import check_choice
from polareval._core.task import Task
from polareval._core.warn import warn
from polareval.errors import InputError
from polareval.models._encoding import OneHot


def parameters_of(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def fresh(estimator: Any) -> Any:
    """An unfitted copy. A `random_state` of None becomes 0, so that a run can be repeated."""
    clone = estimator.__sklearn_clone__() if hasattr(estimator, "__sklearn_clone__") else copy.deepcopy(estimator)
    unseeded = [k for k, value in parameters_of(clone).items() if k.split("__")[-1] == "random_state" and value is None]
    if unseeded:
        clone.set_params(**dict.fromkeys(unseeded, 0))
    return clone


def _parts(estimator: Any) -> list[Any]:
    return [estimator, *parameters_of(estimator).values()]


def reads_text(estimator: Any) -> bool:
    """Whether it has an encoder or picks columns, and so should get the frame as it is rather than numbers."""
    return any(hasattr(part, "transformers") or type(part).__name__.endswith("Encoder") for part in _parts(estimator))


def splits_inside(learner: Any) -> bool:
    """Whether `fit` holds out some of its rows, at any depth."""
    if getattr(learner, "splits_inside", False):
        return True
    if hasattr(learner, "get_params"):
        options = {name.split("__")[-1]: value for name, value in parameters_of(learner).items()}
        return "cv" in options or bool(
            options.get("early_stopping", options.get("n_iter_no_change")) not in (None, False, "auto")
        )
    return any(splits_inside(getattr(learner, name)) for name in ("learner", "estimator") if hasattr(learner, name))


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _weight_argument(estimator: Any) -> str:
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    parameters = inspect.signature(estimator.fit).parameters
    forwards = hasattr(estimator, "estimator") and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    if forwards and "sample_weight" not in parameters:
        return _weight_argument(estimator.estimator)
    if "sample_weight" not in parameters:
        raise InputError(
            f"{type(estimator).__name__}.fit takes no sample_weight, so the weights would be ignored. "
            "Use a learner that takes weights, or balance by resampling instead."
        )
    return "sample_weight"


def _squash(margins: Floats) -> Floats:
    """Shares from a decision function, in the same order and with 0.5 at a margin of 0."""
    if margins.ndim == 1:
        # Unlike the logistic function, this does not round large margins into ties.
        share = 0.5 + np.arctan(margins) / np.pi
        return np.column_stack([1 - share, share])
    powers = np.exp(margins - margins.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class FittedSklearn(BaseModel):
    """`estimator` is the fitted clone."""

    estimator: Any
    features: Sequence[str]
    encoding: OneHot | None
    classes: Classes | None
    targets: NDArray[Any] | None  # what the estimator knows each class as

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def threshold(self) -> Any:
        """The cut of scikit-learn's own threshold wrappers."""
        last = _last_step(self.estimator)
        cuts_itself = hasattr(last, "response_method")
        return getattr(last, "best_threshold_", getattr(last, "threshold", None)) if cuts_itself else None

    def inputs(self, frame: pl.DataFrame) -> Any:
        return frame.select(map(col, self.features)) if self.encoding is None else self.encoding.matrix(frame)

    def _places(self, targets: Any) -> NDArray[np.intp]:
        assert self.targets is not None
        order = np.argsort(self.targets)
        targets = np.asarray(targets).ravel()
        places = order[np.searchsorted(self.targets, targets, sorter=order).clip(max=len(order) - 1)]
        if (self.targets[places] != targets).any():
            raise InputError(
                f"{type(self.estimator).__name__} predicts values that are not classes of the target. "
                "Use a classifier, or pass kind='regression'."
            )
        return places

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        inputs = self.inputs(frame)
        if self.classes is None:
            values = self.estimator.predict(inputs) if len(frame) else []
            return pl.DataFrame({"prediction": np.asarray(values, dtype=float).ravel()})
        shares = np.zeros((len(frame), len(self.classes)))
        if frame.is_empty():
            return self.classes.outputs(shares)
        assert self.targets is not None
        columns = self._places(getattr(self.estimator, "classes_", np.sort(self.targets)))
        if self.has_probabilities:
            shares[:, columns] = np.asarray(self.estimator.predict_proba(inputs))[:, : len(columns)]
        elif hasattr(self.estimator, "decision_function"):
            shares[:, columns] = _squash(np.asarray(self.estimator.decision_function(inputs), dtype=float))
        else:
            shares[np.arange(len(frame)), self._places(self.estimator.predict(inputs))] = 1
        outputs = self.classes.outputs(shares)
        if self.threshold is None and (self.has_probabilities or len(self.classes) <= 2):
            return outputs
        return outputs.with_columns(prediction=self.classes.labels.gather(self._places(self.estimator.predict(inputs))))


def _targets(classes: Classes, estimator: Any) -> NDArray[Any]:
    """The labels themselves, so that options such as `class_weight` mean what they say."""
    if any(type(part).__module__.startswith("xgboost") for part in _parts(estimator)):
        # XGBoost takes only 0, 1, ..., and treats 1 as positive.
        flipped = len(classes) == 2 and classes.positive == classes.labels[0]
        return np.arange(len(classes))[:: -1 if flipped else 1]
    dtype = classes.labels.dtype
    native = dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean
    return np.array(classes.labels.to_list() if native else classes.fields)


@dataclass(frozen=True)
class Sklearn(BaseLearner[FittedSklearn]):
    """Fits a clone of `estimator` on a matrix in which text is one-hot encoded, or with `encode=None` on the frame."""

    estimator: Any
    _: KW_ONLY
    encode: Literal["onehot"] | None = "onehot"

    def __post_init__(self) -> None:
        if self.encode is not None:
            check_choice("encode", self.encode, ("onehot",))
        if isinstance(self.estimator, type) or not (hasattr(self.estimator, "fit") and _predicts(self.estimator)):
            raise _no_learner(self.estimator)

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedSklearn:
        truth, weights, estimator = task.truth(frame), task.weights(frame), fresh(self.estimator)
        if (task.group is not None or task.order_by is not None) and splits_inside(estimator):
            warn(
                f"{type(estimator).__name__} splits its rows without knowing their groups, order or bootstrap copies, "
                "so its own choices may leak. For a search, use pe.tune.Tuned."
            )
        if getattr(_last_step(estimator), "decision_function_shape", None) == "ovo":
            raise InputError("decision_function_shape='ovo' gives a score per pair, not per class. Leave it at 'ovr'.")
        options = {} if weights is None else {_weight_argument(estimator): weights.to_numpy(writable=True)}
        encoding = OneHot.fit(frame, task.feature_names) if self.encode else None
        if task.kind == "regression":
            classes, targets, y = None, None, truth.cast(pl.Float64).to_numpy(writable=True)
        else:
            classes = Classes.of(truth, task)
            targets = _targets(classes, estimator)
            y = targets[classes.codes(truth)]
        model = FittedSklearn(estimator, task.feature_names, encoding, classes, targets)
        estimator.fit(model.inputs(frame), y, **options)
        return model


def _predicts(estimator: Any) -> bool:
    # Stacking classifiers hide `predict` until they are fitted; their class still has it.
    return hasattr(estimator, "predict") or hasattr(type(estimator), "predict")


def _no_learner(thing: Any) -> InputError:
    if isinstance(thing, type):
        return InputError(f"{thing.__name__} is a class. Pass an instance: {thing.__name__}().")
    return InputError(
        f"{thing!r} is not a learner. Pass an object with fit(frame, task), or an estimator with fit and predict."
    )


def fits_frames(thing: Any) -> bool:
    """Whether `fit` takes a frame and a task, rather than scikit-learn's X and y."""
    second = list(inspect.signature(thing.fit).parameters)[1:2]
    return second == ["task"] or not (hasattr(thing, "get_params") or second in (["y"], ["Y"]))


def as_learner(thing: Any) -> Learner:
    """`thing` if it fits frames, and an adapter around it if it is in scikit-learn's style."""
    if isinstance(thing, type) or not callable(getattr(thing, "fit", None)):
        raise _no_learner(thing)
    if fits_frames(thing):
        return thing
    return Sklearn(thing, encode=None if reads_text(thing) else "onehot")
