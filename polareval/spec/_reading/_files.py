"""Reading a `[data]` table's files as people save them."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from polareval._core.columns import is_text, values_of
from polareval._core.files import as_path
from polareval._core.foreign import spelt
from polareval._core.frames import require, to_training
from polareval._core.options import listing
from polareval._core.warn import warn
from polareval.errors import InputError
from polareval.spec._reading._classes import by_label, prefixed
from polareval.spec._reading._formats import DAMAGED, Format, format_of
from polareval.spec._reading._json_lines import json_table
from polareval.spec._reading._layout import folded, named_as, text_table
from polareval.spec._reading._values import decimal_mark, one_spelling, typed_values, with_one_mark
from polareval.spec._reading._workbook import sheet_table
from polareval.spec._schema import Data

_LOCKS = ("~$", ".~lock.")  # of a workbook that is open in Excel or LibreOffice
_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)*|__index_level_\d+__")


def paths_of(pattern: str, home: Path) -> list[Path]:
    path = home / as_path(pattern)
    if path.is_file():
        return [path]
    found = sorted({home / name for name in glob.glob(str(as_path(pattern)), root_dir=home, recursive=True)})
    if not (files := [each for each in found if each.is_file() and not each.name.startswith(_LOCKS)]):
        raise InputError(f"no file matches {path}. Check the path; in a spec it is relative to the spec.")
    return files


def _from_pandas(file: BinaryIO, is_parquet: bool) -> Any:
    """The Arrow table, with its notes on the index and the categories, if pandas wrote the file. Else None."""
    import pyarrow as pa
    from pyarrow import parquet

    if is_parquet:
        return parquet.ParquetFile(file).read() if "pandas" in pl.read_parquet_metadata(file) else None
    try:
        reader = pa.ipc.open_file(file)
    except pa.ArrowNotImplementedError:  # a type that only Polars writes, such as Int128
        return None
    return reader.read_all() if reader.schema.pandas_metadata else None


def _typed_table(path: Path, is_parquet: bool, roles: list[str], wanted: list[str]) -> pl.DataFrame:
    with path.open("rb") as file:
        if (table := _from_pandas(file, is_parquet)) is None:
            file.seek(0)
            return pl.read_parquet(file) if is_parquet else pl.read_ipc(file)

    def in_file(names: list[str]) -> list[str]:
        keys = set(map(folded, names))
        return [name for name in table.column_names if folded(name) in keys]

    return to_training(table, in_file(roles), in_file(wanted))


def _without_index(frame: pl.DataFrame, path: Path, wanted: list[str]) -> pl.DataFrame:
    """An index that was saved, read back and saved again has a name that pandas made up."""
    unnamed = [name for name in frame.columns if _SAVED_INDEX.fullmatch(name) and name not in wanted]
    for name in unnamed:
        warn(f"column {name!r} of {path.name} is named as pandas names a saved row index, so it is left out.")
    return frame.drop(unnamed)


@dataclass(frozen=True)
class _Needs:
    roles: list[str]
    wanted: list[str]
    untyped: set[str]
    everything: bool  # whether columns that nothing names are in use
    data: Data

    def uses(self, name: str) -> bool:
        if folded(name) in map(folded, self.data.drop):
            return False
        is_class = any(prefixed(self.data, prefix, [name]) for prefix in self.data.proba.values())
        return self.everything or is_class or folded(name) in map(folded, self.wanted)

    def types(self, name: str) -> bool:
        return self.uses(name) and folded(name) not in map(folded, self.untyped)


def _table(path: Path, data: Data, needs: _Needs, alone: bool) -> tuple[pl.DataFrame, str | None]:
    kind = format_of(path)
    if data.sheet is not None and kind is not Format.WORKBOOK:
        raise InputError("only .xlsx and .ods files have sheets. Leave sheet out.")
    if kind is Format.TEXT:
        return text_table(path, data, needs.wanted, needs.untyped if alone else None)  # several are typed together
    if kind is Format.WORKBOOK:
        return with_one_mark(sheet_table(path, data, needs.wanted, needs.uses), data.decimal, needs.types), None
    if data.columns is not None:
        raise InputError("it names its own columns. Leave columns out; features and drop choose among them.")
    if kind is Format.JSON_LINES:
        return with_one_mark(json_table(path, data.encoding, needs.wanted, needs.uses), data.decimal, needs.types), None
    return _typed_table(path, kind is Format.PARQUET, needs.roles, needs.wanted), None


def _read(path: Path, data: Data, needs: _Needs, alone: bool) -> tuple[pl.DataFrame, str | None]:
    try:
        frame, separator = _table(path, data, needs, alone)
        return _without_index(named_as(frame, needs.wanted), path, needs.wanted), separator
    except DAMAGED as error:
        raise InputError(
            f"{path} cannot be read: it is cut short, damaged or not a {path.suffix} file ({error}). Copy or save it again."
        ) from None
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def _same_categories(parts: list[pl.Series]) -> list[pl.Series]:
    """One column of several files, each of which may know only the categories that it holds."""
    dtypes = {part.dtype for part in parts}
    if len(dtypes) == 1 or not any(isinstance(dtype, pl.Enum) for dtype in dtypes):
        return parts
    texts = [part.cast(pl.String) if is_text(part.dtype) else spelt(part) for part in parts]
    orders = sorted((part.dtype.categories for part in parts if isinstance(part.dtype, pl.Enum)), key=len, reverse=True)
    categories = pl.concat([*orders, *texts]).drop_nulls().unique(maintain_order=True)
    if not (numbers := categories.cast(pl.Float64, strict=False)).has_nulls():
        categories = categories[numbers.arg_sort()]
    return [text.cast(pl.Enum(categories)) for text in texts]


def _together(paths: list[Path], frames: list[pl.DataFrame]) -> pl.DataFrame:
    first = frames[0]
    frames = [named_as(frame, first.columns) for frame in frames]
    for path, frame in zip(paths, frames, strict=True):
        if odd := set(frame.columns) ^ set(first.columns):
            raise InputError(
                f"only one of {paths[0]} and {path} has the column {listing(sorted(odd))}. Make them alike."
            )
    columns = [_same_categories([values_of(frame, name) for frame in frames]) for name in first.columns]
    tables = (pl.DataFrame(dict(zip(first.columns, parts, strict=True))) for parts in zip(*columns, strict=True))
    return pl.concat(tables, how="vertical_relaxed")


def read_data(
    data: Data,
    home: Path,
    steering: list[str],
    ids: list[str],
    whole: bool = False,
    features: Sequence[str] = (),
    **asked: str,
) -> pl.DataFrame:
    """Only the columns in use are typed, so a stray note in another does no harm. `steering` columns guide the split, or are costs.

    `asked` names columns that must be there, by the role that an error gives them. With `whole`, every column is in use.
    `features` are those that single models name.
    """
    wanted, paths = [*data.named, *features, *steering], paths_of(str(data.path), home)
    stated = (data.target, data.weight, data.fold, *data.named_scores.values(), *data.keep, *ids, *steering)
    roles = [name for name in stated if name is not None]
    # An id has no type to speak of, and a kept column is only carried along.
    untyped = {*data.text, *ids, *(name for name in data.keep if name not in steering)}
    everything = whole or not (data.scores or data.proba or data.features)
    needs = _Needs(roles, wanted, untyped, everything, data)
    frames, separators = zip(*(_read(path, data, needs, len(paths) == 1) for path in paths), strict=True)
    frame = _together(paths, list(frames))
    require(frame.columns, **asked)
    require(frame.columns, target=data.target, text=data.text, drop=data.drop)
    possible = {name for prefix in data.proba.values() for name in prefixed(data, prefix, frame.columns)} - {*wanted}
    used = {*wanted, *possible}
    names = [name for name in frame.columns if name not in data.drop and (name in used or everything)]
    given = {name: values_of(frame, name) for name in frame.columns}
    texts = [name for name in names if given[name].dtype == pl.String and name not in untyped]
    cells = {name: given[name] if separators[0] else given[name].str.strip_chars().replace("", None) for name in texts}
    decimal = data.decimal or decimal_mark(list(cells.values()), separators[0])
    values = {
        name: typed_values(column, name, decimal, data.decimal is not None)
        for name, column in cells.items()
        if name not in possible
    }
    values |= {name: given[name] for name in set(ids) & set(names) - set(data.text)}
    for name in sorted(values, key=lambda name: name != data.target):
        if values[name].dtype == pl.String:
            truth = values.get(data.target, given[data.target])
            like = truth if name in data.named_scores.values() and truth.dtype == pl.String else None
            values[name] = one_spelling(values[name], name, is_target=name == data.target, like=like)
    truth = values.get(data.target, given[data.target])
    classes = {
        name
        for prefix in data.proba.values()
        for name in by_label(prefix, prefixed(data, prefix, names), truth).values()
    }
    for name in (name for name in cells if name in possible):
        try:
            values[name] = typed_values(cells[name], name, decimal, data.decimal is not None)
        except InputError:
            if name in classes:  # any other column only happens to start with the prefix
                raise
    return pl.DataFrame({name: values.get(name, given[name]) for name in names})
