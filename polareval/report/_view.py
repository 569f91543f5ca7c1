"""What the sections of a report read from the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polareval import curves
from polareval._analysis import Findings, eligible
from polareval._core.options import brief_listing
from polareval._core.rows import are_probabilities
from polareval._inference import ranked_scores
from polareval._record import Record
from polareval.report._condensed import condensed, curve_per, downsampled_scores, swept
from polareval.report._cuts import Cut, cuts_of
from polareval.report._meanings import class_words
from polareval.report._standings import Standings
from polareval.report._steps import PERCENTS, steps

DRAWN = 8  # models per chart of curves


def _calibration(rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    """Equally wide bins or, where one of those would hold most rows, as with a rare class, equally full ones."""
    scores = rows["score"].gather_every(len(rows) // 10_000 + 1)
    weights = rows["weight"].gather_every(len(rows) // 10_000 + 1).to_numpy() if options["weight"] else None
    counts = np.bincount((scores * 10).floor().cast(pl.Int8).clip(0, 9).to_numpy(), weights)
    strategy: Any = "quantile" if counts.max() > 0.75 * counts.sum() else "uniform"
    return curves.calibration(rows.lazy(), "truth", "score", strategy=strategy, **options).collect(engine="streaming")


@dataclass(frozen=True, eq=False)
class SortedScores:
    """What one sort of a model's scores gives."""

    downsampled_scores: pl.DataFrame  # `condensed` rows
    steps: pl.DataFrame  # of the threshold control
    labels: bool  # whether each is 0 or 1
    starts_at_cut: bool  # whether that starts where the model was evaluated, and not at its best F-score
    calibration: pl.DataFrame | None  # if they are probabilities; with 95% intervals if the rows are independent


