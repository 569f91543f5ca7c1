"""Parquet and Arrow files, which keep their types."""

from pathlib import Path

import polars as pl

from polareval._core.columns import col
from polareval._core.frames import to_training
from polareval._files._request import FileTable, Request, folded

PARQUET, ARROW = (".parquet", ".pq"), (".arrow", ".ipc", ".feather")


def columnar_table(path: Path, request: Request) -> FileTable:
    scan = pl.scan_parquet if path.suffix.lower() in PARQUET else pl.scan_ipc
    rows = scan(path, glob=False, hive_partitioning=False)
    names = rows.collect_schema().names()
    return FileTable(rows.select(map(col, filter(request.uses, names))), names, rows.select(pl.len()).collect().item())


def as_pandas_saved_it(path: Path, request: Request) -> pl.DataFrame | None:
    """The columns in use with their categories, and without an index that is not named. None unless pandas wrote it."""
    import pyarrow as pa
    from pyarrow import parquet

    with path.open("rb") as file:
        try:
            reader = parquet.ParquetFile(file) if path.suffix.lower() in PARQUET else pa.ipc.open_file(file)
        except pa.ArrowNotImplementedError:  # a type that only Polars writes, such as Int128
            return None
        schema = reader.schema_arrow if path.suffix.lower() in PARQUET else reader.schema
        if not schema.pandas_metadata:
            return None
        names = list(filter(request.uses, schema.names))
        table = reader.read(names) if path.suffix.lower() in PARQUET else reader.read_all().select(names)
    roles = [name for name in names if folded(name) in map(folded, request.roles)]
    return to_training(table, roles, [name for name in names if folded(name) in request.keys])
