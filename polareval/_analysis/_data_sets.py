"""Results on several data sets, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval import compare
from polareval._analysis._findings import Findings
from polareval._core.columns import col
from polareval._core.options import brief_listing, listing, spoken
from polareval.errors import InputError
from polareval.metrics import Metric

_NAME = "dataset"


def _shared_metric(results: Mapping[str, Findings]) -> str:
    names = [[metric.name for metric in each.metrics] for each in results.values()]
    for name in names[0]:
        if all(name in others for others in names):
            return name
    raise InputError("the data sets have no metric in common. Name one that fits them all.")


def estimates_table(results: Mapping[str, Findings], metric: str | Metric | None) -> pl.DataFrame:
    """The column `dataset`, then a column of estimates per model: null where a model could not win."""
    models, rows = next(iter(results.values())).models, []
    if _NAME in models:
        raise InputError(f"a model is named {_NAME!r}, like the table's first column. Rename it.")
    metric = _shared_metric(results) if metric is None else metric
    for name, each in results.items():
        if set(each.models) != set(models):
            raise InputError(
                f"data set {name!r} has the models {listing(each.models)}, but all need {listing(models)}."
            )
        own = each.record.problem.metric(metric)
        if own.options != next(iter(results.values())).record.problem.metric(metric).options:
            raise InputError(f"metric {own.name!r} has other options on data set {name!r}. Pass one Metric for all.")
        estimates = each.statistics.estimates(own)
        rows.append({_NAME: str(name), **dict(estimates.select("model", pl.when("complete").then("estimate")).rows())})
    return pl.DataFrame(rows, {_NAME: pl.String, **dict.fromkeys(models, pl.Float64)})


@dataclass(frozen=True, eq=False)
class DataSets:
    """The models of a spec with several data sets, ranked across them."""

    results: Mapping[str, Findings]

    @cached_property
    def metric(self) -> Metric:
        return next(iter(self.results.values())).record.problem.metric(_shared_metric(self.results))

    @cached_property
    def table(self) -> pl.DataFrame:
        return estimates_table(self.results, self.metric.name)

    @cached_property
    def models(self) -> list[str]:
        """Those with an estimate on every data set."""
        return [column.name for column in self.table.get_columns()[1:] if not column.has_nulls()]

    @cached_property
    def tests(self) -> dict[str, pl.DataFrame]:
        if len(self.models) < 2:
            return {}
        scores = (self.table, self.models)
        tests = {"ranks": compare.ranks(*scores, higher_is_better=self.metric.sign > 0)}
        if len(self.models) == 2:
            # `wilcoxon` takes scores of 0 and 1 alone for right and wrong answers. A shift keeps their differences.
            shift = self.table.select(
                pl.all_horizontal(col(name).is_in([0.0, 1.0]).all() for name in self.models)
            ).item()
            return {
                **tests,
                "wilcoxon": compare.wilcoxon(self.table, {name: col(name) + shift for name in self.models}),
            }
        nemenyi = compare.nemenyi(*scores, higher_is_better=self.metric.sign > 0)
        return {**tests, "friedman": compare.friedman(*scores), "nemenyi": nemenyi}

    @property
    def winner(self) -> str | None:
        return self.tests["ranks"].sort("rank", maintain_order=True)["model"][0] if self.tests else None

    @property
    def _winners_pairs(self) -> pl.DataFrame:
        pairs = self.tests["nemenyi" if "nemenyi" in self.tests else "wilcoxon"]
        return pairs.filter((pl.col("a") == self.winner) | (pl.col("b") == self.winner))

    @property
    def _rivals(self) -> dict[str, bool]:
        """Whether each other model ties with the winner."""
        pairs = self._winners_pairs.select("a", "b", "p_adjusted")
        return {a if b == self.winner else b: p >= 0.05 for a, b, p in pairs.rows()}

    @property
    def tied(self) -> list[str]:
        """The winner, then each model not shown to differ from it."""
        return [] if self.winner is None else [self.winner, *(name for name, tied in self._rivals.items() if tied)]

    @cached_property
    def sentences(self) -> list[str]:
        """The verdict."""
        out = [name for name in self.table.columns[1:] if name not in self.models]
        excluded = [f"See the warnings on {brief_listing(out)}, which could not be ranked."] * bool(out)
        if self.winner is None:
            return ["There is no ranking: it needs two models with a score on every data set.", *excluded]
        winner, tied, pairs, ranks = (
            spoken(self.winner),
            self.tied[1:],
            self._winners_pairs,
            self.tests["ranks"]["rank"].sort(),
        )
        lead = f"{winner} wins across the data sets."
        advice = "Use it for data like these."
        if tied:
            lead = f"No clear winner: {winner} and {brief_listing(tied[:1]) if len(tied) == 1 else f'{len(tied):,} other models'} are too close to call."
            advice = "Take the simplest or cheapest, or add data sets."
        elif "wilcoxon" in self.tests and ((pairs["difference"].item() > 0) == (self.metric.sign > 0)) != (
            pairs["a"].item() == self.winner
        ):
            lead = f"{winner} comes first more often, but is shown to be worse than its rival, since its losses are larger."
            advice = "Choose by whether a rare large loss matters to you."
        place = f"Over {len(self.results)} data sets, {'the first' if tied else 'it'} ranks {ranks[0]:.2f} on average in {self.metric.title}, and the next {ranks[1]:.2f}."
        return [lead, place, *(excluded or [advice])]

    @property
    def reason(self) -> str:
        return " ".join(self.sentences)
