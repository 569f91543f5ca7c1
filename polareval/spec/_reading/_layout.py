"""Finding the table in a text file, and its columns under the names that the user gave.

The user names some columns, so the header is the line that holds them and the separator is the one that parts them.
"""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from polareval._core.options import listing
from polareval._core.warn import warn
from polareval.errors import InputError
from polareval.spec._reading._formats import is_gzip, open_text
from polareval.spec._reading._plain import TYPED_BY, plain_rows
from polareval.spec._reading._rows import QUOTE_FIX, check_closed, check_no_rows_in_cells, familiar, line_at
from polareval.spec._schema import Data

_SEPARATORS = ",;\t|"
_HEAD = 1_000_000  # characters in which the header is looked for
LINES = 200
_ARFF = re.compile(r"(?i)(?:\s|%.*\n)*@relation\s")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
_COLUMNS = 'columns = ["age", ...] under [data], or --columns age,...'


def folded(name: str) -> str:
    """What names share when they differ only in letter case or spaces."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def named_as(frame: pl.DataFrame, wanted: Sequence[str]) -> pl.DataFrame:
    """Columns whose names differ from a wanted one only in letter case or spaces take that name."""
    names = frame.columns
    for name in wanted:
        close = [i for i, column in enumerate(names) if folded(column) == folded(name) and column not in wanted]
        if name not in names and close:
            if len(close) > 1:
                raise InputError(
                    f"the columns {listing(names[i] for i in close)} could each be {name!r}. Spell one exactly."
                )
            names[close[0]] = name
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    start: int  # the offset of the first row
    above: list[list[str]]  # the lines before the header

    @property
    def names(self) -> list[str]:
        return [unicodedata.normalize("NFC", cell).strip() for cell in self.header]


def _first_lines(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each line's cells, of any length, and the offset of its end. A quote that is not closed is text."""
    end = re.escape(separator) + r"\n"
    cell = re.compile(rf'(?:"([^"]*(?:""[^"]*)*)"(?= *[{end}])|"([^"\n]*)")?([^{end}]*)([{end}])')
    cells = []
    for found in cell.finditer(text):
        cells.append((found[1] or found[2] or "").replace('""', '"') + found[3])
        if found[4] == "\n":
            if any(each.strip() for each in cells):
                yield cells, found.end()
            if found.end() > _HEAD:
                return
            cells = []


def header_merit(cells: Sequence[str], wanted: Sequence[str]) -> tuple[int, int]:
    """How many of the wanted names a line holds, and then how full it is."""
    found = len({*map(folded, wanted)} & {*map(folded, cells)})
    filled = sum(bool(cell.strip()) for cell in cells)
    return found, min(filled, 2) if found else filled


def _under_header(text: str, separators: str, wanted: Sequence[str]) -> Layout:
    """Of the lines that are equally likely to be the header, the first: a later one would leave rows above it."""
    best: tuple[tuple[int, ...], Layout] | None = None
    for separator in separators:
        rows = list(islice(_first_lines(text, separator), LINES))
        widths = Counter(len(cells) for cells, _ in rows)
        for i, (cells, end) in enumerate(rows):
            found, filled = header_merit(cells, wanted)
            merit = (found, len(cells) > 1 and widths[len(cells)], filled)
            if best is None or merit > best[0]:
                best = (merit, Layout(separator, cells, end, [above for above, _ in rows[:i]]))
    if best is None:
        raise InputError("it holds no table. Save it as CSV with a header row.")
    return best[1]


def _without_header(text: str, separators: str, columns: list[str]) -> Layout:
    widths = {
        separator: Counter(len(cells) for cells, _ in islice(_first_lines(text, separator), LINES))
        for separator in separators
    }
    separator = max(widths, key=lambda each: widths[each][len(columns)])
    if not widths[separator]:
        raise InputError("it holds no table. Check the path.")
    if not widths[separator][len(columns)]:
        width = max(counts.most_common(1)[0][0] for counts in widths.values() if counts)
        raise InputError(
            f"its rows have {width} cells, but columns names {len(columns)}. Name every column, in the file's order."
        )
    return Layout(separator, columns, 0, [])


