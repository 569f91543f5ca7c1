"""The one table and the verdict, which the terminal, JSON, Markdown and the workbook all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval._analysis import DataSets, Findings
from polareval._display import MISSING, alike, percent, with_intervals, written
from polareval.metrics import Metric
from polareval.report._alerts import period_sentences
from polareval.report._meanings import meaning
from polareval.report._remarks import Remark, checks_of, remarks_on
from polareval.report._standings import Standings, in_order

WINNER, TIED, BEATEN, UNRANKED, FAILED = "winner", "tied", "beaten", "cannot win", "failed"


@dataclass(frozen=True)
class Column:
    """A cell per model, as text."""

    title: str
    cells: list[str]

    def without_intervals(self) -> "Column":
        return Column(self.title, [cell.partition(" (")[0] for cell in self.cells])


def _column(title: str, estimates: pl.DataFrame, failed: Sequence[str]) -> Column:
    """A mean over only the fits that did not fail would flatter a model, so it is not shown."""
    cells = with_intervals(
        estimates.select(pl.when(~pl.col("model").is_in(failed)).then(pl.col("estimate", "lower", "upper"))).rows()
    )
    return Column(
        title, [FAILED if name in failed else cell for name, cell in zip(estimates["model"], cells, strict=True)]
    )


def _with_status(ranks: pl.DataFrame, tied: Sequence[str], failed: Sequence[str]) -> pl.DataFrame:
    """`tied` starts with the winner."""
    model = pl.col("model")
    status = (
        pl.when(model.is_in(tied[:1]))
        .then(pl.lit(WINNER))
        .when(model.is_in(tied))
        .then(pl.lit(TIED))
        .when(pl.col("rank").is_not_null())
        .then(pl.lit(BEATEN))
        .when(model.is_in(failed))
        .then(pl.lit(FAILED))
        .otherwise(pl.lit(UNRANKED))
    )
    return ranks.select("model", "rank", status.alias("status"), pl.exclude("model", "rank"))


def _lower_is_better(metrics: Sequence[Metric]) -> str:
    titles = [metric.title for metric in metrics if metric.sign < 0]
    return f" Lower is better for {', '.join(titles)}." if titles else ""


def _gate(results: Findings) -> list[Remark]:
    return [] if results.gate is None else [Remark("Gate", results.gate.reason)]


@dataclass(frozen=True, eq=False)
class Digest:
    """Of one comparison."""

    results: Findings

    @property
    def metric(self) -> Metric:
        return self.results.metrics[0]

    @cached_property
    def _ranks(self) -> pl.DataFrame:
        return self.results.ranks().select("model", "rank", "rank_lower", "rank_upper")

    @property
    def candidates(self) -> int:
        """How many models can win."""
        return self._ranks["rank"].count()

    @cached_property
    def field(self) -> Standings:
        return Standings(self.results)

    @property
    def tied(self) -> list[str]:
        """The winner, then the models that cannot be told apart from it."""
        return [] if self.field.verdict is None else self.field.verdict.tied

    @property
    def winner(self) -> str | None:
        return next(iter(self.tied), None)

    @cached_property
    def standings(self) -> pl.DataFrame:
        """`model, rank, status, rank_lower, rank_upper`, best first."""
        return _with_status(self._ranks, self.tied, self.results.record.failed)

    def best_first(self, table: pl.DataFrame) -> pl.DataFrame:
        return in_order(table, self.standings["model"].to_list())

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """The standings with `p_best`, which takes resampling. A loaded metric of one's own gives none."""
        if self.candidates == 1:
            return self.standings.with_columns(p_best=pl.when(rank=1).then(1.0))
        return self.standings.with_columns(self.best_first(self.field.table)["p_best"])

    def estimates(self, metric: Metric) -> pl.DataFrame:
        """Those that the models are ranked by, best first."""
        table = self.results.statistics.estimates(metric)
        return self.best_first(table.select("model", "estimate", "lower", "upper", "method", "folds", "rows"))

    @property
    def columns(self) -> list[Column]:
        record = self.results.record
        columns = [_column(metric.title, self.estimates(metric), record.failed) for metric in self.results.metrics]
        if not record.problem.has_truth and self.candidates > 1:
            ranks = [
                MISSING if rank is None else f"{rank} ({lower}\N{EN DASH}{upper})"
                for rank, lower, upper in self.ranking.select("rank", "rank_lower", "rank_upper").rows()
            ]
            shares = list(map(percent, self.ranking["p_best"]))
            items = written(self.estimates(self.metric)["rows"].to_list(), 0)
            columns += [
                Column("Rank", ranks),
                Column("Comes first in", shares),
                Column(f"{record.problem.unit.capitalize()}s", items),
            ]
        return columns

    @property
    def caption(self) -> str:
        record = self.results.record
        order = f", best first by {self.metric.title}" if self.candidates > 1 else ""
        adjusted = " They are adjusted for the difficulty of the items that a model lacks." * record.lacks_items
        timed = " They allow for errors that persist in time." * (
            record.facts.order_by is not None and record.problem.source == "rows"
        )
        return f"{record.problem.basis}{order}. The brackets hold the true figure with 95% confidence.{timed}{adjusted}{_lower_is_better(self.results.metrics[1:])}"

    @property
    def first(self) -> str:
        """What a reader calls the model with the status `WINNER`."""
        verdict = self.field.verdict
        if self.results.gate is not None and verdict is not None and verdict.champion:  # the gate decides
            return "model in use" if verdict.winner == verdict.champion else "best challenger"
        return "choice" if verdict is None or verdict.champion else "leader" if verdict.is_open else WINNER

    @property
    def meanings(self) -> list[str]:
        return [meaning(self.results, metric) for metric in self.results.metrics]

    @cached_property
    def verdict(self) -> list[str]:
        """At most four sentences. The first is the headline."""
        if self.results.periods is not None:
            sentences = period_sentences(self.results)
            return (
                sentences
                if self.field.verdict is None or self.candidates < 2
                else [*sentences[:3], self.field.verdict.sentences[0]]
            )
        if self.field.verdict is not None:
            return self.field.verdict.sentences
        if not self.metric.has_direction:
            return [
                f"No model is chosen, since {self.metric.title} is neither better high nor better low.",
                "Put another metric first to choose.",
            ]
        return [f"No model can win, since none has a value of {self.metric.title}.", "The warnings say why."]

    @property
    def gates(self) -> list[Remark]:
        return _gate(self.results)

    @property
    def title(self) -> str | None:
        return self.results.title

    @property
    def notes(self) -> str | None:
        return self.results.notes

    @property
    def leaks(self) -> list[Remark]:
        return [*checks_of(self.results, "fault"), *checks_of(self.results, "leak")]

    @property
    def remarks(self) -> list[Remark]:
        return remarks_on(self.field)

    @property
    def warnings(self) -> list[Remark]:
        """Those that do not repeat a leak."""
        leaks = [leak.text for leak in self.leaks]
        return [Remark("Warning", text) for text in self.results.warnings if not any(leak in text for leak in leaks)]


