"""A sheet of an .xlsx or .ods file as a table of text, which is then checked and typed as a CSV file's cells are."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING

import polars as pl

from polareval._core.options import listing, suggestion
from polareval.errors import InputError
from polareval.spec._reading._formulas import has_errors, uncalculated
from polareval.spec._reading._layout import LINES, Layout, check_rows, folded, header_merit, with_names, without_repeats
from polareval.spec._reading._values import POINT
from polareval.spec._schema import Data

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}
_FAILED = r"^#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|GETTINGDATA!)$"  # #N/A is a missing value, as in a CSV file
_FEW = 5  # among fewer numbers, the last may be the sum or the mean of the others by chance
_TOTAL = r"(?i)\b((sub)?total|sum|average|mean)\b"
_UNREAD = re.compile(r"""(\w+)\("?(.*?)"?\)'$""")


@dataclass(frozen=True)
class _Sheet:
    name: str
    text: pl.DataFrame  # from row 1, with each column under its letters

    def header(self, wanted: Sequence[str]) -> tuple[int, int]:
        """How many wanted names the header holds, and its row: the first of those that are equally likely."""
        cells = self.text.fill_null("").with_row_index("row")
        filled = cells.filter(pl.any_horizontal(pl.exclude("row").str.strip_chars() != ""))
        merits = {row: header_merit(line, wanted) for row, *line in filled.head(LINES).rows()}
        row = max(merits, key=merits.__getitem__)
        return merits[row][0], row


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + ascii_uppercase[index % 26]


def _shown(detail: str) -> str:
    """A cell that the reader gives no text for, an error or a duration, from its account of it."""
    kind, value = found.groups() if (found := _UNREAD.search(detail)) else ("Error", "Value")
    return _ERRORS.get(value, f"#{value.upper()}!") if kind == "Error" else value


def _sheet(book: "ExcelReader", name: str) -> _Sheet | None:
    """None if it is empty."""
    loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not loaded.width:
        return None
    cells, unread = loaded.to_arrow_with_errors()
    text = pl.DataFrame(cells)
    text.columns = [_letters(column.absolute_index) for column in loaded.selected_columns]
    places = [(*error.offset_position, _shown(error.detail)) for error in (unread.errors if unread else ())]
    for (column,), own in pl.DataFrame(places, ["row", "column", "text"], orient="row").group_by("column"):
        text = text.with_columns(text.to_series(column).scatter(own["row"], own["text"]))
    return _Sheet(name, text) if any((column.str.strip_chars() != "").any() for column in text) else None


def _chosen(book: "ExcelReader", data: Data, wanted: Sequence[str]) -> _Sheet:
    """The sheet that is named, or else the only one that can be meant."""
    names = book.sheet_names
    if data.sheet is not None:
        names = [data.sheet] if data.sheet in names else [name for name in names if folded(name) == folded(data.sheet)]
        if not names:
            raise InputError(f"it has no sheet {data.sheet!r}. {suggestion(data.sheet, book.sheet_names)}")
    sheets = [sheet for name in names if (sheet := _sheet(book, name))]
    if not sheets:
        raise InputError(f"the sheet {listing(names)} holds no table. Check the path and the sheet.")
    if len(sheets) > 1 and data.columns is None:
        found = [sheet.header(wanted)[0] for sheet in sheets]
        sheets = [sheet for sheet, count in zip(sheets, found, strict=True) if count == max(found)]
    if len(sheets) > 1:
        names = [sheet.name for sheet in sheets]
        raise InputError(
            f"the sheets {listing(names)} could each be meant. Name one: sheet = {names[0]!r} under [data], or --sheet."
        )
    return sheets[0]


