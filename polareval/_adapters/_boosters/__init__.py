"""What is particular to each boosting library. One is imported only when its estimator is in use."""

from typing import Any

from polareval._adapters._boosters.base import Booster
from polareval._adapters._boosters.cat_boost import CatBoost
from polareval._adapters._boosters.histogram import Histogram
from polareval._adapters._boosters.light_gbm import LightGbm
from polareval._adapters._boosters.xg_boost import XgBoost
from polareval.errors import InputError

__all__ = ["Booster", "CatBoost", "Histogram", "LightGbm", "XgBoost", "booster_for", "library_of"]

_BY_BASE_CLASS: dict[str, type[Booster]] = {
    "LGBMModel": LightGbm,
    "XGBModel": XgBoost,
    "CatBoost": CatBoost,
    "BaseHistGradientBoosting": Histogram,
}


def library_of(estimator: Any) -> type[Booster] | None:
    return next((_BY_BASE_CLASS[k.__name__] for k in type(estimator).__mro__ if k.__name__ in _BY_BASE_CLASS), None)


def booster_for(estimator: Any, argument: str) -> type[Booster]:
    """The estimator's library. `argument` is the option that needs one."""
    if (library := library_of(estimator)) is None:
        raise InputError(
            f"{argument} is for LightGBM, XGBoost, CatBoost and HistGradientBoosting, and {type(estimator).__name__} is "
            "none of them. Leave it out, or pass the booster itself, with any steps in pe.models.Pipeline and any "
            "search in pe.tune.Tuned around it."
        )
    return library
