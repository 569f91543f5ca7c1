"""The report as one offline HTML file."""

import os
from pathlib import Path, PurePath

from polareval._analysis import DataSets, Findings
from polareval._core.files import write_text
from polareval._display import start_bundle
from polareval._drawing import unvalidated
from polareval._record import check_slices
from polareval.report._standings import Standings, counted
from polareval.report._view import View
from polareval.report.formats import page as _page
from polareval.report.formats.page import Question
from polareval.report.sections import calibration as _calibration
from polareval.report.sections import cutting as _cutting
from polareval.report.sections import data_sets as _data_sets
from polareval.report.sections import predictions as _predictions
from polareval.report.sections import ranking as _ranking
from polareval.report.sections import run as _run
from polareval.report.sections import slices as _slices
from polareval.report.sections import trust as _trust
from polareval.report.sections import why as _why
from polareval.report.sections.verdict import verdict


def _questions(standings: Standings) -> list[Question]:
    results, view = standings.results, View(standings.results)
    trust = [_trust.checks(results), _trust.warnings_section(_trust.warnings(results))]
    failures = [
        *_slices.slices(view),
        _slices.weak_slices(view),
        _predictions.classes(view),
        _predictions.residuals(view),
    ]
    return [
        Question("Trust", "Can I trust this run?", trust),
        Question("Ranking", "How do the models rank?", _ranking.sections(standings)),
        Question("Where to cut", "Where should the scores be cut?", _cutting.sections(view)),
        Question("Probabilities", "Are the probabilities right?", [_calibration.calibration(view)]),
        Question("Where it fails", "Where does it fail?", [section for section in failures if section]),
        Question("Why", "Why do the models score as they do?", _why.sections(standings)),
        Question("What was run", "What was run?", _run.sections(standings)),
    ]


def _page_of(results: Findings | DataSets, home: PurePath) -> str:
    if isinstance(results, DataSets):
        title, across = f"Model comparison on {len(results.results)} data sets", _data_sets.verdict(results)
        scope = counted(results.table.width - 1, "model")
        return _page.page(title, scope, across, _data_sets.questions(results, list(across.warnings), home))
    record, standings = results.record, Standings(results)
    if record.counts is None:  # counts were held to the same limit
        check_slices(record.predictions, record.facts.by, record.facts.renamed)
    title = f"Model {'comparison' if len(results.models) > 1 else 'evaluation'} for {record.facts.target}"
    return _page.page(title, _run.scope(record), verdict(standings), _questions(standings))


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
    return _page.fragment(verdict(standings), [_ranking.ranking_table(standings), *_ranking.metric_tables(standings)])
