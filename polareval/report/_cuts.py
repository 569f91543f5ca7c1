"""Where each model really cut its scores: at the run's threshold, or at one of its own."""

import json
import math
import statistics
from dataclasses import dataclass

import polars as pl

from polareval._analysis import Findings
from polareval._core.options import brief_listing, is_number, quoted, spoken
from polareval._display import decimals_for
from polareval._record import FIT, Record
from polareval.report._steps import threshold_text

_ROUNDING = 1e-6  # a model may compare in single precision, or on another scale


def rounded(cut: float, digits: int) -> str:
    """0.9996 keeps its digits, since it is not 1."""
    return threshold_text(cut if math.isinf(cut) else round(cut, decimals_for(min(abs(cut), abs(1 - cut)), digits)))


def unmirrored(score: float, mirror: float | None) -> float:
    """A stored score or threshold on the scale that the user gave."""
    return score if mirror is None else float(f"{mirror - score:.15g}") if mirror == 0 else round(mirror - score, 15)


@dataclass(frozen=True)
class Cut:
    """A model's threshold in each fit. There are none if its labels follow no threshold that the results hold."""

    thresholds: tuple[float, ...] = ()
    own: bool = False
    mirror: float | None = None  # of a reversed score, whose thresholds are shown on the user's scale

    @property
    def typical(self) -> float | None:
        return statistics.median_low(self.thresholds) if self.thresholds else None

    def __str__(self) -> str:
        if not self.thresholds:
            return "by a rule of its own" if self.own else "at no threshold"
        if self.mirror is not None:
            low, high = (threshold_text(unmirrored(end(self.thresholds), self.mirror)) for end in (max, min))
            return f"at a score of {low if low == high else f'{low} to {high}'} or less"
        if not self.own:
            return f"at a score of {threshold_text(self.thresholds[0])} or more"
        low, high = (rounded(end(self.thresholds), 3) for end in (min, max))
        if low == high:
            return f"at its own threshold of {low}"
        return f"at its own threshold, between {low} and {high} over {len(self.thresholds):,} rounds of testing"


def _stated(params: str | None) -> float | None:
    value = json.loads(params or "{}").get("threshold")
    return float(value) if is_number(value) else None


def _cut_of(fits: pl.DataFrame, usual: float) -> Cut:
    """The thresholds that agree with the labels. A parameter named `threshold` can be anything else."""
    stated = pl.Series([_stated(params) for params in fits["params"]], dtype=pl.Float64)
    for cuts, own in ((stated, True), (pl.repeat(usual, len(fits), eager=True), False)):
        room = (cuts.abs() * _ROUNDING).clip(upper_bound=1)
        if not cuts.has_nulls() and not ((fits["passed"] > cuts + room) | (fits["taken"] < cuts - room)).any():
            return Cut(tuple(cuts), own)
    return Cut(own=True)


def cuts_of(record: Record) -> dict[str, Cut]:
    """For each model that made predictions. The problem has a positive class."""
    problem = record.problem
    usual = Cut() if record.facts.needs_threshold else Cut((problem.threshold,))
    cuts = dict.fromkeys(record.fits.filter(pl.col("error").is_null())["model"], usual)
    score, called = pl.col("score"), pl.col("prediction") == problem.positive
    # Predictions that were made elsewhere are cut here, so only those of a learner need a look.
    for name in cuts if record.facts.learners else ():
        fits = record.predictions_of(name).group_by(FIT)
        ends = fits.agg(taken=pl.when(called).then(score).min(), passed=pl.when(~called).then(score).max())
        cut = _cut_of(ends.collect().join(record.fits.select(*FIT, "params"), on=FIT), problem.threshold)
        if cut.own:
            cuts[name] = cut
    for name, mirror in record.facts.reverse.items():
        if name in cuts and cuts[name].thresholds:
            own = cuts[name].thresholds if record.facts.learners else (mirror - problem.threshold,)
            cuts[name] = Cut(own, True, mirror)
    return cuts


def where_cut(results: Findings, cuts: dict[str, Cut]) -> str:
    """Sentences on the thresholds behind the label metrics, and on that of the final model."""
    positive, sentences = quoted(results.record.problem.positive), []
    usual = [name for name, cut in cuts.items() if not cut.own]
    for name, cut in cuts.items():
        if cut.own:
            sentences.append(f"{spoken(name)} predicted {positive} {cut}.")
    if usual and cuts[usual[0]].thresholds:
        who = brief_listing(usual, "other models") if sentences or len(cuts) == 1 else "In the metrics, every model"
        sentences.append(f"{who} predicted {positive} {cuts[usual[0]]}.")
    elif usual:
        sentences.append("The run had no threshold, since some scores lie outside 0 to 1 and none was given.")
    if (final := results.final) is not None and final.threshold is None and cuts.get(final.name, Cut()).own:
        sentences.append("These results do not hold the final model's threshold.")
    return " ".join(sentences)
