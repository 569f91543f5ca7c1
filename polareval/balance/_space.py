"""Rows as points, and their nearest neighbours."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._adapters import OneHot
from polareval._core.arrays import Floats
from polareval._core.columns import col, is_text
from polareval._learning import Task, as_number, spread_of
from polareval.errors import InputError

_TREE_DIMENSIONS = 8  # beyond this a k-d tree looks at most points anyway
_DISTANCES = 500_000  # held at once


@dataclass(frozen=True, eq=False)
class Space:
    """Numbers are standardised over the whole frame. Differing in a category counts as one standard deviation."""

    quantities: dict[str, pl.Expr]
    categories: list[str]

    @classmethod
    def of(cls, frame: pl.DataFrame, task: Task, step: str) -> "Space":
        schema = frame.schema
        if not task.feature_names:
            raise InputError(f"{step} needs features to measure distance by. Add some, or resample at random.")
        categories = [name for name in task.feature_names if is_text(schema[name]) or schema[name] == pl.Boolean]
        numbers = {name: as_number(name, schema[name]) for name in task.feature_names if name not in categories}
        query = frame.lazy().select(
            pl.struct(bad=(~v.is_finite()).fill_null(True).any(), low=v.min(), spread=spread_of(v, 1)).alias(n)
            for n, v in numbers.items()
        )
        table = query.collect(engine="in-memory")  # a lazy query finds each minimum and maximum only once
        quantities = {}
        for name, values in numbers.items():
            facts = table[name][0]
            if facts["bad"]:
                raise InputError(
                    f"feature column {name!r} holds null, NaN or infinite values, from which {step} cannot make rows. "
                    "Put Impute() ahead of it, and replace infinities with null."
                )
            spread = facts["spread"] or 1.0
            quantities[name] = values / spread - facts["low"] / spread
        return cls(quantities, categories)

    def points(self, rows: pl.DataFrame) -> Floats:
        words = rows.select(col(name).cast(pl.String) for name in self.categories)
        parts = [rows.select(self.quantities.values()).to_numpy()] if self.quantities else []
        parts += [OneHot.fit(words, self.categories).matrix(words) / np.sqrt(2)] if self.categories else []
        points = np.hstack(parts)
        return points - points.mean(axis=0)


def nearest(points: Floats, queries: Floats, k: int) -> NDArray[np.intp]:
    """The places of each query's `k` nearest points, nearest first."""
    if points.shape[1] <= _TREE_DIMENSIONS:
        from scipy.spatial import KDTree

        return KDTree(points).query(queries, list(range(1, k + 1)), workers=pl.thread_pool_size())[1]
    found, size = np.empty((len(queries), k), np.intp), max(1, _DISTANCES // len(points))
    # |p|²/2 - q·p orders the points as their distance from q does.
    lifted = np.vstack([-points.T, (points**2).sum(axis=1) / 2])
    for start in range(0, len(queries), size):
        block = queries[start : start + size]
        distances = np.column_stack([block, np.ones(len(block))]) @ lifted
        for place in range(k):
            found[start : start + size, place] = best = distances.argmin(axis=1)
            distances[np.arange(len(block)), best] = np.inf
    return found
