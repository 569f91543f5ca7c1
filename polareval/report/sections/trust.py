"""Can this run be trusted: the checks and the warnings."""

import re
from collections.abc import Collection

import polars as pl

from polareval._analysis import Findings
from polareval._display import without_addresses
from polareval.report._standings import counted
from polareval.report._tables import Table
from polareval.report.formats.page import Card, Section

CHECKS_TEXT = (
    "The checks look for what makes a score too good to be true: a feature that gives the target away, row numbers, "
    "copied rows or entities on both sides of the split, ignored time order, rare classes and a winner without skill. "
    "A leak needs an answer before the scores are trusted; a note may have an honest cause."
)


def _readable(text: str, results: Findings) -> str:
    """A stored message, with the title of a metric that is the subject of its sentence."""
    titles = {metric.name: metric.title for metric in results.metrics}
    subject = rf"(?:^|(?<=: its ))({'|'.join(map(re.escape, titles))})(?= is )"
    return re.sub(subject, lambda found: titles[found[1]], without_addresses(text))


def _found(results: Findings, severity: str) -> list[str]:
    return [] if results.checks is None else results.checks.filter(severity=severity)["detail"].to_list()


def leaks(results: Findings) -> list[str]:
    return [_readable(detail, results) for severity in ("fault", "leak") for detail in _found(results, severity)]


def warnings(results: Findings) -> list[str]:
    """Those that do not repeat a leak."""
    details = tuple(_found(results, "leak"))
    return [_readable(warning, results) for warning in results.warnings if not warning.endswith(details)]


def _tally(counts: dict[str, int]) -> str:
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


def card(runs: Collection[Findings]) -> Card:
    leaked, noted = (sum(len(_found(each, severity)) for each in runs) for severity in ("leak", "note"))
    warned = sum(len(warnings(each)) for each in runs)
    remarks = _tally({"warning": warned, "note": noted})
    note = f"See {remarks} below." if remarks else "The run raised no warning."
    if faults := sum(len(_found(each, "fault")) for each in runs):
        return Card(
            "Checks", counted(faults, "reversed score"), "It ranks the rows the wrong way round.", alarming=True
        )
    if leaked:
        return Card("Checks", counted(leaked, "possible leak"), "The scores may be too good to be true.", alarming=True)
    return Card("Checks", "No leak found" if all(each.checks is not None for each in runs) else "Not run", note)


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
            return Section("Checks for leaks", CHECKS_TEXT, found="The checks found nothing.")
        found = f"The checks found {_tally({'reversed score': faults, 'possible leak': leaked, 'note': noted})}."
        return Section("Checks for leaks", CHECKS_TEXT, tables=[Table.of(findings_table(results))], found=found)
    if not results.record.problem.has_truth:
        why = "They need a model's features and training rows, and these results hold only a score per item."
    elif results.record.facts.features is None:
        why = "The predictions were made elsewhere, so the features are unknown. Run pe.diagnose.leaks on the training data."
    else:
        why = "This run was made without them. Run it again with checks=True (checks = true in a spec)."
    return Section.left_out("Checks for leaks", why)


def warnings_section(raised: list[str]) -> Section:
    if not raised:
        return Section("Warnings", found="There are none.")
    text = "A warning tells of a failed fit, an undefined score, rows that were left out or a doubtful setting."
    found = f"There {'is' if len(raised) == 1 else 'are'} {counted(len(raised), 'warning')}."
    return Section("Warnings", text, found=found, warnings=raised)