def _split(text: str, layout: Layout) -> pl.DataFrame | None:
    """The cells of a short text without quotes or ragged rows, which spares the time and memory of loading Arrow's reader."""
    separator, width = layout.separator, len(layout.header)
    if len(text) > _HEAD or text.find('"', layout.start) >= 0 or separator not in _SEPARATORS:
        return None
    lines = pl.Series(text[layout.start :].removeprefix("\ufeff").split("\n"))
    parts = lines.filter(lines != "").str.split(separator)
    if parts.is_empty() or (parts.list.len() != width).any():
        return None
    return parts.list.to_array(width).arr.to_struct([str(i) for i in range(width)]).struct.unnest()


def _cells(text: str, layout: Layout) -> pl.DataFrame:
    if (cells := _split(text, layout)) is not None:
        return cells
    import pyarrow as pa
    from pyarrow import csv as arrow

    ragged, separator, width = [], layout.separator, len(layout.header)

    def note(row: Any) -> str:
        if row.text.strip(f" \t{separator}"):
            ragged.append(row)
        return "skip"

    check_closed(text, layout.start, separator)
    names, content = [str(i) for i in range(width)], text[layout.start :].encode() + b"\n"
    table = arrow.read_csv(
        io.BytesIO(content),
        arrow.ReadOptions(column_names=names, use_threads=False, block_size=min(len(content), 1 << 30)),
        arrow.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=note),
        arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if ragged:
        row = ragged[0]
        fix = f"Remove notes and totals, and put quotes around values that hold {separator!r}."
        if "\n" in row.text:
            fix = f"A quote carries it over several lines. {QUOTE_FIX}"
        place = line_at(text, f"\n{text}".find(f"\n{row.text}\n", layout.start))
        raise InputError(
            f"the row {row.text[:80]!r} on {place} has {row.actual_columns} cells, but the header has {width}. {fix}"
        )
    return pl.DataFrame(table)


def without_repeats(rows: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    """Files that were joined repeat the header. Under a header such as `0,1`, a row that equals it is a row."""
    again = pl.all_horizontal(pl.col(str(i)).fill_null("") == name for i, name in enumerate(header))
    others = rows.filter(~again)
    if len(others) == len(rows) or len(header) == 1:
        return rows
    alike = familiar(pl.DataFrame([header], rows.schema, orient="row"), others.head(LINES)).item()
    return rows if alike == len(header) else others


def _is_numbered(header: Sequence[str]) -> bool:
    """Whether columns are named 0, 1, 2, as pandas names them, or after a run of years."""
    numbers = [int(name) for name in header if re.fullmatch(r"\d{1,9}", name)]
    fractions = any(re.fullmatch(r"-?\d*[.,]\d+", name) for name in header)
    return len(numbers) > 1 and not fractions and all(b == a + 1 for a, b in pairwise(numbers))


def _check_header(path: Path, layout: Layout, header: list[str], rows: pl.DataFrame, wanted: Sequence[str]) -> None:
    """Neither the header nor a title above it may be a row."""
    above = [cells for cells in layout.above if len(cells) == len(header)]
    *titles, own = familiar(pl.DataFrame([*above, header], rows.schema, orient="row"), rows.head(LINES))
    names = [name for name in header if name]
    if own * 2 >= len(names) and not _is_numbered(header):
        cause = f"no header: {layout.separator.join(header)[:80]!r} looks like a row. Name the columns: {_COLUMNS}"
        if len(set(names)) < len(names) or not set(map(folded, wanted)) <= set(map(folded, names)):
            raise InputError(f"it has {cause}")
        if own == len(names):
            warn(f"{path.name} may have {cause}")
    if count := sum(alike * 2 > len(header) for alike in titles):
        warn(
            f"{path.name} has lines above its header that look like rows, {count:,} in all. They are left out. "
            "Move the header to the top if they are rows."
        )


def _check_first_row(path: Path, rows: pl.DataFrame) -> None:
    """With `columns`, a header that the file does have would be read as a row."""
    if len(rows) > 2:
        first, second = familiar(rows.head(2), rows.slice(2))
        if first == 0 and second > 0:
            warn(
                f"the first line of {path.name} is unlike the others, but columns makes it a row. "
                "If it is a header, remove it or leave columns out."
            )


def _check_last_row(frame: pl.DataFrame) -> None:
    last = [cell for cell in frame.row(-1) if cell is not None] if len(frame) else []
    noted = len(last) == 1 and frame.width > 2 and frame["0"][-1] is not None
    if (
        last
        and (noted or _TOTAL.fullmatch(last[0]))
        and frame.select((pl.all() == last[0]).sum()).sum_horizontal()[0] == 1
    ):
        raise InputError(f"its last row, which starts with {last[0]!r}, looks like a note or a total. Remove it.")


def check_rows(path: Path, layout: Layout, rows: pl.DataFrame, data: Data, wanted: Sequence[str]) -> None:
    """No row is taken for a title or the header, and no header, note or total for a row."""
    if data.columns is None:
        _check_header(path, layout, layout.names, rows, wanted)
    else:
        _check_first_row(path, rows)
    _check_last_row(rows)


def with_names(path: Path, header: list[str], rows: pl.DataFrame) -> pl.DataFrame:
    counts = Counter(header)
    for i, name in enumerate(header):
        if not name and rows[str(i)].count():
            warn(f"column {i + 1} of {path.name} has no name, as a saved row index does, so it is left out.")
        if name and counts[name] > 1:
            raise InputError(f"two columns are named {name!r}. Rename one.")
    return rows.select(pl.col(str(i)).alias(name) for i, name in enumerate(header) if name)


def text_of(path: Path, encoding: str, lines: int | None = None) -> str:
    """The file's text, or that of its first `lines`, ending in a line break."""
    fix = "Name the encoding that it was saved in, such as cp1252 or utf-16: encoding in a spec, or --encoding."
    try:
        with open_text(path, encoding) as file:
            text = (file.read() if lines is None else "".join(islice(file, lines))).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"it is not {encoding} text ({error}). {fix}") from None
    if "\0" in text:
        raise InputError(f"it is not {encoding} text. {fix}")
    if _ARFF.match(text):
        raise InputError("it is an ARFF file, and those are not read. Save it as CSV, Parquet or Arrow.")
    return text + "\n"


