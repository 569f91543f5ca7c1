"""The report as one offline HTML file."""

from pathlib import Path

from polareval._analysis import DataSets, Findings
from polareval._core.bundle import start_bundle
from polareval._core.files import write_text
from polareval._record import check_slices
from polareval.charts import unvalidated
from polareval.report import _page, _predictions, _ranking, _sections
from polareval.report._view import View

_SECTIONS = (
    _sections.final_test,
    _sections.leaderboard,
    _sections.summary,
    _sections.differences,
    _predictions.classes,
    _predictions.ranking_curves,
    _predictions.threshold,
    _predictions.gains,
    _predictions.calibration,
    _predictions.decision_curve,
    _predictions.residuals,
    _sections.slices,
    _sections.tuning,
    _sections.what_was_run,
)


def _page_of(results: Findings | DataSets) -> str:
    if isinstance(results, DataSets):
        title = f"Model comparison on {len(results.results)} data sets"
        return _page.page(title, _ranking.verdict(results), _ranking.sections(results))
    view = View(results)
    if view.record.counts is None:  # counts were held to the same limit
        check_slices(view.record.predictions, view.record.facts.by, view.record.facts.renamed)
    title, verdict = f"Model comparison for {view.record.facts.target}", _sections.verdict(view)
    return _page.page(title, verdict, [section for build in _SECTIONS if (section := build(view))])


def write_html(results: Findings | DataSets, path: Path) -> Path:
    start_bundle()
    with unvalidated():
        write_text(path, _page_of(results))
    return path


def notebook_html(results: Findings) -> str:
    tables = [results.summary(), *([results.final.summary] if results.final else [])]
    return _page.fragment(_sections.verdict(View(results)), [_page.Table.of(table) for table in tables])
