"""A folder of tables with a manifest, replaced all or nothing.

New tables are written into a hidden staging folder. Replacing `manifest.json` is the one step that commits them; only
then do they move into place. A reader looks in the staging folder first, so it finds a whole save wherever a writer
stopped. A lock lets one process or thread at a time into a folder.
"""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from polareval._core.files import fill, make_folder, replace_file, write_text
from polareval.errors import InputError

FORMAT, VERSION, MANIFEST = "polareval results", 3, "manifest.json"
REPORT = "report.html"
_LOCK = ".polareval.lock"
_STAGING = re.compile(r"\.polareval-[0-9a-f]{16}")
_TABLE = re.compile(r"[a-z_]+\.(parquet|arrow|pkl)")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Make the folder, and wait until no one else saves or loads there. It may be nested."""
    from filelock import FileLock

    make_folder(folder)
    path = folder.resolve() / _LOCK
    with FileLock(path, is_singleton=True) as lock:
        try:
            yield
        finally:
            # Removed while it is held: a waiter that then gets the removed file sees that, and makes a new one.
            # Windows refuses, and there filelock removes it.
            if lock.lock_counter == 1:
                with suppress(OSError):
                    path.unlink()


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    """Keep saves out, where the folder can take a lock: one that is read-only or full still loads."""
    with ExitStack() as stack:
        if folder.is_dir():
            with suppress(OSError):
                stack.enter_context(writing(folder))
        yield


def has_our_report(folder: Path) -> bool:
    with suppress(OSError), (folder / REPORT).open("rb") as file:
        return b'<meta name="generator" content="polareval">' in file.read(500)
    return False


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Pass a folder that Results.save or polareval wrote.")
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise KeyError("format")
        if manifest["format_version"] > VERSION:
            raise InputError(
                f"{folder} has format version {manifest['format_version']}, which is newer than the version "
                f"{VERSION} that this polareval reads. Upgrade polareval."
            )
        names = [*manifest["files"], *manifest["replaces"]]
        if not _STAGING.fullmatch(manifest["staging"]) or not all(_TABLE.fullmatch(name) for name in names):
            raise KeyError("files")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or polareval did not write it. Use another folder.") from None
    return manifest


def _settle(folder: Path, manifest: Mapping[str, Any]) -> None:
    """Move a committed save into place, and remove what it replaced and what interrupted saves left."""
    staging = folder / manifest["staging"]
    if staging.is_dir():
        for name in manifest["files"]:
            if (staging / name).exists():
                replace_file(staging / name, folder / name)
        for name, digest in manifest["replaces"].items():
            if (folder / name).is_file() and _digest(folder / name) == digest:
                (folder / name).unlink()
    for path in folder.iterdir():
        if _STAGING.fullmatch(path.name):
            shutil.rmtree(path)


def check_writable(folder: Path, names: list[str]) -> dict[str, str]:
    """The files of the save that is there now. Raises if writing `names` would overwrite any other."""
    with _reading(folder):
        ours: dict[str, str] = read_manifest(folder)["files"] if (folder / MANIFEST).exists() else {}
        for name in names:
            if name not in ours and (folder / name).exists():
                raise InputError(
                    f"{folder / name} exists and polareval did not write it. Move it, or use another folder."
                )
    return ours


def _write_table(table: pl.DataFrame | pl.LazyFrame | bytes, path: Path) -> None:
    if isinstance(table, bytes):
        path.write_bytes(table)
    elif isinstance(table, pl.LazyFrame):
        (table.sink_parquet if path.suffix == ".parquet" else table.sink_ipc)(path, compression="lz4")
    elif path.suffix == ".parquet":
        table.write_parquet(path, compression_level=1)  # scores hardly compress, so a higher level only takes longer
    else:
        table.write_ipc(path, compression="zstd")


def write(
    folder: Path,
    format: str,
    tables: Mapping[str, pl.DataFrame | pl.LazyFrame | bytes],
    contents: Mapping[str, Any],
    check: Callable[[], None] | None = None,
) -> None:
    """`check` may still refuse once the tables are written."""
    files = {name if isinstance(table, bytes) else f"{name}.{format}": table for name, table in tables.items()}
    with writing(folder):
        _replace(folder, files, contents, check)


def _replace(
    folder: Path,
    files: Mapping[str, pl.DataFrame | pl.LazyFrame | bytes],
    contents: Mapping[str, Any],
    check: Callable[[], None] | None,
) -> None:
    if (folder / MANIFEST).exists():
        _settle(folder, read_manifest(folder))
    earlier = check_writable(folder, list(files))
    staging = folder / f".polareval-{secrets.token_hex(8)}"
    staging.mkdir()
    try:
        for name, table in files.items():
            fill(staging / name, partial(_write_table, table))
        if check is not None:
            check()
        manifest = {
            "format": FORMAT,
            "format_version": VERSION,
            **contents,
            "files": {name: _digest(staging / name) for name in files},
            "staging": staging.name,
            "replaces": {name: digest for name, digest in earlier.items() if name not in files},
        }
        if earlier and earlier != manifest["files"] and has_our_report(folder):
            (folder / REPORT).unlink()  # it shows the results that are being replaced
        write_text(folder / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")
    except Exception:
        shutil.rmtree(staging)
        raise
    _settle(folder, manifest)


def read(folder: Path) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
    with _reading(folder):
        manifest = read_manifest(folder)
        return manifest, _tables(folder, manifest)


def _place(folder: Path, manifest: Mapping[str, Any], name: str) -> Path:
    staged = folder / manifest["staging"] / name
    return staged if staged.exists() else folder / name


def scan(folder: Path, manifest: Mapping[str, Any], table: str) -> pl.LazyFrame:
    """A table that `read` checked but left on disk. A query on it fails once the file is another."""
    path = _place(folder, manifest, {Path(name).stem: name for name in manifest["files"]}[table]).resolve()
    rows, then = (pl.scan_parquet if path.suffix == ".parquet" else pl.scan_ipc)(path, glob=False), path.stat()
    schema = rows.collect_schema()

    def unchanged() -> pl.DataFrame:
        now = path.stat()
        if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            raise InputError(f"{path} has changed since these results were loaded. Load the folder again.")
        return pl.DataFrame(schema=schema)

    return pl.concat([pl.defer(unchanged, schema=schema), rows], parallel=False)


def _tables(folder: Path, manifest: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
    tables = {}
    for name, digest in manifest["files"].items():
        if name.endswith(".pkl"):
            continue  # a model that the command line saved; unpickling it is for its owner to do
        path = _place(folder, manifest, name)
        if not path.is_file() or _digest(path) != digest:
            raise InputError(
                f"{folder / name} is missing, truncated or changed. Restore it, or save the results again."
            )
        if path.stem in manifest.get("streamed", ()):
            continue
        with path.open("rb") as file:
            tables[path.stem] = pl.read_parquet(file) if path.suffix == ".parquet" else pl.read_ipc(file)
    return tables
