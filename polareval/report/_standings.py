"""Where the models stand, computed once for the verdict and the ranking."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval._analysis import Findings, Selection, eligible
from polareval.metrics import Metric


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def direction(metric: Metric) -> str:
    if metric.higher_is_better is None:
        return "neither higher nor lower is better"
    return "higher is better" if metric.sign > 0 else "lower is better"


def in_order(table: pl.DataFrame, models: list[str]) -> pl.DataFrame:
    """The rows of these models, in their order."""
    return table.filter(pl.col("model").is_in(models)).sort(pl.col("model").cast(pl.Enum(models)), maintain_order=True)


@dataclass(frozen=True, eq=False)
class Standings:
    results: Findings

    @property
    def metric(self) -> Metric:
        return self.results.metrics[0]

    @cached_property
    def table(self) -> pl.DataFrame:
        """The frame of `ranking`. `p_best` is null without rivals, and for a metric that a saved folder cannot compute."""
        rivals = len(eligible(self.results.statistics.estimates(self.metric))) > 1
        return (
            self.results.ranking()
            if rivals and self.results.statistics.can_measure(self.metric)
            else self.results.ranks()
        )

    @cached_property
    def models(self) -> list[str]:
        """All of them, best first."""
        return self.table["model"].to_list()

    @cached_property
    def candidates(self) -> list[str]:
        """The models that can win, best first."""
        return self.table.drop_nulls("rank")["model"].to_list()

    @cached_property
    def selection(self) -> Selection | None:
        return self.results.select(readable=True) if self.candidates else None

    @property
    def winners_place(self) -> int | None:
        return None if self.selection is None else self.models.index(self.selection.model)

    def oriented(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """The pairs among the candidates, best first. `b` is the winner, or else the one that ranks higher.

        Their `lower` and `upper` are the adjusted bounds, which agree with the verdict.
        """
        assert self.selection is not None
        order = list(dict.fromkeys([self.selection.model, *self.candidates]))
        a, b = (pl.col(side).cast(pl.Enum(order)) for side in "ab")
        pairs = pairs.filter(pl.all_horizontal(pl.col("a", "b").is_in(order)))
        pairs = pairs.drop("lower", "upper").rename({"lower_adjusted": "lower", "upper_adjusted": "upper"})
        turned = pairs.filter(a < b).with_columns(
            a="b", b="a", difference=-pl.col("difference"), lower=-pl.col("upper"), upper=-pl.col("lower")
        )
        return pl.concat([pairs.filter(a > b), turned]).drop("statistic").sort(b, a)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        return self.oriented(self.results.statistics.pairs(self.metric))

    @cached_property
    def against_winner(self) -> pl.DataFrame:
        """Each rival less the winner, with the verdict's `finding` on the rival."""
        assert self.selection is not None
        behind = (pl.col("difference") < 0) == (self.metric.sign > 0)
        shown = pl.when(behind).then(pl.lit("worse")).otherwise(pl.lit("better"))
        finding = pl.when(pl.col("p_adjusted") < 0.05).then(shown).otherwise(pl.lit("tied"))
        return self.pairs.filter(b=self.selection.model).with_columns(finding=finding)

    @cached_property
    def margins(self) -> pl.DataFrame | None:
        """Each rival against the winner, by the run's margin if it has one."""
        if (
            self.results.margin is None
            or len(self.candidates) < 2
            or not self.results.statistics.can_measure(self.metric)
        ):
            return None
        assert self.selection is not None
        pairs = self.results.statistics.compare(self.metric, against=self.selection.model, margin=self.results.margin)
        return in_order(pairs.rename({"a": "model"}), self.candidates)
