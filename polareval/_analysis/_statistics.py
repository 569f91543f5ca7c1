"""A record's summary and comparisons, by the method that fits how its rows were split."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from polareval._analysis._fold_analysis import FoldAnalysis
from polareval._analysis._item_analysis import ItemAnalysis
from polareval._analysis._method import pooling_caveat
from polareval._analysis._ranking import Draws
from polareval._analysis._row_analysis import RESAMPLES, RowAnalysis, pooled_rows
from polareval._analysis._side_by_side import Shared
from polareval._analysis._slice_analysis import SliceAnalysis
from polareval._core.columns import Column, Columns, as_list, col, name_of, sources
from polareval._core.frames import By, free_names
from polareval._core.options import check_share, listing, quoted, suggestion
from polareval._record import FIT, PREDICTION_COLUMNS, SUMMARY, Record, spelling_notes
from polareval.compare import (
    GAPS,
    MARGIN,
    PAIRWISE,
    between_columns,
    gaps_of,
    implied_error,
    name_of_test,
    pairwise,
    widened_pairs,
    with_margin,
    with_second,
)
from polareval.errors import InputError
from polareval.intervals import FLAT, Sample, from_places, widened
from polareval.metrics import Metric, OnThresholds

_SORTED_ROWS = 5_000
Analysis = FoldAnalysis | ItemAnalysis | RowAnalysis | SliceAnalysis


@dataclass(frozen=True, eq=False)
class Known:
    """Tables that were computed earlier for the record's own metrics, at `level`."""

    scores: pl.DataFrame
    estimates: pl.DataFrame
    comparisons: pl.DataFrame
    level: float


