"""Making a scikit-learn estimator or transformer ready for one fit: a seeded copy, its inputs, targets and weights."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from numpy.typing import NDArray

from polareval._adapters._boosters import library_of
from polareval._adapters._boosters.cat_boost import CatBoost
from polareval._adapters._class_options import targets_for
from polareval._adapters._column_options import follow_encoding
from polareval._adapters._encoding import Codes, OneHot
from polareval._adapters._walk import Walk
from polareval._core.warn import warn
from polareval._learning import Classes, Task, fresh
from polareval.errors import InputError


def _takes(function: Any, parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


def unfitted_copy(estimator: Any) -> Any:
    if library_of(estimator) is CatBoost:  # it has no clone, and a fitted one takes no parameters
        return type(estimator)(**estimator.get_params())
    return estimator.__sklearn_clone__() if hasattr(estimator, "__sklearn_clone__") else fresh(estimator)


def _seeded_copy(estimator: Any) -> tuple[Any, Walk]:
    """An unfitted copy and its walk. Each `random_state` of None becomes 0, so that a run can be repeated."""
    clone = unfitted_copy(estimator)
    walk = Walk.of(clone)
    if walk.boosters:
        _settle_aliases(walk)
        walk = Walk.of(clone)
    for option in walk.named("random_state", "score_func"):
        if option.name == "random_state" and option.value is None:
            option.put(0)
        elif inspect.isfunction(option.value) and _takes(option.value, "random_state"):
            option.put(partial(option.value, random_state=0))
    return clone, walk


def weight_argument(estimator: Any) -> str:
    """The keyword under which `fit` takes the rows' weights."""
    if samplers := [step for _, step in getattr(estimator, "steps", ())[:-1] if hasattr(step, "fit_resample")]:
        raise InputError(
            f"{type(samplers[0]).__name__} changes the rows but not their weights. "
            "Use a step from pe.balance in a pe.models.Pipeline, or leave out weight=."
        )
    parameters = inspect.signature(estimator.fit).parameters
    forwards = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    routed = "sklearn" in sys.modules and sys.modules["sklearn"].get_config()["enable_metadata_routing"]
    tested = getattr(estimator, "estimator", None) if hasattr(estimator, "cv") and not routed else None
    if tested is not None and weight_argument(tested) != "sample_weight":
        raise InputError(
            f"{type(estimator).__name__} cannot weigh both the fits of its {type(tested).__name__} and their scores. "
            "Use pe.tune.Tuned or pe.tune.Calibrated, or leave out weight=."
        )
    if "sample_weight" in parameters or (forwards and routed and hasattr(estimator, "get_metadata_routing")):
        return "sample_weight"
    if type(estimator).__name__ == "FrozenEstimator" or (forwards and hasattr(estimator, "estimators")):
        return "sample_weight"
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_argument(last)}"
    for name in ("estimator", "regressor") if forwards else ():
        if hasattr(estimator, name):
            inner = getattr(estimator, name)
            return "sample_weight" if inner is None else weight_argument(inner)
    raise InputError(
        f"{type(estimator).__name__}.fit takes no sample_weight, so the weights would be ignored. "
        "Use a learner that takes weights, or balance by resampling instead."
    )


def _warn_of_leaks(walk: Walk, task: Task, rows: int) -> None:
    if (task.group is not None or task.order_by is not None) and (splitter := walk.splitter(rows)):
        warn(
            f"{splitter} splits its rows without knowing their groups, order or bootstrap copies, "
            "so its own choices may leak. For a search, use pe.tune.Tuned."
        )
    if walk.frozen:
        warn(
            f"a FrozenEstimator holds a {type(walk.frozen[0].thing.estimator).__name__} that is not refitted, so it may "
            "have seen the test rows. Its score is honest only if it was fitted on none of these rows."
        )


def copies_leak(step: Any, later: str) -> InputError:
    name = type(step).__name__
    return InputError(
        f"{name} runs ahead of {later}, so rows made from one row land on both sides of its folds and leak. "
        f"Put the step inside it, as in Tuned(Pipeline([{name}()], learner), ...)."
    )


def _refuse_sampling_ahead_of_folds(walk: Walk) -> None:
    """In a pipeline of imbalanced-learn."""
    for steps in (option.value for option in walk.named("steps")):
        for place, (_, step) in enumerate(steps):
            if getattr(step, "_sampling_type", None) == "over-sampling":
                for part in Walk.of(steps[place + 1 :]).parts:
                    if part.cross_validates:
                        raise copies_leak(step, part.name)


def _settle_aliases(walk: Walk) -> None:
    for part in walk.boosters:
        assert part.library is not None
        for name in {option.name for option in walk.options if option.searched}:
            part.library.refuse_alias(part.thing, name)
        part.library.align_aliases(part.thing)


def _refuse_what_lightgbm_dies_of(walk: Walk, frame: pl.DataFrame, features: Sequence[str]) -> None:
    if any(part.is_from("lightgbm") and not part.place.transformed for part in walk.parts):
        schema = frame.schema
        for name in features:
            if not (schema[name].is_integer() or schema[name] in (pl.Float32, pl.Float64, pl.Boolean)):
                raise InputError(
                    f"feature column {name!r} is {schema[name]}, which LightGBM cannot read from a frame. "
                    "Leave out encode=None, or cast it to numbers."
                )


@dataclass(frozen=True, eq=False)
class Prepared:
    """`estimator` is a copy whose options mean the user's classes and columns, although it sees `y` and a matrix."""

    estimator: Any
    features: list[str]
    encoding: OneHot | None
    as_pandas: bool
    classes: Classes | None
    targets: NDArray[Any] | None  # what the estimator knows each class as
    y: NDArray[Any]
    arguments: dict[str, Any]  # of its `fit`

    @classmethod
    def of(
        cls,
        given: Any,
        frame: pl.DataFrame,
        task: Task,
        *,
        encoder: type[OneHot] | None,
        numbered: bool = False,
        fit_params: Mapping[str, Any] | None = None,
    ) -> "Prepared":
        """With `numbered`, the classes are always 0, 1, ..., as transformers such as `PLSRegression` need."""
        truth, (estimator, walk), features = task.truth(frame), _seeded_copy(given), task.feature_names
        _warn_of_leaks(walk, task, len(frame))
        _refuse_sampling_ahead_of_folds(walk)
        if (fitted_names := walk.fitted_names) and set(fitted_names) <= set(features):
            features, encoder = fitted_names, None
        encoding = None if encoder is None else encoder.fit(frame, features)
        arguments = {name: fresh(value) for name, value in (fit_params or {}).items()}
        if encoding is None:
            _refuse_what_lightgbm_dies_of(walk, frame, features)
        else:
            follow_encoding(
                walk.with_arguments(arguments), encoding.widths, set(encoding.categories), coded=encoder is Codes
            )
        classes = targets = None
        if task.kind == "regression":
            y = truth.cast(pl.Float64).to_numpy(writable=True)
        else:
            classes = Classes.of(truth, task)
            targets = targets_for(walk, classes, numbered=numbered)
            y = targets[classes.codes(truth)]
        return cls(
            estimator, features, encoding, encoding is None and walk.picks_by_type, classes, targets, y, arguments
        )