def _exact(book: "ExcelReader", sheet: _Sheet) -> pl.DataFrame:
    """Trimmed cells. The reader's text has only nine decimals of a number, so numbers are read again as such."""
    numbers, truths = (
        book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("float", "boolean")
    )
    columns = []
    for text, number, truth in zip(sheet.text, numbers, truths, strict=True):
        is_number = truth.is_not_null() & ~text.is_in(["true", "false"])  # text has no truth value, even "1.5"
        digits = number.cast(pl.String).str.strip_suffix(".0").str.replace(".", POINT, literal=True)
        other = text.str.strip_chars().str.replace(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00$", "${1}").replace("", None)
        columns.append(digits.zip_with(is_number.fill_null(False), other).alias(text.name))
    return pl.DataFrame(columns)


def _check_results(path: Path, sheet: _Sheet, letters: list[str], start: int) -> None:
    """Every formula in these columns, from row `start` on, has a result."""
    is_ods = path.suffix.lower() == ".ods"
    failed = pl.col("value").str.contains(_FAILED)
    if is_ods and has_errors(path):
        failed |= pl.col("value") == ""
    cells = sheet.text.with_row_index("row", offset=1).slice(start).unpivot(letters, index="row")
    address = pl.format("{}{}", "variable", "row")
    if len(errors := cells.filter(failed).select(address, "value")):
        place, error = errors.row(0)
        raise InputError(
            f"cell {place} of sheet {sheet.name!r} holds {f'the error {error}' if error else 'an error'}. "
            "Correct its formula, or empty it if the value is missing."
        )
    if is_ods or (lacking := uncalculated(path, sheet.name)).is_empty():
        return
    if len(own := lacking.filter(lacking.is_in(cells.select(address).to_series().implode()))):
        raise InputError(
            f"the formula in cell {own[0]} of sheet {sheet.name!r} has no saved result. "
            "Open the file in a spreadsheet program, recalculate it and save it."
        )


def _sums_up(row: pl.DataFrame, others: pl.DataFrame) -> bool:
    """Whether each number in the row is the sum or the mean of the others, and one of them is new to its column."""
    pairs = [(cell.item(), others[cell.name].drop_nulls()) for cell in row if cell.count()]
    return any(len(rest) >= _FEW and number not in rest for number, rest in pairs) and all(
        pl.Series([rest.sum(), rest.mean()], dtype=pl.Float64).is_close(number).any() for number, rest in pairs
    )


def _check_no_total(rows: pl.DataFrame) -> None:
    """A total at the top or the end needs no label to show. One between the rows does."""
    numbers = rows.cast(pl.Float64, strict=False)
    labelled = rows.select(pl.any_horizontal(pl.all().str.contains(_TOTAL)).arg_true().head(1)).to_series()
    for row in (*labelled, *range(len(rows))[:1], *range(len(rows))[-_FEW:]):
        if _sums_up(numbers[row], numbers.head(row) if row else numbers.slice(1)):
            cells = ", ".join(cell for cell in rows.row(row) if cell is not None)
            raise InputError(
                f"the row {cells[:80]!r} holds the sums or means of other rows, so it looks like a total. "
                "Remove all totals and subtotals."
            )


def _table(
    path: Path, book: "ExcelReader", data: Data, wanted: Sequence[str], in_use: Callable[[str], bool]
) -> pl.DataFrame:
    sheet = _chosen(book, data, wanted)
    cells, top = _exact(book, sheet), sheet.header(wanted)[1] if data.columns is None else 0
    cells = cells.select(column.name for column in cells.slice(top) if column.count())
    lines = cells.head(top + 1).select(pl.all().str.replace(POINT, ".", literal=True).fill_null("")).rows()
    if data.columns is None:
        layout = Layout(",", list(lines[top]), top + 1, [list(line) for line in lines[:top]])
    elif len(data.columns) == cells.width:
        layout = Layout(",", data.columns, 0, [])
    else:
        raise InputError(
            f"its rows have {cells.width} cells, but columns names {len(data.columns)}. Name every column, in order."
        )
    if used := [letters for letters, name in zip(cells.columns, layout.names, strict=True) if name and in_use(name)]:
        _check_results(path, sheet, used, layout.start)
    rows = cells.slice(layout.start).rename({letters: str(i) for i, letters in enumerate(cells.columns)})
    rows = without_repeats(rows.filter(pl.any_horizontal(pl.all().is_not_null())), layout.names)
    plain = rows.select(pl.all().str.replace(POINT, ".", literal=True))
    check_rows(path, layout, plain, data, wanted)
    _check_no_total(plain)
    return with_names(path, layout.names, rows)


def sheet_table(path: Path, data: Data, wanted: Sequence[str], in_use: Callable[[str], bool]) -> pl.DataFrame:
    """Every cell as trimmed text, null where it is empty. A formula gives the result that was saved with it."""
    try:
        import fastexcel
    except ImportError:
        raise InputError('workbooks need the excel extra: pip install "polareval[excel]".') from None
    try:
        return _table(path, fastexcel.read_excel(path.absolute()), data, wanted, in_use)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{str(error).splitlines()[0].removeprefix('calamine error: ')}. If that names a cell's error, correct the cell. "
            f"Otherwise the file is damaged, has a password or is not a {path.suffix} file: save it again."
        ) from None