def _table(text: str, data: Data, wanted: Sequence[str]) -> tuple[Layout, pl.DataFrame]:
    separators = data.separator or _SEPARATORS
    if data.columns is None:
        layout = _under_header(text, separators, wanted)
    else:
        layout = _without_header(text, separators, data.columns)
    header, cells = layout.names, _cells(text, layout)
    if '"' in text:
        as_written = [name for name in header if folded(name) in map(folded, data.text)]
        headed = pl.concat([pl.DataFrame([layout.header], cells.schema, orient="row"), cells])
        check_no_rows_in_cells(headed, header, text, layout.separator, as_written)
    frame = cells.select(pl.all().str.strip_chars().replace("", None))
    return layout, without_repeats(frame.filter(pl.any_horizontal(pl.all().is_not_null())), header)


def _plain_table(
    path: Path, data: Data, wanted: Sequence[str], untyped: Collection[str]
) -> tuple[Layout, pl.DataFrame, pl.DataFrame] | None:
    """The layout, the first rows as text, and all rows with their numbers parsed. None unless the file is long and plain."""
    if data.columns is not None or data.decimal == "," or data.encoding != "utf-8" or is_gzip(path):
        return None
    head = text_of(path, data.encoding, TYPED_BY + 1)
    lines = head.split("\n")
    if len(lines) <= TYPED_BY + 2 or any(line.count('"') % 2 for line in lines):
        return None
    try:
        layout, first = _table(head, data, wanted)
    except InputError:
        return None  # the whole file may tell another story
    if layout.start != len(lines[0]) + 1 or len(first) < TYPED_BY:
        return None
    keys, cells = set(map(folded, untyped)), zip(layout.names, lines[1].split(layout.separator), strict=False)
    texts = [str(i) for i, (name, cell) in enumerate(cells) if folded(name) in keys or '"' in cell]
    if (rows := plain_rows(path, layout.separator, layout.names, first, texts)) is None:
        return None
    last = [str(cell) for cell in rows.row(-1) if cell is not None]
    if len(last) == 1 or _TOTAL.fullmatch(last[0]):
        return None
    return layout, first, rows


def text_table(
    path: Path, data: Data, wanted: Sequence[str], untyped: Collection[str] | None
) -> tuple[pl.DataFrame, str]:
    """Every cell as trimmed text, null where it is empty; and the separator.

    Columns of plain numbers may come parsed, other than the `untyped`. If that is None, none does.
    """
    if untyped is not None and (plain := _plain_table(path, data, wanted, untyped)):
        layout, first, frame = plain
        _check_header(path, layout, layout.names, first, wanted)
    else:
        layout, frame = _table(text_of(path, data.encoding), data, wanted)
        check_rows(path, layout, frame, data, wanted)
    return with_names(path, layout.names, frame), layout.separator
