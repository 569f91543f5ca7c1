"""JSON Lines as a table of text, which is then typed as a CSV file's cells are.

The standard library parses it, since it keeps every digit, accepts the NaN that Python writes, and allows a key to change type.
"""

import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from polareval._core.columns import values_of
from polareval.errors import InputError
from polareval.spec._reading._layout import folded, text_of
from polareval.spec._reading._values import POINT

_BATCH = 50_000  # lines that are held as Python objects at once
_FIX = "Each line must hold one whole object, in braces."


def _flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An inner object's keys join the outer one's, as `outer.inner`."""
    record = dict(pairs)
    if len(record) == len(pairs) and dict not in map(type, record.values()):
        return record
    record = {}
    for key, value in pairs:
        inner = {f"{key}.{name}": each for name, each in value.items()} if isinstance(value, dict) else {key: value}
        if twice := record.keys() & inner.keys():
            raise InputError(f"has the key {min(twice)!r} twice. Rename one.")
        record |= inner
    return record


_DECODER = json.JSONDecoder(
    object_pairs_hook=_flat, parse_int=str, parse_constant=str, parse_float=lambda text: text.replace(".", POINT)
)


def _record(number: int, line: str) -> dict[str, Any]:
    try:
        record = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {number:,}, {line[:60]!r}, is not JSON ({error.msg}: character {error.colno:,}). {_FIX}"
        ) from None
    except InputError as error:
        raise InputError(f"line {number:,} {error}") from None
    if not isinstance(record, dict):
        raise InputError(f"line {number:,}, {line[:60]!r}, is not an object. {_FIX}")
    return record


def _batch(lines: pl.DataFrame, in_use: Callable[[str], bool]) -> pl.DataFrame:
    records = [_record(number, line) for number, line in lines.iter_rows()]
    columns = {}
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = [record.get(key) for record in records]
        if not in_use(key):  # it only matters which lines have a value, so that an odd one does no harm
            values = [None if value is None else "unread" for value in values]
        elif list in (kinds := list(map(type, values))):
            raise InputError(
                f"the key {key!r} holds a list on line {lines['number'][kinds.index(list)]:,}, but a column takes one "
                "value a line. Give each value a key of its own, or leave it out: drop under [data]."
            )
        columns[key] = pl.Series(values, dtype=pl.String, strict=False)
    return pl.DataFrame(columns)


def _check_keys(frame: pl.DataFrame, wanted: list[str], in_use: Callable[[str], bool]) -> None:
    """No value may seem to be missing because its line has it under another key."""
    filled = {key: values_of(frame, key).is_not_null() for key in frame.columns}
    spellings: dict[str, str] = {}
    for key in filter(in_use, filled):
        other = spellings.setdefault(folded(key), key)
        if other != key and not (filled[key] & filled[other]).any():
            raise InputError(f"some lines have the key {other!r} and others {key!r}. Spell it one way.")
    for name in filter(in_use, wanted):
        for key in filled:
            if key.startswith(f"{name}.") and (name not in filled or (filled[key] & ~filled[name]).any()):
                raise InputError(f"the key {name!r} holds objects. Name a value inside them, such as {key!r}.")


def json_table(path: Path, encoding: str, wanted: list[str], in_use: Callable[[str], bool]) -> pl.DataFrame:
    """A column per key, as trimmed text, which is null where a line lacks the key."""
    lines = pl.DataFrame({"line": text_of(path, encoding).split("\n")}).with_row_index("number", offset=1)
    lines = lines.with_columns(pl.col("line").str.strip_chars(" \t\ufeff")).filter(pl.col("line") != "")
    batches = [_batch(part, in_use) for part in lines.iter_slices(_BATCH)]
    if not any(batch.width for batch in batches):
        raise InputError(f"it holds no table. {_FIX}")
    frame = pl.concat(batches, how="diagonal").select(pl.all().str.strip_chars().replace("", None))
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    _check_keys(frame, wanted, in_use)
    # A null in place of an object is no column of its own.
    empty = [column.name for column in frame if column.null_count() == len(frame)]
    return frame.drop(cs.by_name([name for name in empty if any(key.startswith(f"{name}.") for key in frame.columns)]))
