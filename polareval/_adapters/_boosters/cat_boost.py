"""CatBoost."""

import functools
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from numpy.typing import NDArray

from polareval._adapters._boosters.base import PATIENCE, Booster
from polareval._adapters._encoding import Codes
from polareval._learning import Types

_LOGGING = ("verbose", "silent", "logging_level", "verbose_eval")


@functools.cache
def _main_names() -> dict[str, str]:
    from catboost import CatBoostClassifier, CatBoostRegressor
    from catboost.core import _process_synonyms_groups

    def main(name: str) -> str:
        _process_synonyms_groups(options := {name: 1})
        return next(iter(options))

    kinds = (CatBoostClassifier, CatBoostRegressor)
    return {name: main(name) for kind in kinds for name in inspect.signature(kind).parameters}


@dataclass(frozen=True)
class CodesAsText(Codes):
    """A pandas frame in which the columns at `marked` are text, since CatBoost takes no float as a category."""

    marked: tuple[int, ...]

    def _matrix(self, frame: pl.DataFrame, schema: Types) -> Any:
        table = pl.DataFrame(super()._matrix(frame, schema), orient="row")
        return table.with_columns(pl.nth(self.marked).cast(pl.String)).to_pandas()


class CatBoost(Booster):
    @classmethod
    def main_names(cls, estimator: Any) -> Mapping[str, str]:
        return _main_names()

    @classmethod
    def needs_categories(cls, estimator: Any, arguments: Mapping[str, Any]) -> bool:
        return "cat_features" in {**estimator.get_params(), **arguments}

    def take_categories(self, codes: Codes, marked: list[Any]) -> Codes:
        places = sorted({*marked, *codes.places})
        self.arguments.pop("cat_features", None)
        self.estimator.set_params(cat_features=places)
        return CodesAsText(codes.dtypes, codes.categories, codes.clocks, tuple(places))

    def stop_on(self, inputs: Any, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        from catboost import Pool

        options = {**self.estimator.get_params(), **self.arguments}
        if not {"early_stopping_rounds", "od_wait", "od_pval", "od_type"} & set(options):
            self.arguments.update(early_stopping_rounds=PATIENCE)
        self.arguments.update(eval_set=Pool(inputs, y, cat_features=options.get("cat_features"), weight=weights))

    def fit(self, inputs: Any, y: NDArray[Any]) -> None:
        """Unless it is asked to, it prints no line per round and leaves no folder, which parallel fits would share."""
        options = {**self.estimator.get_params(), **self.arguments}
        if not set(_LOGGING) & set(options):
            self.estimator.set_params(verbose=False)
        if not {"allow_writing_files", "train_dir", "save_snapshot"} & set(options):
            self.estimator.set_params(allow_writing_files=False)
        super().fit(inputs, y)

    def rounds(self) -> int:
        return int(self.estimator.tree_count_)
