"""A record's summary and comparisons as tables. Every figure in them comes from one `Estimates` per metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from polareval._analysis._method import in_brackets, method_name
from polareval._analysis._selection import Rule, choose, eligible
from polareval._analysis._sources import FoldScores, HeldRows, check_shared, differing_columns
from polareval._analysis._streamed import StreamedRows, score_table
from polareval._core.columns import Column, Columns, as_list, col, name_of, sources
from polareval._core.frames import By, free_names
from polareval._core.options import check_choice, check_number, check_share, suggestion
from polareval._inference import (
    ADJUSTED,
    GAPS,
    MARGIN,
    PAIRWISE,
    Measured,
    between_columns,
    gap_table,
    pair_table,
    slice_pairs,
    with_keys,
    with_margin,
)
from polareval._kinds import PREDICTION_COLUMNS
from polareval._record import Record, is_computable
from polareval.errors import InputError
from polareval.metrics import Metric

_ALWAYS_PAIRED = 12  # models, up to which the pairs cost too little to leave for later
_STORED_LEVEL = 0.95
SUMMARY = ("model", "metric", "estimate", "lower", "upper", "method", "folds", "rows")


@dataclass(frozen=True, eq=False)
class StoredTables:
    """What a saved folder shows for its own metrics, at the level 0.95.

    `decides` is False if those were not the estimates that the models were ranked by.
    """

    scores: pl.DataFrame
    summary: pl.DataFrame
    estimates: pl.DataFrame
    comparisons: pl.DataFrame
    decides: bool = True


class Statistics:
    """Computes on demand, and remembers what is not sliced. `pooled` overrules the record's variance."""

    def __init__(
        self,
        record: Record,
        stored: StoredTables | None = None,
        pooled: bool | None = None,
        resamples: int | None = None,
    ) -> None:
        self.record, self.stored = record, stored
        self.pooled = record.is_one_set or (record.facts.variance == "rows" if pooled is None else pooled)
        self.held = HeldRows(record, resamples)
        self.streamed = None if record.counts is None else StreamedRows(record)
        self._measured: dict[str, Measured] = {}
        self._tables: dict[tuple[str, str, float], pl.DataFrame] = {}

    @cached_property
    def _other(self) -> "Statistics":
        return Statistics(self.record, pooled=not self.pooled)

    def pooling(self, pooled: bool | None) -> "Statistics":
        return self if pooled in (None, self.pooled) or self.record.is_one_set else self._other

    @cached_property
    def scores(self) -> pl.DataFrame:
        record, metrics = self.record, self.record.problem.metrics
        if self.stored is not None:
            return self.stored.scores
        if record.is_one_set:
            return score_table(record, {metric.name: self.values(metric) for metric in metrics})
        return record.score(metrics) if self.streamed is None else self.streamed.fold_scores()

    def can_measure(self, metric: Metric) -> bool:
        """False if a saved folder lacks the metric's code, or both its counts and the predictions."""
        return is_computable(metric) and (
            self.streamed is None or self.streamed.has(metric) or self.record.has_predictions
        )

    def _check_threshold(self, metric: Metric) -> None:
        if self.record.facts.needs_threshold and self.record.problem.reads(metric) == "prediction":
            raise InputError(
                f"the scores lie outside [0, 1], so 0.5 is no threshold for metric {metric.name!r}. "
                f"Give it one: pe.metrics.get({metric.name!r}, threshold=...)."
            )

    def measured(self, metric: Metric, slices: Sequence[pl.Expr] = (), *, paired: bool = True) -> Measured:
        record, kept = self.record, not slices and metric in self.record.problem.metrics
        known = self._measured.get(metric.name) if kept else None
        if known is not None and (known.estimates.pairs is not None or not paired):
            return known
        self._check_threshold(metric)
        found = self._measure(metric, slices, paired or (kept and len(record.models) <= _ALWAYS_PAIRED))
        if kept:
            self._measured[metric.name] = found
        return found

    def _measure(self, metric: Metric, slices: Sequence[pl.Expr], paired: bool) -> Measured:
        record = self.record
        if record.problem.source != "rows":
            check_shared(slices)
            return record.problem.measured(record, metric, slices, paired)
        if self.pooled:
            return (self.streamed or self.held).measure(metric, slices, paired)
        rows = self.streamed and self.streamed.held("the mean of the folds does not stream", "Leave out pooled=False.")
        return FoldScores(rows.record if rows else record).measure(metric, slices, paired)

    def values(self, metric: Metric) -> np.ndarray:
        """Each model's estimate. No bootstrap is run for it."""
        record = self.record
        held = self.pooled and self.streamed is None and record.problem.source == "rows" and record.apparent is None
        if not held or metric.name in self._measured or (values := self.held.values(metric)) is None:
            return self.measured(metric, paired=False).estimates.values[0]
        return np.where(np.isin(record.models, record.failed), np.nan, values)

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

    def slices_of(self, by: Columns, results: Sequence[str]) -> By:
        return By(self.record.predictions, self._carried("by", by, results), results)

    def table_of(self, measured: Measured, metric: Metric, level: float) -> pl.DataFrame:
        """The slices' keys, the columns of the summary, `standard_error`, and `complete` for a model that may win."""
        record, estimates = self.record, measured.estimates
        values, (lower, upper) = estimates.values, estimates.intervals(level)
        complete = measured.complete & (metric.higher_is_better is not None)
        method = method_name(estimates.test, record.problem.source) + in_brackets(measured.caveat)
        methods = np.array(
            [method + (f"; {measured.remarks[n]}" if n in measured.remarks else "") for n in range(len(values.T))],
            object,
        )
        stand_in = np.where(np.isnan(lower), "; no spread, so no interval", "; no spread, so Wilson interval").astype(
            object
        )
        methods = methods + np.where(estimates.flat & ~estimates.binomial, stand_in, "")
        methods = methods + np.where(np.isnan(values) | measured.complete, "", "; incomplete, cannot win").astype(
            object
        )
        failed = np.isin(record.models, record.failed)
        counts = {
            name: np.where(failed, 0, own).astype(np.int64)
            for name, own in (("folds", measured.folds), ("rows", measured.rows))
        }
        columns: dict[str, np.ndarray] = {
            "estimate": values,
            "lower": lower,
            "upper": upper,
            **counts,
            "standard_error": estimates.errors + 0 * values,
        }
        columns["complete"] = ~np.isnan(values) & complete
        if measured.plain_means is not None:
            columns["plain_mean"] = measured.plain_means
        table = pl.DataFrame(
            {
                "model": record.models * len(values),
                "metric": [metric.name] * values.size,
                "method": methods.ravel().tolist(),
            }
            | {name: np.broadcast_to(own, values.shape).ravel() for name, own in columns.items()},
            nan_to_null=True,
        )
        return with_keys(table, measured.keys)

    def _is_stored(self, metric: Metric, level: float) -> bool:
        return self.stored is not None and level == _STORED_LEVEL and metric in self.record.problem.metrics

    def estimates(self, metric: Metric, level: float = 0.95) -> pl.DataFrame:
        """The table that models are ranked and chosen by: that of `table_of`, for all the rows."""
        check_share("level", level)
        if self.stored is not None and self.stored.decides and self._is_stored(metric, level):
            return self.stored.estimates.filter(metric=metric.name)
        if metric not in self.record.problem.metrics:
            return self.table_of(self.measured(metric, paired=False), metric, level)
        if (key := ("estimates", metric.name, level)) not in self._tables:
            self._tables[key] = self.table_of(self.measured(metric, paired=False), metric, level)
        return self._tables[key]

    def _summary_of(self, metric: Metric, by: By, level: float) -> pl.DataFrame:
        if not by.keys:
            shown = self.stored is not None and self._is_stored(metric, level)
            return (
                self.stored.summary.filter(metric=metric.name)
                if self.stored and shown
                else self.estimates(metric, level)
            )
        if not (differing_columns(by.exprs) and self.pooled and self.record.problem.source == "rows"):
            return self.table_of(self.measured(metric, by.exprs, paired=False), metric, level)
        tables = []  # each model has slices of its own
        record = (
            self.streamed.held("these slices were not counted", "Use carried columns.").record
            if self.streamed
            else self.record
        )
        for name in record.succeeded:
            own, keys = record.alone(name, by.exprs)
            alone = Statistics(own, pooled=True)
            tables.append(alone.table_of(alone.measured(metric, keys, paired=False), metric, level))
        return pl.concat(tables)

    def summary(self, metrics: Sequence[Metric], by: Columns, level: float) -> pl.DataFrame:
        check_share("level", level)
        slices = self.slices_of(by, (*SUMMARY, "plain_mean") if self.record.lacks_items else SUMMARY)
        with self.held.sharing():
            tables = [self._summary_of(metric, slices, level) for metric in metrics]
        slices.results = [name for name in slices.results if name in tables[0]]
        table = pl.concat(own.select(*slices.keys, *slices.results) for own in tables).lazy()
        place = pl.col("model").cast(pl.Enum(self.record.models))
        return slices.restore(table.sort(*slices.keys, place, nulls_last=True, maintain_order=True)).collect(
            engine="in-memory"
        )

    def differences(
        self, metric: Metric, slices: Sequence[pl.Expr] = (), level: float = 0.95, against: str | None = None
    ) -> pl.DataFrame:
        """The table of `pair_table`."""
        return self.differences_of(self.measured(metric, slices), level, against)

    def differences_of(self, measured: Measured, level: float, against: str | None) -> pl.DataFrame:
        test = measured.estimates.test + in_brackets(measured.caveat)
        return pair_table(measured.estimates, self.record.models, measured.keys, test, level, against)

    def pairs(self, metric: Metric, level: float = 0.95) -> pl.DataFrame:
        """The one family of tests behind ties, ranks and statuses: all pairs, or the champion's, on all the rows."""
        if self.stored is not None and self.stored.decides and self._is_stored(metric, level):
            return self.stored.comparisons.filter(metric=metric.name).drop("metric")
        if metric not in self.record.problem.metrics:
            return self.differences(metric, level=level, against=self.champion).select(*PAIRWISE, *ADJUSTED)
        if (key := ("pairs", metric.name, level)) not in self._tables:
            self._tables[key] = self.differences(metric, level=level, against=self.champion).select(
                *PAIRWISE, *ADJUSTED
            )
        return self._tables[key]

    @property
    def champion(self) -> str | None:
        """That of the record, unless it failed in a fit."""
        champion = self.record.facts.champion
        return None if champion in self.record.failed else champion

    def winner(self, metric: Metric, rule: Rule, alpha: float = 0.05) -> str:
        """The model that the rule picks. Against a champion, only those that are shown to be better take part."""
        table, champion = self.estimates(metric), self.champion
        if champion is not None and champion in eligible(table)["model"]:
            better = self.pairs(metric).filter(pl.col("p_adjusted") < alpha, pl.col("difference") * metric.sign > 0)
            challengers = eligible(table).filter(pl.col("model").is_in(better["a"].implode()))
            table = challengers if len(challengers) else table.filter(model=champion)
        return choose(table, metric, rule)[0]

    def compare(
        self,
        metric: Metric,
        by: Columns = None,
        level: float = 0.95,
        against: str | None = None,
        margin: float | None = None,
    ) -> pl.DataFrame:
        check_share("level", level)
        if against is not None:
            check_choice("against", against, self.record.models)
        if margin is not None:
            check_number("margin", margin)
        slices = self.slices_of(by, (*PAIRWISE, *ADJUSTED, *(() if margin is None else MARGIN)))
        if not slices.keys and against in (None, self.champion) and margin is None:
            if self.stored is not None and self._is_stored(metric, level):
                return self.stored.comparisons.filter(metric=metric.name).drop("metric")
            return self.pairs(metric, level)
        table = self.differences(metric, slices.exprs, level, against or self.champion)
        if margin is not None:
            table = with_margin(table, margin, metric.sign > 0, level)
        return slices.restore(table.lazy()).collect(engine="in-memory")

    def gaps(
        self, metric: Metric, model: str, between: Columns, by: Columns, level: float, reference: object
    ) -> pl.DataFrame:
        """One model's slices against each other, on its test rows from all folds together."""
        check_share("level", level)
        self._check_threshold(metric)
        held = self.streamed.held("gaps do not stream", "summary(by=) does.") if self.streamed else self.held
        within, (exprs, names) = (
            self.slices_of(by, GAPS),
            between_columns(held.record.predictions, self._carried("between", between, ())),
        )
        own, slices = held.record.alone(model, [*within.exprs, *exprs])
        rows = HeldRows(own)
        with rows.sharing():
            pairs = slice_pairs(rows.sample(metric, slices)[0], within, names, reference)
            measured = rows.measure(metric, slices, False, correlated=True)
        return gap_table(measured.estimates, pairs, within, metric.name, level, in_brackets(measured.caveat))
