"""Finding the table in a text file, and its columns under the names that the user gave.

The user names some columns, so the header is the line that holds them and the separator is the one that parts them.
"""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from polareval._core.options import listing
from polareval._core.warn import warn
from polareval.errors import InputError

_SEPARATORS = ",;\t|"
_HEAD = 1_000_000  # characters in which the header is looked for


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def named_as(frame: pl.DataFrame, wanted: Sequence[str]) -> pl.DataFrame:
    """Columns whose names differ from a wanted one only in letter case or spaces take that name."""
    names = frame.columns
    for name in wanted:
        close = [i for i, column in enumerate(names) if _folded(column) == _folded(name) and column not in wanted]
        if name not in names and close:
            if len(close) > 1:
                raise InputError(
                    f"the columns {listing(names[i] for i in close)} could each be {name!r}. Spell one exactly."
                )
            names[close[0]] = name
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def _header(text: str, separators: str, wanted: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, the offset at which the rows start, and the header's cells."""
    best: tuple[tuple[int, ...], str, int, list[str]] | None = None
    names = {_folded(name) for name in wanted}
    for separator in separators:
        lines = io.StringIO(text[:_HEAD])
        try:
            rows = [
                (cells, lines.tell())
                for cells in islice(csv.reader(iter(lines.readline, ""), delimiter=separator), 200)
            ]
        except csv.Error:
            continue
        rows = [row for row in rows if any(cell.strip() for cell in row[0])]
        widths = Counter(len(cells) for cells, _ in rows)
        for cells, end in rows:
            found = len(names & {_folded(cell) for cell in cells})
            merit = (found, len(cells) > 1 and widths[len(cells)], sum(bool(cell.strip()) for cell in cells))
            if best is None or merit > best[0]:
                best = (merit, separator, end, cells)
    if best is None:
        raise InputError("it holds no table. Save it as CSV with a header row.")
    return best[1:]


def _cells(text: str, separator: str, width: int) -> pl.DataFrame:
    import pyarrow as pa
    from pyarrow import csv as arrow

    ragged = []

    def note(row: Any) -> str:
        if row.text.strip(f" \t{separator}"):
            ragged.append(row)
        return "skip"

    names = [str(i) for i in range(width)]
    table = arrow.read_csv(
        io.BytesIO(text.encode() + b"\n"),
        arrow.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        arrow.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=note),
        arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if ragged:
        raise InputError(
            f"the row {ragged[0].text[:80]!r} has {ragged[0].actual_columns} cells, but the header has {width}. "
            f"Remove notes and totals, and put quotes around values that hold {separator!r}."
        )
    return pl.DataFrame(table)


def text_table(path: Path, wanted: Sequence[str], separator: str | None, encoding: str) -> tuple[pl.DataFrame, str]:
    """Every cell as trimmed text, null where it is empty; and the separator."""
    fix = "Name the encoding that it was saved in, such as cp1252 or utf-16: encoding in a spec, or --encoding."
    try:
        text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"it is not {encoding} text ({error}). {fix}") from None
    if "\0" in text:
        raise InputError(f"it is not {encoding} text. {fix}")
    separator, start, header = _header(text, separator or _SEPARATORS, wanted)
    header = [unicodedata.normalize("NFC", cell).strip() for cell in header]
    frame = _cells(text[start:], separator, len(header)).select(pl.all().str.strip_chars().replace("", None))
    again = pl.all_horizontal(pl.col(str(i)).fill_null("") == name for i, name in enumerate(header))
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()), ~again)
    last = [cell for cell in frame.row(-1) if cell is not None] if len(frame) else []
    noted = len(last) == 1 and len(header) > 2 and frame["0"][-1] is not None
    if (
        last
        and (noted or re.fullmatch(r"(?i)(grand )?totals?:?|sum:?", last[0]))
        and frame.select((pl.all() == last[0]).sum()).sum_horizontal()[0] == 1
    ):
        raise InputError(f"its last row, which starts with {last[0]!r}, looks like a note or a total. Remove it.")
    for i, name in enumerate(header):
        if not name and frame[str(i)].count():
            warn(f"column {i + 1} of {path.name} has no name, as a saved row index does, so it is left out.")
        if name and header.count(name) > 1:
            raise InputError(f"two columns are named {name!r}. Rename one.")
    return frame.select(pl.col(str(i)).alias(name) for i, name in enumerate(header) if name), separator
