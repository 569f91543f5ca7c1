"""Two small real data sets. `CREDITS.md`, beside this file, names their makers and licences."""

from importlib import resources

import polars as pl

__all__ = ["breast_cancer", "penguins"]


def _read(name: str) -> pl.DataFrame:
    return pl.read_csv(resources.files(__name__).joinpath(f"{name}.csv").read_bytes(), infer_schema_length=None)


def penguins() -> pl.DataFrame:
    """344 penguins of three `species`, with text columns and missing values (Gorman, Horst and Hill; CC0)."""
    return _read("penguins")


def breast_cancer() -> pl.DataFrame:
    """569 tumours, with 30 measurements and a `diagnosis` (Wolberg, Mangasarian and Street; CC BY 4.0)."""
    return _read("breast_cancer")
