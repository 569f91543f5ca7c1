"""Reading a `[data]` table's files as people save them."""

import glob
from pathlib import Path

import polars as pl

from polareval._core.columns import col
from polareval._core.frames import require
from polareval._core.labels import label_key
from polareval._core.options import listing
from polareval.errors import InputError
from polareval.spec._layout import named_as, text_table
from polareval.spec._schema import Data
from polareval.spec._values import decimal_mark, one_spelling, typed_values

_PARQUET, _ARROW = (".parquet", ".pq"), (".arrow", ".ipc", ".feather")
_UNREAD = (".xlsx", ".xls", ".ods", ".json", ".gz", ".zip")


def _paths(pattern: str, home: Path) -> list[Path]:
    path = home / Path(pattern).expanduser()
    if path.is_file():
        return [path]
    found = sorted(home / name for name in glob.glob(str(Path(pattern).expanduser()), root_dir=home, recursive=True))
    if not (files := [each for each in found if each.is_file()]):
        raise InputError(f"no file matches {path}. Check the path; in a spec it is relative to the spec.")
    return files


def _read(path: Path, data: Data, wanted: list[str]) -> tuple[pl.DataFrame, str | None]:
    suffix = path.suffix.lower()
    try:
        if suffix in _UNREAD:
            raise InputError(f"{suffix} files are not read. Save it as CSV, Parquet or Arrow.")
        if suffix in _PARQUET + _ARROW:
            with path.open("rb") as file:
                return named_as(pl.read_parquet(file) if suffix in _PARQUET else pl.read_ipc(file), wanted), None
        frame, separator = text_table(path, wanted, data.separator, data.encoding)
        return named_as(frame, wanted), separator
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def _together(paths: list[Path], frames: list[pl.DataFrame]) -> pl.DataFrame:
    first = frames[0]
    frames = [named_as(frame, first.columns) for frame in frames]
    for path, frame in zip(paths, frames, strict=True):
        if odd := set(frame.columns) ^ set(first.columns):
            raise InputError(
                f"only one of {paths[0]} and {path} has the column {listing(sorted(odd))}. Make them alike."
            )
    return pl.concat((frame.select(map(col, first.columns)) for frame in frames), how="vertical_relaxed")


def score_columns(data: Data, columns: list[str]) -> dict[str, str | dict[str, str]]:
    """Each model's column; for a `proba` prefix, its column per label."""
    models: dict[str, str | dict[str, str]] = {**data.named_scores}
    for name, prefix in data.proba.items():
        own = [c for c in columns if c.casefold().startswith(prefix.casefold()) and c not in data.named and c != prefix]
        if len(own) < 2:
            raise InputError(
                f"the prefix {prefix!r} should start a column per class, but the columns are {listing(columns, 30)}."
            )
        models[name] = {column[len(prefix) :]: column for column in own}
    return models


def spelt_as_in(labels: pl.Series, text: str) -> str:
    """The label that differs from `text` only in letter case or spaces, or else `text`."""
    if labels.dtype != pl.String or text in labels:
        return text
    distinct = labels.drop_nulls().unique()
    close = distinct.filter(label_key(distinct) == label_key(pl.Series([text]))[0])
    return close[0] if len(close) == 1 else text


def read_data(data: Data, home: Path, steering: list[str], ids: list[str]) -> pl.DataFrame:
    """Only the columns in use are typed, so a stray note in another does no harm. `steering` columns guide the split."""
    wanted, paths = [*data.named, *steering], _paths(str(data.path), home)
    frames, separators = zip(*(_read(path, data, wanted) for path in paths), strict=True)
    frame = _together(paths, list(frames))
    require(frame.columns, target=data.target, text=data.text, drop=data.drop)
    scores = score_columns(data, frame.columns).values()
    used = {*wanted, *(name for entry in scores if isinstance(entry, dict) for name in entry.values())}
    names = [
        name for name in frame.columns if name not in data.drop and (name in used or not (scores or data.features))
    ]
    # An id has no type to speak of, and a kept column is only carried along.
    texts = [name for name in names if frame[name].dtype == pl.String and name not in (*data.text, *ids, *data.keep)]
    cells = {name: frame[name] if separators[0] else frame[name].str.strip_chars().replace("", None) for name in texts}
    decimal = data.decimal or decimal_mark(list(cells.values()), separators[0])
    values = {name: typed_values(column, decimal, data.decimal is not None) for name, column in cells.items()}
    values |= {name: frame[name] for name in set(ids) & set(names) - set(data.text)}
    for name in sorted(values, key=lambda name: name != data.target):
        if values[name].dtype == pl.String:
            truth = values.get(data.target, frame[data.target])
            like = truth if name in data.named_scores.values() and truth.dtype == pl.String else None
            values[name] = one_spelling(values[name], is_target=name == data.target, like=like)
    return pl.DataFrame([values.get(name, frame[name]) for name in names])
