"""Which format a report's file name asks for."""

from pathlib import Path
from typing import Literal

from polareval.errors import InputError

Format = Literal["html", "markdown", "workbook"]
_WRITTEN: dict[str, Format] = {"xlsx": "workbook", "md": "markdown", "markdown": "markdown"}
# Other programs would take a page under one of these suffixes for a damaged file.
_REFUSED = {
    "pdf ps xps oxps": "Write a .html report, open it in a browser, and print it with 'Save as PDF'.",
    "doc docx docm dot dotx odt fodt rtf pages wpd epub ppt pptx pptm pps ppsx odp key": (
        "Write .md for the verdict and its table, or .xlsx for tables to paste. For a PDF, print the .html report "
        "from a browser."
    ),
    "xls xlsm xlsb xlt xltx ods fods numbers": "Write .xlsx, which every spreadsheet program opens.",
    "csv tsv parquet pq arrow ipc feather pkl pickle": (
        "Write .xlsx for all the tables, or write one yourself, as in results.summary().write_csv(path)."
    ),
    "json jsonl ndjson xml yaml yml toml": "Pass --json to a command, or use results.summary().write_json(path).",
    "tex latex typ rst adoc org txt text rmd qmd ipynb": "Write .md, which is plain text and which pandoc converts.",
    "png jpg jpeg gif svg webp avif heic bmp tif tiff eps emf wmf": (
        "Save one chart, as in pe.charts.summary(results.summary()).save(path), or print the .html report from a browser."
    ),
    "zip gz bz2 xz zst tar tgz 7z mht mhtml": "Write .html, which is one file that needs no other.",
}


def format_of(path: Path) -> Format:
    """By the suffix, in any letter case. One that names no known format, as in `report.v2`, means HTML."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Pass the path of a file.")
    _, dot, suffix = path.name.rstrip(". ").lower().rpartition(".")
    if not dot:
        return "html"
    for suffixes, advice in _REFUSED.items():
        if suffix in suffixes.split():
            raise InputError(f"{path.name} cannot be written: a report is .html, .xlsx or .md, not .{suffix}. {advice}")
    return _WRITTEN.get(suffix, "html")
