"""An ensemble that uses every row of the majority, and the whole minority in each member."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import polars as pl

from polareval._adapters import as_learner, fit_model, set_aside
from polareval._core import limits
from polareval._core.arrays import Floats
from polareval._core.options import check_whole
from polareval._core.random import Stream
from polareval._learning import BaseLearner, Committee, Task, by_name, outputs_of, own_threshold_of
from polareval.balance._step import members
from polareval.errors import InputError


@dataclass(frozen=True, eq=False)
class FittedEnsemble(Committee):
    def _outputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        votes: Floats = np.zeros((len(frame), len(self.classes)))
        for model in self.models:
            votes += self.classes.share_matrix(outputs_of(model, frame))
        return self.classes.outputs(votes / len(self.models))


@dataclass(frozen=True)
class BalancedEnsemble(BaseLearner[FittedEnsemble]):
    """Trains a model on each disjoint part of the majority with the whole minority, and averages their probabilities.

    So every row is used, and each model sees balanced classes. A class of middle size is cut into fewer parts, used in
    turn. The fitted model has the members as `models`.

    Arguments:
        learner: Any learner of classes that sets no threshold of its own.
        parts: Into how many parts the largest class is cut, and so how many models vote. None makes parts of about the
            smallest class's size.
        seed: Fixes which rows go into which part.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"late": [0] * 6 + [1] * 2})
        >>> model = pe.balance.BalancedEnsemble(pe.models.Baseline()).fit(rows, "late")
        >>> len(model.models), model.predict(rows)["proba"][0]
        (3, {'0': 0.5, '1': 0.5})
    """

    learner: Any
    _: KW_ONLY
    parts: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        as_learner(self.learner)
        check_whole("seed", self.seed)
        if self.parts is not None:
            check_whole("parts", self.parts, 1)

    def _fit(self, frame: pl.DataFrame, task: Task) -> FittedEnsemble:
        task, computed = by_name(task)
        frame, task = set_aside(self.learner, frame.with_columns(computed), task)
        classes, rows = members(frame, task)
        sizes = [len(each) for each in rows]
        parts = self.parts or round(max(sizes) / min(sizes))
        if parts > max(sizes):
            raise InputError(f"parts={parts} is more than the {max(sizes)} rows of the largest class. Lower it.")
        limits.FOLDS.check(parts, f"the ensemble has {parts:,} parts", "Pass a smaller parts=.")
        pieces = []
        for i, each in enumerate(rows):
            count = parts if i == np.argmax(sizes) else min(parts, round(len(each) / min(sizes)))
            pieces.append(np.array_split(each[Stream.of(self.seed, "ensemble", i).permutation(len(each))], count))
        samples = (np.sort(np.concatenate([cuts[part % len(cuts)] for cuts in pieces])) for part in range(parts))
        models = [fit_model(self.learner, frame[sample], task) for sample in samples]
        if own_threshold_of(models[0]) is not None:
            raise InputError("the vote would ignore the members' thresholds. Use Threshold(BalancedEnsemble(learner)).")
        return FittedEnsemble(models, classes)
