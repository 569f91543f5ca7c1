"""Where the models stand, computed once for the verdict and the ranking."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval._analysis import Findings, Verdict, eligible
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
    def verdict(self) -> Verdict | None:
        """None if no model can win."""
        able = len(eligible(self.results.statistics.estimates(self.metric)))
        return Verdict(self.results, self.metric, self.results.rule) if able else None

    @property
    def winner(self) -> str | None:
        return None if self.verdict is None else self.verdict.winner

    @property
    def top_places(self) -> list[int]:
        """Those of the winner and of the models that tie with it, if there was a choice."""
        return [self.models.index(name) for name in self.verdict.tied] if self.verdict and len(self.models) > 1 else []

    @cached_property
    def palette(self) -> list[str]:
        """The winner has the first colour, and the others follow by rank."""
        from polareval._drawing import Ranked

        return Ranked(dict.fromkeys([*filter(None, [self.winner]), *self.models]))

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """The tested pairs among the candidates, with the one that ranks higher as `a`, and the adjusted bounds."""
        a, b = (pl.col(side).cast(pl.Enum(self.candidates)) for side in "ab")
        pairs = self.results.statistics.pairs(self.metric).filter(
            pl.all_horizontal(pl.col("a", "b").is_in(self.candidates))
        )
        pairs = pairs.select("a", "b", "difference", "p_adjusted", lower="lower_adjusted", upper="upper_adjusted")
        turned = pairs.filter(a > b).with_columns(
            a="b", b="a", difference=-pl.col("difference"), lower=-pl.col("upper"), upper=-pl.col("lower")
        )
        return pl.concat([pairs.filter(a < b), turned]).sort(a, b)

    @cached_property
    def margins(self) -> pl.DataFrame | None:
        """Each rival against the champion or the winner, by the run's margin if it has one."""
        if (
            self.results.margin is None
            or len(self.candidates) < 2
            or not self.results.statistics.can_measure(self.metric)
        ):
            return None
        assert self.verdict is not None
        pairs = self.results.statistics.compare(self.metric, against=self.verdict.anchor, margin=self.results.margin)
        return in_order(pairs.rename({"a": "model"}), self.candidates)
