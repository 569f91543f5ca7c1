"""Estimates with what a table says beside them."""

from dataclasses import dataclass, field

import polars as pl

from polareval._core.arrays import Floats, Mask
from polareval._inference._estimates import Estimates


@dataclass(frozen=True, eq=False)
class Measured:
    """Estimates for all of a record's models, with the slices' `keys` and what the tables say beside them.

    `rows` and `folds` count what each estimate rests on, per slice or per slice and model. `remarks` has how a model,
    by its place, was treated, and `caveat` how all were.
    """

    estimates: Estimates
    keys: pl.DataFrame
    rows: Floats
    folds: Floats
    caveat: str = ""
    remarks: dict[int, str] = field(default_factory=dict)
    complete: Mask | bool = True  # False for a model that has an estimate, but cannot win
    plain_means: Floats | None = None  # of items, if some model lacks any
