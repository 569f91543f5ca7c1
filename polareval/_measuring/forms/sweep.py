"""The counts per threshold, inside an expression.

Sorting values is three times cheaper than ranking rows. So the positive and the negative scores are sorted apart, and
each positive finds its place among them by binary search.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import bind, ratio
from polareval._core.rows import Rows
from polareval._measuring._expression import total
from polareval._measuring._scores import ClassScore
from polareval._measuring.forms.confusion import Counts


@dataclass(frozen=True, eq=False)
class Sweep:
    """`tp` and `fp` at each threshold, from nothing predicted positive to everything, and the single totals.

    It holds every corner of the ROC curve. A threshold between two negatives may be left out, and one may repeat.
    """

    tp: pl.Expr
    fp: pl.Expr
    positives: pl.Expr
    negatives: pl.Expr
    resampled: bool = False
    retrieved: pl.Expr | None = None  # the weight of the scores above -inf, if that may be less than all

    @property
    def counts(self) -> Counts:
        return Counts(self.tp, self.fp, self.positives - self.tp, self.negatives - self.fp)

    def first(self, k: int) -> pl.Expr:
        """The weight of the first `k` places of a list. A score of -inf is a row that was not retrieved."""
        listed = self.positives + self.negatives if self.retrieved is None else self.retrieved
        return listed.clip(upper_bound=pl.lit(k, pl.Float64))

    def steps_in_top(self, weight: pl.Expr) -> pl.Expr:
        """Each step's positives among that much weight of the highest scores. A tie across the cut is shared."""
        taken = self.tp + self.fp
        return self.tp.diff() * ratio(weight - taken.shift(), taken.diff()).clip(0, 1)

    def hits_in_top(self, weight: pl.Expr) -> pl.Expr:
        return self.steps_in_top(weight).sum()


@dataclass(frozen=True)
class Side:
    """The sorted scores of the positives or of the negatives, as fields of the struct that `_sorted` gives."""

    name: str
    weighted: bool

    def fields(self, score: pl.Expr, weight: pl.Expr | None, where: pl.Expr) -> dict[str, pl.Expr]:
        fields = {self.name: score.filter(where).sort().implode()}
        if weight is not None:
            fields[f"{self.name} weights"] = weight.filter(where).sort_by(score.filter(where)).implode()
        return fields

    @property
    def _weights(self) -> pl.Expr:
        return pl.field(f"{self.name} weights")

    @property
    def weight(self) -> pl.Expr:
        return self._weights.list.sum() if self.weighted else pl.field(self.name).list.len().cast(pl.Float64)

    @property
    def whole(self) -> pl.Expr:
        """`weight`, added up in the order of `past`, so that no count exceeds it by rounding."""
        if not self.weighted:
            return self.weight
        return self._weights.list.eval(pl.element().cum_sum(reverse=True)).list.first().fill_null(0.0)

    @property
    def retrieved(self) -> pl.Expr:
        """The weight of the scores above -inf."""
        listed = pl.field(self.name).explode() > -math.inf
        return (self._weights.explode().filter(listed) if self.weighted else listed).sum().cast(pl.Float64)

    def past(self, cuts: pl.Expr, side: Literal["left", "right"]) -> pl.Expr:
        """For each of a list of cuts, this side's weight above it and, with `"left"`, at it."""
        place = pl.field(self.name).explode().search_sorted(cuts.explode(), side)
        if not self.weighted:
            return self.weight - place
        return self._weights.explode().cum_sum(reverse=True).gather(place, null_on_oob=True).fill_null(0.0)

    @property
    def reaching(self) -> pl.Expr:
        """For each positive, this side's weight at its score or above."""
        return self.past(pl.field("positives"), "left")

    @property
    def above(self) -> pl.Expr:
        return self.past(pl.field("positives"), "right")

    @property
    def running(self) -> pl.Expr:
        """For each of this side's scores, its weight and that of all later ones. Ties are not merged."""
        if self.weighted:
            return self._weights.explode().cum_sum(reverse=True)
        return pl.field(self.name).explode().cum_count(reverse=True).cast(pl.Float64)

    @property
    def each(self) -> pl.Expr:
        """The weight of each of this side's scores."""
        return self._weights.explode() if self.weighted else pl.lit(1.0)

    def mean(self, values: pl.Expr) -> pl.Expr:
        return ratio(total(values * self._weights.explode() if self.weighted else values), self.weight)


@dataclass(frozen=True, eq=False)
class Steps:
    """Weights with a row per distinct score of a positive, from the highest down, and a column per resample."""

    hits: Floats  # the positives at that score
    tied: Floats | None  # the negatives at it, if there are any
    fp: Floats  # the negatives at it or above
    negatives: Floats  # all of them: one row


@dataclass(frozen=True)
class FastFormula:
    """A formula, rewritten for speed: on the sorted positives and negatives, and on resamples."""

    expression: Callable[[Side, Side], pl.Expr]
    resampled: Callable[[Steps], Floats]


def _sorted(rows: Rows, ranked: ClassScore, weight: pl.Expr | None) -> tuple[Side, Side, dict[str, pl.Expr]]:
    """The positives, the negatives, and the fields that they read."""
    positives, negatives = Side("positives", weight is not None), Side("negatives", weight is not None)
    score = ranked.score.number()
    fields = positives.fields(score, weight, rows.kept(ranked.actual))
    return positives, negatives, fields | negatives.fields(score, weight, rows.kept(~ranked.actual))


def on_sides(
    formula: Callable[[Side, Side], pl.Expr], rows: Rows, ranked: ClassScore, weight: pl.Expr | None
) -> pl.Expr:
    positives, negatives, fields = _sorted(rows, ranked, weight)
    return bind(formula(positives, negatives), **fields)


def _corners(side: Side, at: pl.Expr, above: pl.Expr) -> pl.Expr:
    """A list of the side's weight above each cut and then at it, from the highest cut down, between 0 and all."""
    pairs = pl.concat_arr(at, above)
    # Not `concat_list`, which fails on a struct's fields in a group-by.
    from_nothing = pairs.arr.explode().drop_nulls().extend_constant(0.0, 1).reverse()
    return from_nothing.extend_constant(None, 1).fill_null(side.whole).implode()


def on_sweep(formula: Callable[[Sweep], pl.Expr], rows: Rows, ranked: ClassScore, weight: pl.Expr | None) -> pl.Expr:
    positives, negatives, fields = _sorted(rows, ranked, weight)
    scores, tp, fp = pl.field("positives").explode(), pl.field("tp"), pl.field("fp")
    cuts, hits = pl.field("cuts"), pl.field("hits").explode()
    retrieved = positives.retrieved + negatives.retrieved
    sweep = Sweep(tp.explode(), fp.explode(), tp.list.last(), fp.list.last(), retrieved=retrieved)
    return (
        pl.struct(value.alias(name) for name, value in fields.items())
        .struct.with_fields(cuts=scores.filter(scores.ne_missing(scores.shift())).implode())
        .struct.with_fields(hits=positives.past(cuts, "left").implode())
        .struct.with_fields(
            tp=_corners(positives, hits, hits.shift(-1, fill_value=0.0)),
            fp=_corners(negatives, negatives.past(cuts, "left"), negatives.past(cuts, "right")),
        )
        .struct.with_fields(result=formula(sweep))
        .struct.field("result")
    )
