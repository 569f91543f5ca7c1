"""Items that each came with a score, such as the questions of a benchmark. There is no truth."""

from dataclasses import dataclass

import polars as pl

from polareval._kinds._problem import Problem
from polareval.errors import InputError
from polareval.metrics import Metric


def _mean(truth: pl.Expr, score: pl.Expr) -> pl.Expr:
    return score.mean()


@dataclass(frozen=True, eq=False, kw_only=True)
class Items(Problem):
    """Its one metric is the mean of the score column `target`."""

    name = "items"
    output = "score"
    unit = "item"
    target_title = "Score"
    source = "items"
    has_truth = False
    sections = ("no threshold", "no calibration")
    why_no_probabilities = "Each item came with its score, so there are no predictions to cut or to check."

    @classmethod
    def of(cls, target: str, higher_is_better: bool, bounds: tuple[float, float]) -> "Items":
        metric = Metric(target, _mean, needs="value", higher_is_better=higher_is_better, bounds=bounds)
        return cls(target=target, metrics=(metric,))

    def measure(self, metric: Metric) -> pl.Expr:
        return pl.col("score").mean()

    def other_metric(self, wanted: str | Metric, known: pl.DataFrame | None = None) -> Metric:
        raise InputError(
            f"results from scores have no truth, so their one metric is the mean of {self.target!r}. "
            "Leave the metric out, or call from_scores on another column."
        )
