"""A sheet of an .xlsx or .ods file as a table of text, which is then checked and typed as a CSV file's cells are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from xml.parsers.expat import ExpatError

import polars as pl

from polareval._core.options import listing, suggestion
from polareval._files._request import FileTable, Request, folded
from polareval._files._rows import LINES, Header, header_merit
from polareval._files._sheet_layout import SheetLayout, check_size, letters_of, ods_layouts, xlsx_layout
from polareval.errors import InputError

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
    cells: pl.DataFrame  # from row 1, with each column under its number from 0; null where they are empty
    layout: SheetLayout

    def header(self, request: Request) -> tuple[int, int]:
        """How many wanted names the header holds, and its row: the first of those that are equally likely."""
        filled = self.cells.with_row_index("row").filter(pl.any_horizontal(pl.exclude("row").is_not_null()))
        merits = {row: header_merit(line, request) for row, *line in filled.head(LINES).fill_null("").rows()}
        row = max(merits, key=merits.__getitem__)
        return merits[row][0], row


def _shown(detail: str) -> str:
    """A cell that the reader gives no text for, an error or a duration, from its account of it."""
    kind, value = found.groups() if (found := _UNREAD.search(detail)) else ("Error", "Value")
    return _ERRORS.get(value, f"#{value.upper()}!") if kind == "Error" else value


def _cells(book: "ExcelReader", name: str, request: Request) -> pl.DataFrame:
    """The columns that hold anything. The reader's text has nine decimals of a number, so numbers are read as such."""
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    if not (loaded := load(dtypes="string")).width:
        return pl.DataFrame()
    cells, unread = loaded.to_arrow_with_errors()
    texts = pl.DataFrame(cells).get_columns()
    places = [(*error.offset_position, _shown(error.detail)) for error in (unread.errors if unread else ())]
    for (column,), own in pl.DataFrame(places, ["row", "column", "text"], orient="row").group_by("column"):
        texts[column] = texts[column].scatter(own["row"], own["text"])
    filled = {
        own.absolute_index: text for own, text in zip(loaded.selected_columns, texts, strict=True) if text.count()
    }
    wanted = [own.index for own in loaded.selected_columns if own.absolute_index in filled]
    numbers, truths = (load(dtypes=dtype).to_polars()[:, wanted] for dtype in ("float", "boolean"))
    has_commas = any(text.str.contains(r"^-?[\d.]+,\d\d?$").any() for text in filled.values())
    columns = []
    for (place, text), number, truth in zip(filled.items(), numbers, truths, strict=True):
        is_number = truth.is_not_null() & ~text.is_in(["true", "false"])  # text has no truth value, even "1.5"
        other = text.str.strip_chars().str.replace(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00$", "${1}").replace("", None)
        if request.decimal == "," or (request.decimal is None and has_commas):  # 1.234 as text is then a thousand
            other = other.str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1},0")
        digits = number.cast(pl.String).str.strip_suffix(".0")
        columns.append(digits.zip_with(is_number.fill_null(False), other).alias(str(place)))
    return pl.DataFrame([column for column in columns if column.count()])


def _chosen(book: "ExcelReader", layout_of: Callable[[str], SheetLayout], request: Request) -> _Sheet:
    """The sheet that is named, or else the only one that can be meant."""
    names = book.sheet_names
    if (wanted := request.sheet) is not None:
        names = [wanted] if wanted in names else [name for name in names if folded(name) == folded(wanted)]
        if not names:
            raise InputError(f"it has no sheet {wanted!r}. {suggestion(wanted, book.sheet_names)}")
    sheets = []
    for name in names:
        try:
            layout = layout_of(name)
        except (InputError, ExpatError) as error:
            other = " If another sheet is meant, name it: sheet under [data], or --sheet." if len(names) > 1 else ""
            raise InputError(f"sheet {name!r} is too large or damaged: {error}{other}") from None
        sheets += [_Sheet(name, cells, layout)] if (cells := _cells(book, name, request)).width else []
    if not sheets:
        raise InputError(f"the sheet {listing(names)} holds no table. Check the path and the sheet.")
    if len(sheets) > 1 and request.columns is None:
        found = [sheet.header(request)[0] for sheet in sheets]
        sheets = [sheet for sheet, count in zip(sheets, found, strict=True) if count == max(found)]
    if len(sheets) > 1:
        names = [sheet.name for sheet in sheets]
        raise InputError(
            f"the sheets {listing(names)} could each be meant. Name one: sheet = {names[0]!r} under [data], or --sheet."
        )
    return sheets[0]


