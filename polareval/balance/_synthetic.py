"""Balancing with rows that are made up. Column names, order and types survive."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import col
from polareval._core.options import check_whole
from polareval._core.random import Stream
from polareval._learning import Task
from polareval.balance._space import Space, nearest
from polareval.balance._step import Resampler, members
from polareval.errors import InputError

_ROUNDS = 20  # of k-means, at most


def _between(a: pl.Expr, b: pl.Expr, gap: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The value `gap` of the way from a to b, in their type."""
    if dtype.is_float() or dtype.is_decimal():
        a, b = a.cast(pl.Float64), b.cast(pl.Float64)
        return (a * (1 - gap) + b * gap).clip(pl.min_horizontal(a, b), pl.max_horizontal(a, b)).cast(dtype)
    start = a.to_physical().cast(pl.Int128)
    value = start + ((b.to_physical().cast(pl.Int128) - start) * gap).round().cast(pl.Int128)
    return value.cast(dtype) if dtype.is_integer() else value.cast(pl.Int64).cast(dtype)


@dataclass(frozen=True)
class Smote(Resampler):
    """Appends rows that lie between a row of a smaller class and one of its `k` nearest neighbours in that class.

    Distance is measured on standardised numbers, and differing in a category counts as one standard deviation. Integers
    and dates are rounded. A category comes from the nearer parent, and columns that are not features from the first.
    Missing numbers are refused, so put `Impute` ahead of it.

    It is a step for a `Pipeline`, and can be called on a frame and a target.

    Arguments:
        k: Among how many neighbours the second parent is drawn. A class that is to grow needs more rows than this.
        ratio: The size of the smallest class over that of the largest afterwards: above 0, and at most 1. Classes that
            meet it are left alone.
        seed: Fixes the parents, and where between them a row lies.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1.0, 2.0, 3.0, 4.0, 10.0, 20.0], "late": [0, 0, 0, 0, 1, 1]})
        >>> made = pe.balance.Smote(k=1)(rows, "late").slice(len(rows))
        >>> made.select("late", pl.col("days").is_between(10, 20, closed="none")).rows()
        [(1, True), (1, True)]
    """

    k: int = 5

    adds_rows = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("k", self.k, 1)

    def _made(self, rows: pl.DataFrame, space: Space, count: int, stream: Stream) -> pl.DataFrame:
        points, first = space.points(rows), stream.integers(len(rows), count)
        used = np.flatnonzero(np.bincount(first, minlength=len(rows)))
        found, neighbours = nearest(points, points[used], self.k + 1), np.zeros((len(rows), self.k), np.intp)
        # A row is its own nearest, unless it has twins.
        others = np.argsort(found == used[:, None], axis=1, kind="stable")[:, : self.k]
        neighbours[used] = np.take_along_axis(found, others, axis=1)
        second = neighbours[first, stream.integers(self.k, count, count)]
        gap, a, b = (
            pl.lit(pl.Series(values))
            for values in (stream.uniform(count, 2 * count), first.astype(np.uint32), second.astype(np.uint32))
        )
        columns = []
        for name, dtype in rows.schema.items():
            value, other = col(name).gather(a), col(name).gather(b)
            if name in space.quantities:
                value = _between(value, other, gap, dtype)
            elif name in space.categories:
                value = pl.when(gap < 0.5).then(value).otherwise(other)
            columns.append(value.alias(name))
        return rows.lazy().select(columns).collect(engine="in-memory")

    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
        (classes, rows), space, parts = members(frame, task), Space.of(frame, task, "Smote"), [frame]
        for i, (each, count) in enumerate(zip(rows, self.shortfalls(rows), strict=True)):
            if count and len(each) <= self.k:
                fix = f"Pass k={len(each) - 1}, or use Oversample." if len(each) > 1 else "Use Oversample."
                raise InputError(
                    f"class {classes.labels[i]!r} has {len(each)} rows, but k={self.k} needs {self.k + 1}. {fix}"
                )
            if count:
                parts.append(self._made(frame[each], space, count, Stream.of(self.seed, "smote", i)))
        return pl.concat(parts), task


def _clusters(points: Floats, starts: np.ndarray) -> np.ndarray:
    """Each point's cluster by Lloyd's k-means. No cluster is left empty."""
    centres, cluster = points[starts], np.full(len(points), -1)
    for _ in range(_ROUNDS):
        earlier, cluster = cluster, nearest(centres, points, 1)[:, 0]
        if (empty := np.flatnonzero(np.bincount(cluster, minlength=len(starts)) == 0)).size:
            # Empty clusters take the points that fit theirs worst, other than the best of each.
            by_fit = np.argsort(((points - centres[cluster]) ** 2).sum(axis=1), kind="stable")
            spare = np.delete(by_fit, np.unique(cluster[by_fit], return_index=True)[1])
            cluster[spare[-len(empty) :]] = empty
        if (cluster == earlier).all():
            break
        centres = np.column_stack([np.bincount(cluster, axis) for axis in points.T]) / np.bincount(cluster)[:, None]
    return cluster


def _centre(name: str, dtype: pl.DataType, space: Space) -> pl.Expr:
    values = col(name)
    if name in space.categories:
        return values.mode().sort(nulls_last=True).first()
    if name not in space.quantities:
        return values.first()
    if dtype.is_integer():
        above = (values.cast(pl.Int128) - values.min()).mean().round().cast(pl.Int128)
        return (above + values.min()).cast(dtype)
    return values.mean().cast(dtype)


@dataclass(frozen=True)
class ClusterCentroids(Resampler):
    """Balances the classes by replacing each larger one with its k-means centres.

    A centre has its rows' means, rounded for integers, and their commonest category. Columns that are not features come
    from its first row. The rows come back class by class. Missing numbers are refused, so put `Impute` ahead of it.

    It is a step for a `Pipeline`, and can be called on a frame and a target.

    Arguments:
        ratio: The size of the smallest class over that of the largest afterwards: above 0, and at most 1. Classes that
            meet it are left alone.
        seed: Fixes the rows that k-means starts from.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"days": [1.0, 3.0, 11.0, 13.0, 30.0, 40.0], "late": [0, 0, 0, 0, 1, 1]})
        >>> pe.balance.ClusterCentroids()(rows, "late").rows()
        [(2.0, 0), (12.0, 0), (30.0, 1), (40.0, 1)]
    """

    def balance(self, frame: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Task]:
        (_, rows), space, parts = members(frame, task), Space.of(frame, task, "ClusterCentroids"), []
        count = self.ceiling(rows)
        for i, each in enumerate(rows):
            part = frame[each]
            if len(each) > count:
                cluster = _clusters(
                    space.points(part), Stream.of(self.seed, "centroids", i).permutation(len(each))[:count]
                )
                centres = (_centre(name, dtype, space) for name, dtype in frame.schema.items())
                part = (
                    part.with_columns(__cluster=cluster)
                    .group_by("__cluster", maintain_order=True)
                    .agg(centres)
                    .drop("__cluster")
                )
            parts.append(part)
        return pl.concat(parts), task
