"""LightGBM."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from polareval._adapters._boosters.base import PATIENCE, Booster
from polareval._adapters._encoding import Codes
from polareval.errors import InputError


@functools.cache
def _main_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    return {alias: main for main, aliases in _ConfigAliases._get_all_param_aliases().items() for alias in aliases}


class LightGbm(Booster):
    @classmethod
    def main_names(cls, estimator: Any) -> Mapping[str, str]:
        return _main_names()

    def _values(self, main: str) -> dict[str, Any]:
        """That option, under all its names."""
        return {name: value for name, value in self.estimator.get_params().items() if _main_names().get(name) == main}

    def _take_out(self, main: str) -> None:
        """`set_params` cannot remove an option."""
        if own := self._values(main):
            options = self.estimator.get_params(deep=False)
            self.estimator = type(self.estimator)(**{name: options[name] for name in options if name not in own})

    def take_categories(self, codes: Codes, marked: list[Any]) -> Codes:
        self._take_out("categorical_feature")
        self.arguments["categorical_feature"] = sorted({*marked, *codes.places})
        return codes

    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        if "dart" in self._values("boosting").values():
            raise InputError("LightGBM cannot stop early in 'dart' mode. Leave out validation=, or use 'gbdt'.")
        called_back = any(hasattr(each, "stopping_rounds") for each in self.arguments.get("callbacks") or ())
        if not called_back and not any((rounds or 0) > 0 for rounds in self._values("early_stopping_round").values()):
            self._take_out("early_stopping_round")
            self.estimator.set_params(early_stopping_round=PATIENCE)
        if "eval_X" in inspect.signature(self.estimator.fit).parameters:  # 4.7 deprecates eval_set
            self.arguments.update(eval_X=inputs, eval_y=y)
        else:
            self.arguments.update(eval_set=[(inputs, y)])
        if weights is not None:
            self.arguments.update(eval_sample_weight=[weights])

    def rounds(self) -> int:
        return int(self.estimator.best_iteration_ or self.estimator.n_iter_)
