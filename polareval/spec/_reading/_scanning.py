"""Files of predictions as lazy scans, where they are too large to read whole."""

from pathlib import Path

import polars as pl

from polareval._core import limits
from polareval._core.columns import col
from polareval._core.labels import label_key
from polareval._core.memory import hold_in_memory
from polareval.errors import InputError
from polareval.spec._reading._files import paths_of
from polareval.spec._reading._formats import DAMAGED, HEAD, Format, extent, format_of, is_gzip
from polareval.spec._reading._layout import folded
from polareval.spec._reading._values import one_spelling, typed_values
from polareval.spec._schema import Data

_BYTES_PER_BYTE = 12  # that the reader of text takes at its peak


def _is_columnar(path: Path) -> bool:
    return format_of(path) in (Format.PARQUET, Format.ARROW)


def _streams(path: Path) -> bool:
    return _is_columnar(path) or (format_of(path) is Format.TEXT and not is_gzip(path))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD)


def _extent(path: Path) -> tuple[int, float]:
    """Bytes and rows: exact, or for text and workbooks an estimate."""
    return (path.stat().st_size, _scan(path).select(pl.len()).collect().item()) if _is_columnar(path) else extent(path)


def _scan(path: Path) -> pl.LazyFrame:
    return (pl.scan_parquet if format_of(path) is Format.PARQUET else pl.scan_ipc)(path, glob=False)


def _numbers(data: Data) -> list[str]:
    return [name for name in (*data.named_scores.values(), data.weight) if name is not None]


def _spelt(scan: pl.LazyFrame, wanted: list[str]) -> dict[str, str]:
    """What the file calls each wanted column."""
    found = {folded(name): name for name in scan.collect_schema()} | {name: name for name in scan.collect_schema()}
    return {name: found.get(name) or found[folded(name)] for name in wanted}


def _text_scan(path: Path, data: Data, wanted: list[str]) -> pl.LazyFrame | None:
    """It reads every cell once, so that a fault late in the file shows before the work starts."""
    if data.columns or data.decimal == "," or data.encoding != "utf-8":
        return None
    separator = data.separator or max(",;\t|", key=_head(path).partition(b"\n")[0].decode(errors="replace").count)
    scan = pl.scan_csv(path, separator=separator, infer_schema_length=10_000, glob=False)
    names, inferred = _spelt(scan, wanted), scan.collect_schema()
    typed = {names[name]: inferred[names[name]] for name in wanted if name not in (*data.text, *data.group, *data.keep)}
    typed |= {names[name]: pl.Float64() for name in _numbers(data) if name not in data.text}
    scan = pl.scan_csv(path, separator=separator, infer_schema=False, schema_overrides=typed, glob=False)
    return None if scan.select(pl.all_horizontal(pl.all().is_null()).any()).collect().item() else scan


def _clean(path: Path, data: Data, wanted: list[str]) -> pl.LazyFrame | None:
    """The file's wanted columns, or None if it needs the reader that holds it whole."""
    try:
        if (scan := _scan(path) if _is_columnar(path) else _text_scan(path, data, wanted)) is None:
            return None
        return scan.select(col(own).alias(name) for name, own in _spelt(scan, wanted).items())
    except (KeyError, pl.exceptions.PolarsError):
        return None


def _typed(rows: pl.LazyFrame, name: str, data: Data) -> pl.Expr | None:
    """A column of text with few values, as the reader types it. None if that takes all of its cells."""
    most = max(limits.CLASSES.value, limits.SLICES.value)
    if name in _numbers(data) or rows.select(col(name).approx_n_unique()).collect().item() > 2 * most:
        return None
    cells = rows.select(col(name).unique()).collect().to_series()
    values = typed_values(
        cells.str.strip_chars().replace("", None), name, data.decimal or ".", data.decimal is not None
    )
    if values.dtype == pl.String:
        if label_key(values).n_unique() < values.n_unique():
            return None
        values = one_spelling(values, name, is_target=name == data.target)
    return col(name).replace_strict(cells, values)


def _scans(paths: list[Path], data: Data, wanted: list[str]) -> list[pl.LazyFrame] | None:
    scans = [scan for path in paths if (scan := _clean(path, data, wanted)) is not None]
    if len(scans) < len(paths):
        return None
    schema = pl.concat([scan.clear() for scan in scans], how="vertical_relaxed").collect_schema()
    scans, untyped = [scan.cast(schema) for scan in scans], (*data.text, *data.group, *data.keep)
    texts = [name for name, dtype in schema.items() if dtype == pl.String and name not in untyped]
    typed = [column for name in texts if (column := _typed(pl.concat(scans), name, data)) is not None]
    return [scan.with_columns(typed) for scan in scans] if len(typed) == len(texts) else None


def scan_data(data: Data, home: Path, steering: list[str], *, always: bool, whole: bool) -> list[pl.LazyFrame] | None:
    """A scan per file of `scores`, if they hold more predictions than are kept in memory, or `always`. Else None.

    `whole` says that every column is wanted, for weak slices.
    """
    if data.path is None or not (data.scores or data.proba):
        return None
    paths, wanted = paths_of(data.path, home), list(dict.fromkeys([*data.named, *steering]))
    try:
        sizes, rows = zip(*map(_extent, paths), strict=True)
    except (*DAMAGED, InputError, OSError, pl.exceptions.PolarsError):
        return None  # the reader names what is wrong
    if data.sheet is not None and any(format_of(path) is not Format.WORKBOOK for path in paths):
        return None  # likewise
    large = sum(rows) * (len(data.named_scores) + len(data.proba)) > limits.HELD.value
    if not (large or always):
        return None
    streams = all(map(_streams, paths))
    kept = [name for name in wanted if name not in data.drop]
    if streams and not (data.proba or whole) and (scans := _scans(paths, data, kept)):
        return scans
    reason = "only numeric scores in Parquet, Arrow or a clean CSV file stream, with each label spelt one way"
    fix = "Clean the file, and save it as Parquet."
    if not streams:
        reason, fix = "workbooks, JSON Lines and gzip files do not stream", "Save the rows as Parquet or plain CSV."
    if whole or data.proba:
        reason, fix = (
            f"{'weak slices' if whole else 'scores per class'} do not stream",
            "A sample of the rows needs less.",
        )
    if always:
        raise InputError(f"{reason}, so a cluster cannot share the work. Leave the scheduler out.")
    hold_in_memory(sum(sizes) * _BYTES_PER_BYTE, reason, fix)
    return None
