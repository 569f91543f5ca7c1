"""Findings from what was made elsewhere: a column of predictions per model, or a long table of scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polareval._analysis import Findings, Rule, Statistics, cautions, check_rule
from polareval._core.columns import Column, named
from polareval._core.frames import Frame
from polareval._core.options import check_choice
from polareval._core.warn import warn
from polareval._diagnosis import reversed_scores
from polareval._kinds import Reading
from polareval._record import outside_record, record_from, with_champion


def warned_findings(statistics: Statistics, rule: Rule, notes: Sequence[str] = ()) -> Findings:
    """The findings, after a warning for each of `notes` and of the statistics' own cautions."""
    warnings = [*notes, *cautions(statistics)]
    for warning in warnings:
        warn(warning)
    return Findings(statistics, rule, warnings)


def read_findings(reading: Reading, champion: str | None) -> Findings:
    """Those of a table that its kind has read."""
    return warned_findings(Statistics(with_champion(record_from(reading), champion)), "best", reading.notes)


def outside_findings(
    frame: Frame,
    parts: Sequence[pl.LazyFrame] | None,
    truth: Column,
    scores: Any,
    *,
    rule: Rule,
    champion: str | None = None,
    **options: Any,
) -> Findings:
    """Those of `from_predictions`. `parts`, if given, are `frame` in lazy pieces, which are streamed if they are large."""
    check_rule(rule)
    check_choice("variance", options["variance"], ("folds", "rows"))
    if champion is not None:
        check_choice("champion", champion, [name for name, _ in named(scores, least=1)])
    record, notes = outside_record(frame, parts, truth, scores, **options)
    findings = warned_findings(Statistics(with_champion(record, champion)), rule, notes)
    return findings if (faults := reversed_scores(findings)).is_empty() else replace(findings, checks=faults)
