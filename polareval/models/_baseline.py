"""The model to beat: it ignores the features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from polareval._learning import BaseLearner, BaseModel, Classes, Cutting, Task


@dataclass(frozen=True, eq=False)
class FittedBaseline(Cutting, BaseModel):
    answer: pl.DataFrame
    classes: Classes | None = None

    def with_threshold(self, threshold: float) -> Self:
        """A copy that predicts the positive class if its prior reaches `threshold`."""
        classes = self._cut_at(threshold)
        return replace(self, answer=classes.outputs(classes.share_matrix(self.answer)), classes=classes)

    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self.answer[np.zeros(len(frame), dtype=np.uint32)]


@dataclass(frozen=True)
class Baseline(BaseLearner[FittedBaseline]):
    """The model to beat: it ignores the features, and predicts the class prior, or the mean.

    Every row gets the classes' shares of the training rows as its `proba` or, in regression, their mean. Weights count.
    Under leave-one-out `evaluate` gives it the shares of all the rows, since those without a row would lean against
    that row's class.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"status": ["bad", "ok", "ok", "ok"]})
        >>> pe.models.Baseline().fit(rows, "status").predict(rows).select("prediction", "proba").row(0)
        ('ok', {'bad': 0.25, 'ok': 0.75})
    """

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedBaseline:
        truth, weights = task.truth(frame), task.weights(frame)
        mass = None if weights is None else weights.to_numpy()
        if task.kind == "regression":
            return FittedBaseline(pl.DataFrame({"prediction": [np.average(truth.cast(pl.Float64), weights=mass)]}))
        classes = Classes.of(truth, task)
        totals = np.bincount(classes.codes(truth), mass, len(classes))
        return FittedBaseline(classes.outputs((totals / totals.sum())[None]), classes)
