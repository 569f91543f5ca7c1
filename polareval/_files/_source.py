"""One file or several as one table, with its columns under the user's names and in their types."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from polareval._core.columns import Columns, col, is_text
from polareval._core.files import as_path
from polareval._core.foreign import are_numbers, spelt
from polareval._core.frames import require
from polareval._core.options import listing
from polareval._core.warn import recorded, warn
from polareval._files._columnar import ARROW, PARQUET, as_pandas_saved_it, columnar_table
from polareval._files._csv import csv_table
from polareval._files._json_lines import json_table
from polareval._files._paths import is_gzip, partitions_of, paths_of, unpacked_name
from polareval._files._request import FileTable, Request, explained, folded
from polareval._files._values import Cells, are_dates
from polareval._files._workbook import workbook_table
from polareval.errors import InputError

_READERS: dict[str, Callable[[Path, Request], FileTable]] = {
    **dict.fromkeys((".jsonl", ".ndjson"), json_table),
    **dict.fromkeys((".xlsx", ".xlsm", ".ods"), workbook_table),
    **dict.fromkeys((*PARQUET, *ARROW), columnar_table),
}
_UNREAD = {
    **dict.fromkeys((".xls", ".xlsb", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), "Unpack it first."),
    ".json": "Save it as JSON Lines, an object on each line, and name it .jsonl.",
}
_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)*|__index_level_\d+__")


def _table(path: Path, request: Request) -> FileTable:
    suffix = unpacked_name(path).suffix.lower()
    reader = _READERS.get(suffix, csv_table)
    if suffix in _UNREAD:
        raise InputError(f"{suffix} files are not read. {_UNREAD[suffix]}")
    if is_gzip(path) and reader not in (csv_table, json_table):
        raise InputError(f"only CSV, TSV and JSON Lines are read from gzip. Unpack the {suffix} file first.")
    if request.sheet is not None and reader is not workbook_table:
        raise InputError("only .xlsx and .ods files have sheets. Leave sheet out.")
    if request.columns is not None and reader not in (csv_table, workbook_table):
        raise InputError("it names its own columns. Leave columns out; features and drop choose among them.")
    return reader(path, request)


def _spellings(names: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """Columns whose names differ from a wanted one only in letter case or spaces take that name."""
    renamed, others = dict[str, str](), sorted(set(names) - set(wanted))
    for name in set(wanted) - set(names):
        close = [other for other in others if folded(other) == folded(name)]
        if len(close) > 1:
            raise InputError(f"the columns {listing(close)} could each be {name!r}. Spell one exactly.")
        renamed |= dict.fromkeys(close, name)
    return renamed


def _named(
    table: FileTable, path: Path, wanted: Sequence[str], folders: dict[str, str | None], request: Request
) -> FileTable:
    """With the `folders` of its path as columns, the wanted spellings, and no index that pandas made a name up for."""
    folders = {name: value for name, value in folders.items() if name not in table.names}
    added = [pl.lit(value, pl.String).alias(name) for name, value in folders.items() if request.uses(name)]
    rows, renamed = table.rows.with_columns(added), _spellings([*table.names, *folders], wanted)
    kept = []
    for name in rows.collect_schema():
        if _SAVED_INDEX.fullmatch(name) and name not in request.wanted:
            warn(f"column {name!r} of {path.name} is named as pandas names a saved row index, so it is left out.")
        else:
            kept.append(col(name).alias(renamed.get(name, name)))
    names, cells = ([renamed.get(name, name) for name in (*own, *folders)] for own in (table.names, table.cells))
    return replace(table, rows=rows.select(kept), names=names, cells=cells)


def _in_one_type(name: str, parts: Sequence[pl.LazyFrame], dtypes: Sequence[pl.DataType]) -> list[pl.Expr]:
    """One column of several files, each of which may know only the categories that it holds, or hold no value."""
    own = [part.select(col(name)) for part in parts]
    filled = {dtype for part, dtype in zip(own, dtypes, strict=True) if len(part.drop_nulls().head(1).collect())} or {
        dtypes[0]
    }
    enums = sorted((dtype.categories for dtype in dtypes if isinstance(dtype, pl.Enum)), key=len, reverse=True)
    if enums and all(is_text(dtype) or (dtype.is_numeric() and are_numbers(enums[0])) for dtype in filled):
        texts = [spelt(col(name)) if dtype.is_numeric() else col(name).cast(pl.String) for dtype in dtypes]
        seen = (part.select(text.unique().sort()).collect().to_series() for part, text in zip(own, texts, strict=True))
        categories = pl.concat([*enums, *seen]).drop_nulls().unique(maintain_order=True)
        categories = categories[categories.cast(pl.Float64).arg_sort()] if are_numbers(categories) else categories
        return [text.cast(pl.Enum(categories)) for text in texts]
    kinds = {
        "text" if is_text(d) else "number" if d.is_numeric() else "time" if d in (pl.Date, pl.Datetime) else d
        for d in filled
    }
    try:
        if len(kinds) == 1:
            empty = pl.concat([pl.Series(name, [], dtype).to_frame() for dtype in filled], how="vertical_relaxed")
            return [col(name).cast(empty.dtypes[0])] * len(parts)
    except pl.exceptions.PolarsError:  # as with times in two zones
        pass
    raise InputError(
        f"column {name!r} has the types {listing(sorted(map(str, filled)))} in different files. Make them alike."
    )


@dataclass(frozen=True, eq=False)
class Source:
    """The files that a request names. Opening them reads their headers and counts their lines."""

    request: Request
    paths: list[Path]
    tables: list[FileTable]
    pattern: Path

    @classmethod
    def open(cls, request: Request, home: Path) -> "Source":
        paths, tables = paths_of(request.path, home), []
        for path in paths:
            with explained(path, request):
                tables.append(_table(path, request))
        return cls(request, paths, tables, home / as_path(request.path))

    @property
    def count(self) -> int:
        return sum(table.count for table in self.tables)

    def dates(self) -> list[str]:
        """The columns of dates, in use or not, as the first rows show them."""
        table, request = self.tables[0], replace(self.request, everything=True)
        try:
            with explained(self.paths[0], request), recorded():
                table = table if all(map(self.request.uses, table.names)) else _table(self.paths[0], request)
                first = table.rows.head(200).collect()
        except InputError:  # a fault in a column that nothing uses does no harm
            return []
        texts = [name for name in table.cells if name in first and name not in (*request.text, *request.ids)]
        return [
            own.name for own in first if own.dtype in (pl.Date, pl.Datetime) or (own.name in texts and are_dates(own))
        ]

    def held(self, **roles: Columns) -> pl.DataFrame:
        """All the rows. `roles` names the columns that must be there, by what an error calls them."""

        def hold(path: Path, table: FileTable) -> pl.LazyFrame:
            saved = as_pandas_saved_it(path, self.request) if path.suffix.lower() in (*PARQUET, *ARROW) else None
            return (table.rows.collect() if saved is None else saved).lazy()

        return pl.concat(self._parts(hold, roles)).collect(engine="in-memory").rechunk()

    def streamed(self, scratch: Path | None, **roles: Columns) -> list[pl.LazyFrame]:
        """A query per file. Text is parsed only once if there is a `scratch` folder to keep its cells in."""

        def keep(path: Path, table: FileTable) -> pl.LazyFrame:
            if scratch is None or not table.cells:
                return table.rows
            table.rows.sink_ipc(copy := scratch / f"{secrets.token_hex(8)}.arrow", compression="lz4")
            return pl.scan_ipc(copy, glob=False)

        return self._parts(keep, roles)

    def _parts(self, keep: Callable[[Path, FileTable], pl.LazyFrame], roles: dict[str, Columns]) -> list[pl.LazyFrame]:
        request, tables = self.request, list[FileTable]()
        for path, table in zip(self.paths, self.tables, strict=True):
            folders = partitions_of(path, self.pattern)
            known = [*table.names, *folders]
            require([*known, *_spellings(known, request.wanted).values()], **roles)
            with explained(path, request):
                table = replace(table, rows=keep(path, table))
            wanted = [*request.wanted, *(tables[0].rows.collect_schema() if tables else ())]
            tables.append(_named(table, path, wanted, folders, request))
        names = tables[0].rows.collect_schema().names()
        for path, table in zip(self.paths, tables, strict=True):
            if odd := set(table.rows.collect_schema()) ^ set(names):
                raise InputError(
                    f"only one of {self.paths[0]} and {path} has the column {listing(sorted(odd))}. Make them alike."
                )
        parts = [table.rows.select(map(col, names)) for table in self._typed(tables, names)]
        schemas = [part.collect_schema() for part in parts]
        mixed = [name for name in names if len({schema[name] for schema in schemas}) > 1]
        columns = [_in_one_type(name, parts, [schema[name] for schema in schemas]) for name in mixed]
        return [part.with_columns(own[place] for own in columns) for place, part in enumerate(parts)]

    def _typed(self, tables: list[FileTable], names: Sequence[str]) -> list[FileTable]:
        """A column is typed on its cells in all the files that hold it as text."""
        written, cells, together = (
            {*self.request.text, *self.request.ids},
            [set(t.cells) for t in tables],
            dict[tuple[int, ...], list[str]](),
        )
        for name in (name for name in names if name not in written):
            together.setdefault(tuple(place for place, own in enumerate(cells) if name in own), []).append(name)
        for places, own in together.items():
            if places:
                rows = pl.concat([tables[place].rows.select(map(col, own)) for place in places])
                separators = [tables[place].separator for place in places]
                typed = Cells(rows, self.request, None if None in separators else separators[0]).typed(own).values()
                tables = [
                    replace(t, rows=t.rows.with_columns(typed)) if i in places else t for i, t in enumerate(tables)
                ]
        return tables
