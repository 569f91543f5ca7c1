"""The equal-width bins of probabilities, which `ece` and the calibration curve share."""

import polars as pl

from polareval._core.columns import share_of
from polareval._measuring._predictions import as_stored


def calibration_bin(score: pl.Expr, bins: int, dtype: pl.DataType) -> pl.Expr:
    """The bin of each Float64 probability, numbered from 0. A bin holds its upper edge, as `dtype` stores that edge."""
    # The product can round across an edge, so the edge itself has the last word.
    near = (score * bins).round()
    edge = as_stored(share_of(near, pl.lit(float(bins))), dtype)
    return (near - (edge >= score).cast(pl.Float64)).clip(0, bins - 1).cast(pl.Int32)
