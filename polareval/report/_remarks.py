"""What a run found besides its verdict, each in a line or two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from polareval._analysis import Findings
from polareval._core.options import brief_listing, quoted, spoken
from polareval._display import alike, with_intervals
from polareval.metrics import get
from polareval.report._alerts import drift_sentence, gap_sentence, judge_sentence, position_sentence
from polareval.report._meanings import class_words
from polareval.report._standings import Standings

_SHOWN = 3  # weak slices, and important features


@dataclass(frozen=True)
class Remark:
    """A label, and prose that `figures` may complete. A line should not break within one of those."""

    label: str
    text: str
    figures: Sequence[str] = ()

    def on(self, data_set: str) -> "Remark":
        return replace(self, text=f"On {quoted(data_set)}: {self.text}")

    @property
    def pieces(self) -> list[str]:
        figures = [f"{figure};" for figure in self.figures[:-1]] + [f"{figure}." for figure in self.figures[-1:]]
        return [*self.text.split(" "), *figures]

    @property
    def prose(self) -> str:
        return " ".join(self.pieces)


def _cells(table: pl.DataFrame, decimals: int | None = None) -> list[str]:
    return with_intervals(table.select("estimate", "lower", "upper").rows(), decimals)


def checks_of(results: Findings, severity: str) -> list[Remark]:
    details = [] if results.checks is None else results.checks.filter(severity=severity)["detail"].to_list()
    return [Remark(severity.title(), detail) for detail in details]


def _final_test(results: Findings) -> list[Remark]:
    if (final := results.final) is None:
        return []
    figures = [
        f"{metric.title} {_cells(final.summary.filter(metric=metric.name), results.decimals(metric))[0]}"
        for metric in results.metrics
    ]
    return [Remark("Final test", f"{spoken(final.name)} on {final.summary['rows'][0]:,} rows scores", figures)]


def _weak_slices(results: Findings) -> list[Remark]:
    if (table := results.weak_slices) is None:
        return []
    if table.is_empty():
        return [Remark("Weak slices", "none was confirmed.")]
    remarks = []
    for condition, rows, *losses in table.select("slice", "rows", "loss", "rest").head(_SHOWN).rows():
        loss, rest = alike(losses, 3)
        remarks.append(
            Remark("Weak slice", f"{condition} has a loss of {loss} on {rows:,} rows, against {rest} elsewhere.")
        )
    if len(table) > _SHOWN:
        remarks.append(Remark("Weak slices", f"the saved results hold {len(table) - _SHOWN} more."))
    return remarks


def _importance(results: Findings, winner: str) -> list[Remark]:
    if results.importance is None or (top := results.importance.filter(model=winner).head(_SHOWN)).is_empty():
        return []
    figures = [f"{quoted(feature)} {cell}" for feature, cell in zip(top["feature"], _cells(top), strict=True)]
    return [
        Remark("Importance", f"shuffling worsens the {results.metrics[0].title} of {spoken(winner)} most for", figures)
    ]


def _learning_curve(results: Findings, winner: str) -> list[Remark]:
    if results.learning_curve is None:
        return []
    metric = results.metrics[0]
    if (points := results.learning_curve.filter(model=winner, metric=metric.name)).is_empty():
        return []
    figures = [
        f"{cell} at {rows:,.0f}"
        for rows, cell in zip(points["train_rows"], _cells(points, results.decimals(metric)), strict=True)
    ]
    return [Remark("Learning curve", f"by training rows, the {metric.title} of {spoken(winner)} is", figures)]


def margin_sentence(standings: Standings) -> str:
    pairs, verdict = standings.margins, standings.verdict
    assert pairs is not None and verdict is not None
    words = {"b": "better than", "equivalent": "as good as", "a": "worse than", "undecided": "undecided against"}
    found = [
        f"{word} {brief_listing(names.to_list())}"
        for key, word in words.items()
        if len(names := pairs.filter(verdict=key)["model"])
    ]
    sentence = f"If a difference under {standings.results.margin:g} does not matter, {spoken(verdict.anchor)} is {', and '.join(found)}."
    if (
        pairs.filter(pl.col("verdict").is_in(["a", "b"]))["model"]
        .is_in(verdict.rivals.filter(finding="tied")["model"].implode())
        .any()
    ):
        sentence += " That judges each pair alone and in one direction, so it takes less evidence than the verdict."
    return sentence


def catches_nothing(results: Findings, winner: str | None) -> list[str]:
    """A warning if the winner ranks the rows, but flags none of the positive class at its threshold."""
    record, problem = results.record, results.record.problem
    if (
        winner is None
        or problem.positive is None
        or record.facts.needs_threshold
        or record.facts.learners.get(winner) == "Baseline()"
    ):
        return []
    if record.counts is None:
        positives = record.tested(model=winner).filter(pl.col("truth") == problem.positive)
        rows, caught = (
            positives.select(pl.col("row").n_unique(), (pl.col("prediction") == problem.positive).any())
            .collect()
            .row(0)
        )
        count, misses = f"{rows:,} ", rows and not caught
    else:
        count, misses = "", results.statistics.estimates(get("recall")).filter(model=winner)["estimate"].item() == 0
    words = class_words(problem)["positives"]
    return [
        f"{spoken(winner)} flags none of the {count}{words} at its threshold. Choose a lower one before you use its labels."
    ] * bool(misses)


def remarks_on(standings: Standings) -> list[Remark]:
    results, winner = standings.results, standings.winner
    asked = (
        [Remark("Margin", margin_sentence(standings))] if standings.margins is not None and results.gate is None else []
    )
    asked += [
        Remark("Gap", gap_sentence(results, name))
        for name in ([] if results.slice_gaps is None else results.slice_gaps["column"].unique(maintain_order=True))
    ]
    asked += [
        Remark("Drift", drift_sentence(results, name))
        for name in ([] if results.drift is None else results.drift["between"].unique(maintain_order=True))
    ]
    sentences = {"judge": ("Judge", judge_sentence), "first_position": ("First position", position_sentence)}
    asked += [Remark(sentences[name][0], sentences[name][1](table)) for name, table in results.details.items()]
    asked += [Remark("Threshold", text) for text in catches_nothing(results, winner)]
    explained = [] if winner is None else [*_importance(results, winner), *_learning_curve(results, winner)]
    return [*asked, *_final_test(results), *checks_of(results, "note"), *_weak_slices(results), *explained]
