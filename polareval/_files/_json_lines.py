"""JSON Lines. Polars decodes the keys in use as text, which is then typed as a CSV file's cells are.

Its schema comes from one line of each layout, since Polars' own inference fails on any key that changes its type.
"""

import json
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import polars as pl

from polareval._core import limits
from polareval._files._paths import BLOCK, extent_of, opened
from polareval._files._request import FileTable, Request, folded, lazy_text
from polareval.errors import InputError

_FIX = "Each line must hold one whole object, in braces."
_STRING = r'"(?:[^"\\]|\\.)*"'
_LINE = pl.col("line")
_LAYOUT = _LINE.str.replace_all(rf'"\s*:\s*(?:{_STRING}|[-\w.+]+)', '":').str.replace_all(r'\[[^\[\]{}"]*\]', "[]")
# Python writes these, although they are not JSON.
_STRICT = _LINE.str.replace_all(r'(":|[,\[])\s*NaN', "${1}null").str.replace_all(r'":\s*(-?)Infinity', '":"${1}inf"')

Keys = tuple[str, ...]  # from the outermost object to a value


class _Object(list[tuple[str, Any]]):
    """Unlike a dict, it keeps a key that comes twice."""


def _lines(path: Path, encoding: str) -> Iterator[pl.DataFrame]:
    first = 1
    with opened(path, encoding) as file:
        while lines := file.readlines(BLOCK):
            batch = pl.DataFrame({"line": lines}).with_row_index("number", first)
            yield batch.with_columns(_LINE.str.strip_chars(" \t\n\ufeff")).filter(_LINE != "")
            first += len(lines)


def _parsed(number: int, line: str) -> _Object:
    if line.count("{") + line.count("[") > limits.DEPTH.value:
        brackets = pl.Series([line]).str.replace_all(_STRING, "").str.extract_all(r"[\[\]{}]").explode()
        depth = pl.select((2 * pl.lit(brackets).is_in(["[", "{"]) - 1).cum_sum().max()).item() or 0
        limits.DEPTH.check(depth, f"line {number:,} is nested {depth:,} deep", "Remove that value.")
    try:
        record = json.loads(line, object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {number:,}, {line[:60]!r}, is not JSON ({error.msg}: character {error.colno:,}). {_FIX}"
        ) from None
    if not isinstance(record, _Object):
        raise InputError(f"line {number:,}, {line[:60]!r}, is not an object. {_FIX}")
    return record


def _values(record: _Object, outer: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in record:
        yield from _values(value, (*outer, key)) if isinstance(value, _Object) else [((*outer, key), value)]


def _keys(path: Path, request: Request) -> dict[str, Keys]:
    """Every key, under its column's name. No value in use may be a list, or seem missing under another spelling."""
    keys, layouts, alone = dict[str, Keys](), set[int](), dict[str, str]()
    for batch in _lines(path, request.encoding):
        examples = batch.with_columns(layout=_LAYOUT.hash()).unique("layout", keep="first", maintain_order=True)
        for number, line, layout in (each for each in examples.rows() if each[2] not in layouts):
            layouts.add(layout)
            values = [(".".join(own), own, value) for own, value in _values(_parsed(number, line))]
            used = [(name, value) for name, _, value in values if request.uses(name)]
            keys |= {name: own for name, own, _ in values}
            names, spellings = Counter(name for name, _ in used), Counter(folded(name) for name, _ in used)
            for name, value in used:
                if names[name] > 1:
                    raise InputError(f"line {number:,} has the key {name!r} twice. Rename one.")
                if isinstance(value, list):
                    raise InputError(
                        f"the key {name!r} holds a list on line {number:,}, but a column takes one value a line. "
                        "Give each value a key of its own, or leave it out: drop under [data]."
                    )
                if spellings[folded(name)] == 1 and (other := alone.setdefault(folded(name), name)) != name:
                    raise InputError(f"some lines have the key {other!r} and others {name!r}. Spell it one way.")
    if not keys:
        raise InputError(f"it holds no table. {_FIX}")
    objects = {".".join(own[:end]): name for name, own in keys.items() for end in range(1, len(own))}
    for name in filter(request.uses, request.wanted):
        if name in objects:
            raise InputError(f"the key {name!r} holds objects. Name a value inside them, such as {objects[name]!r}.")
    return {name: own for name, own in keys.items() if name not in objects}  # a null may stand for an object


def _struct(keys: list[Keys]) -> pl.Struct:
    inner: dict[str, list[Keys]] = {}
    for first, *rest in keys:
        inner.setdefault(first, []).extend([tuple(rest)] if rest else [])
    return pl.Struct({key: _struct(own) if own else pl.String for key, own in inner.items()})


def _decoded(batch: pl.DataFrame, used: dict[str, Keys], request: Request) -> pl.DataFrame:
    if request.decimal == "," and batch.select(_LINE.str.contains(r'"[1-9]\d{0,2}\.\d{3}"').any()).item():
        raise InputError('with decimal commas, text such as "1.234" is not told from the number. Remove the points.')
    try:
        records = batch.select(_STRICT.str.json_decode(_struct(list(used.values())))).to_series()
    except pl.exceptions.PolarsError:
        for number, line in batch.filter(_STRICT.str.json_path_match("$").is_null()).head(1).rows():
            _parsed(number, line)
        raise
    table = pl.DataFrame(
        {name: reduce(lambda own, key: own.struct.unnest()[key], keys, records) for name, keys in used.items()}
    )
    return table.filter(~batch["line"].str.contains(r"^\{\s*\}$"))


def json_table(path: Path, request: Request) -> FileTable:
    count, keys = extent_of(path).lines, _keys(path, request)
    used = {name: own for name, own in keys.items() if request.uses(name)}

    def batches() -> Iterator[pl.DataFrame]:
        return (_decoded(batch, used, request) for batch in _lines(path, request.encoding))

    return FileTable(lazy_text(path, request, batches, list(used)), list(keys), count, list(used))
