"""The one table and the verdict, which the terminal, JSON, Markdown and the workbook all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval._analysis import DataSets, Findings, outlook
from polareval._core.options import quoted
from polareval._display import MISSING, alike, percent, with_intervals, written
from polareval.metrics import Metric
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


def _with_ties(headline: str, tied: Sequence[str]) -> str:
    if len(tied) < 2:
        return headline
    others = quoted(tied[1]) if len(tied) == 2 else f"{len(tied) - 1} other models"
    return f"{headline}, in a statistical tie with {others}"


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
    def _field(self) -> Standings:
        return Standings(self.results)

    @property
    def tied(self) -> list[str]:
        """The winner, then the models that cannot be told apart from it."""
        return [] if self._field.selection is None else self._field.selection.tied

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
        return self.standings.with_columns(self.best_first(self._field.table)["p_best"])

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
            columns += [Column("Rank", ranks), Column("Best in resamples", shares), Column("Items", items)]
        return columns

    @property
    def caption(self) -> str:
        order = f", best first by {self.metric.title}" if self.candidates > 1 else ""
        what = "Means adjusted for the items' difficulty," if self.results.record.lacks_items else "Estimates"
        return f"{what} with 95% intervals{order}.{_lower_is_better(self.results.metrics)}"

    @property
    def headline(self) -> str:
        if self.winner is None:
            return "No model can win"
        if self.candidates == 1:
            return f"{quoted(self.winner)} is the only candidate"
        return _with_ties(f"{quoted(self.winner)} wins", self.tied)

    @cached_property
    def verdict(self) -> list[str]:
        if (selection := self._field.selection) is None:
            return [f"None has a value of {self.metric.title}."]
        return [selection.reason, *self._gap, *outlook(self.results)]

    @property
    def reason(self) -> str:
        """The first part of the verdict as `select` words it, for scripts."""
        return self.results.select().reason if self.candidates else self.verdict[0]

    @property
    def _gap(self) -> list[str]:
        """The winner less its best rival."""
        if self.candidates < 2 or (pair := self._field.against_winner.head(1).drop_nulls("difference")).is_empty():
            return []
        [text] = with_intervals(pair.select(-pl.col("difference", "upper", "lower")).rows())
        return [f"Its {self.metric.title} less that of {quoted(pair['a'].item())} is {text}."]

    @property
    def leaks(self) -> list[Remark]:
        return [*checks_of(self.results, "fault"), *checks_of(self.results, "leak")]

    @property
    def remarks(self) -> list[Remark]:
        return remarks_on(self.results, self.winner)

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
        return f"{self.metric.title} on each data set, with 95% intervals{order}.{_lower_is_better([self.metric])}"

    @property
    def headline(self) -> str:
        return "No ranking" if self.winner is None else _with_ties(f"{quoted(self.winner)} ranks first", self.tied)

    @property
    def verdict(self) -> list[str]:
        return [self.reason]

    @property
    def reason(self) -> str:
        return self.results.reason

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
