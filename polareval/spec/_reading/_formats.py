"""Which reader a file's name calls for, and about how much the file holds."""

import gzip
import zipfile
import zlib
from enum import Enum, auto
from pathlib import Path
from typing import TextIO

from polareval.errors import InputError

HEAD = 1 << 20  # bytes from which a file's rows are estimated
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


class Format(Enum):
    TEXT = auto()
    JSON_LINES = auto()
    WORKBOOK = auto()
    PARQUET = auto()
    ARROW = auto()


_FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson"), Format.JSON_LINES),
    **dict.fromkeys((".xlsx", ".xlsm", ".ods"), Format.WORKBOOK),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".arrow", ".ipc", ".feather"), Format.ARROW),
}
_UNREAD = {
    **dict.fromkeys((".xls", ".xlsb", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), "Unpack it first."),
    ".json": "Save it as JSON Lines, an object on each line, and name it .jsonl.",
}


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _unpacked(path: Path) -> Path:
    return Path(path.stem) if is_gzip(path) else path


def stem_of(path: Path) -> str:
    """`x` for both x.csv and x.csv.gz."""
    return _unpacked(path).stem


def format_of(path: Path) -> Format:
    suffix = _unpacked(path).suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{suffix} files are not read. {_UNREAD[suffix]}")
    found = _FORMATS.get(suffix, Format.TEXT)
    if is_gzip(path) and found not in (Format.TEXT, Format.JSON_LINES):
        raise InputError(f"only CSV, TSV and JSON Lines are read from gzip. Unpack the {suffix} file first.")
    return found


def open_text(path: Path, encoding: str) -> TextIO:
    return gzip.open(path, "rt", encoding=encoding) if is_gzip(path) else path.open(encoding=encoding)


def extent(path: Path) -> tuple[int, float]:
    """The unpacked bytes and the rows of a text file or a workbook, estimated from its start."""
    if format_of(path) is Format.WORKBOOK:
        with zipfile.ZipFile(path) as book:
            parts = [
                part for part in book.infolist() if "worksheets/" in part.filename or part.filename == "content.xml"
            ]
            if not parts:
                return 0, 0
            largest = max(parts, key=lambda part: part.file_size)
            with book.open(largest) as file:
                head = file.read(HEAD)
        size, rows = largest.file_size, head.count(b"</row>") + head.count(b"</table:table-row>")
    else:
        with path.open("rb") as file:
            head, size = file.read(HEAD), path.stat().st_size
        if is_gzip(path):
            stream, packed = zlib.decompressobj(wbits=31), len(head)
            head = stream.decompress(head, 8 * HEAD)
            size = size * len(head) // max(packed - len(stream.unused_data or stream.unconsumed_tail), 1)
        rows = head.count(b"\n")
    return size, size * rows / max(len(head), 1)
