"""The report: one offline HTML file."""

from pathlib import Path

from polareval._core.files import write_text
from polareval.experiment import Results
from polareval.report import _page, _sections

__all__ = ["notebook_html", "write_report"]


def write_report(results: Results, path: Path) -> Path:
    view = _sections.View(results)
    title = f"Model comparison for {view.record.facts['target']}"
    write_text(path, _page.page(title, _sections.verdict(view), _sections.sections(view)))
    return path


def notebook_html(results: Results) -> str:
    return _page.fragment(_sections.verdict(_sections.View(results)), [_page.Table.of(results.summary())])
