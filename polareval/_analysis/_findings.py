"""All that is known of one comparison. `Results` is its public face; the report and the storage read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from polareval._analysis._method import method_of
from polareval._analysis._selection import Rule, Selection, choose, select
from polareval._analysis._statistics import Statistics
from polareval._core.columns import Columns, sources
from polareval._core.learner import Model
from polareval._core.options import check_choice, check_share
from polareval._core.warn import warn
from polareval._record import Metrics, Record, listed
from polareval.errors import InputError
from polareval.metrics import Metric


@dataclass(frozen=True, eq=False)
class Final:
    """The winner, refitted and scored once on rows that nothing else touched. `model` is None after `load`."""

    name: str
    model: Model | None = field(repr=False)
    summary: pl.DataFrame
    predictions: pl.DataFrame = field(repr=False)


def final_of(model: Model, record: Record) -> Final:
    """`record` holds the one model's predictions for the final test."""
    summary = Statistics(record).summary(record.problem.metrics, None, 0.95)
    return Final(record.models[0], model, summary, record.predictions.collect(engine="in-memory"))


@dataclass(frozen=True, eq=False)
class Findings:
    statistics: Statistics
    rule: Rule
    warnings: Sequence[str]
    final: Final | None = None

    @property
    def record(self) -> Record:
        return self.statistics.record

    @property
    def models(self) -> list[str]:
        return list(self.record.models)

    @property
    def metrics(self) -> list[Metric]:
        return list(self.record.problem.metrics)

    def metric(self, wanted: str | Metric | None) -> Metric:
        """The first metric, one of the run's by name, or any other that fits the problem."""
        metric = self.record.problem.metric(wanted)
        if absent := [name for name in sources(list(metric.columns.values())) if name not in self.record.columns]:
            raise InputError(
                f"metric {metric.name!r} reads the column {absent[0]!r}, which was not carried into the results. "
                "Name the metric in the run, or the column in by= or keep=."
            )
        for note in self.statistics.bias([] if metric in self.metrics else [metric]):
            warn(note)
        return metric

    def summary(self, by: Columns = None, *, metrics: Metrics = None, level: float = 0.95) -> pl.DataFrame:
        wanted = self.metrics if metrics is None else listed(metrics)
        return self.statistics.summary([self.metric(each) for each in wanted], by, level)

    def compare(self, metric: str | Metric | None = None, *, by: Columns = None, level: float = 0.95) -> pl.DataFrame:
        return self.statistics.compare(self.metric(metric), by, level).clone()

    def gaps(
        self, between: Columns, metric: str | Metric | None, model: str | None, by: Columns, level: float
    ) -> pl.DataFrame:
        if model is None:
            first = self.metrics[0]
            model = choose(self.statistics.estimates(first), first, self.rule)[0]
        check_choice("model", model, self.models)
        if model in self.record.failed:
            raise InputError(f"model {model!r} failed in some fits, so its test rows are incomplete. Name another.")
        return self.statistics.gaps(self.metric(metric), model, between, by, level)

    def select(self, metric: str | Metric | None = None, *, rule: Rule | None = None, alpha: float = 0.05) -> Selection:
        check_share("alpha", alpha)
        chosen = self.metric(metric)
        summary, pairs = self.statistics.estimates(chosen), self.statistics.compare(chosen)
        final = self.final.name if self.final else None
        return select(summary, pairs, method_of(self.record, chosen), chosen, rule or self.rule, alpha, final)
