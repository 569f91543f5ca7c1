"""Scores as a matrix of models by items, with holes: cluster-robust means, and the fit of model plus item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Grid:
    """`scores` is 0 where a model lacks an item. The items of a unit, a group or one item, lie together from `starts`."""

    scores: Floats
    seen: Mask
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, cells: pl.DataFrame, models: int) -> "Grid":
        """From `i, row, group, score`."""
        items = cells.select("group", "row").unique("row").sort("group", "row").with_row_index("place")
        places = cells["row"].replace_strict(items["row"], items["place"]).to_numpy()
        scores, seen = np.zeros((models, len(items))), np.zeros((models, len(items)), np.bool_)
        at = cells["i"].to_numpy(), places
        scores[at], seen[at] = cells["score"].to_numpy(), True
        return cls(scores, seen, items["group"].is_first_distinct().arg_true().to_numpy().astype(np.intp))

    def per_unit(self, values: Floats | Mask) -> Floats:
        if len(self.starts) == values.shape[1]:
            return values.astype(np.float64, copy=False)
        return np.add.reduceat(values, self.starts, axis=1, dtype=np.float64)

    def _means(self, values: Floats, seen: Mask, name: str) -> pl.DataFrame:
        """Each row's mean with its cluster-robust error, which for units of one item is the usual one."""
        totals, sizes = self.per_unit(values), self.per_unit(seen)
        rows, units = sizes.sum(axis=1), np.count_nonzero(sizes, axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = totals.sum(axis=1) / rows
            squares = np.square(totals - mean[:, None] * sizes).sum(axis=1)
            error = np.where(units > 1, np.sqrt(squares * units / (units - 1)) / rows, np.nan)
        columns = {name: mean, "standard_error": error, "freedom": units - 1, "rows": rows.astype(np.int64)}
        return pl.DataFrame(columns, nan_to_null=True)

    def means(self) -> pl.DataFrame:
        """`estimate, standard_error, freedom, rows` of each model, on all its items."""
        return self._means(self.scores, self.seen, "estimate")

    def differences(self) -> pl.DataFrame:
        """`difference, standard_error, freedom, rows` of each pair, in the order of `pair_table`, on the items of both."""
        tables = []
        for i, own in enumerate(self.scores):
            both, gaps = self.seen[i] & self.seen[i + 1 :], own - self.scores[i + 1 :]
            gaps *= both & (abs(gaps) > 1e-13 * abs(own))  # a difference by rounding alone is none
            tables.append(self._means(gaps, both, "difference"))
        return pl.concat(tables)

    @cached_property
    def overlap(self) -> Floats:
        """How much each two models are linked by shared items. An item counts 1 over the models that have it."""
        return (self.seen / self.seen.sum(axis=0)) @ self.seen.T

    @cached_property
    def fit(self) -> tuple[Floats, Floats]:
        """Each model's least-squares mean over all items, and how far each unit moves it. All models must be linked.

        The items' effects are eliminated, which leaves one equation per model.
        """
        seen, takers = self.seen, self.seen.sum(axis=0)
        models, items = seen.shape
        # The equations fix only differences. The added constant makes the models' effects sum to 0.
        inverse = np.linalg.inv(np.diag(seen.sum(axis=1)) - self.overlap + items / models)
        item_means = self.scores.sum(axis=0) / takers
        ability = inverse @ ((self.scores - item_means) * seen).sum(axis=1)
        ease = item_means - ability @ seen / takers
        pulls = inverse @ self.per_unit((self.scores - ability[:, None] - ease) * seen)
        shares = (seen / takers).mean(axis=1)
        return ability + ease.mean(), pulls - shares @ pulls + self.per_unit((ease - ease.mean())[None]) / items