class Statistics:
    """Computes on demand, and remembers what is not sliced."""

    def __init__(self, record: Record, known: Known | None = None) -> None:
        self.record, self._pools = record, record.pooled
        self._shared = Shared(record)
        self.scores = self._scores() if known is None else known.scores
        self._analyses: dict[str, Analysis] = {}
        self._summaries: dict[tuple[str, float], pl.DataFrame] = {}
        self._comparisons: dict[tuple[str, float], pl.DataFrame] = {}
        if known is not None:
            for metric in record.problem.metrics:
                own = pl.col("metric") == metric.name
                self._summaries[metric.name, known.level] = known.estimates.filter(own)
                self._comparisons[metric.name, known.level] = known.comparisons.filter(own).drop("metric")

    def _scores(self) -> pl.DataFrame:
        record, metrics, known = self.record, self.record.problem.metrics, {}
        # Many rows are worth sorting here, for the intervals and tests to come.
        if record.is_one_test and not record.failed and record.fits["test_rows"][0] > _SORTED_ROWS:
            for metric in metrics:
                if isinstance(metric.form, OnThresholds):
                    values = from_places(self._shared.sample(metric, ()), metric)
                    if values is not None:
                        known[metric.name] = pl.Series(values[:, 0], nan_to_null=True)
        return record.score(metrics, known=known)

    @cached_property
    def pooling(self) -> "Statistics":
        """The statistics of the test rows of all folds as one set."""
        if self._pools or self.record.problem.of_items or not self.record.succeeded:
            return self
        pooling = copy.copy(self)
        pooling._pools, pooling._analyses, pooling._summaries, pooling._comparisons = True, {}, {}, {}
        return pooling

    def _check_threshold(self, metric: Metric) -> None:
        if self.record.facts.needs_threshold and self.record.problem.reads(metric) == "prediction":
            raise InputError(
                f"the scores lie outside [0, 1], so 0.5 is no threshold for metric {metric.name!r}. "
                f"Give it one: pe.metrics.get({metric.name!r}, threshold=...)."
            )

    def _analysis(self, metric: Metric, slices: Sequence[pl.Expr] = ()) -> Analysis:
        record, kept = self.record, not slices and metric in self.record.problem.metrics
        if kept and metric.name in self._analyses:
            return self._analyses[metric.name]
        self._check_threshold(metric)
        analysis: Analysis
        if record.problem.of_items:
            analysis = ItemAnalysis(record, metric, slices)
        elif self._pools:
            analysis = RowAnalysis(record, metric, slices, shared=self._shared)
        elif slices:
            analysis = SliceAnalysis(record, metric, slices)
        else:
            scores = self.scores.filter(pl.col("metric") == metric.name) if kept else record.score([metric])
            analysis = FoldAnalysis(record, metric, slices, scores)
        if kept:
            self._analyses[metric.name] = analysis
        return analysis

    def _carried(self, role: str, wanted: Columns, results: Sequence[str]) -> list[Column]:
        """A name means the carried column, and gains an underscore if one of `results` has it."""
        columns, renamed = self.record.columns, self.record.facts.renamed
        for name in sources(wanted):
            if name not in columns and name not in renamed:
                raise InputError(
                    f"{role} column {name!r} was not carried into the results. Name it in by= or keep= of evaluate or "
                    f"from_predictions. {suggestion(name, columns)}"
                )
        carried = {name: name for name in columns if name not in PREDICTION_COLUMNS} | dict(renamed)
        free = free_names([name_of(column) for column in as_list(wanted)], results)
        return [
            col(carried[name]).alias(free.get(name, name)) if isinstance(name, str) and name in carried else name
            for name in as_list(wanted)
        ]

    def _by(self, by: Columns, results: Sequence[str]) -> By:
        return By(self.record.predictions, self._carried("by", by, results), results)

    def _used(self, analysis: Analysis, by: By, model: str | None = None) -> pl.LazyFrame:
        """The predictions that the estimates rest on."""
        rows = self.record.tested(by.exprs, model)
        if isinstance(analysis, ItemAnalysis | RowAnalysis) or analysis.unscored.is_empty():
            return rows
        return rows.join(analysis.unscored.lazy(), on=[*by.keys, *FIT], how="anti", nulls_equal=True)

    def _model_rows(self, analysis: Analysis, metric: Metric, by: By, place: int) -> Sample:
        record, problem = self.record, self.record.problem
        columns = [*by.keys, "row", *problem.known_columns]
        own = self._used(analysis, by, record.models[place])
        if record.facts.split.scheme == "kfold":  # each repeat tests the same rows
            own = own.filter(pl.col("repeat") == 0)
        table = own.select(*columns, pl.col(problem.reads(metric)).alias("0")).collect(engine="in-memory")
        once = record.facts.split.scheme == "kfold" and record.groups is None
        if not once and (units := record.units(table["row"])) is not None:
            table = table.with_columns(group=units)
        return Sample(table, by.keys, 1, problem.positive)

    def _counted(self, rows: pl.LazyFrame, by: By) -> pl.DataFrame:
        count = pl.col("row").n_unique() if self.record.repeated else pl.len()
        return rows.group_by(*by.keys, "model").agg(rows=count.cast(pl.Int64)).collect()

    @cached_property
    def _all_counted(self) -> pl.DataFrame:
        rows = self.record.tested()
        if not (
            self.record.repeated or self.record.failed or self.record.problem.weighted or self.record.problem.of_items
        ):
            return self.record.fits.group_by("model").agg(rows=pl.col("test_rows").sum())
        if self.record.facts.split.scheme == "kfold" and not self.record.failed:
            return rows.filter(pl.col("repeat") == 0).group_by("model").agg(rows=pl.len().cast(pl.Int64)).collect()
        return self._counted(rows, self._by(None, SUMMARY))

    def _estimates(self, metric: Metric, level: float, by: By, given: pl.DataFrame | None = None) -> pl.DataFrame:
        """`given` stands in for the analysis's own summary."""
        analysis = self._analysis(metric, by.exprs)
        table = (analysis.summary(level) if given is None else given).sort(*by.keys, "i", nulls_last=True)
        table = table.with_columns(
            pl.col("lower", "upper").fill_nan(None).clip(*metric.bounds),
            pl.col("standard_error").fill_nan(None),
            model=pl.lit(pl.Series(self.record.models)).gather(pl.col("i")),
            metric=pl.lit(metric.name),
        )
        stand_in = pl.when(pl.col("lower").is_null()).then(pl.lit("no interval")).otherwise(pl.lit("Wilson interval"))
        if isinstance(analysis, ItemAnalysis):
            table = widened(table, by.keys, analysis.model_rows, analysis.bounded_as, level)
        else:
            table = widened(table, by.keys, partial(self._model_rows, analysis, metric, by), metric, level)
        if table["flat"].any():
            table = table.with_columns(
                method=pl.when(FLAT).then(pl.format("{}; no spread, so {}", "method", stand_in)).otherwise("method")
            )
        whole = not by.keys and (isinstance(analysis, ItemAnalysis | RowAnalysis) or analysis.unscored.is_empty())
        on = [*by.keys, "model"]
        same_rows = isinstance(analysis, RowAnalysis) and self.record.is_one_test and not self.record.failed
        if whole:
            counts = self._all_counted
        elif same_rows:
            assert isinstance(analysis, RowAnalysis)
            sizes = analysis.sample.aggregate(rows=pl.len().cast(pl.Int64))
            counts = sizes.join(self.record.fits.select("model"), how="cross").select(*on, "rows")
        else:
            counts = self._counted(self._used(analysis, by), by)
        if table["estimate"].has_nulls() and not same_rows:
            # Without an estimate, `rows` counts the rows that gave none.
            counts = pl.concat([counts, self._counted(self.record.tested(by.exprs), by)]).unique(on, keep="first")
        table = table.join(counts, on=on, how="left", nulls_equal=True, maintain_order="left")
        return table.select(*by.keys, *SUMMARY[:-1], pl.col("rows").fill_null(0), "standard_error", "complete", "i")

    def estimates(self, metric: Metric, level: float = 0.95) -> pl.DataFrame:
        """The summary of one metric, with `standard_error`, and `complete` for a model that may win."""
        check_share("level", level)
        if metric not in self.record.problem.metrics:
            return self._estimates(metric, level, self._by(None, SUMMARY))
        if (metric.name, level) not in self._summaries:
            self._summaries[metric.name, level] = self._estimates(metric, level, self._by(None, SUMMARY))
        return self._summaries[metric.name, level]

    @cached_property
    def _with_holes(self) -> ItemAnalysis | None:
        analysis = self._analysis(self.record.problem.metrics[0]) if self.record.problem.of_items else None
        return analysis if isinstance(analysis, ItemAnalysis) and analysis.has_holes else None

    @property
    def adjusts(self) -> bool:
        """Whether models lack items, so that they are ranked by other estimates than the summary's."""
        return self._with_holes is not None

    def standing(self, metric: Metric, level: float = 0.95) -> pl.DataFrame:
        """The `estimates` that models are ranked and chosen by: adjusted for the items' difficulty, if some are lacking."""
        if self._with_holes is None:
            return self.estimates(metric, level)
        check_share("level", level)
        return self._estimates(metric, level, self._by(None, SUMMARY), self._with_holes.adjusted(level))

    def standing_pairs(self, metric: Metric) -> pl.DataFrame:
        """The comparisons behind ranks and ties. A pair whose shared items lean against the standing shows nothing."""
        pairs = self.compare(metric)
        if not self.adjusts:
            return pairs
        table = self.standing(metric)
        a, b = (pl.col(side).replace_strict(table["model"], table["estimate"]) for side in "ab")
        return pairs.with_columns(pl.when((a - b) * pl.col("difference") > 0).then(pl.col("p_value", "p_adjusted")))

    def summary(self, metrics: Sequence[Metric], by: Columns, level: float) -> pl.DataFrame:
        check_share("level", level)
        slices = self._by(by, SUMMARY)
        with self._shared.among_metrics(slices.exprs, len(metrics)):
            if slices.keys:
                tables = [self._estimates(metric, level, slices) for metric in metrics]
            else:
                tables = [self.estimates(metric, level) for metric in metrics]
        ordered = pl.concat(tables).sort(*slices.keys, "i", nulls_last=True, maintain_order=True)
        return slices.restore(ordered.lazy()).collect()

    def _pairs(self, metric: Metric, slices: By, level: float) -> pl.DataFrame:
        analysis = self._analysis(metric, slices.exprs)
        if isinstance(analysis, ItemAnalysis):
            return analysis.pairs(level)
        rows = partial(self._model_rows, analysis, metric, slices)
        return widened_pairs(analysis.pairs(level), slices.keys, rows, metric, level)

    def compare(
        self,
        metric: Metric,
        by: Columns = None,
        level: float = 0.95,
        against: str | None = None,
        margin: float | None = None,
    ) -> pl.DataFrame:
        check_share("level", level)
        slices = self._by(by, PAIRWISE if margin is None else (*PAIRWISE, *MARGIN))
        kept = not slices.keys and metric in self.record.problem.metrics and against is None and margin is None
        if kept and (metric.name, level) in self._comparisons:
            return self._comparisons[metric.name, level]
        pairs = self._pairs(metric, slices, level)
        if against is not None:
            pairs = with_second(pairs, against)
        if margin is not None:
            pairs = with_margin(pairs, margin, metric.higher_is_better, level)
        table = pairwise(pairs, name_of_test(pl.col("test")), slices)
        if kept:
            self._comparisons[metric.name, level] = table
        return table

    def errors(self, metric: Metric) -> pl.DataFrame:
        """`a, b, standard_error` of each difference, and the `rows` that it rests on."""
        pairs = self._pairs(metric, self._by(None, PAIRWISE), 0.95).sort("i", "j")
        rows = pl.lit(self.estimates(metric)["rows"])
        shared = (
            pl.col("rows") if "rows" in pairs else pl.min_horizontal(rows.gather(pl.col("i")), rows.gather(pl.col("j")))
        )
        return pairs.select("a", "b", standard_error=implied_error(pairs, 0.95), rows=shared)

    def _whole(self, metric: Metric) -> FoldAnalysis | ItemAnalysis | RowAnalysis:
        analysis = self._analysis(metric)
        assert not isinstance(analysis, SliceAnalysis)
        return analysis

    def draws(self, metric: Metric, resamples: int, seed: int) -> Draws:
        """Resamples of the estimates, with the variance that `compare` uses."""
        return self._whole(metric).draws(resamples, seed)

    def in_and_out(self, metric: Metric, resamples: int, seed: int) -> Draws:
        return self._whole(metric).in_and_out(resamples, seed)

    def gaps(self, metric: Metric, model: str, between: Columns, by: Columns, level: float) -> pl.DataFrame:
        """One model's slices against each other, on its test rows from all folds together."""
        check_share("level", level)
        self._check_threshold(metric)
        record, within = self.record, self._by(by, GAPS)
        exprs, names = between_columns(record.predictions, self._carried("between", between, ()))
        sample = pooled_rows(record, model, metric, [*within.exprs, *exprs])
        table = gaps_of(sample, metric, within, names, resamples=RESAMPLES, seed=record.facts.split.seed, level=level)
        caveat = pooling_caveat(record)
        return table if caveat is None else table.with_columns(pl.col("test") + f" ({caveat})")

    def cautions(self, failure: str = "it cannot win") -> list[str]:
        """What a reader must know about failed fits and undefined scores."""
        if self._with_holes is not None:
            return self._with_holes.cautions()
        record, notes = self.record, spelling_notes(self.record.problem.classes)
        if not record.failed and not self.scores["value"].has_nulls():
            return notes + self.bias(record.problem.metrics)
        errors = record.fits.group_by("model", maintain_order=True).agg(
            pl.col("error").count().alias("count"), pl.len(), pl.col("error").drop_nulls().first()
        )
        for model, count, fits, error in errors.filter(pl.col("count") > 0).rows():
            notes.append(f"model {quoted(model)} failed in {count} of {fits} fits, so {failure}. First error: {error}")
        null = pl.col("value").is_null()
        scores = self.scores.filter(~pl.col("model").is_in(record.failed))
        holes = scores.with_columns(everywhere=null.all().over("metric", "repeat", "fold")).filter(null)
        for (name, everywhere), rows in holes.group_by("metric", "everywhere", maintain_order=True):
            count = rows.n_unique(["repeat", "fold"])
            where = "the test rows" if record.pooled else f"{count} {'fold' if count == 1 else 'folds'}"
            if everywhere:
                left_out = record.tested().join(rows.lazy(), on=FIT, how="semi")
                size = left_out.select(pl.col("row").n_unique()).collect().item()
                held = "" if record.pooled else f" Rows left out: {size:,}."
                notes.append(f"{name} is undefined for every model on {where}, left out of its estimate.{held}")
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
