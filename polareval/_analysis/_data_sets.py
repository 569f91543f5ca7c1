"""Results on several data sets, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval import compare
from polareval._analysis._findings import Findings
from polareval._core.columns import col
from polareval._core.options import listing, quoted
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

    @property
    def reason(self) -> str:
        return self.reason_by(self.metric.name)

    def reason_by(self, metric: str) -> str:
        """The reason, with that word for the metric."""
        out = [name for name in self.table.columns[1:] if name not in self.models]
        excluded = f" {listing(out)} could not be ranked, for want of an estimate on every data set." if out else ""
        if self.winner is None:
            return f"Ranking needs at least two models.{excluded}"
        name = "Nemenyi" if "nemenyi" in self.tests else "Wilcoxon"
        pairs, rivals = self._winners_pairs, self._rivals
        findings = {"cannot be told apart from": True, "is better than": False}
        if name == "Wilcoxon":  # many small wins give the better rank, and a few large losses can outweigh them
            first_leads = (pairs["difference"].item() > 0) == (self.metric.sign > 0)
            if first_leads != (pairs["a"].item() == self.winner):
                findings["is worse than"] = findings.pop("is better than")
        found = ", and ".join(
            f"{words} {listing(names)}"
            for words, tied in findings.items()
            if (names := [rival for rival in rivals if rivals[rival] == tied])
        )
        overall = ""
        if "friedman" in self.tests:
            overall = f" Friedman's test of any difference gives p = {self.tests['friedman']['p_value'][0]:.3g}."
        return (
            f"{quoted(self.winner)} has the best mean rank by {metric}, {self.tests['ranks']['rank'].min():.3g}, over "  # type: ignore[str-bytes-safe]
            f"{len(self.results)} data sets.{overall} By {name}'s test at alpha 0.05, it {found}.{excluded}"
        )
