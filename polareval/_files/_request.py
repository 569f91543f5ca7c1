"""What is asked of some files, and what each gives."""

import gzip
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal
from xml.parsers.expat import ExpatError

import polars as pl
from polars.io.plugins import register_io_source

from polareval._core.columns import col
from polareval.errors import InputError

Mark = Literal[".", ","]


def folded(name: str) -> str:
    """What names share when they differ only in letter case or spaces."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


@dataclass(frozen=True, kw_only=True)
class Request:
    path: str
    target: str
    wanted: Sequence[str]  # every column that the user named
    prefixes: Sequence[str] = ()  # of further columns in use
    everything: bool = False  # whether all the others are in use too
    drop: Sequence[str] = ()
    roles: Sequence[str] = ()  # the columns that are no features
    text: Sequence[str] = ()  # columns that the user says are text
    ids: Sequence[str] = ()  # like those, they stay as they are written
    labels: Sequence[str] = ()  # columns in which no two spellings of a number may become one
    predicted: Sequence[str] = ()  # columns that may hold the target's labels
    sheet: str | None = None
    separator: str | None = None
    decimal: Mark | None = None
    encoding: str = "utf-8"
    columns: Sequence[str] | None = None

    @cached_property
    def keys(self) -> set[str]:
        return set(map(folded, self.wanted))

    def uses(self, name: str) -> bool:
        if folded(name) in map(folded, self.drop):
            return False
        is_class = name.casefold().startswith(tuple(prefix.casefold() for prefix in self.prefixes))
        return self.everything or is_class or folded(name) in self.keys


@dataclass(frozen=True, eq=False)
class FileTable:
    """One file. `rows` has the columns in use, out of all the `names`."""

    rows: pl.LazyFrame
    names: Sequence[str]
    count: int  # of its rows, about
    cells: Sequence[str] = ()  # the columns that are text yet to be typed
    separator: str | None = None  # None if it stores numbers as numbers


@contextmanager
def explained(path: Path, request: Request) -> Iterator[None]:
    """Any fault in reading the file, as an error that names it."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, ExpatError) as error:
        cause = f"it is cut short, damaged or not a {path.suffix} file ({error}). Copy or save it again."
    except UnicodeError as error:
        fix = "Name the encoding that it was saved in, such as cp1252 or utf-16: encoding in a spec, or --encoding."
        cause = f"it is not {request.encoding} text ({error}). {fix}"
    except (OSError, ValueError, LookupError, pl.exceptions.PolarsError) as error:
        cause = str(error).removeprefix(f"{path} cannot be read: ")
    else:
        return
    raise InputError(f"{path} cannot be read: {cause}") from None


def lazy_text(
    path: Path, request: Request, batches: Callable[[], Iterator[pl.DataFrame]], names: Sequence[str]
) -> pl.LazyFrame:
    """Columns of text that are read anew, a batch at a time, by each query. Blank text is null."""

    def read() -> Iterator[pl.DataFrame]:
        with explained(path, request):
            yield from batches()

    def source(columns: list[str] | None, where: pl.Expr | None, most: int | None, _: object) -> Iterator[pl.DataFrame]:
        for batch in read():
            batch = batch.select(pl.all().str.strip_chars().replace("", None))
            if most is not None:
                batch, most = batch.head(most), most - len(batch)
            batch = batch if where is None else batch.filter(where)
            yield batch if columns is None else batch.select(map(col, columns))
            if most is not None and most <= 0:
                return

    return register_io_source(source, schema=dict.fromkeys(names, pl.String))
