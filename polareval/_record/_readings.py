"""A record from a table that a kind has read by itself."""

import polars as pl

from polareval._kinds import Reading
from polareval._record._facts import Facts, Split
from polareval._record._record import FITS_SCHEMA, Record


def record_from(reading: Reading) -> Record:
    fits = pl.DataFrame({"model": list(reading.sizes), "test_rows": list(reading.sizes.values())})
    fits = fits.with_columns(repeat=0, fold=0, train_rows=None, seconds=None, params=None, error=None)
    facts = Facts(
        target=reading.problem.target,
        rows=reading.rows,
        rows_split=reading.units,
        split=Split(reading.settings),
        by=reading.by,
        renamed=reading.renamed,
        order_by=reading.order_by,
    )
    zero = pl.lit(0, pl.Int32)
    return Record(
        reading.problem,
        "single",
        reading.predictions.select("model", zero.alias("repeat"), zero.alias("fold"), pl.exclude("model")),
        fits.select(pl.col(name).cast(dtype) for name, dtype in FITS_SCHEMA.items()),
        facts,
        reading.groups,
        beside=reading.beside,
    )
