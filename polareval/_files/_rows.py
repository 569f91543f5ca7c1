"""Telling a table's rows from its header, titles, notes and totals, in a CSV file and in a sheet.

The user names some columns, so the header is the line that holds them. Until then columns go by their places.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import polars as pl

from polareval._core.warn import warn
from polareval._files._request import Request, folded
from polareval.errors import InputError

LINES = 200  # in which the header is looked for
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
_COLUMNS = 'Name the columns: columns = ["age", ...] under [data], or --columns age,...'


def numbered(lines: Iterable[Sequence[str | None]], width: int) -> pl.DataFrame:
    """The lines of that width."""
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.DataFrame([line for line in lines if len(line) == width], schema, orient="row")


def _forms(cells: pl.DataFrame) -> pl.DataFrame:
    """Each filled cell's row and column, and its text with every run of digits as one."""
    form = pl.col("value").str.strip_chars().str.strip_prefix("-").str.replace_all(r"\d+", "9")
    return cells.with_row_index("row").unpivot(index="row").with_columns(form).filter(pl.col("value") != "")


def matching_cell_counts(lines: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """For each line, how many of its cells are written like one in the same column of `rows`, digits aside."""
    alike = _forms(lines).join(_forms(rows), on=["variable", "value"], how="semi")["row"].value_counts()
    return pl.int_range(len(lines), eager=True).replace_strict(alike["row"], alike["count"], default=0)


def header_merit(cells: Sequence[str], request: Request) -> tuple[int, int]:
    """How many of the wanted names a line holds, and then how full it is."""
    found, filled = len(request.keys & {*map(folded, cells)}), sum(bool(cell.strip()) for cell in cells)
    return found, min(filled, 2) if found else filled


def _numbered_count(header: Sequence[str]) -> int:
    """How many columns are named 0, 1, 2, as pandas names them, or after a run of years."""
    numbers = [int(name) for name in header if re.fullmatch(r"\d{1,9}", name)]
    fractions = any(re.fullmatch(r"-?\d*[.,]\d+", name) for name in header)
    return len(numbers) * (len(numbers) > 1 and not fractions and all(b == a + 1 for a, b in pairwise(numbers)))


class Header:
    """The names of a table's columns, checked against the lines `above` it and the first lines `below` it."""

    def __init__(
        self, path: Path, cells: Sequence[str], above: list[list[str]], below: list[list[str]], request: Request
    ) -> None:
        self.names = [unicodedata.normalize("NFC", cell).strip() for cell in cells]
        self.used = {place: name for place, name in enumerate(self.names) if name and request.uses(name)}
        rows = numbered(
            [line for line in below if len(line) == 1 or [cell.strip() for cell in line] != self.names], len(cells)
        )
        *titles, own = matching_cell_counts(numbered([*above, self.names], len(cells)), rows)
        self.could_be_a_row = len(cells) in (own, 1)
        named = [name for name in self.names if name]
        if request.columns is None and own * 2 >= len(named) and own > _numbered_count(self.names):
            cause = f"no header: {', '.join(self.names)[:80]!r} looks like a row. {_COLUMNS}"
            if len(set(named)) < len(named) or folded(request.target) not in map(folded, named):
                raise InputError(f"it has {cause}")
            if own == len(named):
                warn(f"{path.name} may have {cause}")
        if count := sum(alike * 2 > len(cells) for alike in titles):
            raise InputError(
                f"lines above its header look like rows, {count:,} in all. Move the header to the top, or remove them."
            )
        if request.columns is not None and len(rows) > 2:
            first, second = matching_cell_counts(rows.head(2), rows.slice(2))
            if first == 0 and second > 0:
                raise InputError(
                    "its first line is unlike the others, but columns makes it a row. Remove it, or leave columns out."
                )
        for name, count in Counter(named).items():
            if count > 1:
                raise InputError(f"two columns are named {name!r}. Rename one.")
        for place, name in enumerate(self.names):
            if not name and (rows[str(place)].str.strip_chars() != "").any():
                warn(f"column {place + 1} of {path.name} has no name, as a saved row index does, so it is left out.")

    def without_other_lines(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Without empty lines, and without the headers of files that were joined."""
        cells = [pl.col(str(place)).fill_null("").str.strip_chars(" \t\xa0\ufeff") for place in range(len(self.names))]
        named = [(cell, name) for cell, name in zip(cells, self.names, strict=True) if name]
        if not batch.select(named[0][0].is_in(["", named[0][1]]).any()).item():
            return batch
        again = pl.all_horizontal(cell == name for cell, name in named) & (not self.could_be_a_row)
        return batch.filter(~pl.all_horizontal(cell == "" for cell, _ in named), ~again)

    def rows(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The rows of the table, with the columns in use under their names."""
        end = numbered([], len(self.names))
        for batch in map(self.without_other_lines, batches):
            end = batch if len(batch) > LINES else pl.concat([end.tail(LINES), batch])
            yield batch.select(pl.col(str(place)).alias(name) for place, name in self.used.items())
        _check_last_row(end.select(pl.all().str.strip_chars().replace("", None)))


def _check_last_row(rows: pl.DataFrame) -> None:
    if filled := [cell for cell in rows.row(-1) if cell is not None] if len(rows) else []:
        is_note = len(filled) == 1 and rows.width > 2 and rows["0"][-1] is not None
        if (is_note or _TOTAL.fullmatch(filled[0])) and rows.select((pl.all() == filled[0]).sum()).sum_horizontal()[
            0
        ] == 1:
            raise InputError(f"its last row, which starts with {filled[0]!r}, looks like a note or a total. Remove it.")
