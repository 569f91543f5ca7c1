"""How each boosting library takes categories and validation rows. None of them is imported."""

import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polareval.errors import InputError
from polareval.models._column_options import PICKS, parsed
from polareval.models._encoding import Codes
from polareval.models._walk import Part, Place

PATIENCE = 10  # rounds without a better score, where the estimator sets no number of its own


@dataclass(eq=False)
class Booster(ABC):
    """One fit's own copies of an estimator and of the arguments to its `fit`. The methods change both."""

    estimator: Any
    arguments: dict[str, Any]

    @abstractmethod
    def take_categories(self, codes: Codes) -> None:
        """Mark the text features as categorical, beside those that the user marked."""

    @abstractmethod
    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        """Turn early stopping on, with these validation rows."""

    @abstractmethod
    def rounds(self) -> int:
        """How many rounds the fitted estimator predicts with."""


class _LightGbm(Booster):
    _PATIENCES = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")

    def _take_out(self, *names: str) -> list[Any]:
        """The values of these options, which are removed. `set_params` cannot remove one."""
        options = self.estimator.get_params(deep=False)
        values = [options.pop(name) for name in names if name in options]
        if values:
            self.estimator = type(self.estimator)(**options)
        return values

    def take_categories(self, codes: Codes) -> None:
        given = [*self._take_out(*PICKS), self.arguments.get("categorical_feature")]
        marked = {place for value in given for place in parsed(value) or ()}
        self.arguments["categorical_feature"] = sorted(marked | set(codes.places))

    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        options = self.estimator.get_params()
        if "dart" in (options.get(name) for name in ("boosting_type", "boosting", "boost")):
            raise InputError("LightGBM cannot stop early in 'dart' mode. Leave out validation=, or use 'gbdt'.")
        called_back = any(hasattr(each, "stopping_rounds") for each in self.arguments.get("callbacks") or ())
        if not called_back and not any((options.get(name) or 0) > 0 for name in self._PATIENCES):
            self._take_out(*self._PATIENCES)
            self.estimator.set_params(early_stopping_round=PATIENCE)
        if "eval_X" in inspect.signature(self.estimator.fit).parameters:  # 4.7 deprecates eval_set
            self.arguments.update(eval_X=inputs, eval_y=y)
        else:
            self.arguments.update(eval_set=[(inputs, y)])
        if weights is not None:
            self.arguments.update(eval_sample_weight=[weights])

    def rounds(self) -> int:
        return int(self.estimator.best_iteration_ or self.estimator.n_iter_)


class _XgBoost(Booster):
    def take_categories(self, codes: Codes) -> None:
        given = self.estimator.feature_types or ["q"] * len(codes.dtypes)
        types = ["c" if place in codes.places else kind for place, kind in enumerate(given)]
        self.estimator.set_params(enable_categorical=True, feature_types=types)

    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        called_back = any(hasattr(each, "save_best") for each in self.estimator.callbacks or ())
        if not called_back and not self.estimator.early_stopping_rounds:
            self.estimator.set_params(early_stopping_rounds=PATIENCE)
        self.arguments.setdefault("verbose", False)
        self.arguments.update(eval_set=[(inputs, y)])
        if weights is not None:
            self.arguments.update(sample_weight_eval_set=[weights])

    def rounds(self) -> int:
        return int(self.estimator.best_iteration) + 1


class _Histogram(Booster):
    def take_categories(self, codes: Codes) -> None:
        most = self.estimator.max_bins
        for name, values in codes.categories.items():
            if len(values) > most:
                raise InputError(
                    f"feature column {name!r} has {len(values):,} categories, but {type(self.estimator).__name__} "
                    f"takes at most max_bins={most}. Merge the rare ones, leave it out, or use LightGBM or XGBoost."
                )
        marked = np.zeros(len(codes.dtypes), bool)
        marked[parsed(self.estimator.categorical_features) or []] = True
        marked[codes.places] = True
        self.estimator.set_params(categorical_features=marked)

    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        self.estimator.set_params(early_stopping=True)
        self.arguments.update(X_val=inputs, y_val=y, sample_weight_val=weights)

    def rounds(self) -> int:
        return int(self.estimator.n_iter_)


def booster_for(estimator: Any, argument: str) -> type[Booster]:
    """The estimator's library. `argument` is the option that needs one."""
    part = Part(estimator, {}, Place())
    if part.is_from("lightgbm"):
        return _LightGbm
    if part.is_from("xgboost"):
        return _XgBoost
    if any(kind.__name__ == "BaseHistGradientBoosting" for kind in type(estimator).__mro__):
        return _Histogram
    raise InputError(
        f"{argument} is for LightGBM, XGBoost and HistGradientBoosting, and {part.name} is none of them. Leave it out, "
        "or pass the booster itself, with any steps in pe.models.Pipeline and any search in pe.tune.Tuned around it."
    )
