"""A record's summary and comparisons, by the method that fits how its rows were split."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from polareval._core.columns import Columns
from polareval._core.frames import By
from polareval._core.options import check_share, listing, quoted
from polareval.compare._pairs import PAIRWISE, pairwise
from polareval.errors import InputError
from polareval.experiment._fold_analysis import FoldAnalysis
from polareval.experiment._inputs import spelling_notes
from polareval.experiment._problem import SUMMARY
from polareval.experiment._record import Record
from polareval.experiment._row_analysis import RowAnalysis
from polareval.metrics import Metric


class Statistics:
    """Computes on demand, and remembers what is not sliced."""

    def __init__(self, record: Record, scores: pl.DataFrame | None = None) -> None:
        self.record = record
        self.scores = record.score(record.problem.metrics) if scores is None else scores
        self._analyses: dict[str, FoldAnalysis | RowAnalysis] = {}
        self.summaries: dict[tuple[str, float], pl.DataFrame] = {}
        self.comparisons: dict[tuple[str, float], pl.DataFrame] = {}

    def _analysis(self, metric: Metric, slices: Sequence[pl.Expr] = ()) -> FoldAnalysis | RowAnalysis:
        record, kept = self.record, not slices and metric in self.record.problem.metrics
        if kept and metric.name in self._analyses:
            return self._analyses[metric.name]
        if record.facts.get("needs_threshold") and record.problem.reads(metric) == "prediction":
            raise InputError(
                f"the scores lie outside [0, 1], so 0.5 is no threshold for metric {metric.name!r}. "
                f"Give it one: pe.metrics.get({metric.name!r}, threshold=...)."
            )
        analysis: FoldAnalysis | RowAnalysis
        if record.pooled:
            analysis = RowAnalysis(record, metric, slices)
        else:
            scores = self.scores.filter(pl.col("metric") == metric.name) if kept else record.score([metric], slices)
            analysis = FoldAnalysis(record, metric, slices, scores)
        if kept:
            self._analyses[metric.name] = analysis
        return analysis

    def _tested(self, by: By) -> pl.DataFrame:
        rows = self.record.predictions.lazy().group_by(*by.exprs, "model")
        repeated = self.record.fits["repeat"].n_unique() > 1
        return rows.agg(rows=(pl.col("row").n_unique() if repeated else pl.len()).cast(pl.Int64)).collect()

    @cached_property
    def _whole(self) -> tuple[By, pl.DataFrame]:
        by = By(self.record.predictions, None, SUMMARY)
        return by, self._tested(by)

    def _estimates(self, metric: Metric, level: float, by: By, tested: pl.DataFrame) -> pl.DataFrame:
        table = self._analysis(metric, by.exprs).summary(level).sort(*by.keys, "i", nulls_last=True)
        table = table.with_columns(
            pl.col("lower", "upper").fill_nan(None).clip(*metric.bounds),
            pl.col("standard_error").fill_nan(None),
            model=pl.lit(pl.Series(self.record.models)).gather(pl.col("i")),
            metric=pl.lit(metric.name),
        ).join(tested, on=[*by.keys, "model"], how="left", nulls_equal=True, maintain_order="left")
        return table.select(*by.keys, *SUMMARY[:-1], pl.col("rows").fill_null(0), "standard_error", "complete", "i")

    def estimates(self, metric: Metric, level: float = 0.95) -> pl.DataFrame:
        """The summary of one metric, with `standard_error`, and `complete` for a model that may win."""
        check_share("level", level)
        if metric not in self.record.problem.metrics:
            return self._estimates(metric, level, *self._whole)
        if (metric.name, level) not in self.summaries:
            self.summaries[metric.name, level] = self._estimates(metric, level, *self._whole)
        return self.summaries[metric.name, level]

    def summary(self, metrics: Sequence[Metric], by: Columns, level: float) -> pl.DataFrame:
        check_share("level", level)
        slices = By(self.record.predictions, by, SUMMARY)
        if slices.keys:
            tested = self._tested(slices)
            tables = [self._estimates(metric, level, slices, tested) for metric in metrics]
        else:
            tables = [self.estimates(metric, level) for metric in metrics]
        ordered = pl.concat(tables).sort(*slices.keys, "i", nulls_last=True, maintain_order=True)
        return slices.restore(ordered.lazy()).collect()

    def compare(self, metric: Metric, by: Columns = None, level: float = 0.95) -> pl.DataFrame:
        check_share("level", level)
        slices = By(self.record.predictions, by, PAIRWISE)
        kept = not slices.keys and metric in self.record.problem.metrics
        if kept and (metric.name, level) in self.comparisons:
            return self.comparisons[metric.name, level]
        table = pairwise(self._analysis(metric, slices.exprs).pairs(level), pl.col("test"), slices)
        if kept:
            self.comparisons[metric.name, level] = table
        return table

    def cautions(self) -> list[str]:
        """What a reader must know about failed fits and undefined scores."""
        record, notes = self.record, spelling_notes(self.record.problem.classes)
        errors = record.fits.group_by("model", maintain_order=True).agg(
            pl.col("error").count().alias("count"), pl.len(), pl.col("error").drop_nulls().first()
        )
        for model, count, fits, error in errors.filter(pl.col("count") > 0).rows():
            notes.append(
                f"model {quoted(model)} failed in {count} of {fits} fits, so it cannot win. First error: {error}"
            )
        null = pl.col("value").is_null()
        scores = self.scores.filter(~pl.col("model").is_in(record.failed))
        holes = scores.with_columns(everywhere=null.all().over("metric", "repeat", "fold")).filter(null)
        for (name, everywhere), rows in holes.group_by("metric", "everywhere", maintain_order=True):
            count = rows.n_unique(["repeat", "fold"])
            where = "the test rows" if record.pooled else f"{count} fold{'s' * (count > 1)}"
            if everywhere:
                notes.append(f"{name} is undefined for every model on {where}, left out of its estimate.")
            else:
                models = listing(rows["model"].unique(maintain_order=True))
                notes.append(f"{name} is undefined on {where} for {models}, which cannot win by that metric.")
        return notes + self.bias(record.problem.metrics)

    def bias(self, metrics: Sequence[Metric]) -> list[str]:
        ranking = [metric.name for metric in metrics if metric.needs == "score"]
        if self.record.design != "leave_one_out" or not ranking:
            return []
        return [
            f"{listing(ranking)} on pooled leave-one-out predictions is biased: leaving a row out moves the model "
            "away from its class, so a baseline gets an AUC of 0. Use KFold for ranking metrics."
        ]
