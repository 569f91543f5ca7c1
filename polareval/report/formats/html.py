"""The report as one offline HTML file."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from polareval._analysis import DataSets, Findings
from polareval._core.files import write_text
from polareval._display import start_bundle
from polareval._drawing import unvalidated
from polareval._record import check_slices
from polareval.report._digest import Digest
from polareval.report._extras import Extras, readable
from polareval.report._standings import Standings, counted
from polareval.report._tables import Table
from polareval.report._view import View
from polareval.report.formats import page
from polareval.report.formats.page import Figure, Question, Section
from polareval.report.sections import (
    calibration,
    cutting,
    data_sets,
    forecasts,
    leaderboard,
    predictions,
    ranking,
    run,
    slices,
    trust,
    watching,
    why,
)
from polareval.report.sections.verdict import header, paragraphs

_QUESTIONS = {
    "Over time": "Is it getting worse?",
    "Trust": "Can I trust this run?",
    "Ranking": "How do the models rank?",
    "Where to cut": "Where should the scores be cut?",
    "Probabilities": "Are the probabilities right?",
    "Where it fails": "Where does it fail?",
    "Bias and bounds": "Do the forecasts lean one way, and do their bounds hold?",
    "Why": "Why do the models score as they do?",
    "What was run": "What was run?",
}
_TIME, _TRUST, _RANKING, _CUT, _PROBABILITIES, _FAILS, _BOUNDS, _WHY, _RUN = _QUESTIONS
# The sections that a kind may name, and the question that each answers.
_SECTIONS: dict[str, tuple[str, Callable[[View], Section | list[Section]]]] = {
    "threshold": (_CUT, cutting.threshold_and_curves),
    "class curves": (_CUT, cutting.class_curves),
    "no threshold": (_CUT, cutting.no_threshold),
    "calibration": (_PROBABILITIES, calibration.calibration),
    "confidence": (_PROBABILITIES, calibration.confidence),
    "suspect labels": (_FAILS, predictions.suspect_labels),
    "no calibration": (_PROBABILITIES, calibration.no_calibration),
    "weak slices": (_FAILS, slices.weak_slices),
    "classes": (_FAILS, predictions.classes),
    "errors": (_FAILS, predictions.residuals),
    "any two": (_RANKING, leaderboard.any_two),
    "judge": (_TRUST, leaderboard.judge),
    "first position": (_TRUST, leaderboard.first_position),
    "steps": (_FAILS, forecasts.steps),
    "cutoffs": (_FAILS, forecasts.cutoffs),
    "worst series": (_FAILS, forecasts.worst_series),
    "bias": (_BOUNDS, forecasts.bias),
    "bounds": (_BOUNDS, forecasts.bounds),
}


def _questions(standings: Standings) -> list[Question]:
    results, view = standings.results, View(standings)
    answers: dict[str, list[Section]] = {label: [] for label in _QUESTIONS}
    answers |= {
        _TIME: watching.periods(results),
        _TRUST: trust.sections(standings),
        _RANKING: ranking.sections(standings),
    }
    answers |= {_FAILS: slices.slices(view), _WHY: why.sections(standings), _RUN: run.sections(standings)}
    for label, make in (_SECTIONS[name] for name in results.record.problem.sections):
        answers[label] += [own] if isinstance(own := make(view), Section) else own
    answers[_FAILS] += [*watching.gaps(results), *watching.drift(results)]
    titles = _QUESTIONS | ({_RANKING: "How good is it?"} if len(results.models) == 1 else {})
    return [Question(label, titles[label], sections) for label, sections in answers.items() if sections]


def _own_sections(extras: Extras) -> list[Question]:
    def parts(heading: str, part: Any) -> Sequence[str | Figure | Table]:
        if isinstance(part, pl.DataFrame):
            return [Table.of(readable(heading, part))]
        return paragraphs(part) if isinstance(part, str) else [Figure("", part, wide=True, foreign=True)]

    sections = [
        Section(heading, parts=[own for part in given for own in parts(heading, part)])
        for heading, given in extras.items()
    ]
    return [Question("More", "More from the author", sections)] if sections else []


def _page_of(results: Findings | DataSets, home: PurePath, extras: Extras, data_set: str | None) -> str:
    if isinstance(results, DataSets):
        across, first = data_sets.header(results), next(iter(results.results.values()))
        title, scope = (
            first.title or f"Model comparison on {len(results.results)} data sets",
            counted(results.table.width - 1, "model"),
        )
        return page.page(title, scope, across, data_sets.questions(results, list(across.warnings), home))
    record, digest = results.record, Digest(results)
    if record.counts is None:  # counts were held to the same limit
        check_slices(record.predictions, record.facts.by, record.facts.renamed)
    title = (
        results.title or f"Model {'comparison' if len(results.models) > 1 else 'evaluation'} for {record.facts.target}"
    )
    title, back = (title, None) if data_set is None else (f"{data_set}: {title}", "../report.html")
    return page.page(
        title, run.scope(record), header(digest), [*_questions(digest.field), *_own_sections(extras)], back
    )


def write_html(results: Findings | DataSets, path: Path, folder: Path, extras: Extras, data_set: str | None) -> Path:
    start_bundle()
    try:
        link = PurePath(os.path.relpath(folder.resolve(), path.parent.resolve()))
    except ValueError:  # on Windows, no relative path leads to another drive
        link = folder.resolve()
    with unvalidated():
        write_text(path, _page_of(results, link, extras, data_set))
    return path


def notebook_html(results: Findings) -> str:
    digest = Digest(results)
    return page.fragment(header(digest), [ranking.ranking_table(digest.field), *ranking.metric_tables(digest.field)])
