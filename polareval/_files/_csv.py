"""CSV and its kin. Arrow parses the rows, since it alone refuses one that is short."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

import polars as pl

from polareval._files._paths import Extent, extent_of, is_gzip, opened
from polareval._files._request import FileTable, Request, folded, lazy_text
from polareval._files._rows import LINES, Header, header_merit, matching_cell_counts, numbered
from polareval.errors import InputError

_SEPARATORS = ",;\t| "
_HEAD = 1_000_000  # characters in which the header is looked for
_ARFF = re.compile(r"(?i)(?:\s|%.*\n)*@relation\s")
_QUOTE_FIX = 'Remove the stray quote, or put the cell in quotes and double the one inside it: """like this".'

Lines = list[tuple[list[str], int]]  # each one's cells, and the number of the line on which it ends


def _first_lines(head: str, separator: str, quoting: Any) -> Lines:
    reader, lines = csv.reader(io.StringIO(head), delimiter=separator, quoting=quoting), Lines()
    with suppress(csv.Error):  # a very long cell ends the search
        for cells in islice((cells for cells in reader if "".join(cells).strip()), LINES):
            lines.append((cells, reader.line_num))
    return lines


def _layout(head: str, request: Request) -> tuple[str, Lines, int]:
    """The separator, the first lines, and the header's place among them: the first of those that are equally likely."""
    ranked = []
    quotings = [csv.QUOTE_MINIMAL, *[csv.QUOTE_NONE] * ('"' in head.partition("\n")[0])]  # a title's may be stray
    for quoting, separator in product(quotings, request.separator or _SEPARATORS):
        lines = _first_lines(head, separator, quoting)
        widths = Counter(len(cells) for cells, _ in lines)
        if request.columns is not None and lines:
            ranked.append(
                (
                    (quoting == quotings[0], widths[len(request.columns)], separator != " ", max(widths)),
                    separator,
                    lines,
                    -1,
                )
            )
        for place, (cells, _) in enumerate(lines if request.columns is None else ()):
            found, filled = header_merit(cells, request)
            merit = (
                found,
                quoting == quotings[0],
                separator != " " and len(cells) > 1,
                len(cells) > 1 and widths[len(cells)],
                filled,
            )
            ranked.append((merit, separator, lines, place))  # type: ignore[arg-type]
    if not ranked:
        raise InputError("it holds no table. Save it as CSV with a header row.")
    return max(ranked, key=lambda each: each[0])[1:]


