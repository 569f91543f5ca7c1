"""Each feature's best split of each node of a level, from one group-by on a packed (node, feature, code, class) key.

A criterion is a sum over classes of a `term` of their weights, so running sums along the sorted cells score every
threshold at once. In regression a cell holds the sum of its targets, which is all that the fall in squared error needs.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval.tree._features import MISSING, Training, batch_size, side_by_side
from polareval.tree._routing import NodeRows

TIE = 1e-9  # scores this close are equal
_SLOT, _CODE, _WEIGHT, _TOTAL = pl.col("slot"), pl.col("code"), pl.col("weight"), pl.col("total")
_LEFT, _KNOWN = pl.col("left"), pl.col("known")
_SIDES = _WEIGHT.cum_sum().over("slot").alias("left"), _WEIGHT.sum().over("slot").alias("known")
_AMONG_THE_BEST = pl.col("after") <= pl.col("best") + TIE * _KNOWN
_AS_WRITTEN = pl.QueryOptFlags.none()  # planning takes longer than a small level's work
_RESULTS = ("known", "before", "after", "spread", "tried", "below", "above")


def _x_log_x(weight: pl.Expr) -> pl.Expr:
    return weight * (weight.abs() + 1e-300).log()


def _square(weight: pl.Expr) -> pl.Expr:
    return weight * weight


@dataclass(frozen=True)
class Impurity:
    """`of(weight, terms)` is a part's impurity times its weight, where `terms` is the sum of `term` over its classes."""

    term: Callable[[pl.Expr], pl.Expr]
    of: Callable[[pl.Expr, pl.Expr], pl.Expr]


ENTROPY = Impurity(_x_log_x, lambda weight, terms: (_x_log_x(weight) - terms) * (1 / np.log(2)))
GINI = Impurity(_square, lambda weight, terms: weight - terms / (weight + 1e-300))


@dataclass(frozen=True)
class Rules:
    impurity: Impurity | None  # None for squared error
    least_leaf: float
    c45: bool  # whether the sides of a threshold must also meet C4.5's own minimum


def _reaches(weight: pl.Expr, least: float | pl.Expr) -> pl.Expr:
    return weight >= least * (1 - TIE)


def _squared_error(weight: pl.Expr, total: pl.Expr) -> pl.Expr:
    """Of a part whose targets add up to `total`, less their sum of squares, which no split changes."""
    return -total * (total / weight)


def _multiway(cells: pl.LazyFrame, rules: Rules) -> pl.LazyFrame:
    if rules.impurity is None:
        part, branches = _squared_error(_WEIGHT, _TOTAL), cells
        whole = cells.group_by("slot").agg(_WEIGHT.sum(), _TOTAL.sum())
    else:
        part = rules.impurity.of(_WEIGHT, pl.col("terms"))
        sums = _WEIGHT.sum(), rules.impurity.term(_WEIGHT).sum().alias("terms")
        branches = cells.group_by("slot", "code").agg(sums)
        whole = cells.group_by("slot", "class").agg(_WEIGHT.sum()).group_by("slot").agg(sums)
    return (
        branches.group_by("slot")
        .agg(
            known=_WEIGHT.sum(),
            after=part.sum(),
            spread=_x_log_x(_WEIGHT).sum(),
            large=_reaches(_WEIGHT, rules.least_leaf).sum(),
        )
        .filter(pl.col("large") >= 2)
        .join(whole.select("slot", before=part), on="slot")
        .with_columns(tried=1, below=0, above=0)
        .select("slot", *_RESULTS)
    )


def _two_class_steps(impurity: Impurity) -> tuple[list[list[pl.Expr]], pl.Expr, pl.Expr]:
    """The running sums to add in turn, and from them the impurity before and after a split above each cell."""
    left, right, known = ([pl.col(f"{side}{k}") for k in (0, 1)] for side in ("left", "right", "known"))
    own = [_WEIGHT * (pl.col("class") == k) for k in (0, 1)]
    steps = [
        [own[k].alias(f"left{k}") for k in (0, 1)],
        [left[k].cum_sum().over("slot") for k in (0, 1)]
        + [left[k].sum().over("slot").alias(f"known{k}") for k in (0, 1)],
        [(known[k] - left[k]).alias(f"right{k}") for k in (0, 1)]
        + [(left[0] + left[1]).alias("left"), (known[0] + known[1]).alias("known")],
    ]

    def part(weight: pl.Expr, first: pl.Expr, second: pl.Expr) -> pl.Expr:
        return impurity.of(weight, impurity.term(first) + impurity.term(second))

    return steps, part(_KNOWN, *known), part(_LEFT, *left) + part(right[0] + right[1], *right)


