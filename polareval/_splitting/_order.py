"""A draw by position parts other rows whenever their order changes, as it may between two runs of a lazy query."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
import polars.selectors as cs

from polareval.errors import InputError

# The first and the last columns are enough to tell rows apart, however wide the frame is.
_COLUMNS = cs.by_index(range(8), require_all=False) | cs.by_index(range(-8, 0), require_all=False)
_FIRST_ROWS = 1_000
_REMEMBERED = 10_000  # sets of rows, such as the groups of a window


@dataclass
class _Orders:
    """The order in which one expression has met each set of rows."""

    seen: dict[tuple[int, int], int] = field(default_factory=dict)

    def __call__(self, hashes: pl.Series) -> pl.Series:
        values = hashes.to_numpy()
        spaced = np.concatenate([values[:_FIRST_ROWS], values[:: max(len(values) // _FIRST_ROWS, 1)]])
        rows, order = (len(values), int(values.sum())), hash(spaced.tobytes())
        if self.seen.get(rows, order) != order:
            raise InputError(
                "the split meets the same rows in another order than before, as after a lazy group_by, join or unique. "
                "It draws by position, so test rows would also be training rows. Pass key= with a column that "
                "identifies the rows, or collect the frame once and filter that."
            )
        if len(self.seen) < _REMEMBERED:
            self.seen[rows] = order
        return pl.Series([True])


def in_steady_order(drawn: pl.Expr) -> pl.Expr:
    """`drawn`, which raises if it meets rows again in another order."""
    # The last digits of a sum may differ between two runs.
    floats = (_COLUMNS & cs.float()).cast(pl.Float32).name.prefix("float ")
    rows = pl.struct(floats, (_COLUMNS - cs.float() - cs.object()).name.prefix("other "), pl.int_range(pl.len()) < 0)
    return pl.when(rows.hash().map_batches(_Orders(), pl.Boolean, returns_scalar=True)).then(drawn)
