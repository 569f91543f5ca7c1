"""Metrics of how well scores rank positives above negatives.

Sorting values is three times cheaper than ranking rows. So the positive and the negative scores are sorted apart, and
each positive finds its place among them by binary search.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polareval._core.columns import Column, bind, ratio
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_whole
from polareval._core.rows import Missing, Rows
from polareval.errors import InputError
from polareval.metrics._expression import measure, total
from polareval.metrics._scores import ClassScore, binary_score, class_scores, has_classes, own_score


@dataclass(frozen=True)
class _Side:
    """The sorted scores of the positives or of the negatives, as fields of the struct that `_ranked` binds."""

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

    def _from(self, side: Literal["left", "right"]) -> pl.Expr:
        place = pl.field(self.name).explode().search_sorted(pl.field("positives").explode(), side)
        if not self.weighted:
            return self.weight - place
        return self._weights.explode().cum_sum(reverse=True).gather(place, null_on_oob=True).fill_null(0.0)

    @property
    def reaching(self) -> pl.Expr:
        """For each positive, this side's weight at its score or above."""
        return self._from("left")

    @property
    def above(self) -> pl.Expr:
        return self._from("right")

    def mean(self, values: pl.Expr) -> pl.Expr:
        return ratio(total(values * self._weights.explode() if self.weighted else values), self.weight)


_Formula = Callable[[_Side, _Side], pl.Expr]


def _roc_auc(positives: _Side, negatives: _Side) -> pl.Expr:
    return 1 - ratio(positives.mean(negatives.reaching + negatives.above), 2 * negatives.weight)


def _average_precision(positives: _Side, negatives: _Side) -> pl.Expr:
    return positives.mean(1 / (1 + negatives.reaching / positives.reaching))


def _break_even(positives: _Side, negatives: _Side) -> pl.Expr:
    above = positives.above + negatives.above
    tied = positives.reaching + negatives.reaching - above
    return positives.mean(((positives.weight - above) / tied).fill_nan(0).clip(0, 1))


def _ranked(formula: _Formula, rows: Rows, ranked: ClassScore, weight: pl.Expr | None) -> pl.Expr:
    positives, negatives = _Side("positives", weight is not None), _Side("negatives", weight is not None)
    score = ranked.score.number()
    return bind(
        formula(positives, negatives).clip(0, 1),
        **positives.fields(score, weight, rows.kept(ranked.actual)),
        **negatives.fields(score, weight, rows.kept(~ranked.actual)),
    )


def _ranking_metric(formula: _Formula, positive: Label | None, average: str | None) -> Callable[[Rows], pl.Expr]:
    if average is not None and positive is not None:
        raise InputError(f"average={average!r} is over all classes and positive={positive!r} picks one. Pass only one.")

    def build(rows: Rows) -> pl.Expr:
        if average is None and not has_classes(rows, positive):
            return _ranked(formula, rows, binary_score(rows, positive), rows.weight)
        classes, weight = class_scores(rows), rows.weight
        if average == "hand_till":
            # The mean over pairs of classes equals one class against the rest, once all classes weigh the same.
            weight = rows.only(rows["truth"].expr.is_not_null().cast(pl.Float64) if weight is None else weight)
            weight = weight / weight.sum().over(rows["truth"].expr)
        values = [_ranked(formula, rows, each, weight) for each in classes]
        if average != "weighted":
            return pl.mean_horizontal(values)
        shares = (value * rows.count(each.actual) for value, each in zip(values, classes, strict=True))
        # A class that occurs has a value unless it is the only one, so a sum of nulls alone is undefined.
        return ratio(pl.concat_list(shares).list.drop_nulls().pipe(_sum_or_null), rows.count())

    return build


def _sum_or_null(values: pl.Expr) -> pl.Expr:
    return bind(pl.field("values").list.mean() * pl.field("values").list.len(), values=values)


def roc_auc(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    average: Literal["macro", "weighted", "hand_till"] | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The chance that a positive outscores a negative, ties counting half; null with one class.

    A struct of scores is averaged over the classes that occur in truth, by default with `"macro"`.

    >>> import polareval as pe
    >>> frame = pl.DataFrame({"shop": list("aaabbb"), "y": [1, 0, 0, 1, 1, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1, 0.2]})
    >>> frame.group_by("shop", maintain_order=True).agg(pe.metrics.roc_auc("y", "s"))
    shape: (2, 2)
    ┌──────┬─────────┐
    │ shop ┆ roc_auc │
    │ ---  ┆ ---     │
    │ str  ┆ f64     │
    ╞══════╪═════════╡
    │ a    ┆ 1.0     │
    │ b    ┆ 0.5     │
    └──────┴─────────┘
    """
    if average is not None:
        check_choice("average", average, ("macro", "weighted", "hand_till"))
    formula = _ranking_metric(_roc_auc, positive, average)
    return measure("roc_auc", formula, missing, truth=truth, score=score, weight=weight)


def average_precision(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    average: Literal["macro", "weighted"] | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The area under the precision-recall curve, as a sum of steps; null without positives."""
    if average is not None:
        check_choice("average", average, ("macro", "weighted"))
    formula = _ranking_metric(_average_precision, positive, average)
    return measure("average_precision", formula, missing, truth=truth, score=score, weight=weight)


def break_even(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The precision when as much weight is predicted positive as is positive. A tie across the cut is shared."""

    def formula(rows: Rows) -> pl.Expr:
        return _ranked(_break_even, rows, binary_score(rows, positive), rows.weight)

    return measure("break_even", formula, missing, truth=truth, score=score, weight=weight)


def in_top(rows: Rows, k: int) -> pl.Expr:
    classes = class_scores(rows)
    place = pl.coalesce(pl.when(each.actual).then(i) for i, each in enumerate(classes))
    scores = {str(i): each.score.float() for i, each in enumerate(classes)}
    own = pl.field("own")
    ahead = ((pl.field(i) > own) | ((pl.field(i) == own) & (pl.field("place") > int(i))) for i in scores)
    return bind(pl.sum_horizontal(ahead) < k, own=own_score(classes), place=place, **scores)


def top_k_accuracy(
    truth: Column, score: Column, k: int = 2, *, weight: Column | None = None, missing: Missing = "raise"
) -> pl.Expr:
    """The share of rows whose class is among the `k` highest scores. A tie goes to the earlier class."""
    check_whole("k", k, 1)

    def formula(rows: Rows) -> pl.Expr:
        return ratio(rows.count(in_top(rows, k)), rows.count())

    return measure("top_k_accuracy", formula, missing, truth=truth, score=score, weight=weight)
