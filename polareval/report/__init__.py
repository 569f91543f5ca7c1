"""Findings in, a page, a workbook or text out. Only `_html` loads Altair, which is slow, so it is imported on use."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polareval._analysis import DataSets, Findings
from polareval._core.files import write_text
from polareval.report._extras import checked_extras
from polareval.report.formats.json import as_json
from polareval.report.formats.markdown import as_markdown
from polareval.report.formats.suffixes import format_of
from polareval.report.formats.terminal import as_text
from polareval.report.formats.workbook import write_workbook

__all__ = ["as_json", "as_text", "format_of", "notebook_html", "write_report"]


def write_report(
    results: Findings | DataSets,
    path: Path,
    folder: Path | None = None,
    *,
    extras: Mapping[str, Any] | None = None,
    data_set: str | None = None,
) -> Path:
    """Write the format that the suffix names. `folder` holds the data sets' own reports, if not that of `path`.

    `data_set` names these results, if they are one of several.
    """
    own = checked_extras(extras)
    match format_of(path):
        case "workbook":
            write_workbook(results, path, own)
        case "markdown":
            write_text(path, as_markdown(results, own))
        case "html":
            from polareval.report.formats import html

            html.write_html(results, path, folder or path.parent, own, data_set)
    return path


def notebook_html(results: Findings) -> str:
    from polareval.report.formats import html

    return html.notebook_html(results)
