"""What a row adds to the metrics of predicted bounds."""

import polars as pl


def within_bounds(truth: pl.Expr, lower: pl.Expr, upper: pl.Expr, level: float | None) -> pl.Expr:
    """1 where the truth lies within its bounds, and else 0. With the `level` that they claim, Winkler's score instead."""
    if level is None:
        return truth.is_between(lower, upper).cast(pl.Float64)
    return upper - lower + 2 / (1 - level) * ((lower - truth).clip(0) + (truth - upper).clip(0))
