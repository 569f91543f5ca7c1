"""The first screen: which model, how sure, and which figure to quote."""

import re

from polareval._analysis import Verdict
from polareval._core.options import spoken
from polareval._display import percent, with_intervals
from polareval.report._digest import Digest
from polareval.report._meanings import meaning
from polareval.report._remarks import catches_nothing, margin_sentence
from polareval.report._standings import Standings
from polareval.report._tables import estimates, per_model
from polareval.report.formats.page import Card, FirstScreen, Section
from polareval.report.sections import trust

_SOURCES = {
    "final": "It is from the final test, on rows that were kept aside. The ranking below is from the other rows, so its figure differs.",
    "corrected": "A little worse than the ranking below says, since whoever comes first was probably a little lucky.",
    "uncorrected": "Not corrected for the luck of coming first.",
    "measured": "",
}


def paragraphs(text: str | None) -> list[str]:
    return [own for own in re.split(r"\n\s*\n", text or "") if own.strip()]


def shown_to(verb: str, count: int, rivals: int) -> str:
    if rivals == 1:
        return f"It is {'shown' if count else 'not shown'} to {verb} its rival."
    if count == 0:
        return f"It is not shown to {verb} any of its {rivals} rivals."
    return f"It is shown to {verb} {'each' if count == rivals else count} of its {rivals} rivals."


def _quote(verdict: Verdict) -> Card:
    (figures, source), title = verdict.expected, verdict.metric.title
    if verdict.findings.faults:
        return Card(title, "No figure to quote", "Clear up what the checks found first.")
    text, _, aside = with_intervals([figures], verdict.decimals)[0].partition(" ")
    if (
        source == "measured"
        and len(verdict.candidates) > 1
        and not verdict.findings.statistics.can_measure(verdict.metric)
    ):
        source = "uncorrected"
    return Card(
        f"Figure to quote: {title}",
        text,
        ("The true figure very likely lies within the brackets. " * bool(aside) + _SOURCES[source]).strip(),
        aside,
    )


def _sureness(standings: Standings, verdict: Verdict) -> list[Card]:
    if (gate := standings.results.gate) is not None:
        return [Card("Gate", "Passed" if gate else "Failed", "The reason stands below.", alarming=not gate)]
    if not (rivals := len(verdict.rivals)):
        return []
    share = standings.table.filter(model=verdict.winner)["p_best"].item()
    note = shown_to("beat", rivals + 1 - len(verdict.tied), rivals)
    if share is not None:
        often = "nearly all" if share > 0.99 else "hardly any" if share < 0.01 else f"about {percent(share)} of"
        note += f" It would come first in {often} tests like this one."
    return [Card("How sure", "Too close to call" if len(verdict.tied) > 1 else "A clear lead", note)]


def _final_test(standings: Standings) -> list[Section]:
    results = standings.results
    if (final := results.final) is None:
        return []
    columns = [
        (each.title, estimates(final.summary.filter(metric=each.name), decimals=results.decimals(each)))
        for each in results.metrics
    ]
    found = (
        f"On {final.summary['rows'][0]:,} rows that were kept aside until the choice was made, {spoken(final.name)} scores "
        f"{columns[0][1][0].text} in {columns[0][0]}. These are the figures to quote."
    )
    if results.faults:
        found = "These figures are from rows that were kept aside, but a leak would flatter them too."
    elif standings.winner != final.name:
        found = "This model won under the rule of the run, which was changed afterwards."
    return [Section("Final test", tables=per_model([final.name], columns, None, ()), found=found)]


def header(digest: Digest) -> FirstScreen:
    standings, results = digest.field, digest.results
    cards = [trust.card([results], len(alarms := catches_nothing(results, standings.winner)))]
    if standings.verdict is not None:  # of periods, a figure for all the rows together would hide the latest
        cards = [
            *[_quote(standings.verdict)] * (results.periods is None),
            *_sureness(standings, standings.verdict),
            *cards,
        ]
    remarks = [*(gate.text for gate in digest.gates), *alarms]
    remarks += [margin_sentence(standings)] if standings.margins is not None and results.gate is None else []
    headline, *rest = digest.verdict
    return FirstScreen(
        headline.removesuffix("."),
        " ".join(rest),
        trust.warnings(results),
        trust.leaks(results),
        cards,
        _final_test(standings),
        remarks,
        paragraphs(results.notes),
        meaning(results, digest.metric),
    )
