"""All that is known of one comparison. `Results` is its public face; the report and the storage read it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import polars as pl

from polareval._analysis._gate import Gate, Margins, gate_of, leads_needed
from polareval._analysis._periods import Periods
from polareval._analysis._ranking import ranking, winners_curse
from polareval._analysis._selection import Rule
from polareval._analysis._statistics import Statistics
from polareval._core.columns import Columns, sources
from polareval._core.options import check_choice, check_number, check_share, check_whole, listing
from polareval._display import decimals_of
from polareval._kinds import Metrics, listed
from polareval._learning import Model, own_cut_of, own_threshold_of
from polareval._record import Record
from polareval.errors import InputError
from polareval.metrics import Metric

_WEAK = ("slice", "rows", "loss", "rest", "lower", "upper", "p_adjusted")
_CURVE = ("model", "share", "train_rows", "metric", "estimate", "lower", "upper", "train_estimate")


@dataclass(frozen=True, eq=False)
class Final:
    """The winner, refitted and scored once on rows that nothing else touched.

    It is `Results.final` of a run with a `final_test`. Those rows played no part in the choice, so its score is the one
    to quote.

    Arguments:
        name: The winner's name.
        model: The winner, fitted on all the rows outside the final test. It is None after `load`.
        summary: Its scores on the final test, with 95% intervals, in the columns of `Results.summary`.
        predictions: Its predictions for those rows, in the columns of `Results.predictions`.
        threshold: The score from which it predicts the positive class: its own, or else the run's. None if no threshold
            decides, or the loaded folder holds none.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1, 2, 3, 7, 8, 9] * 3, "late": [0, 0, 0, 1, 1, 1] * 3})
        >>> models = {"baseline": pe.models.Baseline(), "tree": pe.tree.DecisionTree()}
        >>> results = pe.evaluate(rows, "late", models, split=pe.split.KFold(3), metrics="accuracy", final_test=1 / 3)
        >>> results.final.name, results.final.summary.select("metric", "estimate", "rows").row(0)
        ('tree', ('accuracy', 1.0, 6))
    """

    name: str
    model: Model | None = field(repr=False)
    summary: pl.DataFrame
    predictions: pl.DataFrame = field(repr=False)
    threshold: float | None = None


def final_of(model: Model, record: Record) -> Final:
    """`record` holds the one model's predictions for the final test."""
    summary = Statistics(record).summary(record.problem.metrics, None, 0.95)
    threshold = None
    if record.problem.positive is not None:
        threshold = record.problem.threshold if own_threshold_of(model) is None else own_cut_of(model)
    return Final(record.models[0], model, summary, record.predictions.collect(engine="in-memory"), threshold)


def _table(name: str, table: object, columns: Sequence[str], source: str) -> pl.DataFrame:
    if not isinstance(table, pl.DataFrame) or not set(columns) <= set(table.columns):
        raise InputError(f"{name} must be the table that {source} returns, with the columns {listing(columns, 8)}.")
    return table.select(columns)