def _check_results(sheet: _Sheet, cells: pl.DataFrame, start: int, is_ods: bool) -> None:
    """Every formula among these cells, from row `start` on, has a result."""
    long = cells.with_row_index("row").slice(start).unpivot(index="row").cast({"variable": pl.Int64, "row": pl.Int64})
    doubtful = pl.DataFrame(sheet.layout.doubtful, {"row": pl.Int64, "variable": pl.Int64}, orient="row")
    formulas, value = long.join(doubtful, on=["row", "variable"], how="semi", maintain_order="left"), pl.col("value")
    for row, column, error in pl.concat([long.filter(value.str.contains(_FAILED)), formulas.head(int(is_ods))]).rows():
        raise InputError(
            f"cell {letters_of(column)}{row + 1} of sheet {sheet.name!r} holds {f'the error {error}' if error else 'an error'}. "
            "Correct its formula, or empty it if the value is missing."
        )
    unworked = (value.fill_null("0") == "0").all().over(
        "variable"
    ) & sheet.layout.awaits_calculation  # XlsxWriter saves 0
    for row, column, _ in formulas.filter(value.is_null() | unworked).head(1).rows():
        raise InputError(
            f"the formula in cell {letters_of(column)}{row + 1} of sheet {sheet.name!r} has no saved result. "
            "Open the file in a spreadsheet program, recalculate it and save it."
        )


def _unmerged(cells: pl.DataFrame, layout: SheetLayout, start: int) -> pl.DataFrame:
    """Each row of a merged cell gets its value, from row `start` on."""
    merged = pl.DataFrame(layout.merged, dict.fromkeys(["column", "top", "last"], pl.Int64), orient="row")
    merged = merged.filter(pl.col("top").is_between(start, len(cells), "left"))
    covered = merged.select("column", "top", row=pl.int_ranges("top", (pl.col("last") + 1).clip(0, len(cells))))
    for (column,), own in covered.explode("row").group_by("column"):
        if str(column) in cells:
            cells = cells.with_columns(cells[str(column)].clone().scatter(own["row"], cells[str(column)][own["top"]]))
    return cells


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


def _table(path: Path, sheet: _Sheet, request: Request) -> FileTable:
    start = sheet.header(request)[1] + 1 if request.columns is None else 0
    cells = _unmerged(
        sheet.cells.select(own.name for own in sheet.cells.slice(max(start - 1, 0)) if own.count()), sheet.layout, start
    )
    lines = [list(line) for line in cells.head(start + LINES).fill_null("").rows()]
    names = lines[start - 1] if request.columns is None else request.columns
    if len(names) != cells.width:
        raise InputError(
            f"its rows have {cells.width} cells, but columns names {len(names)}. Name every column, in order."
        )
    header = Header(path, names, lines[: max(start - 1, 0)], lines[start:], request)
    if header.used:
        _check_results(sheet, cells[:, list(header.used)], start, path.suffix.lower() == ".ods")
    rows = cells.slice(start).rename({name: str(place) for place, name in enumerate(cells.columns)})
    [used] = header.rows([rows])
    _check_no_total(header.without_other_lines(rows))
    return FileTable(used.lazy(), header.names, len(used), used.columns)


def workbook_table(path: Path, request: Request) -> FileTable:
    try:
        import fastexcel
    except ImportError:
        raise InputError('workbooks need the excel extra: pip install "polareval[excel]".') from None
    check_size(path, r"^(content\.xml|xl/[^/]*|xl/_rels/.*)$")
    layout_of = ods_layouts(path).__getitem__ if path.suffix.lower() == ".ods" else partial(xlsx_layout, path)
    try:
        return _table(path, _chosen(fastexcel.read_excel(path.absolute()), layout_of, request), request)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{str(error).splitlines()[0].removeprefix('calamine error: ')}. If that names a cell's error, correct the cell. "
            f"Otherwise the file is damaged, has a password or is not a {path.suffix} file: save it again."
        ) from None