@dataclass(frozen=True, eq=False)
class View:
    standings: Standings

    @property
    def results(self) -> Findings:
        return self.standings.results

    @cached_property
    def words(self) -> dict[str, str]:
        """`positives` and `negatives`, in the data's own words."""
        return class_words(self.record.problem)

    @property
    def record(self) -> Record:
        return self.results.record

    @cached_property
    def ranking(self) -> list[str]:
        """The models that can win, best first."""
        metric = self.results.metrics[0]
        table = eligible(self.results.statistics.estimates(metric))
        return table.sort("estimate", descending=metric.sign > 0, maintain_order=True)["model"].to_list()

    @cached_property
    def leaders(self) -> list[str]:
        """The models whose curves are drawn, starting with the winner."""
        winner = list(filter(None, [self.standings.winner]))
        predicted = self.record.fits.filter(pl.col("error").is_null())["model"]
        return list(dict.fromkeys([*winner, *self.ranking] or self.record.succeeded or predicted))[:DRAWN]

    @cached_property
    def _binned(self) -> pl.DataFrame | None:
        streamed = self.results.statistics.streamed
        return None if streamed is None else streamed.binned_predictions(self.leaders)

    def _predictions(self, model: str) -> pl.LazyFrame:
        if self._binned is not None:
            return self._binned.lazy().filter(model=model)
        rows = self.record.predictions_of(model)
        if self._retested:
            return rows.with_columns(weight=self.record.problem.row_weight / pl.len().over("row"))
        # Repeats of k-fold test the same rows again, so the first stands for all.
        return rows.filter(repeat=0) if self.record.facts.split.scheme == "kfold" and self.record.repeated else rows

    @cached_property
    def _retested(self) -> bool:
        """Whether resamples or hold-outs test some rows more often than others. Each then still counts as one row."""
        return self.record.repeated and self.record.facts.split.scheme != "kfold"

    def rows(self, model: str, *columns: str) -> pl.DataFrame:
        """These columns of one model's predictions, and any weight. Nothing holds those of all models."""
        wanted = columns if self.weight is None else (*columns, self.weight)
        return self._predictions(model).select(wanted).collect(engine="in-memory")

    @property
    def weight(self) -> str | None:
        return "weight" if self.record.problem.weighted or self.record.counts or self._retested else None

    @cached_property
    def cuts(self) -> dict[str, Cut]:
        return cuts_of(self.record)

    @cached_property
    def independent(self) -> bool:
        """Whether each of a model's `rows` is fresh evidence: no row is tested twice, and none are grouped."""
        if self.record.counts or self.record.groups is not None or self.record.time is not None:
            return False  # a bin's weight says nothing of how many rows it has
        rows = self.rows(self.leaders[0], "row")["row"]
        return rows.sort().n_unique() == len(rows)

    @cached_property
    def scores(self) -> dict[str, SortedScores]:
        """All that is read from the leaders' scores, one model at a time. The problem has a positive class."""
        return {name: self._scores_of(name) for name in self.leaders}

    def final_threshold(self, model: str) -> float | None:
        """That of the final model, if this is it and it chose its own."""
        final = self.results.final
        return final.threshold if final is not None and final.name == model and self.cuts[model].own else None

    def _scores_of(self, model: str) -> SortedScores:
        positive, rows = self.record.problem.positive, self.rows(model, "truth", "score")
        assert positive is not None
        single = self.record.predictions.collect_schema()["score"] == pl.Float32
        counts = swept(rows, "score", positive, self.weight)
        few = downsampled_scores(counts, rows["score"].dtype == pl.Float32, PERCENTS)
        if self._binned is not None:
            bins = self._binned.filter(model=model).group_by(threshold="score").agg(pl.min("low"), pl.max("high"))
            counts = counts.join(bins, on="threshold", maintain_order="left")
            counts = counts.select("tp", "fp", threshold="low", highest="high")
        ends = counts.get_column("highest", default=counts["threshold"]).head(1).append(counts["threshold"].tail(1))
        calibration = None
        if are_probabilities(ends):
            level = 0.95 if self.independent else None
            calibration = _calibration(rows, positive=positive, weight=self.weight, level=level)
        # A threshold that was meant for points is no place to start for a probability, nor the reverse.
        high, low = ends if calibration is None else (1, 0)
        start = self.final_threshold(model) or self.cuts[model].typical
        near = start is not None and low - (high - low) <= start <= high + (high - low)
        labels = len(counts) <= 2 and ends.append(counts["threshold"]).cast(pl.Float64).is_in([0.0, 1.0]).all()
        return SortedScores(few, steps(counts, single, start if near else None), labels, near, calibration)

    @cached_property
    def confidences(self) -> dict[str, pl.DataFrame]:
        """For the leaders with probabilities of many classes, each row's highest `score`, and as `truth` whether it is right."""
        tables = {}
        for name in self.leaders if self.record.counts is None else ():
            rows = self.rows(name, "row", "truth", "prediction", "proba")
            shares = rows["proba"].struct.unnest()
            top, total = shares.max_horizontal(), shares.sum_horizontal()
            if ((total - 1).abs() < 0.05).all() and are_probabilities(shares.min_horizontal()) and (top < 1).any():
                tables[name] = rows.drop("proba").with_columns(
                    truth=pl.col("truth") == pl.col("prediction"), score=top.cast(pl.Float64).clip(0, 1)
                )
        return tables

    @property
    def confidence_bins(self) -> pl.DataFrame:
        level = 0.95 if self.independent else None
        each = {name: _calibration(rows, weight=self.weight, level=level) for name, rows in self.confidences.items()}
        return pl.concat(own.select(pl.lit(name).alias("model"), pl.all()) for name, own in each.items())

    @property
    def calibration_bins(self) -> pl.DataFrame:
        each = {name: scores.calibration for name, scores in self.scores.items()}
        return pl.concat(
            own.select(pl.lit(name).alias("model"), pl.all()) for name, own in each.items() if own is not None
        )

    @property
    def with_probabilities(self) -> list[str]:
        """The leaders whose scores can be read as the probability of the positive class."""
        return [name for name, scores in self.scores.items() if scores.calibration is not None]

    @property
    def why_no_probabilities(self) -> str:
        if why := self.record.problem.why_no_probabilities:
            return why
        if self.only_labels:
            return "The models give labels, or scores of 0 and 1 alone. This takes probabilities or other scores."
        return "The scores lie outside 0 to 1, so they are no probabilities. tune.Calibrated makes them so."

    @cached_property
    def ranked(self) -> list[str]:
        """The leaders whose folds score on different scales. Their scores are ranked within each fold, as for metrics."""
        record = self.record
        if record.counts is not None or record.fits["fold"].n_unique() == 1 or not record.mixes_classes:
            return []
        return [name for name in self.leaders if record.models.index(name) in self.results.statistics.held.to_rank()]

    def ranking_rows(self, model: str) -> pl.DataFrame:
        """`truth`, the scores and any weight, with the scores of all folds on one scale."""
        output = self.record.problem.output
        if model not in self.ranked:
            return self.rows(model, "truth", output)
        rows = self.rows(model, "truth", output, "repeat", "fold")
        rows = rows if self.weight is None else rows.filter(pl.col("weight") > 0)
        return rows.with_columns(
            ranked_scores(rows, output, self.results.statistics.held.to_rank()[self.record.models.index(model)])
        )

    @cached_property
    def _on_one_scale(self) -> dict[str, pl.DataFrame]:
        positive = self.record.problem.positive
        assert positive is not None
        return {name: condensed(self.ranking_rows(name), "score", positive, self.weight) for name in self.ranked}

    def curve(
        self, function: Any, models: Sequence[str] = (), *, of_ranks: bool = True, **options: Any
    ) -> pl.DataFrame:
        """A curve over the threshold for these models, or all leaders. Of single thresholds, percents are exact.

        `of_ranks` says that only the order of the scores matters to it.
        """
        names, ranked = models or self.leaders, self._on_one_scale if of_ranks else {}
        each = (
            ranked.get(name, self.scores[name].downsampled_scores).with_columns(model=pl.lit(name)) for name in names
        )
        rows = pl.concat(each, how="vertical_relaxed")
        return curve_per(rows, "model", names, function, **options)

    @property
    def scope(self) -> str:
        """Which predictions and models the curves show, in words."""
        split = self.record.facts.split
        first = " of the first repeat" if split.scheme == "kfold" and split.repeats > 1 else ""
        models = f", for the {DRAWN} leading models" if len(self.ranking) > DRAWN else ""
        binned = ", from their scores in about 4,000 bins" if self.record.counts else ""
        weighted = " A row counts as much as its weight." if self.record.problem.weighted else ""
        once = ", with each row counted once" * self._retested
        scope = f" Drawn from the test rows{first}{once}{models}{binned}." if first or once or models or binned else ""
        return f"{scope}{weighted}{self.uncorrected}"

    @property
    def uncorrected(self) -> str:
        """A sentence on figures that a bootstrap's correction does not reach."""
        return " These figures are out of bag and not corrected, so they are pessimistic." * (
            self.record.apparent is not None
        )

    @property
    def scales(self) -> str:
        """A sentence on the `ranked` models, if there are any."""
        which = f" The scores of {brief_listing(self.ranked)} are on another scale in each round of testing, so rows are ranked within their round."
        return which if self.ranked else ""

    @property
    def by_weight(self) -> str:
        """The end of a sentence on shares of rows."""
        return ", by weight" if self.record.problem.weighted else ""

    @property
    def only_labels(self) -> bool:
        """Whether every score of the leaders is 0 or 1. The problem has a positive class."""
        return all(scores.labels for scores in self.scores.values())
