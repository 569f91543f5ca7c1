"""Where the models stand, computed once for the verdict and the ranking."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval._analysis import Findings, Selection, eligible
from polareval._core.options import brief_listing
from polareval._record import is_computable
from polareval.metrics import Metric


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def direction(metric: Metric) -> str:
    return "higher is better" if metric.higher_is_better else "lower is better"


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
        rivals = len(eligible(self.results.statistics.standing(self.metric))) > 1
        return self.results.ranking() if rivals and is_computable(self.metric) else self.results.ranks()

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

    @property
    def ranks_against_ties(self) -> list[str]:
        """A sentence, if the possible ranks put a model behind the winner although the verdict leaves the two tied."""
        if self.selection is None or len(self.selection.tied) < 2:
            return []
        behind = self.table.filter(pl.col("model").is_in(self.selection.tied[1:]), pl.col("rank_lower") > 1)["model"]
        close = self._winners_pairs.filter(pl.col("a").is_in(behind.implode()), pl.col("p_adjusted") < 0.05)["a"]
        if close.is_empty():
            return []
        return [
            f"The tie with {brief_listing(close.to_list())} is a close call: the possible ranks, which use Holm's "
            "method over all pairs, do tell them apart."
        ]

    def oriented(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """The pairs among the candidates, best first. `b` is the winner, or else the one that ranks higher."""
        assert self.selection is not None
        order = list(dict.fromkeys([self.selection.model, *self.candidates]))
        a, b = (pl.col(side).cast(pl.Enum(order)) for side in "ab")
        pairs = pairs.filter(pl.all_horizontal(pl.col("a", "b").is_in(order)))
        turned = pairs.filter(a < b).with_columns(
            a="b", b="a", difference=-pl.col("difference"), lower=-pl.col("upper"), upper=-pl.col("lower")
        )
        return pl.concat([pairs.filter(a > b), turned]).drop("statistic").sort(b, a)

    @cached_property
    def _winners_pairs(self) -> pl.DataFrame:
        """Each rival less the winner, with Holm's `p_adjusted` over all pairs."""
        assert self.selection is not None
        return self.oriented(self.results.statistics.standing_pairs(self.metric)).filter(b=self.selection.model)

    @cached_property
    def against_winner(self) -> pl.DataFrame:
        """Each rival less the winner, with the verdict's own `p_adjusted`, and its `finding` on the rival."""
        assert self.selection is not None
        behind = (pl.col("difference") < 0) == self.metric.higher_is_better
        shown = pl.when(behind).then(pl.lit("worse")).otherwise(pl.lit("better"))
        return self._winners_pairs.with_columns(
            p_adjusted=(pl.col("p_value") * pl.len()).clip(upper_bound=1),
            finding=pl.when(pl.col("a").is_in(self.selection.tied)).then(pl.lit("tied")).otherwise(shown),
        )

    @cached_property
    def margins(self) -> pl.DataFrame | None:
        """Each rival against the winner, by the run's margin if it has one."""
        if self.results.margin is None or len(self.candidates) < 2 or not is_computable(self.metric):
            return None
        assert self.selection is not None
        pairs = self.results.compare(against=self.selection.model, margin=self.results.margin)
        return in_order(pairs.rename({"a": "model"}), self.candidates)
