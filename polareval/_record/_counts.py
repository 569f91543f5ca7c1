"""Sums over predictions that are too many to hold. Every estimate and test of streamed rows comes from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from polareval._core.arrays import Floats

WHOLE, FOLDS = -1, -2  # in place of a `by` column's number
WEIGHTS = "weights"  # among the sums of the whole: the sum of the weights, and of their squares


@dataclass(frozen=True, eq=False)
class StreamedSums:
    """`sums` has, for the whole, the folds and each `by` column, the arrays that `block_estimates` reads.

    In a folder of version 2 that kept its predictions it is empty, and they are counted again when it is needed.
    """

    sums: Mapping[int, Mapping[str, Floats]]
    bins: pl.DataFrame  # for drawing curves: `i, positives, negatives, low, high`, per model and range of its scores
    slices: pl.DataFrame  # a column of values per `by` column, padded with nulls
    groups: pl.LazyFrame | None = None  # `row` and the group columns, if the blocks hold whole groups
    times: int = 0  # how many distinct times the rows have, if the blocks are stretches of those
    binned: bool = False  # whether the ranking metrics come from bins: all that version 2 kept without predictions
    check_source: Callable[[], None] = lambda: None  # raises if the rows are no longer those that were counted
