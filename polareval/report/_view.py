"""What the sections of a report read from the results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from polareval._analysis import CountedStatistics, Findings, eligible
from polareval._core.rows import are_probabilities
from polareval._record import Record

DRAWN = 8  # models per chart of curves


@dataclass(frozen=True, eq=False)
class View:
    results: Findings

    @property
    def record(self) -> Record:
        return self.results.record

    @cached_property
    def ranking(self) -> list[str]:
        """The models that can win, best first."""
        metric = self.results.metrics[0]
        table = eligible(self.results.statistics.standing(metric))
        return table.sort("estimate", descending=metric.higher_is_better, maintain_order=True)["model"].to_list()

    @cached_property
    def leaders(self) -> list[str]:
        """The models whose curves are drawn, starting with the winner."""
        winner = [self.results.select().model] if self.ranking else []
        return list(dict.fromkeys([*winner, *self.ranking]))[:DRAWN] or self.results.models[:DRAWN]

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """The leaders' predictions. Repeats of k-fold test the same rows again, so the first stands for all."""
        if isinstance(self.results.statistics, CountedStatistics):
            return self.results.statistics.binned_predictions(self.leaders)
        repeats = pl.col("repeat") == 0 if self.record.facts.split.scheme == "kfold" else pl.lit(True)
        return self.record.predictions.filter(repeats, pl.col("model").is_in(self.leaders)).collect(engine="in-memory")

    @property
    def weight(self) -> str | None:
        return "weight" if self.record.problem.weighted or self.record.counts else None

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the scores can be read as the probability of a positive class."""
        return self.record.problem.positive is not None and are_probabilities(self.predictions["score"])

    @property
    def independent(self) -> bool:
        """Whether each of a model's `predictions` is fresh evidence: no row is tested twice, and none are grouped."""
        if self.record.counts:
            return False  # a bin's weight says nothing of how many rows it has
        rows = self.predictions.filter(pl.col("model") == self.leaders[0])["row"]
        return self.record.groups is None and rows.n_unique() == len(rows)

    def curve(self, function: Any, **options: Any) -> pl.DataFrame:
        """A curve per leader. One model at a time is faster and smaller than all at once."""
        rows = (self.predictions.filter(pl.col("model") == name) for name in self.leaders)
        options = {"positive": self.record.problem.positive, "weight": self.weight, **options}
        tables = (function(table, "truth", "score", **options) for table in rows)
        return pl.concat(
            t.select(pl.lit(name).alias("model"), pl.all()) for name, t in zip(self.leaders, tables, strict=True)
        )

    @property
    def scope(self) -> str:
        """Which predictions and models the curves show, in words."""
        split = self.record.facts.split
        first = " of the first repeat" if split.scheme == "kfold" and split.repeats > 1 else ""
        models = f", for the {DRAWN} leading models" if len(self.ranking) > DRAWN else ""
        binned = ", from their scores in about 4,000 bins" if self.record.counts else ""
        return f"All test predictions{first} together{models}{binned}."
