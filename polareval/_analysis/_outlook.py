"""The questions that follow a verdict, answered in plain words."""

from collections.abc import Callable, Collection

import polars as pl

from polareval._analysis._findings import Findings
from polareval._analysis._selection import eligible
from polareval._core.options import listing, quoted
from polareval._display import alike, percent

_SHOWN = 5  # models whose share of the wins is spelt out


def _shares(ranking: pl.DataFrame) -> str:
    likely = ranking.filter(pl.col("p_best") >= 0.005).sort("p_best", descending=True, maintain_order=True).head(_SHOWN)
    parts = [f"{quoted(name)} in {percent(share)}" for name, share in likely.select("model", "p_best").rows()]
    rest = 1 - float(likely["p_best"].sum())
    if len(likely) < ranking["rank"].count():
        parts.append(f"another model in {rest:.0%}" if rest >= 0.005 else "any other model in under 1%")
    return f"Over resamples, the best is {', '.join(parts)}."


def margin_sentence(findings: Findings, winner: str, listed: Callable[[Collection[str]], str] = listing) -> str:
    pairs = findings.statistics.compare(findings.metrics[0], against=winner, margin=findings.margin)
    able = eligible(findings.statistics.estimates(findings.metrics[0]))["model"]
    pairs = pairs.filter(pl.col("a").is_in(able.implode()))
    words = {"b": "better than", "equivalent": "as good as", "a": "worse than", "undecided": "undecided against"}
    found = [
        f"{word} {listed(names.to_list())}"
        for key, word in words.items()
        if len(names := pairs.filter(verdict=key)["a"])
    ]
    sentence = f"With a margin of {findings.margin:g} as the least difference that matters, {quoted(winner)} is {', and '.join(found)}."
    if pairs.filter(pl.col("verdict").is_in(["a", "b"]))["a"].is_in(findings.select().tied).any():
        sentence += " That judges each pair alone and in one direction, so it takes less evidence than the test above."
    return sentence


def expectation(findings: Findings) -> pl.DataFrame | None:
    """The row of `winners_curse`, if it has a figure."""
    row = findings.winners_curse()
    return None if row["corrected"].item() is None else row


def _expected(row: pl.DataFrame, metric: str) -> str:
    model, _, _, corrected, lower, upper = row.row(0)
    figure, low, high = alike([corrected, lower, upper])
    interval = "" if lower is None else f" (95% interval {low} to {high})"
    return f"Allowing for its having been chosen, expect {metric} of {figure}{interval} from {quoted(model)}."


def outlook(findings: Findings) -> list[str]:
    """How often each model comes out best, whether the gaps matter, and what score to expect from the winner."""
    if (
        not findings.statistics.can_measure(findings.metrics[0])
        or (ranking := findings.ranking())["p_best"].count() < 2
    ):
        return []
    sentences = [_shares(ranking)]
    if findings.margin is not None:
        sentences.append(margin_sentence(findings, findings.select().model))
    if findings.final is None and (row := expectation(findings)) is not None:  # a final test says it better
        sentences.append(_expected(row, findings.metrics[0].title))
    return sentences
