"""Findings from what was made elsewhere: a column of predictions per model, or a long table of scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polareval._analysis import Findings, Rule, Statistics, cautions, check_rule
from polareval._core.columns import Column
from polareval._core.frames import Frame
from polareval._core.options import check_choice
from polareval._core.warn import warn
from polareval._diagnosis import reversed_scores
from polareval._record import Mapper, read_outside, streamed_record


def warned_findings(statistics: Statistics, rule: Rule, notes: Sequence[str] = ()) -> Findings:
    """The findings, after a warning for each of `notes` and of the statistics' own cautions."""
    warnings = [*notes, *cautions(statistics)]
    for warning in warnings:
        warn(warning)
    return Findings(statistics, rule, warnings)


def outside_findings(
    frame: Frame,
    parts: Sequence[pl.LazyFrame] | None,
    truth: Column,
    scores: Any,
    *,
    rule: Rule,
    mapper: Mapper | None = None,
    **options: Any,
) -> Findings:
    """Those of `from_predictions`. `parts`, if given, are `frame` in lazy pieces, which are streamed if they are large."""
    check_rule(rule)
    check_choice("variance", options["variance"], ("folds", "rows"))
    streamed = None if parts is None else streamed_record(parts, truth, scores, mapper, **options)
    if streamed is None:
        held = read_outside(frame, truth, scores, **options)
        streamed = held.record, held.notes
    findings = warned_findings(Statistics(streamed[0]), rule, streamed[1])
    return findings if (faults := reversed_scores(findings)).is_empty() else replace(findings, checks=faults)
