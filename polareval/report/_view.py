"""What the sections of a report read from the results."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from polareval import curves
from polareval._analysis import CountedStatistics, Findings, eligible
from polareval._core.rows import are_probabilities
from polareval._record import Record
from polareval.report._condensed import condensed, curve_per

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
    def _binned(self) -> pl.DataFrame | None:
        statistics = self.results.statistics
        return statistics.binned_predictions(self.leaders) if isinstance(statistics, CountedStatistics) else None

    def _predictions(self, model: str) -> pl.LazyFrame:
        if self._binned is not None:
            return self._binned.lazy().filter(model=model)
        rows = self.record.predictions_of(model)
        # Repeats of k-fold test the same rows again, so the first stands for all.
        return rows.filter(repeat=0) if self.record.facts.split.scheme == "kfold" and self.record.repeated else rows

    def rows(self, model: str, *columns: str) -> pl.DataFrame:
        """These columns of one model's predictions, and any weight. Nothing holds those of all models."""
        wanted = columns if self.weight is None else (*columns, self.weight)
        return self._predictions(model).select(wanted).collect(engine="in-memory")

    @property
    def weight(self) -> str | None:
        return "weight" if self.record.problem.weighted or self.record.counts else None

    @cached_property
    def _extremes(self) -> pl.DataFrame:
        """The leaders' lowest and highest `score`, and the same of their `finite` scores."""
        score = pl.col("score").cast(pl.Float64)
        finite = pl.when(score.is_finite()).then(score)
        rows = pl.concat(self._predictions(name).select("score") for name in self.leaders)
        ends = rows.select(low=score.min(), high=score.max(), least=finite.min(), most=finite.max())
        low, high, least, most = ends.collect(engine="streaming").row(0)
        return pl.DataFrame({"score": [low, high], "finite": [least, most]}).cast(pl.Float64)

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the scores can be read as the probability of a positive class."""
        return self.record.problem.positive is not None and are_probabilities(self._extremes["score"])

    @cached_property
    def thresholds(self) -> tuple[list[float], float]:
        """Evenly spaced round numbers that span the scores, and their step. For probabilities, each percent."""
        low, high = self._extremes["finite"]
        if low is None or 0 <= low <= high <= 1:
            low, high = 0, 1
        digits = -math.floor(math.log10((high / 100 - low / 100) or 1) + 1e-9)
        step = 10.0**-digits * next(size for size in (1, 2, 5, 10) if (high - low) / 10.0**-digits / size <= 200)
        cuts = [round(i * step, digits) for i in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cuts, round(step, digits)

    @cached_property
    def independent(self) -> bool:
        """Whether each of a model's `rows` is fresh evidence: no row is tested twice, and none are grouped."""
        if self.record.counts or self.record.groups is not None:
            return False  # a bin's weight says nothing of how many rows it has
        rows = self.rows(self.leaders[0], "row")["row"]
        return rows.sort().n_unique() == len(rows)

    @cached_property
    def _passes(self) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        """All that is read from the leaders' scores, one model at a time: `condensed` rows, and any calibration."""
        positive, level = self.record.problem.positive, 0.95 if self.independent else None
        assert positive is not None
        stand_ins, calibrations = [], []
        for name in self.leaders:
            rows, model = self.rows(name, "truth", "score"), pl.lit(name).alias("model")
            few = condensed(rows, "score", positive, self.weight, self.thresholds[0])
            stand_ins.append(few.select(model, pl.all()))
            if self.has_probabilities:
                bins = curves.calibration(
                    rows.lazy(), "truth", "score", positive=positive, weight=self.weight, level=level
                )
                calibrations.append(bins.select(model, pl.all()).collect(engine="streaming"))
        return pl.concat(stand_ins), calibrations

    @property
    def calibration(self) -> pl.DataFrame:
        """A calibration curve per leader, with 95% intervals if the rows are `independent`."""
        return pl.concat(self._passes[1])

    def curve(self, function: Any, **options: Any) -> pl.DataFrame:
        """A curve over the threshold per leader. Of single thresholds, those in `thresholds` are exact."""
        return curve_per(self._passes[0], "model", self.leaders, function, **options)

    @property
    def scope(self) -> str:
        """Which predictions and models the curves show, in words."""
        split = self.record.facts.split
        first = " of the first repeat" if split.scheme == "kfold" and split.repeats > 1 else ""
        models = f", for the {DRAWN} leading models" if len(self.ranking) > DRAWN else ""
        binned = ", from their scores in about 4,000 bins" if self.record.counts else ""
        return f"All test predictions{first} together{models}{binned}."
