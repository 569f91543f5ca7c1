"""The report as one offline HTML file."""

import os
from collections.abc import Callable
from pathlib import Path, PurePath

from polareval._analysis import DataSets, Findings
from polareval._core.files import write_text
from polareval._display import start_bundle
from polareval._drawing import unvalidated
from polareval._record import check_slices
from polareval.report._standings import Standings, counted
from polareval.report._view import View
from polareval.report.formats import page
from polareval.report.formats.page import Question, Section
from polareval.report.sections import calibration, cutting, data_sets, predictions, ranking, run, slices, trust, why
from polareval.report.sections.verdict import verdict

_CUT, _PROBABILITIES, _FAILS = "Where to cut", "Probabilities", "Where it fails"
# The sections that a kind may name, and the question that each answers.
_SECTIONS: dict[str, tuple[str, Callable[[View], Section | list[Section]]]] = {
    "threshold": (_CUT, cutting.threshold_and_curves),
    "class curves": (_CUT, cutting.class_curves),
    "no threshold": (_CUT, cutting.no_threshold),
    "calibration": (_PROBABILITIES, calibration.calibration),
    "confidence": (_PROBABILITIES, calibration.confidence),
    "suspect labels": (_FAILS, predictions.suspect_labels),
    "no calibration": (_PROBABILITIES, calibration.no_calibration),
    "slices": (_FAILS, slices.slices),
    "weak slices": (_FAILS, slices.weak_slices),
    "classes": (_FAILS, predictions.classes),
    "errors": (_FAILS, predictions.residuals),
}


def _questions(standings: Standings) -> list[Question]:
    results, view, answers = standings.results, View(standings.results), dict[str, list[Section]]()
    for question, make in (_SECTIONS[name] for name in ("slices", *results.record.problem.sections)):
        answers.setdefault(question, []).extend([own] if isinstance(own := make(view), Section) else own)
    checks = [trust.checks(results), trust.warnings_section(trust.warnings(results))]
    return [
        Question("Trust", "Can I trust this run?", checks),
        Question("Ranking", "How do the models rank?", [*ranking.sections(standings), *ranking.optimism(standings)]),
        Question(_CUT, "Where should the scores be cut?", answers[_CUT]),
        Question(_PROBABILITIES, "Are the probabilities right?", answers[_PROBABILITIES]),
        Question(_FAILS, "Where does it fail?", answers[_FAILS]),
        Question("Why", "Why do the models score as they do?", why.sections(standings)),
        Question("What was run", "What was run?", run.sections(standings)),
    ]


def _page_of(results: Findings | DataSets, home: PurePath) -> str:
    if isinstance(results, DataSets):
        title, across = f"Model comparison on {len(results.results)} data sets", data_sets.verdict(results)
        scope = counted(results.table.width - 1, "model")
        return page.page(title, scope, across, data_sets.questions(results, list(across.warnings), home))
    record, standings = results.record, Standings(results)
    if record.counts is None:  # counts were held to the same limit
        check_slices(record.predictions, record.facts.by, record.facts.renamed)
    title = f"Model {'comparison' if len(results.models) > 1 else 'evaluation'} for {record.facts.target}"
    return page.page(title, run.scope(record), verdict(standings), _questions(standings))


def write_html(results: Findings | DataSets, path: Path, folder: Path) -> Path:
    start_bundle()
    try:
        link = PurePath(os.path.relpath(folder.resolve(), path.parent.resolve()))
    except ValueError:  # on Windows, no relative path leads to another drive
        link = folder.resolve()
    with unvalidated():
        write_text(path, _page_of(results, link))
    return path


def notebook_html(results: Findings) -> str:
    standings = Standings(results)
    return page.fragment(verdict(standings), [ranking.ranking_table(standings), *ranking.metric_tables(standings)])
