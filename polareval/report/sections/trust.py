"""Can this run be trusted: the checks and the warnings."""

import re
from collections.abc import Collection

import polars as pl

from polareval._analysis import Findings
from polareval._display import without_addresses
from polareval.report._remarks import catches_nothing
from polareval.report._standings import Standings, counted
from polareval.report._tables import Table
from polareval.report.formats.page import Card, Section

CHECKS_TEXT = (
    "A leak is anything that tells a model the answer in the test, but will not in use, such as a copy of the answer among "
    "its inputs. A leak must be cleared up before the scores are trusted; a note may have an honest cause."
)


def _readable(text: str, results: Findings) -> str:
    """A stored message, with the title of a metric that is the subject of its sentence."""
    titles = {metric.name: metric.title for metric in results.metrics}
    subject = rf"(?:^|(?<=: its ))({'|'.join(map(re.escape, titles))})(?= is )"
    return re.sub(subject, lambda found: titles[found[1]], without_addresses(text))


def _found(results: Findings, severity: str) -> list[str]:
    return [] if results.checks is None else results.checks.filter(severity=severity)["detail"].to_list()


def leaks(results: Findings) -> list[str]:
    labels = {"fault": "Reversed score", "leak": "Possible leak"}
    return [
        f"{label}: {_readable(detail, results)}"
        for severity, label in labels.items()
        for detail in _found(results, severity)
    ]


def warnings(results: Findings) -> list[str]:
    """Those that do not repeat a leak."""
    details = tuple(_found(results, "leak"))
    return [_readable(warning, results) for warning in results.warnings if not warning.endswith(details)]


def _tally(counts: dict[str, int]) -> str:
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


def card(runs: Collection[Findings], alarms: int = 0) -> Card:
    """`alarms` are the warnings that only the report gives."""
    leaked, noted = (sum(len(_found(each, severity)) for each in runs) for severity in ("leak", "note"))
    warned = sum(len(warnings(each)) for each in runs) + alarms
    remarks = _tally({"warning": warned, "note": noted})
    note = f"See {remarks} below." if remarks else "The run raised no warning."
    if faults := sum(len(_found(each, "fault")) for each in runs):
        return Card(
            "Checks", counted(faults, "reversed score"), "It ranks the rows the wrong way round.", alarming=True
        )
    if leaked:
        return Card("Checks", counted(leaked, "possible leak"), "The scores may be too good to be true.", alarming=True)
    checked = all(each.checks is not None and each.record.facts.features is not None for each in runs)
    if alarms:
        return Card("Checks", counted(warned, "warning"), "At its threshold, the model catches nothing.", alarming=True)
    if any(each.record.problem.source != "rows" for each in runs):
        return Card(
            "Checks",
            counted(warned, "warning") if warned else "No warning",
            "See below." if warned else "Leaks cannot be checked in such a table.",
        )
    return Card("Checks", "No leak found" if checked else "Leaks not checked", note)


def findings_table(results: Findings) -> pl.DataFrame:
    assert results.checks is not None
    return results.checks.select(
        Finding=pl.col("severity").str.to_titlecase(),
        Check="check",
        Detail=pl.Series([_readable(detail, results) for detail in results.checks["detail"]], dtype=pl.String),
    )


def checks(results: Findings) -> Section:
    if results.checks is not None:
        leaked, noted = (len(_found(results, severity)) for severity in ("leak", "note"))
        if not leaked + noted + (faults := len(_found(results, "fault"))):
            return Section.one_line("Checks for leaks", "They found no sign that the models were told the answers.")
        found = f"The checks found {_tally({'reversed score': faults, 'possible leak': leaked, 'note': noted})}."
        return Section("Checks for leaks", CHECKS_TEXT, tables=[Table.of(findings_table(results))], found=found)
    if results.record.problem.source != "rows":
        why = (
            f"They need a model's inputs and training rows, and these results hold only {results.record.problem.unit}s."
        )
    elif results.record.facts.features is None:
        why = "The predictions were made elsewhere, so nothing here shows whether the models saw the answers. pe.diagnose.leaks checks training data."
    else:
        why = "This run was made without them. Run it again with checks=True (checks = true in a spec)."
    return Section.left_out("Checks for leaks", why)


def warnings_section(raised: list[str]) -> Section:
    if not raised:
        return Section.one_line("Warnings", "There are none.")
    return Section(
        "Warnings",
        found=f"There {'is' if len(raised) == 1 else 'are'} {counted(len(raised), 'warning')} to read before you rely on the scores.",
        warnings=raised,
    )


def sections(standings: Standings) -> list[Section]:
    results = standings.results
    return [checks(results), warnings_section([*catches_nothing(results, standings.winner), *warnings(results)])]