def _class_steps(impurity: Impurity, classes: int) -> tuple[list[list[pl.Expr]], pl.Expr, pl.Expr]:
    """The same from the changes in the sum of terms, at a cost that does not grow with the classes."""
    term = impurity.term
    own, rest, left, known, terms = (pl.col(name) for name in ("own", "rest", "left", "known", "terms"))
    steps = [
        [(_SLOT * classes + pl.col("class")).alias("class")],
        [_WEIGHT.cum_sum().over("class").alias("own"), _WEIGHT.sum().over("class").alias("rest")],
        [(rest - own).alias("rest")],
        [(term(own) - term(own - _WEIGHT)).alias("in"), (term(rest + _WEIGHT) - term(rest)).alias("out")],
        [pl.col("in", "out").cum_sum().over("slot"), pl.col("in").sum().over("slot").alias("terms"), *_SIDES],
    ]
    after = impurity.of(left, pl.col("in")) + impurity.of(known - left, terms - pl.col("out"))
    return steps, impurity.of(known, terms), after


def _target_steps() -> tuple[list[list[pl.Expr]], pl.Expr, pl.Expr]:
    """The same for squared error. The right side has its own sums, since a difference would lose a light one."""
    sums = [
        _TOTAL.cum_sum().over("slot").alias("in"),
        _TOTAL.sum().over("slot").alias("terms"),
        _TOTAL.cum_sum(reverse=True).over("slot").shift(-1).alias("out"),
        _WEIGHT.cum_sum(reverse=True).over("slot").shift(-1).alias("right"),
        *_SIDES,
    ]
    after = _squared_error(pl.col("left"), pl.col("in")) + _squared_error(pl.col("right"), pl.col("out"))
    return [sums], _squared_error(pl.col("known"), pl.col("terms")), after


@cache
def _threshold_steps(rules: Rules, classes: int) -> tuple[list[list[pl.Expr]], list[pl.Expr]]:
    """The columns to add in turn, and the results. `after` is null at a cell where no threshold may lie."""
    if rules.impurity is None:
        steps, before, after = _target_steps()
    elif classes == 2:
        steps, before, after = _two_class_steps(rules.impurity)
    else:
        steps, before, after = _class_steps(rules.impurity, classes)
    least: float | pl.Expr = rules.least_leaf
    if rules.c45 and rules.least_leaf:
        least = (_KNOWN * (0.1 / classes)).clip(upper_bound=25).clip(lower_bound=rules.least_leaf)
    between_codes = (pl.col("above") != _CODE) & (_SLOT.shift(-1) == _SLOT)
    allowed = between_codes & _reaches(_LEFT, least) & _reaches(_KNOWN - _LEFT, least)
    steps[-1].append(_CODE.shift(-1).alias("above"))
    steps += [
        [pl.when(allowed).then(after).alias("after")],
        [pl.col("after").count().over("slot").alias("tried"), pl.col("after").min().over("slot").alias("best")],
    ]
    spread = _x_log_x(_LEFT) + _x_log_x(_KNOWN - _LEFT)
    computed = {"before": before, "spread": spread, "below": _CODE}
    return steps, [computed.get(name, pl.col(name)).alias(name) for name in ("slot", *_RESULTS)]


def _thresholds(cells: pl.LazyFrame, rules: Rules, classes: int) -> pl.LazyFrame:
    steps, results = _threshold_steps(rules, classes)
    for step in steps:
        cells = cells.with_columns(step)
    return cells.filter(_AMONG_THE_BEST).filter(_SLOT.is_first_distinct()).select(results)


def _target_sums(keys: NDArray[Any], weights: Floats | None, totals: Floats, dense: bool) -> pl.LazyFrame:
    """`key, weight, total` in the order of the keys."""
    if dense:
        weight, total = np.bincount(keys, weights), np.bincount(keys, totals)
        found = np.flatnonzero(weight > 0)
        return pl.LazyFrame({"key": found, "weight": weight[found], "total": total[found]})
    table = pl.LazyFrame({"key": keys, "weight": np.ones(len(keys)) if weights is None else weights, "total": totals})
    return table.group_by("key").agg(_WEIGHT.sum(), _TOTAL.sum()).filter(_WEIGHT > 0).sort("key")


