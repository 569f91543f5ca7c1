"""A row's influence on the ROC AUC and on average precision, from one walk down the sorted scores.

The walk can take all the scores at once, or one range of them after another from disk.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats, Mask


@dataclass(frozen=True, eq=False)
class ScoreRanks:
    """Where each row lies among the distinct scores of its group's positives, from the highest down.

    Within a group `step` is 0 above the highest, 1 at it, 2 between it and the next, and so on. No ranking metric
    needs more. The steps of a group follow those of the last, and `lengths` counts them.
    """

    actual: Mask
    step: Codes
    lengths: Codes

    @classmethod
    def of(cls, actual: Mask, score: pl.Series, order: Codes, group: Codes | None, groups: int) -> "ScoreRanks":
        """`order` sorts the rows by falling score."""
        if group is not None:
            group = group.astype(np.min_scalar_type(groups), copy=False)
            order = order.take(np.argsort(group.take(order), kind="stable"))
        ordered = score.gather(order)
        starts = ordered.ne_missing(ordered.shift()).to_numpy(writable=True)
        sizes = np.array([len(order)]) if group is None else np.bincount(group, minlength=groups)
        ends = sizes.cumsum()
        starts[(ends - sizes)[sizes > 0]] = True
        tie = starts.cumsum(dtype=np.int32)
        has_positive = np.zeros(tie[-1] + 1, dtype=bool)
        has_positive[tie[actual.take(order)]] = True
        reached = has_positive.cumsum(dtype=np.int32)
        steps = (2 * reached - has_positive).take(tie)
        scores = np.diff(reached[np.where(ends > 0, tie[ends - 1], 0)], prepend=0)
        if group is not None:
            steps += np.arange(0, 2 * groups, 2, dtype=np.int32).repeat(sizes)
        step = np.empty_like(steps)
        step[order] = steps
        return cls(actual, step, 2 * scores + 2)

    @classmethod
    def searched(cls, actual: Mask, score: pl.Series) -> "ScoreRanks":
        """For one group with some positives. Only their scores are sorted, which is faster while they are few."""
        tops = score.filter(actual).sort(descending=True)
        tops = tops.filter(tops.ne_missing(tops.shift())).rechunk()  # a search in two chunks takes six times as long
        above = tops.search_sorted(score, "left", descending=True)
        step = 2 * above + (tops.gather(above.clip(upper_bound=len(tops) - 1)) == score)
        return cls(actual, step.cast(pl.Int32).to_numpy(), np.array([2 * len(tops) + 2]))

    @property
    def cell(self) -> Codes:
        """Each row's place in a table with a row per step, and a column for the negatives and for the positives."""
        cell = np.multiply(self.step, 2, dtype=np.intp)
        cell += self.actual
        return cell


class ScorePass:
    """The weight of the positives (`hits`) and negatives (`misses`) at each step, and each group's running sums."""

    def __init__(self, groups: int) -> None:
        self.totals: dict[str, Floats] = defaultdict(lambda: np.zeros(groups))

    def enter(self, cell: Codes, lengths: Codes, weight: Floats | None) -> None:
        """Go on to these rows, whose scores are lower than all before."""
        self._lengths, self._starts = lengths, lengths.cumsum() - lengths
        self.misses, self.hits = np.bincount(cell, weight, 2 * lengths.sum()).reshape(-1, 2).T.astype(float, order="C")
        self.tp, self.fp = self.running("positives", self.hits), self.running("negatives", self.misses)

    def add(self, name: str, values: Floats) -> Floats:
        sums = np.add.reduceat(values, self._starts)
        self.totals[name] = self.totals[name] + sums
        return sums

    def running(self, name: str, values: Floats) -> Floats:
        """Each step's value and those above it in its group."""
        before, sums = self.totals[name], self.add(name, values)
        if len(sums) == 1:
            return values.cumsum() + before
        # On one scale, a light group keeps its digits beside the heavy ones. Powers of two leave counts exact.
        scale = np.repeat(np.ldexp(1.0, np.frexp(sums)[1]), self._lengths)
        running = np.append(0, (values / scale).cumsum())
        return (running[1:] - np.repeat(running[self._starts], self._lengths)) * scale + before.repeat(self._lengths)


@dataclass(frozen=True)
class Placement:
    """A row's influence is its weight times (its credit x scale + offset).

    `credits` gives those of a negative and of a positive row at each step. Once the walk has ended, `solve` takes its
    totals, per part and fold, and gives each part's value, and the scales and offsets of the two classes.
    """

    name: str
    credits: Callable[[ScorePass], tuple[Floats, Floats]]
    solve: Callable[[Mapping[str, Floats]], tuple[Floats, Floats, Floats]]
    within_folds: bool = False  # whether it counts pairs of rows, and so only those that one fitted model scored


def _auc_credits(walk: ScorePass) -> tuple[Floats, Floats]:
    """DeLong's placements: the weight of the other class above a row, with ties counting half."""
    of_negative, of_positive = walk.tp - walk.hits / 2, walk.fp - walk.misses / 2
    walk.add("concordant", walk.misses * of_negative)
    walk.add("discordant", walk.hits * of_positive)
    return of_negative, of_positive


def _auc(totals: Mapping[str, Floats]) -> tuple[Floats, Floats, Floats]:
    concordant = totals["concordant"].sum(axis=1, keepdims=True)
    pairs = concordant + totals["discordant"].sum(axis=1, keepdims=True)
    value = concordant / pairs
    offsets = np.stack([-value * totals["positives"], (1 - value) * totals["negatives"]], axis=-1)
    return value[:, 0], np.array([1, -1]) / pairs[..., None], offsets / pairs[..., None]


def _precision_credits(walk: ScorePass) -> tuple[Floats, Floats]:
    """A row changes the precision at each positive that it is not below, and a positive also adds its own."""
    taken = np.maximum(walk.tp + walk.fp, 1e-300)
    precision, share = walk.tp / taken, walk.hits / taken
    rise, fall = share * (1 - precision), share * precision
    walk.add("precisions", walk.hits * precision)
    return walk.running("falls", fall) - fall, precision - (walk.running("rises", rise) - rise)


def _average_precision(totals: Mapping[str, Floats]) -> tuple[Floats, Floats, Floats]:
    positives = totals["positives"][..., None]
    value = (totals["precisions"] / totals["positives"]).clip(0, 1)
    return value[:, 0], 1 / positives, np.stack([-totals["falls"], totals["rises"] - value], axis=-1) / positives


AUC = Placement("auc", _auc_credits, _auc, within_folds=True)
AVERAGE_PRECISION = Placement("average_precision", _precision_credits, _average_precision)
PLACEMENTS = (AUC, AVERAGE_PRECISION)
