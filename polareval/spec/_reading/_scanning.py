"""Files of predictions as lazy scans, where they are too large to read whole."""

from pathlib import Path

import polars as pl

from polareval._core import limits
from polareval._core.memory import hold_in_memory
from polareval.errors import InputError
from polareval.spec._reading._files import ARROW, PARQUET, paths_of
from polareval.spec._reading._layout import folded
from polareval.spec._schema import Data

_HEAD = 1 << 20  # bytes in which a text file's layout is read
_BYTES_PER_BYTE = 12  # that the reader of text takes at its peak


def _is_text(path: Path) -> bool:
    return path.suffix.lower() not in PARQUET + ARROW


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD)


def _rows(path: Path) -> float:
    """Exact, or for text an estimate from its first lines."""
    if _is_text(path):
        head = _head(path)
        return path.stat().st_size * head.count(b"\n") / max(len(head), 1)
    return _scan(path, None, []).select(pl.len()).collect().item()


def _scan(path: Path, separator: str | None, numbers: list[str]) -> pl.LazyFrame:
    if separator is not None:
        types = dict.fromkeys(numbers, pl.Float64)
        return pl.scan_csv(path, separator=separator, schema_overrides=types, infer_schema_length=10_000, glob=False)
    return (pl.scan_parquet if path.suffix.lower() in PARQUET else pl.scan_ipc)(path, glob=False)


def _clean(path: Path, data: Data, wanted: list[str]) -> pl.LazyFrame | None:
    """The file's wanted columns, or None if it needs the reader that holds it whole."""
    separator = None
    if _is_text(path):
        header = _head(path).partition(b"\n")[0].decode(errors="replace")
        separator = data.separator or max(",;\t|", key=header.count)
        if data.columns or data.text or data.decimal == "," or data.encoding != "utf-8":
            return None
    try:
        scan = _scan(path, separator, [])
        found = {folded(name): name for name in scan.collect_schema()} | {name: name for name in scan.collect_schema()}
        names = {name: found.get(name) or found[folded(name)] for name in wanted}
        if separator is not None:
            numbers = [names[name] for name in (*data.named_scores.values(), data.weight) if name is not None]
            scan = _scan(path, separator, numbers)
            scan.head(10_000).collect()
    except (KeyError, pl.exceptions.PolarsError):
        return None
    return scan.select(pl.selectors.by_name(own).alias(name) for name, own in names.items())


def scan_data(data: Data, home: Path, steering: list[str], *, always: bool, whole: bool) -> list[pl.LazyFrame] | None:
    """A scan per file of `scores`, if they hold more predictions than are kept in memory, or `always`. Else None.

    `whole` says that every column is wanted, for weak slices.
    """
    if data.path is None or not (data.scores or data.proba):
        return None
    paths, wanted = paths_of(data.path, home), list(dict.fromkeys([*data.named, *steering]))
    try:
        large = sum(map(_rows, paths)) * (len(data.named_scores) + len(data.proba)) > limits.HELD.value
    except (OSError, pl.exceptions.PolarsError):
        return None  # the reader names what is wrong
    if not (large or always):
        return None
    scans = [_clean(path, data, [name for name in wanted if name not in data.drop]) for path in paths]
    if not (data.proba or whole) and all(scan is not None for scan in scans):
        schema = pl.concat(
            [scan.clear() for scan in scans if scan is not None], how="vertical_relaxed"
        ).collect_schema()
        return [scan.cast(schema) for scan in scans if scan is not None]
    reason = "only scores in Parquet, Arrow or a clean CSV file with the named columns in its first line stream"
    fix = "Save them as Parquet."
    if whole or data.proba:
        reason, fix = (
            f"{'weak slices' if whole else 'scores per class'} do not stream",
            "A sample of the rows needs less.",
        )
    if always:
        raise InputError(f"{reason}, so a cluster cannot share the work. Leave the scheduler out.")
    hold_in_memory(sum(path.stat().st_size for path in paths) * _BYTES_PER_BYTE, reason, fix)
    return None
