"""Which files a path names, and the bytes and lines of a text file."""

import glob
import gzip
import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from polareval._core import limits
from polareval._core.files import as_path
from polareval._core.options import listing
from polareval.errors import InputError

_LOCKS = ("~$", ".~lock.")  # of a workbook that is open in Excel or LibreOffice
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_NAMED = re.compile(r"\{(\w+)\}")
BLOCK = 1 << 22  # bytes


def paths_of(pattern: str, home: Path) -> list[Path]:
    path = home / as_path(pattern)
    if path.is_file():
        return [path]
    found = sorted(
        {home / name for name in glob.glob(_NAMED.sub("*", str(as_path(pattern))), root_dir=home, recursive=True)}
    )
    if not (files := [each for each in found if each.is_file() and not each.name.startswith(_LOCKS)]):
        raise InputError(f"no file matches {path}. Check the path; in a spec it is relative to the spec.")
    return files


def partitions_of(path: Path, pattern: Path) -> dict[str, str | None]:
    """The values of the pattern's parts named like `{model}`, and from its first wildcard on of folders named like `month=1`."""
    fixed = next((place for place, part in enumerate(pattern.parts) if re.search(r"[*?\[{]", part)), len(path.parts))
    pairs = (map(unquote, part.split("=", 1)) for part in path.parts[fixed:-1] if "=" in part)
    return {name: None if value == _HIVE_NULL else value for name, value in pairs} | (
        {} if path == pattern else _named_parts(path, pattern)
    )


def _named_parts(path: Path, pattern: Path) -> dict[str, str | None]:
    names, wildcards = _NAMED.findall(pattern.as_posix()), {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    if len(set(names)) < len(names):
        raise InputError(f"the path {pattern} names a part twice. Write * in place of the second.")
    pieces = re.split(r"(\{\w+\}|\*\*/|[*?]|\[[^]]+\])", pattern.as_posix())

    def values(part: str) -> tuple[str, ...]:
        each = (
            re.escape(piece) if place % 2 == 0 else part if piece[0] == "{" else wildcards.get(piece, "[^/]")
            for place, piece in enumerate(pieces)
        )
        found = re.fullmatch("".join(each), path.as_posix())
        return found.groups() if found else ()

    if names and (len(longest := values("([^/]*)")) < len(names) or longest != values("([^/]*?)")):
        raise InputError(
            f"{path} fits {pattern} in several ways, so {listing(names)} is in doubt. Part them by a sign that no name holds."
        )
    return dict(zip(names, longest if names else (), strict=True))


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unpacked_name(path: Path) -> Path:
    return Path(path.stem) if is_gzip(path) else path


def stem_of(path: Path) -> str:
    """`x` for both x.csv and x.csv.gz."""
    return unpacked_name(path).stem


def opened(path: Path, encoding: str | None = None) -> IO[Any]:
    """The unpacked bytes or, with an `encoding`, the text."""
    opener: Any = gzip.open if is_gzip(path) else open
    return opener(path, "rb" if encoding is None else "rt", encoding=encoding)


@dataclass(frozen=True)
class Extent:
    lines: int
    longest: int  # no line has more bytes
    tail: bytes
    has_quotes: bool


def extent_of(path: Path) -> Extent:
    """It reads a text file through, and stops at once where that passes a limit."""
    size = lines = unbroken = longest = 0
    tail, has_quotes = b"", False
    with opened(path) as file:
        while block := file.read(BLOCK):
            breaks = block.count(b"\n") or block.count(b"\r")
            size, lines, unbroken = size + len(block), lines + breaks, 0 if breaks else unbroken + len(block)
            longest, tail = max(longest, unbroken), (tail + block[-10_000:])[-10_000:]
            has_quotes |= b'"' in block
            limits.LINE.check(unbroken, f"a line has {unbroken:,} bytes or more", "Check that it is a table.")
            if is_gzip(path):
                limits.UNPACKED.check(size, f"it unpacks to {size:,} bytes or more", "Unpack it first.")
    return Extent(lines, 2 * longest + BLOCK, tail, has_quotes)
