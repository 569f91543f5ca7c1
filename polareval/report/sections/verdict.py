"""Which model, how sure, and which figure to quote."""

from polareval._analysis import expectation, margin_sentence
from polareval._core.options import brief_listing
from polareval._display import percent
from polareval.report._standings import Standings
from polareval.report._tables import estimates, per_model
from polareval.report.formats.page import Card, Section, Verdict
from polareval.report.sections import trust


def tie_words(rivals: list[str]) -> str:
    """The end of a headline."""
    if not rivals:
        return ""
    return f", in a statistical tie with {rivals[0] if len(rivals) == 1 else f'{len(rivals)} other models'}"


def shown_to(verb: str, count: int, rivals: int) -> str:
    if rivals == 1:
        return f"It is {'shown' if count else 'not shown'} to {verb} its rival."
    if count == 0:
        return f"It is not shown to {verb} any of its {rivals} rivals."
    return f"It is shown to {verb} {'each' if count == rivals else count} of its {rivals} rivals."


def _quote(standings: Standings, winner: str) -> Card:
    results, metric = standings.results, standings.metric
    own = standings.table.filter(model=winner)
    if results.final is not None and results.final.name == winner:
        own = results.final.summary.filter(metric=metric.name)
        note = f"On the final test, whose {own['rows'].item():,} rows played no part in the choice."
        if own["estimate"].item() is None:
            note = "It is undefined on the rows of the final test. Set more rows aside."
    elif len(standings.candidates) == 1:
        note = "As measured, since there was no choice to correct for."
    elif results.statistics.can_measure(metric) and (expected := expectation(results)) is not None:
        own = expected.with_columns(estimate="corrected")
        note = f"Corrected for the luck of being chosen among {len(standings.candidates)} models, by resampling."
    else:
        note = "Not corrected for the luck of being chosen, so it may be a little optimistic."
    [cell] = estimates(own)
    interval = "With its 95% interval. " if cell.aside else ""
    return Card(f"Figure to quote: {metric.title}", cell.text, interval + note, cell.aside)


def _sureness(standings: Standings, winner: str, tied: int) -> Card:
    rivals = len(standings.candidates) - 1
    if not rivals:
        return Card("How sure", "No rival", "There is no other model to test it against.")
    beaten = len(standings.against_winner.filter(finding="worse"))
    note = shown_to("beat", beaten, rivals)
    share = standings.table.filter(model=winner)["p_best"].item()
    if share is None:
        return Card("How sure", "A statistical tie" if tied else "No tie", note)
    return Card("How sure", f"Best in {percent(share)}", note, "of resamples")


def _final_test(standings: Standings) -> list[Section]:
    if (final := standings.results.final) is None:
        return []
    columns = [
        (metric.title, estimates(final.summary.filter(metric=metric.name))) for metric in standings.results.metrics
    ]
    methods = "; ".join(final.summary["method"].unique(maintain_order=True))
    text = f"Refitted, and scored once on rows that played no part in choosing it, with 95% intervals ({methods})."
    if standings.selection is not None and standings.selection.model == final.name:
        text += " Quote these figures."
    else:
        text += " It won under the rule of the run, which was changed afterwards."
    return [Section("Final test", text, tables=per_model([final.name], columns, None, None))]


def verdict(standings: Standings) -> Verdict:
    results, selection = standings.results, standings.selection
    warnings, leaks = trust.warnings(results), trust.leaks(results)
    if selection is None:
        reason = f"None has a value of {standings.metric.title}. The warnings say why."
        return Verdict("No model can win", reason, warnings, leaks, [trust.card([results])])
    winner, *tied = selection.tied
    headline = f"{winner} wins{tie_words(tied)}" if len(standings.candidates) > 1 else f"{winner} is the only candidate"
    reason = selection.reason
    if standings.margins is not None:
        reason += f" {margin_sentence(results, winner, brief_listing)}"
    cards = [_quote(standings, winner), _sureness(standings, winner, len(tied)), trust.card([results])]
    return Verdict(headline, reason, warnings, leaks, cards, _final_test(standings))