def _cells(
    data: Training, node_rows: NodeRows, features: NDArray[Any], base: NDArray[Any], width: int, totals: Floats | None
) -> pl.LazyFrame:
    """The weight of each (slot, code, class) that occurs, in that order. A slot is a feature at a node."""
    classes, span = data.label_count, len(node_rows.nodes) * width * data.label_count
    codes = data.codes[features] if len(features) > 1 else data.codes[features[0]][None]
    codes = codes if node_rows.whole else codes.take(node_rows.rows, axis=1)
    # Narrow keys sort faster, but `bincount` would have to widen them.
    dtype = np.int32 if totals is None and span * len(features) < 2**31 else np.int64
    if classes == 1:
        keys = np.add(codes, base, dtype=dtype)
    else:
        keys = np.multiply(codes, classes, dtype=dtype)
        keys += base
    if len(features) > 1:
        keys += (np.arange(len(features)) * span).astype(keys.dtype)[:, None]
    known = slice(None) if codes.min() > MISSING else (codes != MISSING).ravel()
    keys = keys.ravel()[known]

    def per_key(values: Floats) -> Floats:
        return (np.tile(values, len(features)) if len(features) > 1 else values)[known]

    weights = None if node_rows.weights is None else per_key(node_rows.weights)
    # Where most keys occur, adding into an array is several times as fast as hashing or sorting.
    dense = span * len(features) <= 4 * len(keys)
    if totals is not None:
        table = _target_sums(keys, weights, per_key(totals), dense)
    elif weights is not None:
        table = pl.LazyFrame({"key": keys, "weight": weights})
        table = table.group_by("key").agg(_WEIGHT.sum()).sort("key")
    elif dense:
        counts = np.bincount(keys)
        found = np.flatnonzero(counts > 0)
        table = pl.LazyFrame({"key": found.astype(dtype), "weight": counts[found]})
    else:
        # Grouping sorted keys is cheaper than hashing them, and on most processors NumPy sorts them fastest.
        keys.sort()
        table = pl.LazyFrame({"key": keys}).set_sorted("key").group_by("key", maintain_order=True).len("weight")
    return table.with_columns(_unpacked(width, classes))


@lru_cache(16)
def _unpacked(width: int, classes: int) -> list[pl.Expr]:
    """The columns that a key stands for."""
    key = pl.col("key")
    return [
        (key // (width * classes)).set_sorted().alias("slot"),
        (key // classes % width).alias("code"),
        (key % classes).alias("class"),
        _WEIGHT.cast(pl.Float64),
    ]


@dataclass(frozen=True, eq=False)
class Candidates:
    """A row per feature and a column per node; NaN where the feature allows no split."""

    known: Floats  # the weight of the rows that have a value
    before: Floats  # their impurity times their weight, before and after the split
    after: Floats
    spread: Floats  # the sum of w ln w over the branches
    tried: Floats  # how many thresholds were allowed
    below: Floats  # the codes on each side of the threshold
    above: Floats

    def gain(self, weight: Floats) -> Floats:
        """The fall in impurity among the known rows, times their share of the node."""
        return np.maximum(self.before - self.after, 0) / weight

    def split_information(self, weight: Floats) -> Floats:
        """The entropy of the branch sizes, with the missing rows as a part of their own."""
        unknown = np.maximum(weight - self.known, 1e-300)
        return (np.log(weight) - (self.spread + unknown * np.log(unknown)) / weight) / np.log(2)


def candidates(
    data: Training, node_rows: NodeRows, rules: Rules, threads: Executor, targets: Floats | None = None
) -> Candidates:
    """`targets` has a value per entry of `reach`, in regression."""
    totals = None if targets is None else node_rows.weighted(targets)
    nodes, classes, size = len(node_rows.nodes), data.label_count, batch_size(len(node_rows.rows))
    found = np.full((len(_RESULTS), len(data.features), nodes), np.nan)
    batches = []
    for multiway in (False, True):
        features = np.flatnonzero((data.multiway == multiway) & (data.widths > 1))
        width = int(data.widths[features].max(initial=0))
        base = node_rows.place * (width * classes) + node_rows.pick(data.labels) if width else node_rows.place
        base = base.astype(np.int32) if totals is None and nodes * width * classes < 2**31 else base
        batches += [(features[i : i + size], multiway, base, width) for i in range(0, len(features), size)]

    def score(features: NDArray[Any], multiway: bool, base: NDArray[Any], width: int) -> None:
        cells = _cells(data, node_rows, features, base, width, totals)
        query = _multiway(cells, rules) if multiway else _thresholds(cells, rules, classes)
        best = query.collect(engine="in-memory", optimizations=_AS_WRITTEN).to_numpy().T
        feature, node = np.divmod(best[0].astype(np.intp), nodes)
        found[:, features[feature], node] = best[1:]

    side_by_side(threads, lambda batch: score(*batch), batches)
    return Candidates(*found)
