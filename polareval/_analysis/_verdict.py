"""The verdict in a reader's words: who leads, by how much, what to expect, and what to do next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from polareval._analysis._findings import Findings
from polareval._analysis._selection import Rule, Selection, eligible
from polareval._core.options import brief_listing, check_share, spoken
from polareval._display import Figures, decimals_of, roughly, with_intervals, written
from polareval.metrics import Metric

_BOUNDS = ("estimate", "lower", "upper")
_SHOWN_ERRORS = 2.8  # standard errors in a difference that a test shows four times in five


@dataclass(frozen=True, eq=False)
class Verdict:
    """By one metric, for which some model has a value."""

    findings: Findings
    metric: Metric
    rule: Rule
    alpha: float = 0.05

    def __post_init__(self) -> None:
        check_share("alpha", self.alpha)

    @cached_property
    def candidates(self) -> pl.DataFrame:
        """The models that can win, best first."""
        table = eligible(self.findings.statistics.estimates(self.metric))
        return table.sort(pl.col("estimate").round_sig_figs(12), descending=self.metric.sign > 0, maintain_order=True)

    @cached_property
    def winner(self) -> str:
        return self.findings.statistics.winner(self.metric, self.rule, self.alpha)

    @cached_property
    def champion(self) -> str | None:
        champion = self.findings.statistics.champion
        return champion if champion is not None and champion in self.candidates["model"] else None

    @property
    def anchor(self) -> str:
        """The model that the others are measured against."""
        return self.champion or self.winner

    @cached_property
    def rivals(self) -> pl.DataFrame:
        """Each other candidate less the anchor, best first: `model, difference, lower, upper, p_adjusted, finding`.

        The bounds are those at which each pair was tested, so they agree with the finding.
        """
        pairs, sign = self.findings.statistics.pairs(self.metric), self.metric.sign
        low, high = pl.col("lower_adjusted"), pl.col("upper_adjusted")
        sides = [
            pairs.filter(b=self.anchor).select("p_adjusted", "difference", model="a", lower=low, upper=high),
            pairs.filter(a=self.anchor).select("p_adjusted", -pl.col("difference"), model="b", lower=-high, upper=-low),
        ]
        table = self.candidates.select("model").join(pl.concat(sides), "model", maintain_order="left")
        shown = pl.when(pl.col("difference") * sign < 0).then(pl.lit("worse")).otherwise(pl.lit("better"))
        return table.with_columns(
            finding=pl.when(pl.col("p_adjusted") < self.alpha).then(shown).otherwise(pl.lit("tied"))
        )

    @cached_property
    def tied(self) -> list[str]:
        """The winner, then each model that it is not shown to beat, in the order in which they were listed."""
        beaten = {*self.rivals.filter(finding="worse")["model"], self.winner, self.anchor}
        able = set(self.candidates["model"])
        return [self.winner, *(name for name in self.findings.models if name in able and name not in beaten)]

    @cached_property
    def expected(self) -> tuple[Figures, str]:
        """The figure to quote, and where it is from: `"final"`, `"corrected"` for the luck of the choice, or `"measured"`."""
        findings, own = self.findings, self.candidates.filter(model=self.winner).select(_BOUNDS).row(0)
        if findings.final is not None and findings.final.name == self.winner:
            tested = findings.final.summary.filter(metric=self.metric.name).drop_nulls("estimate")
            if len(tested):
                return tested.select(_BOUNDS).row(0), "final"
        if len(self.candidates) > 1 and findings.statistics.can_measure(self.metric):
            corrected = findings.winners_curse(self.metric, rule=self.rule).select("corrected", "lower", "upper").row(0)
            if corrected[0] is not None and written(corrected[:1], self.decimals) != written(own[:1], self.decimals):
                return corrected, "corrected"
        return own, "measured"

    @cached_property
    def decimals(self) -> int:
        return self.findings.decimals(self.metric)

    @cached_property
    def gap_decimals(self) -> int:
        return decimals_of(self.rivals.select("difference", "lower", "upper").rows())

    @cached_property
    def _nearest(self) -> dict[str, Any]:
        """The row of `rivals` that the verdict is about."""
        own = self.rivals if self.winner == self.anchor else self.rivals.filter(model=self.winner)
        return own.row(0, named=True)

    @property
    def _is_simpler(self) -> bool:
        """Whether the rule passed over the best estimate."""
        return self.rule == "one_se" and self.winner != self.candidates["model"][0]

    @property
    def is_open(self) -> bool:
        """Whether the first place is too close to call, and no champion or rule settles it."""
        return len(self.tied) > 1 and self.champion is None and not self._is_simpler

    @property
    def _passed(self) -> bool | None:
        """Whether a challenger passed its gate, if there was one."""
        gate = self.findings.gate
        return gate.passed if gate is not None and "difference" in gate.table else None

    def _all(self, rival: str) -> str:
        return {1: f"its {rival}", 2: f"both its {rival}s"}.get(
            len(self.rivals), f"all its {len(self.rivals):,} {rival}s"
        )

    @property
    def _lead(self) -> str:
        winner, tied, title = spoken(self.winner), self.tied[1:], self.metric.title
        if self.champion is not None:
            champion = spoken(self.champion)
            if self.winner != self.champion and self._passed is False:
                return f"Do not switch yet: the gate failed, although {winner} is better than {champion} on the whole."
            if self.winner != self.champion:
                return f"Switch to {winner}: it is shown to be better than {champion}."
            finding = "no challenger is shown to be better" if tied else f"it is better than {self._all('challenger')}"
            return (
                f"You may replace {winner}: the gate passed, although {finding}."
                if self._passed
                else f"Keep {winner}: {finding}."
            )
        if self._is_simpler:
            return f"Choose {winner}: it is the first listed model that comes close to the best in {title}."
        if not tied and len(self.candidates) < len(self.findings.models):
            return f"{winner} is the best of the {len(self.candidates):,} models that could be ranked."
        if not tied:
            return f"{winner} wins: it is better than {self._all('rival')}."
        others = spoken(tied[0]) if len(tied) == 1 else f"{len(tied):,} other models"
        return f"No clear winner: {winner} and {others} are too close to call."

    @property
    def _gap(self) -> str:
        row, title, sign = self._nearest, self.metric.title, self.metric.sign
        subject, rival = "It", f" {spoken(row['model'])}"
        if self.winner != self.anchor:
            rival = ""
        elif self.champion is not None:
            subject, rival = spoken(row["model"]), " it"
        else:
            sign = -sign
            if self.is_open:
                subject, rival = "The first", "" if self.tied[1:] == [row["model"]] else rival
        if row["difference"] is None:
            return f"Its gap in {title} cannot be measured."
        lead = row["difference"] * sign
        sign *= -1 if lead < 0 else 1
        bounds = [] if None in (row["lower"], row["upper"]) else sorted([row["lower"] * sign, row["upper"] * sign])
        size, *ends = written([abs(lead), *bounds], self.gap_decimals)
        text = f"{subject} {'leads' if lead > 0 else 'trails'}{rival} by {size} in {title}"
        if lead == 0:
            text = (
                f"They have the same {title}"
                if subject == "The first" and not rival
                else f"{subject} has the same {title} as{rival}"
            )
        return f"{text}; the true gap could be anything from {ends[0]} to {ends[1]}." if ends else f"{text}."

    @property
    def _outlook(self) -> str:
        (figures, source), problem = self.expected, self.findings.record.problem
        if self.findings.faults:
            return "These scores cannot be trusted yet."
        [figure] = with_intervals([figures], self.decimals)
        whose = "the first" if self.is_open else "the one in use" if self.winner == self.champion else "it"
        why = {
            "final": ", as on the final test",
            "corrected": ", allowing for the luck of coming first",
            "measured": "",
        }[source]
        return f"{problem.outlook}, expect {whose} to score about {figure}{why}."

    @cached_property
    def _rows_to_settle(self) -> float | None:
        findings, row = self.findings, self._nearest
        if not row["difference"] or row["lower"] is None or row["finding"] != "tied":
            return None
        # The bounds lie at least two standard errors away, and more where there are many tests.
        errors = (row["upper"] - row["lower"]) / 4 / abs(row["difference"])
        rows = findings.statistics.estimates(self.metric).filter(model=self.winner)["rows"].item()
        return max(rows * (_SHOWN_ERRORS * errors) ** 2, 2 * rows)

    @property
    def _advice(self) -> str:
        findings, unit = self.findings, self.findings.record.problem.unit
        if findings.faults:
            return "First clear up what the checks found."
        if absent := [name for name in findings.models if name not in self.candidates["model"]]:
            return f"See the warnings on {brief_listing(absent)}, which could not be ranked."
        if self._passed is not None and self._passed == (self.winner == self.anchor == self.champion):
            return "Switch if there is another reason to." if self._passed else "First see why the gate failed."
        if len(self.candidates) == 1:
            return "To judge that, compare it with a baseline or with the model in use."
        if len(self.tied) == 1 or self._is_simpler or self.winner != self.anchor:
            return (
                "Nothing needs to change."
                if self.winner == self.champion
                else "Use it."
                if self.expected[1] == "final"
                else f"Use it, and watch its score on new {unit}s."
            )
        rows, own = self._rows_to_settle, self.candidates["rows"][0]
        more = f"test on about {roughly(rows)} {unit}s" if rows is not None and rows < 100 * own else None
        if self.champion is not None:
            return (
                f"To settle it, {more}."
                if more and self._nearest["difference"] * self.metric.sign > 0
                else "Nothing speaks for a change."
            )
        if len(self.tied) > 2:  # among many, some may be tied only for being erratic
            return f"The first is the best bet, but it takes more {unit}s to rule out the others."
        return "Take the simpler or cheaper one" + (f", or {more} to settle it." if more else ".")

    @cached_property
    def sentences(self) -> list[str]:
        if len(self.candidates) > 1:
            return [self._lead, self._gap, self._outlook, self._advice]
        [figure] = with_intervals([self.candidates.select(_BOUNDS).row(0)], self.decimals)
        first = f"{spoken(self.winner)} scores {figure} in {self.metric.title}."
        has_outlook = self.findings.faults or self.expected[1] == "final"
        return [first, *[self._outlook] * bool(has_outlook), self._advice]

    @property
    def selection(self) -> Selection:
        return Selection(self.winner, self.tied, " ".join(self.sentences))
