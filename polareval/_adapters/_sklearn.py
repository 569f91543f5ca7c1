"""The adapter for estimators in scikit-learn's style. It does not import scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._adapters._boosters import booster_for, library_of
from polareval._adapters._column_options import marked_as_categories
from polareval._adapters._encoding import Codes, OneHot
from polareval._adapters._preparation import Prepared, weight_argument
from polareval._adapters._stopping import WEIGHT, set_aside
from polareval._adapters._walk import Walk, deciders
from polareval._core.arrays import Floats
from polareval._core.columns import col
from polareval._core.options import check_choice, check_share
from polareval._learning import BaseLearner, BaseModel, Classes, Cutting, Model, Task, innermost
from polareval.errors import InputError

_ENCODERS = {"onehot": OneHot, "category": Codes, None: None}
_ROWS_TO_STOP_ON = (
    *("eval_set", "eval_X", "eval_y", "eval_sample_weight", "sample_weight_eval_set"),
    *("X_val", "y_val", "sample_weight_val"),
)
_WIDE = 1_000  # a margin beyond it counts by its logarithm
_PER_ROW = ("sample_weight", "init_score", "base_margin", "baseline")


def _squash(margins: Floats) -> Floats:
    """Shares from a decision function, in the same order and with 0.5 at a margin of 0."""
    # Unlike the logistic function, this rounds no large margins into ties, not even those of a fit that diverged.
    shrunk = margins.clip(-_WIDE, _WIDE) * (1 + np.log(np.maximum(abs(margins) / _WIDE, 1)))
    shares = 0.5 + np.arctan(shrunk) / np.pi
    return np.column_stack([1 - shares, shares]) if margins.ndim == 1 else shares / shares.sum(axis=1, keepdims=True)


def margins_of(shares: Floats) -> Floats:
    """The margins between two classes that were squashed into these shares."""
    shrunk = np.tan(np.pi * (shares - 0.5))
    return shrunk.clip(-_WIDE, _WIDE) * np.exp((abs(shrunk) / _WIDE - 1).clip(0, 300))


def gives_margins(model: Model) -> bool:
    """Whether a model's scores are the squashed margins between two classes."""
    inner = innermost(model)
    if getattr(model, "has_probabilities", True) or not isinstance(inner, FittedSklearn):
        return False
    return hasattr(inner.estimator, "decision_function") and len(inner.classes or ()) == 2


def _cut_of(decider: Any) -> Any:
    """The cut of one of scikit-learn's threshold wrappers: a probability, a margin or "auto"."""
    return getattr(decider, "best_threshold_", getattr(decider, "threshold", None))


@dataclass(frozen=True, eq=False)
class FittedSklearn(Cutting, BaseModel):
    """`estimator` is the fitted clone."""

    estimator: Any
    features: Sequence[str]
    encoding: OneHot | None
    classes: Classes | None
    targets: NDArray[Any] | None  # what the estimator knows each class as
    as_pandas: bool = False
    rounds: int | None = None  # that early stopping left

    @property
    def params(self) -> dict[str, Any]:
        return {} if self.rounds is None else {"rounds": self.rounds}

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def _cutter(self) -> Any:
        """The threshold wrapper of scikit-learn's that decides the labels, if one does."""
        if self.classes is None or self.classes.fixed:
            return None
        found = next((each for each in deciders(self.estimator) if hasattr(each, "response_method")), None)
        return None if _cut_of(found) is None else found

    @property
    def _why_uncut(self) -> str | None:
        name = type(self.estimator).__name__
        if self.has_probabilities:
            return None
        if not hasattr(self.estimator, "decision_function"):
            return f"{name} gives labels and no scores. Use an estimator with predict_proba or decision_function."
        if len(self.classes or ()) > 2:
            return f"among more than two classes, {name} picks the widest margin. Wrap it in pe.tune.Calibrated."
        return None

    @property
    def own_threshold(self) -> float | None:
        if (cutter := self._cutter) is None:
            return super().own_threshold
        return 0.5 if _cut_of(cutter) == "auto" else _cut_of(cutter)

    @property
    def threshold(self) -> float | None:
        """The cut on the scale of `proba`. None for an estimator that has probabilities but cuts its margins."""
        if (cutter := self._cutter) is None or self.classes is None:
            return super().threshold
        if self.has_probabilities and cutter.response_method == "decision_function":
            return None
        cut = _cut_of(cutter)
        if cut == "auto":
            return 0.5
        share = float(cut if self.has_probabilities else _squash(np.array([cut]))[0, 1])
        # A tuned cut is for the class that its scorer takes as positive.
        named = (
            cutter._curve_scorer._get_pos_label()
            if hasattr(cutter, "_curve_scorer")
            else getattr(cutter, "pos_label", None)
        )
        side = 1 if named is None else list(cutter.classes_).index(named)
        label = self.classes.labels[int(self._places(self.estimator.classes_)[side])]
        return share if self.classes.cut_class in (None, label) else 1 - share

    def inputs(self, frame: pl.DataFrame) -> Any:
        if self.encoding is not None:
            return self.encoding.matrix(frame)
        columns = frame.select(map(col, self.features))
        return columns.to_pandas() if self.as_pandas else columns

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
        if self._cutter is None and (self.has_probabilities or len(self.classes) <= 2):
            return outputs
        return outputs.with_columns(prediction=self.classes.labels.gather(self._places(self.estimator.predict(inputs))))


