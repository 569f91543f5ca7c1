"""scikit-learn's HistGradientBoosting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polareval._adapters._boosters.base import Booster
from polareval._adapters._encoding import Codes
from polareval.errors import InputError


class Histogram(Booster):
    def take_categories(self, codes: Codes, marked: list[Any]) -> Codes:
        most = self.estimator.max_bins
        for name, values in codes.categories.items():
            if len(values) > most:
                raise InputError(
                    f"feature column {name!r} has {len(values):,} categories, but {type(self.estimator).__name__} "
                    f"takes at most max_bins={most}. Merge the rare ones, leave it out, or use LightGBM or XGBoost."
                )
        mask = np.zeros(len(codes.dtypes), bool)
        mask[marked], mask[codes.places] = True, True
        self.estimator.set_params(categorical_features=mask)
        return codes

    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        self.estimator.set_params(early_stopping=True)
        self.arguments.update(X_val=inputs, y_val=y, sample_weight_val=weights)

    def rounds(self) -> int:
        return int(self.estimator.n_iter_)  # it keeps every tree, also those after the best