@dataclass(frozen=True, eq=False)
class DigestAcross:
    """Of several data sets, with a column for each."""

    results: DataSets

    @cached_property
    def parts(self) -> dict[str, Digest]:
        return {name: Digest(each) for name, each in self.results.results.items()}

    @property
    def metric(self) -> Metric:
        return self.results.metric

    @property
    def tied(self) -> list[str]:
        return self.results.tied

    @property
    def winner(self) -> str | None:
        return self.results.winner

    @cached_property
    def standings(self) -> pl.DataFrame:
        none = pl.DataFrame(schema={"model": pl.String, "rank": pl.Float64})
        means = self.results.tests.get("ranks", none).select("model", mean_rank="rank")
        failed = [name for each in self.results.results.values() for name in each.record.failed]
        table = pl.DataFrame({"model": self.results.table.columns[1:]})
        table = table.join(means, on="model", how="left", maintain_order="left")
        ranks = table.with_columns(rank=pl.col("mean_rank").rank("min").cast(pl.Int64))
        return _with_status(ranks.sort("rank", nulls_last=True, maintain_order=True), self.tied, failed)

    def estimates(self, data_set: str) -> pl.DataFrame:
        part = self.parts[data_set]
        table = part.estimates(part.results.metric(self.metric.name))
        return in_order(table, self.standings["model"].to_list())

    @property
    def columns(self) -> list[Column]:
        each = [_column(name, self.estimates(name), part.results.record.failed) for name, part in self.parts.items()]
        return [Column("Mean rank", alike(self.standings["mean_rank"].to_list(), 3)), *each]

    @property
    def caption(self) -> str:
        order = "" if self.winner is None else ", best first by mean rank"
        return f"{self.metric.title} on each data set{order}. The brackets hold the true figure with 95% confidence."

    @property
    def first(self) -> str:
        return "leader" if self.tied[1:] else WINNER

    @property
    def meanings(self) -> list[str]:
        first = next(iter(self.results.results.values()))
        return [meaning(first, first.metric(self.metric.name)).partition(" A blind guess")[0]]

    @property
    def verdict(self) -> list[str]:
        return self.results.sentences

    @property
    def gates(self) -> list[Remark]:
        return [remark.on(name) for name, part in self.parts.items() for remark in part.gates]

    @property
    def title(self) -> str | None:
        return next(iter(self.parts.values())).title

    @property
    def notes(self) -> str | None:
        return next(iter(self.parts.values())).notes

    @property
    def leaks(self) -> list[Remark]:
        return [remark.on(name) for name, part in self.parts.items() for remark in part.leaks]

    @property
    def remarks(self) -> list[Remark]:
        return [remark.on(name) for name, part in self.parts.items() for remark in part.remarks]

    @property
    def warnings(self) -> list[Remark]:
        return [remark.on(name) for name, part in self.parts.items() for remark in part.warnings]


def digest_of(results: Findings | DataSets) -> Digest | DigestAcross:
    return DigestAcross(results) if isinstance(results, DataSets) else Digest(results)