@dataclass(frozen=True)
class Sklearn(BaseLearner[FittedSklearn]):
    """Fits a clone of a scikit-learn-style estimator, with text encoded and, for boosting, with early stopping.

    A bare estimator is wrapped in this wherever a learner is wanted, so name it only for its options or to call `fit`
    on a frame. The fitted model has the fitted clone as `estimator`. With `validation`, its `params` give the `rounds`
    that it predicts with.

    Arguments:
        estimator: Anything with `fit(X, y)` and `predict(X)`.
        encode: `"onehot"` makes a matrix in which text has a column per training value. `"category"` hands text to
            LightGBM, XGBoost, CatBoost or HistGradientBoosting as categories, where a value never seen is missing.
            None passes the features as a frame.
        validation: The share of the training rows that one of those four stops early on: whole groups, and the latest
            rows under a time order. They are never balanced. An estimator without a patience gets one of 10 rounds.
            None sets no rows aside.
        fit_params: Further arguments to the estimator's `fit`, such as `eval_metric`, or None. They cannot hold rows.

    Examples:
        >>> import polareval as pe
        >>> from sklearn.naive_bayes import BernoulliNB
        >>> rows = pl.DataFrame({"job": ["cook", "cook", "vet", "vet"], "late": [1, 1, 0, 0]})
        >>> model = pe.models.Sklearn(BernoulliNB()).fit(rows, "late")
        >>> model.estimator.n_features_in_  # a column for each job
        2
        >>> model.predict(pl.DataFrame({"job": ["vet", "cook"]}))["prediction"].to_list()
        [0, 1]
    """

    estimator: Any
    _: KW_ONLY
    encode: Literal["onehot", "category"] | None = "onehot"
    validation: float | None = None
    fit_params: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.encode is not None:
            check_choice("encode", self.encode, ("onehot", "category"))
        if self.validation is not None:
            check_share("validation", self.validation)
        if isinstance(self.estimator, type) or not (hasattr(self.estimator, "fit") and _predicts(self.estimator)):
            raise no_learner(self.estimator)
        if (kind := _estimator_type(self.estimator)) in ("outlier_detector", "clusterer", "density_estimator"):
            raise InputError(
                f"{type(self.estimator).__name__} is of the type {kind!r}: it does not learn the target, and its outputs "
                "are not the target's classes. Use a classifier or a regressor, or pass its scores to from_predictions."
            )
        if self.encode == "category":
            booster_for(self.estimator, "encode='category'")
        if self.validation is not None:
            booster_for(self.estimator, "validation=")
        if self.fit_params is not None:
            _check_fit_params(self.fit_params)

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedSklearn:
        stops = self.validation is not None
        if stops:
            frame, task = set_aside(self, frame, task)
            task = replace(task, group=None, order_by=None)  # the estimator has no split left to make
        weights = task.weights(frame)
        library, encode = library_of(self.estimator), self.encode
        if encode and library and library.needs_categories(self.estimator, self.fit_params or {}):
            encode = "category"
        # LightGBM does not recode the labels of `eval_y`, so a booster that stops gets classes 0, 1, ...
        ready = Prepared.of(
            self.estimator, frame, task, encoder=_ENCODERS[encode], numbered=stops, fit_params=self.fit_params
        )
        estimator, arguments, encoding = ready.estimator, ready.arguments, ready.encoding
        if weights is not None:
            arguments[weight_argument(estimator)] = weights.to_numpy(writable=True)
        booster = library(estimator, arguments) if library else None
        if booster and isinstance(encoding, Codes):
            marked = marked_as_categories(Walk.of(estimator).with_arguments(arguments))
            encoding = booster.take_categories(encoding, marked)
        model = FittedSklearn(estimator, ready.features, encoding, ready.classes, ready.targets, ready.as_pandas)
        inputs = model.inputs(frame) if encoding is None else encoding.training_matrix(frame)
        if booster:
            if stops:
                booster.stop_on(*_stopping_data(model, task))
            booster.fit(inputs, ready.y)
            return replace(model, estimator=booster.estimator, rounds=booster.rounds() if stops else None)
        estimator.fit(inputs, ready.y, **arguments)
        per_pair = getattr(deciders(estimator)[-1], "decision_function_shape", None) == "ovo"
        if per_pair and len(ready.classes or ()) > 2 and not model.has_probabilities:
            raise InputError("decision_function_shape='ovo' gives a score per pair, not per class. Leave it at 'ovr'.")
        return model


