"""The fits of a learning curve: each on a share of its fold's training rows, and scored on those rows too."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from polareval._core.warn import warn
from polareval._learning import Model
from polareval._running._job import Job, Key, describe, predictions_of
from polareval._splitting import Fold, Nested
from polareval.metrics import Metric


@dataclass(frozen=True, eq=False)
class TrainingScores:
    """Each metric on the rows that a model was fitted on, as "0", "1", ..."""

    known: pl.DataFrame
    metrics: tuple[Metric, ...]

    def __call__(self, job: Job, key: Key, model: Model, fold: Fold) -> pl.DataFrame | None:
        rows = fold.train_rows()
        values = {str(place): job.problem.measure(metric) for place, metric in enumerate(self.metrics)}
        try:
            outputs = predictions_of(model, job.unanswered(job.frame[rows]), job.problem)
            scores = self.known[rows].hstack(outputs).select(**values)
        except Exception as error:  # the model's test rows still count
            warn(f"its training rows cannot be scored: {describe(error)}")
            return None
        return scores.cast(pl.Float64)[[0] * len(job.asked(fold))]


@dataclass(eq=False, kw_only=True)
class SharesJob(Job):
    """A learner's name must hold its share, since that is how a checkpoint tells the shares apart."""

    shares: Mapping[str, float]
    nested: Nested

    def fold_of(self, key: Key) -> Fold:
        return self.nested.part(super().fold_of(key), self.shares[key.model], key.repeat, key.fold)
