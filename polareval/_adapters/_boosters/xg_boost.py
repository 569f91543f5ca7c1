"""XGBoost."""

import functools
import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from polareval._adapters._boosters.base import PATIENCE, Booster
from polareval._adapters._encoding import Codes


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in config.items() if not isinstance(value, dict | list)}
    for inner in config.values():
        own |= _flat(inner) if isinstance(inner, dict) else {}
    return own


def _config(**options: Any) -> dict[str, Any]:
    """Every option of a booster with these. Empty if they are not valid."""
    import xgboost

    with suppress(xgboost.core.XGBoostError, TypeError, AttributeError), warnings.catch_warnings(action="ignore"):
        return _flat(json.loads(xgboost.Booster({"num_feature": 1, **options}).save_config()))
    return {}


@functools.cache
def _main_names(objective: str) -> dict[str, str]:
    """XGBoost lists its options but not their aliases. Two names are aliases if setting either changes both."""
    usual = _config()
    changed = {name: {key for key, value in _config(**{name: 3}).items() if value != usual.get(key)} for name in usual}
    names = {**_config(booster="dart"), **_config(booster="gblinear"), **_config(objective=objective), **usual}
    return {
        name: min({name, *(key for key in changed.get(name, ()) if name in changed.get(key, ()))}) for name in names
    }


class XgBoost(Booster):
    @classmethod
    def main_names(cls, estimator: Any) -> Mapping[str, str]:
        return _main_names(estimator.objective if isinstance(estimator.objective, str) else "")

    def take_categories(self, codes: Codes, marked: list[Any]) -> Codes:
        given = self.estimator.feature_types or ["q"] * len(codes.dtypes)
        types = ["c" if place in codes.places else kind for place, kind in enumerate(given)]
        self.estimator.set_params(enable_categorical=True, feature_types=types)
        return codes

    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        called_back = any(hasattr(each, "save_best") for each in self.estimator.callbacks or ())
        if not called_back and not self.estimator.early_stopping_rounds:
            self.estimator.set_params(early_stopping_rounds=PATIENCE)
        self.arguments.setdefault("verbose", False)
        self.arguments.update(eval_set=[(inputs, y)])
        if weights is not None:
            self.arguments.update(sample_weight_eval_set=[weights])

    def rounds(self) -> int:
        if self.estimator.booster == "gblinear":  # a linear model cannot go back to its best round
            return int(self.estimator.get_booster().num_boosted_rounds())
        return int(self.estimator.best_iteration) + 1
