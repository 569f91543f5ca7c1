"""Writing files so that a reader never finds one half written."""

import os
import re
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import polars as pl

from polareval.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """A path argument, with `~` as the home folder. A name such as `~draft`, which is no user's, stays."""
    return Path(os.path.expanduser(path))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{folder} cannot be a folder, because a file is in the way. Choose another path.") from None


def fill(path: Path, write: Callable[[Path], object]) -> None:
    """Let `write` fill the file, and flush it to the disk. What the system refuses, as on a full disk, is an OSError."""
    try:
        write(path)
    except (pl.exceptions.PolarsError, OSError) as error:
        # Polars gives the system's error only as text, and for Parquet as a fault of the format.
        if not (found := re.search(r"([^:]*) \(os error (\d+)\)", str(error))):
            raise
        code = int(found[2])
        raise OSError(code, found[1].strip(), str(path), code) from None
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def replace_file(new: Path, path: Path) -> None:
    """In one step. Those who could not read the earlier file cannot read this one."""
    with suppress(FileNotFoundError):
        shutil.copymode(path, new)
    new.replace(path)


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Let `write` fill a file beside `path`, then put it in place in one step."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Pass the path of a file.")
    make_folder(path.parent)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        fill(partial, write)
        replace_file(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_whole(path, lambda partial: partial.write_text(text, encoding="utf-8"))
