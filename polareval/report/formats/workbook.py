"""The tables as a formatted workbook."""

import io
import math
import re
import textwrap
from itertools import accumulate, chain, count
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from polareval._analysis import DataSets, Findings
from polareval._core.files import write_whole
from polareval._display import decimals_for
from polareval.errors import InputError
from polareval.report._digest import digest_of
from polareval.report._extras import Extras
from polareval.report.formats.sheets import Sheets, sheets_of

_ROWS = 1_048_575  # of a sheet, below its header
_LONGEST = 16_000  # characters: a cell holds 32,767, and counts some twice
_WIDEST, _DECIMALS = 100, 7  # in digits' widths; longer text wraps
_SLACK = 1.25  # capitals, bold type and the fonts of other systems are wider than digits
_LINE, _TALLEST = 15, 409  # in points
_NAMES = ("data set", "column", "slice", "model", "metric", "title", "a", "b")  # leading columns that stay in view
_P_VALUE = '[<0.0001]"<0.0001";0.0000'
# Every other float is in the units of its row's metric.
_OWN_UNITS = {
    **dict.fromkeys(("p_value", "p_adjusted"), _P_VALUE),
    **dict.fromkeys(("p_best", "p_a_better", "p_equivalent", "p_b_better", "share"), "0.0%"),
    **dict.fromkeys(("statistic", "seconds", "mean_rank"), "0.00"),
}
_HEADER = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#1F3A5F"}
_STRESSED: dict[str, dict[str, Any]] = {
    "Leak": {"bold": True, "font_color": "#9C0006", "bg_color": "#FFC7CE"},
    "Verdict": {"bold": True},
}


def _notation(row: dict[str, Any]) -> str:
    """One number format for an estimate and its bounds."""
    sizes = [abs(v) for name, v in row.items() if isinstance(v, float) and math.isfinite(v) and name not in _OWN_UNITS]
    largest = max(sizes, default=0)
    decimals = max(decimals_for(largest, 3), 4 if largest < 100 else 2)
    return "0.000E+00" if decimals > 8 or largest >= 1e12 else f"#,##0.{'0' * decimals}"


def _width(column: pl.Series) -> int:
    """Room for the header and its filter button, and for the cells: a number that lacks it shows as ####."""
    cells = pl.first()
    if column.dtype == pl.String:
        letters = (cells.str.len_chars() + cells.str.len_bytes()) // 2  # most of three bytes are twice as wide
    else:
        size = cells.cast(pl.Float64).abs()
        digits = pl.when(size < 1e12).then(size.clip(1).log10().floor() + 1)
        letters = digits * 4 / 3 + (_DECIMALS if column.dtype.is_float() else 0)
    needed = max(column.to_frame().select(letters.max()).item() or 0, len(column.name) + 1)
    return min(math.ceil(needed * _SLACK) + 3, _WIDEST)


def _lines(text: str, width: int) -> int:
    room = int((width - 2) / _SLACK)
    return sum(len(textwrap.wrap(line, room)) if len(line) > room else 1 for line in text.split("\n"))


def _continued(table: pl.DataFrame) -> pl.DataFrame:
    """Text that is too long for a cell goes on in the rows below, parted at spaces where it has them."""
    for name in (
        column.name for column in table if column.dtype == pl.String and (column.str.len_chars() > _LONGEST).any()
    ):
        pieces = [
            [text] if text is None or len(text) <= _LONGEST else textwrap.wrap(text, _LONGEST, break_on_hyphens=False)
            for text in table[name]
        ]
        table = table.with_columns(pl.Series(name, pieces)).explode(name)
    return table


class _Book:
    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self.styles: dict[tuple[Any, ...], Any] = {}

    def style(self, **properties: Any) -> Any:
        if (key := tuple(properties.items())) not in self.styles:
            self.styles[key] = self.workbook.add_format({"valign": "top", **properties})
        return self.styles[key]

    def write_text(self, sheet: Any, row: int, place: int, text: str, **look: Any) -> None:
        """As text, whatever it looks like. The quote prefix keeps it from becoming a formula when it is edited."""
        style = self.style(text_wrap=True, indent=1, quote_prefix=text.startswith(("=", "+", "-", "@")), **look)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own XML
            sheet.write_rich_string(row, place, text[0], text[1], text[2:], style)
        else:
            sheet.write_string(row, place, text, style)

    def add(self, name: str, table: pl.DataFrame) -> None:
        table = _continued(table.with_columns((~cs.numeric()).cast(pl.String)))
        if len(table) > _ROWS:
            raise InputError(
                f"the table {name!r} has {len(table):,} rows, more than a sheet holds. Use save() instead."
            )
        sheet, widths = self.workbook.add_worksheet(name), [_width(column) for column in table]
        for place, (column, width) in enumerate(zip(table, widths, strict=True)):
            sheet.set_column(place, place, width)
            # The filter's button covers the right end of a header.
            align, indent = ("left", 1) if column.dtype == pl.String else ("right", 2)
            sheet.write_string(0, place, column.name, self.style(align=align, indent=indent, **_HEADER))
        for row, cells in enumerate(table.iter_rows(named=True), 1):
            notation, lines = _notation(cells), 1
            for place, (column_name, value) in enumerate(cells.items()):
                if isinstance(value, str):
                    self.write_text(sheet, row, place, value, **_STRESSED.get(str(cells.get("topic")), {}))
                    lines = max(lines, _lines(value, widths[place]))
                elif isinstance(value, int):
                    sheet.write_number(row, place, value, self.style(num_format="#,##0"))
                elif value is not None and math.isinf(value):  # which a cell cannot hold
                    self.write_text(sheet, row, place, str(value), align="right")
                elif value is not None and not math.isnan(value):
                    sheet.write_number(row, place, value, self.style(num_format=_OWN_UNITS.get(column_name, notation)))
            if lines > 1:  # not every program fits a row to its wrapped text
                sheet.set_row(row, min(lines * _LINE, _TALLEST))
        names = next(place for place, column in enumerate([*table.columns, ""]) if column not in _NAMES)
        sheet.freeze_panes(1, sum(edge < _WIDEST for edge in accumulate(widths[:names])))
        if any(dtype.is_numeric() for dtype in table.dtypes):
            sheet.autofilter(0, 0, len(table), table.width - 1)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)


def _with_extras(sheets: Sheets, extras: Extras) -> Sheets:
    """A sheet for each frame, under as much of its heading as a sheet's name can be, and one for all the text."""
    texts = [(heading, part) for heading, parts in extras.items() for part in parts if isinstance(part, str)]
    frames = [
        (heading, part)
        for heading, parts in extras.items()
        for part in parts
        if isinstance(part, pl.DataFrame) and part.width
    ]
    for heading, frame in [*frames, *[("Notes", pl.DataFrame(texts, ["heading", "text"], orient="row"))] * bool(texts)]:
        stem, taken = (
            re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", heading).strip("' ") or "Extra",
            {"history", *map(str.casefold, sheets)},
        )
        names = (stem[: 31 - len(end)].rstrip("' ") + end for end in chain([""], (f" {number}" for number in count(2))))
        sheets[next(name for name in names if name.casefold() not in taken)] = frame
    return sheets


def write_workbook(results: Findings | DataSets, path: Path, extras: Extras) -> None:
    import xlsxwriter

    sheets, contents = _with_extras(sheets_of(digest_of(results)), extras), io.BytesIO()
    with xlsxwriter.Workbook(contents, {"in_memory": True}) as workbook:
        book = _Book(workbook)
        for name, table in sheets.items():
            book.add(name, table)
    write_whole(path, lambda partial: partial.write_bytes(contents.getvalue()))
