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
    """Whether each line below the first is a row, each separator parts two cells, and no comma is a decimal mark."""
    marks = [b'"', b"\0"] if separator == "," else [b'"', b"\0", b","]
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"\n")
        if any(content.find(mark, start) >= 0 for mark in marks):
            return False
        return content.find(b"\r", 0) < 0 or not _LONE_RETURN.search(content)


def _number_type(cells: pl.Series) -> type[pl.DataType]:
    if not cells.count() or not cells.str.contains(r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$").all():
        return pl.String
    return pl.Float64 if cells.str.contains("[.eE]").any() else pl.Int64


def plain_rows(path: Path, separator: str, first: pl.DataFrame, texts: Collection[str]) -> pl.DataFrame | None:
    """All rows below the first line. `first` holds some of them as text, and the columns in `texts` stay text."""
    types = {cells.name: pl.String if cells.name in texts else _number_type(cells) for cells in first.head(TYPED_BY)}
    # A header that is repeated shows as a fault in a column of numbers.
    if separator not in ",\t|" or set(types.values()) == {pl.String} or not _is_plain(path, separator):
        return None
    try:
        with path.open("rb") as file:
            rows = pl.read_csv(file, has_header=False, skip_lines=1, separator=separator, quote_char=None, schema=types)
    except pl.exceptions.PolarsError:
        return None
    rows = rows.with_columns(cs.string().str.strip_chars().replace("", None))
    # Polars fills a short or empty line with nulls.
    if rows[:, -1].has_nulls() or not all(column.is_finite().all() for column in rows.select(cs.float())):
        return None
    return rows