def _check_fit_params(fit_params: object) -> None:
    if not isinstance(fit_params, Mapping) or not all(isinstance(name, str) for name in fit_params):
        raise InputError(f"fit_params={fit_params!r} cannot be used. Pass a dict of arguments to the estimator's fit.")
    for name in fit_params:
        if (bare := name.rpartition("__")[2]) in _ROWS_TO_STOP_ON:
            raise InputError(f"fit_params holds {name}, whose rows may be test rows. Pass validation=0.2 instead.")
        if bare in _PER_ROW:
            raise InputError(
                f"fit_params holds {name}, which has a value per row, but each fit gets other rows. "
                "Remove it. Weights go in a column, named with weight=."
            )


def _stopping_data(model: FittedSklearn, task: Task) -> tuple[Any, NDArray[Any], NDArray[Any] | None]:
    """The inputs, targets and weights of the validation rows. A class that training lacks cannot be scored."""
    assert task.stopping_rows is not None
    rows = task.stopping_rows if model.classes is None else model.classes.known(task.stopping_rows, task.target)
    weights = rows[WEIGHT].to_numpy(writable=True) if WEIGHT in rows else None
    if rows.is_empty() or (weights is not None and not weights.any()):
        raise InputError(
            "no validation row has both a weight and a class of the training rows. Raise validation=, or leave it out."
        )
    truth = task.truth(rows)
    if model.classes is None or model.targets is None:
        return model.inputs(rows), truth.cast(pl.Float64).to_numpy(writable=True), weights
    return model.inputs(rows), model.targets[model.classes.codes(truth)], weights


def _estimator_type(estimator: Any) -> str | None:
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    try:
        return last.__sklearn_tags__().estimator_type
    except AttributeError:  # an estimator need not have tags
        return getattr(last, "_estimator_type", None)


def _predicts(estimator: Any) -> bool:
    # Stacking classifiers hide `predict` until they are fitted; their class still has it.
    return hasattr(estimator, "predict") or hasattr(type(estimator), "predict")


def no_learner(thing: Any) -> InputError:
    if isinstance(thing, type):
        return InputError(f"{thing.__name__} is a class. Pass an instance: {thing.__name__}().")
    return InputError(
        f"{thing!r} is not a learner. Pass an object with fit(frame, task), or an estimator with fit and predict."
    )