@dataclass(frozen=True, eq=False)
class _File:
    path: Path
    request: Request
    separator: str
    names: Sequence[str]
    skipped: int
    extent: Extent

    def _line_with(self, text: str) -> int:
        with opened(self.path, self.request.encoding) as file:
            return next((number for number, line in enumerate(file, 1) if text in f"\n{line}"), 0)

    def _unclosed(self, text: str) -> InputError:
        start = text.splitlines()[0][-60:]
        return InputError(
            f"on line {self._line_with(start):,}, the quote in {start!r} is not closed at the end of a cell, so it "
            f"would swallow the rows below it, or the file is cut short. {_QUOTE_FIX}"
        )

    def _is_never_closed(self, cell: str) -> bool:
        return bool(cell) and f'"{cell}'.encode(self.request.encoding, "replace").endswith(
            self.extent.tail[-len(cell.encode()) - 1 :]
        )

    def _ragged(self, row: Any) -> InputError:
        if "\n" in row.text or row.text.count('"') % 2:
            return self._unclosed(row.text)
        number, fix = self._line_with(f"\n{row.text}"), f"put quotes around values that hold {self.separator!r}"
        fix = f"Remove notes and totals, {fix}, and check that the file is not cut short."
        if number == self.skipped + 1 and row.actual_columns == row.expected_columns + 1:
            fix = "If the first cell is a row name, as R's write.table saves it, write it with row.names = FALSE."
        return InputError(
            f"the row {row.text[:80]!r} on line {number:,} has {row.actual_columns} cells, "
            f"but the header has {row.expected_columns}. {fix}"
        )

    def _check_no_rows_in_cells(self, batch: pl.DataFrame, rows: pl.DataFrame) -> None:
        """Two stray quotes in one column make a valid cell of the rows between them. Its lines give it away."""
        texts = [str(i) for i, name in enumerate(self.names) if folded(name) in map(folded, self.request.text)]
        broken = pl.all().str.contains("[\r\n]")
        records = batch.filter(pl.any_horizontal(False, pl.exclude(texts).str.contains_any(["\r", "\n"])))
        if records.is_empty():
            return
        whole = pl.when(broken).then(pl.all()).otherwise(pl.all().str.replace_all(self.separator, "_", literal=True))
        most = (pl.len().over("record") > 1) & (pl.len().over("record") * 2 > pl.col("lines"))
        lines = (
            records.select(line=pl.concat_str(whole, separator=self.separator).str.extract_all("[^\r\n]+"))
            .with_row_index("record")
            .explode("line")
            .filter(pl.col("line").str.strip_chars(f" \t{self.separator}") != "")
            .select("record", parts=pl.col("line").str.split(self.separator), lines=pl.len().over("record"))
            .filter(pl.col("parts").list.len() == batch.width)
            .filter(most)
        )
        parts = lines.select(pl.col("parts").list.get(i).alias(name) for i, name in enumerate(batch.columns))
        for record in lines.filter(matching_cell_counts(parts, rows) > 0).filter(most)["record"].head(1):
            place, cell = next((i, cell) for i, cell in enumerate(records.row(record)) if re.search("[\r\n]", cell))
            if self._is_never_closed(cell):
                raise self._unclosed(f'"{cell}')
            first = self._line_with('"' + re.split("[\r\n]", cell)[0][:60])
            raise InputError(
                f"a quote on line {first:,} pairs with one on line {first + len(f'{cell} '.splitlines()) - 1:,}, which makes one "
                f"cell of lines that look like rows. {_QUOTE_FIX} If it is one cell, say so: "
                f"text = [{self.names[place]!r}] in a spec, or --text."
            )

    def parsed(self, first_rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        import pyarrow as pa
        from pyarrow import csv as arrow

        names, ragged, last = first_rows.columns, [], ""

        def judge(row: Any) -> str:
            ragged.extend([row] if row.text.strip(f" \t{self.separator}") else [])
            return "error" if ragged else "skip"

        reading = {"skip_rows": self.skipped, "block_size": self.extent.longest, "encoding": self.request.encoding}
        try:
            for own in arrow.open_csv(
                pa.input_stream(self.path, "gzip" if is_gzip(self.path) else None),
                arrow.ReadOptions(column_names=names, use_threads=False, **reading),
                arrow.ParseOptions(delimiter=self.separator, newlines_in_values=True, invalid_row_handler=judge),
                arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                batch = pl.DataFrame(own)
                if self.extent.has_quotes:
                    self._check_no_rows_in_cells(batch, pl.concat([first_rows, batch.head(LINES)]))
                last = batch.row(-1)[-1] if len(batch) else last
                yield batch
        except pa.ArrowInvalid as error:
            if ragged:
                raise self._ragged(ragged[0]) from None
            if "straddl" in str(error):
                raise InputError(
                    f"a quote is not closed for megabytes, so it would swallow rows. {_QUOTE_FIX}"
                ) from None
            if "UTF8" in str(error):
                raise UnicodeError(error) from None
            if "Empty CSV" not in str(error) and "skip initial" not in str(error):
                raise
        if self._is_never_closed(last):
            raise self._unclosed(f'"{last}')


def csv_table(path: Path, request: Request) -> FileTable:
    extent = extent_of(path)
    with opened(path, request.encoding) as text:
        head = text.read(_HEAD).removeprefix("\ufeff")
    if "\0" in head:
        raise UnicodeError("it holds null characters")
    if _ARFF.match(head):
        raise InputError("it is an ARFF file, and those are not read. Save it as CSV, Parquet or Arrow.")
    separator, lines, place = _layout(head, request)
    cells = [line for line, _ in lines]
    names, skipped = lines[place] if request.columns is None else (request.columns, 0)
    if len(names) not in map(len, cells):
        raise InputError(
            f"its rows have {len(cells[-1])} cells, but columns names {len(names)}. Name every column, in order."
        )
    file, first_rows = _File(path, request, separator, names, skipped, extent), numbered(cells[place + 1 :], len(names))
    top, *below = separator.join(names).split("\n")
    if any(line.count(separator) >= max(top.count(separator) or len(names) - 1, 1) for line in below):
        raise InputError(
            f"a quote on line {skipped - len(below):,} pairs with one on line {skipped:,}, which makes rows a part of "
            f"the header. {_QUOTE_FIX}"
        )
    header = Header(path, names, cells[: max(place, 0)], cells[place + 1 :], request)
    used = list(header.used.values())
    rows = lazy_text(path, request, lambda: header.rows(file.parsed(first_rows)), used)
    return FileTable(rows, header.names, extent.lines - skipped, used, separator)
