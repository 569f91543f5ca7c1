"""Reading a data file."""

from pathlib import Path

import polars as pl

from polareval.errors import InputError


def read_table(path: Path, *, separator: str | None = None, encoding: str = "utf-8") -> pl.DataFrame:
    try:
        if path.suffix == ".parquet":
            return pl.read_parquet(path)
        if path.suffix == ".arrow":
            return pl.read_ipc(path)
        separator = separator or ("\t" if path.suffix == ".tsv" else ",")
        return pl.read_csv(path, separator=separator, encoding=encoding, infer_schema_length=None)
    except (OSError, UnicodeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
