"""The rows of a long text file that needs none of the reader's care, parsed straight into numbers.

It gives what the careful reader would, or nothing: at the first doubt, that one reads the file and names any fault.
"""

import mmap
import re
from collections.abc import Collection
from pathlib import Path

import polars as pl
import polars.selectors as cs

TYPED_BY = 1_000  # rows, as in `typed_values`
_LONE_RETURN = re.compile(rb"\r(?!\n)")


def _is_plain(path: Path, separator: str) -> bool:
    """Whether the file is text whose lines end in a line feed, and in which no comma can be a decimal mark."""
    marks = [b"\0"] if separator == "," else [b"\0", b","]
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"\n")
        # Polars overlooks one separator too many at the very end.
        if content[-1:] == separator.encode() or any(content.find(mark, start) >= 0 for mark in marks):
            return False
        return content.find(b"\r", 0) < 0 or not _LONE_RETURN.search(content)


def _no_line_is_short(path: Path, separator: str, rows: pl.DataFrame) -> bool:
    """Polars refuses a long line, but fills a short or empty one with nulls."""
    if not rows[:, -1].has_nulls():
        return True
    with path.open("rb") as file:
        file.readline()
        found = sum(block.count(separator.encode()) for block in iter(lambda: file.read(1 << 22), b""))
    return found == len(rows) * (rows.width - 1)


def _unquoted(rows: pl.DataFrame) -> pl.DataFrame | None:
    """None if a quote does anything but wrap one whole cell."""
    quoted = [column for column in rows.select(cs.string()) if column.str.contains('"', literal=True).any()]
    if not all(column.str.contains(r'^("[^"]*"|[^"]*)$').all() for column in quoted):
        return None
    return rows.with_columns(column.str.strip_chars('"') for column in quoted)


def _number_type(cells: pl.Series) -> type[pl.DataType]:
    if not cells.count() or not cells.str.contains(r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$").all():
        return pl.String
    return pl.Float64 if cells.str.contains("[.eE]").any() else pl.Int64


def plain_rows(
    path: Path, separator: str, header: list[str], first: pl.DataFrame, texts: Collection[str]
) -> pl.DataFrame | None:
    """All rows below the first line. `first` holds some of them as text, and the columns in `texts` stay text."""
    types = {cells.name: pl.String if cells.name in texts else _number_type(cells) for cells in first.head(TYPED_BY)}
    # A header that is repeated must show, as a word in a column of numbers.
    numbers = [name for name, dtype in zip(header, types.values(), strict=True) if dtype != pl.String]
    worded = any(re.search(r"[^-+.\deE\s]", name) for name in numbers)
    if separator not in ",\t|" or not worded or not _is_plain(path, separator):
        return None
    try:
        with path.open("rb") as file:
            rows = pl.read_csv(file, has_header=False, skip_lines=1, separator=separator, quote_char=None, schema=types)
    except pl.exceptions.PolarsError:
        return None
    rows = rows.rechunk()  # once, so that every later step shares these columns
    finite = all(column.is_finite().all() for column in rows.select(cs.float()))
    if not (finite and _no_line_is_short(path, separator, rows)) or (cells := _unquoted(rows)) is None:
        return None
    cells = cells.with_columns(cs.string().str.strip_chars().replace("", None))
    return cells.filter(pl.any_horizontal(pl.all().is_not_null())) if all(cells.null_count().row(0)) else cells