@dataclass(frozen=True, eq=False)
class Findings:
    statistics: Statistics
    rule: Rule
    warnings: Sequence[str]
    final: Final | None = None
    margin: float | None = None  # the least difference that matters, if a spec or a flag gave one
    importance: pl.DataFrame | None = None  # by the first metric, if the run asked for it
    checks: pl.DataFrame | None = None  # None if they were not run
    weak_slices: pl.DataFrame | None = None  # these two, if a spec or a report asked for them
    learning_curve: pl.DataFrame | None = None
    gate: Gate | None = None  # this and the rest, if a spec, a flag or a report asked for them
    periods: pl.DataFrame | None = None
    period_drift: pl.DataFrame | None = None
    watched: str | None = None  # whose periods those are
    slice_gaps: pl.DataFrame | None = None  # `gaps`, after the `column` that they are between
    drift: pl.DataFrame | None = None  # `between, reference, slice, column, psi, ks, p_value`
    title: str | None = None
    notes: str | None = None

    @property
    def record(self) -> Record:
        return self.statistics.record

    @property
    def models(self) -> list[str]:
        return list(self.record.models)

    @property
    def metrics(self) -> list[Metric]:
        return list(self.record.problem.metrics)

    def adding(
        self, margin: float | None, weak_slices: pl.DataFrame | None, learning_curve: pl.DataFrame | None
    ) -> "Findings":
        """With what was measured beside the run. None keeps what is there."""
        findings = self
        if margin is not None:
            check_number("margin", margin)
            findings = replace(findings, margin=margin)
        if weak_slices is not None:
            findings = replace(findings, weak_slices=_table("weak_slices", weak_slices, _WEAK, "Results.weak_slices"))
        if learning_curve is not None:
            curve = _table("learning_curve", learning_curve, _CURVE, "polareval.learning_curve")
            for column, known in (("model", self.models), ("metric", [metric.name for metric in self.metrics])):
                if absent := [name for name in curve[column].unique(maintain_order=True) if name not in known]:
                    raise InputError(
                        f"the learning curve has the {column} {absent[0]!r}, which these results lack. "
                        "Give learning_curve the models and metrics of the run."
                    )
            findings = replace(findings, learning_curve=curve)
        return findings

    def titled(self, title: str | None, notes: str | None) -> "Findings":
        """None keeps what is there."""
        if not all(isinstance(text, str | None) for text in (title, notes)):
            raise InputError("title and notes must be text. Pass frames and charts in extras=.")
        return replace(self, title=title or self.title, notes=notes or self.notes)

    def metric(self, wanted: str | Metric | None) -> Metric:
        """The first metric, one of the run's by name, or any other that fits the problem."""
        metric = self.record.problem.metric(wanted)
        if absent := [name for name in sources(list(metric.columns.values())) if name not in self.record.columns]:
            raise InputError(
                f"metric {metric.name!r} reads the column {absent[0]!r}, which was not carried into the results. "
                "Name the metric in the run, or the column in by= or keep=."
            )
        return metric

    def summary(
        self, by: Columns = None, *, metrics: Metrics = None, level: float = 0.95, pooled: bool | None = None
    ) -> pl.DataFrame:
        wanted = self.metrics if metrics is None else listed(metrics)
        return self.statistics.pooling(pooled).summary([self.metric(each) for each in wanted], by, level)

    def check_rivals(self) -> None:
        if len(self.models) < 2:
            raise InputError(
                f"a comparison needs at least 2 models, but {self.models[0]!r} is the only one. Add another."
            )

    def ranking(
        self, metric: str | Metric | None = None, *, level: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> pl.DataFrame:
        check_whole("resamples", resamples, 2)
        chosen, statistics = self.metric(metric), self.statistics
        summary, draws = statistics.estimates(chosen, level), (statistics.measured(chosen).estimates, resamples, seed)
        return ranking(summary, statistics.pairs(chosen), chosen, level, draws)

    def ranks(self) -> pl.DataFrame:
        """The ranking by the first metric, with a null `p_best`. It needs only what a saved folder holds."""
        first = self.metrics[0]
        return ranking(self.statistics.estimates(first), self.statistics.pairs(first), first, 0.95, None)

    def winners_curse(
        self,
        metric: str | Metric | None = None,
        *,
        level: float = 0.95,
        resamples: int = 1000,
        seed: int = 0,
        rule: Rule | None = None,
    ) -> pl.DataFrame:
        check_whole("resamples", resamples, 2)
        chosen, statistics, rule = self.metric(metric), self.statistics, rule or self.rule
        summary, estimates = statistics.estimates(chosen, level), statistics.measured(chosen).estimates
        return winners_curse(summary, estimates, chosen, rule, statistics.winner(chosen, rule), resamples, seed)

    def rows_needed(self, difference: float, metric: str | Metric | None, power: float, alpha: float) -> pl.DataFrame:
        self.check_rivals()
        check_number("difference", difference, -math.inf)
        check_share("power", power)
        check_share("alpha", alpha)
        if difference == 0 or power <= alpha / 2:
            raise InputError("no number of rows shows a difference of 0, or has a power below alpha. Pass larger ones.")
        errors = NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(power)  # that the difference must span
        sizes = self.statistics.estimates(chosen := self.metric(metric))
        rows = pl.min_horizontal(pl.col("a", "b").replace_strict(sizes["model"], sizes["rows"]))
        needed = (rows * (errors * pl.col("standard_error") / difference) ** 2).ceil().cast(pl.Int64, strict=False)
        return self.statistics.differences(chosen, against=self.statistics.champion).select("a", "b", rows=needed)

    def tested_model(self, model: str | None) -> str:
        """That model, or else the winner. It must have predicted every test row."""
        if model is None:
            first = self.metrics[0]
            model = self.models[0] if len(self.models) == 1 else self.statistics.winner(first, self.rule)
        check_choice("model", model, self.models)
        if model in self.record.failed:
            raise InputError(f"model {model!r} failed in some fits, so its test rows are incomplete. Name another.")
        return model

    def optimism(self) -> pl.DataFrame:
        record = self.record
        if record.apparent is None:
            raise InputError(
                "these results have no correction for optimism. Run with split=pe.split.Bootstrap(estimator='optimism')."
            )
        whole, tables = record.apparent.filter(pl.col("repeat") < 0), []
        for metric in self.metrics:
            apparent = whole.group_by("model").agg(apparent=record.problem.measure(metric))
            corrected = self.statistics.estimates(metric).select("model", "metric", corrected="estimate")
            tables.append(corrected.join(apparent, on="model", how="left"))
        table = pl.concat(tables).sort(pl.col("model").cast(pl.Enum(self.models)), maintain_order=True)
        return table.select(
            "model", "metric", "apparent", (pl.col("apparent") - pl.col("corrected")).alias("optimism"), "corrected"
        )

    def gaps(
        self,
        between: Columns,
        metric: str | Metric | None,
        model: str | None,
        by: Columns,
        level: float,
        reference: object = None,
    ) -> pl.DataFrame:
        if self.record.problem.source != "rows":
            raise InputError(
                f"gaps need a truth and a prediction per independent row, which results of {self.record.problem.read_by} lack. "
                "Use summary(by=...) for each slice's score."
            )
        model = self.tested_model(model)
        return self.statistics.gaps(self.metric(metric), model, between, by, level, reference)

    def gate_for(
        self,
        challenger: str,
        against: str | None,
        require: str,
        margin: Margins,
        metrics: Metrics,
        by: Columns,
        level: float,
    ) -> Gate:
        chosen = self.metrics[:1] if metrics is None else list(map(self.metric, listed(metrics)))
        if isinstance(margin, Mapping):
            margin = {self.metric(name).name: value for name, value in margin.items()}
        needed = dict(zip(chosen, leads_needed(require, margin, chosen), strict=True))
        return gate_of(self.statistics, challenger, against, needed, by, level)

    def in_periods(self, every: str, model: str | None, reference: object) -> Periods:
        """Those of that model, or else of the one in use, or of the winner."""
        return Periods(self.record, self.tested_model(model or self.statistics.champion), every, reference)

    def watching(self, every: str, reference: object) -> "Findings":
        """With the periods of the first metric, and their drift."""
        periods = self.in_periods(every, None, reference)
        return replace(
            self, periods=periods.table(self.metrics[0]), period_drift=periods.drift(), watched=periods.model
        )

    def decimals(self, metric: Metric) -> int:
        """With how many a metric's figures are printed, wherever they stand."""
        return decimals_of(self.statistics.estimates(metric).select("estimate", "lower", "upper").rows())

    @property
    def faults(self) -> list[str]:
        """What the checks found that makes the scores doubtful."""
        return [] if self.checks is None else self.checks.filter(pl.col("severity") != "note")["detail"].to_list()

    @cached_property
    def details(self) -> dict[str, pl.DataFrame]:
        return self.record.problem.details(self.record)
