"""The model to beat: it ignores the features."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._core.learner import BaseLearner, BaseModel, Classes
from polareval._core.task import Task


@dataclass(frozen=True, eq=False)
class FittedBaseline(BaseModel):
    answer: pl.DataFrame

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self.answer[np.zeros(len(frame), dtype=np.uint32)]


@dataclass(frozen=True)
class Baseline(BaseLearner[FittedBaseline]):
    """Predicts the class prior, or the mean."""

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedBaseline:
        truth, weights = task.truth(frame), task.weights(frame)
        mass = None if weights is None else weights.to_numpy()
        if task.kind == "regression":
            return FittedBaseline(pl.DataFrame({"prediction": [np.average(truth.cast(pl.Float64), weights=mass)]}))
        classes = Classes.of(truth, task)
        totals = np.bincount(classes.codes(truth), mass, len(classes))
        return FittedBaseline(classes.outputs((totals / totals.sum())[None]))
