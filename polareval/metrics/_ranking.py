"""Metrics of how well scores rank positives above negatives."""

from typing import Literal

import polars as pl

from polareval._core.columns import Column, bind, ratio
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_whole
from polareval._core.rows import Missing, Rows
from polareval.metrics import _counts, _tuned
from polareval.metrics._forms import OnMeans, OnThresholds
from polareval.metrics._native import on_means, on_thresholds
from polareval.metrics._registry import builtin
from polareval.metrics._scores import class_scores, own_score
from polareval.metrics._sweep import Sweep


def _roc_auc(sweep: Sweep) -> pl.Expr:
    inversions = (sweep.tp.diff() * (sweep.fp - sweep.fp.diff() / 2)).sum()
    return 1 - ratio(inversions, sweep.positives * sweep.negatives)


def _average_precision(sweep: Sweep) -> pl.Expr:
    return ratio((sweep.tp.diff() * _counts.precision(sweep.counts)).sum(), sweep.positives)


def _break_even(sweep: Sweep) -> pl.Expr:
    return ratio(sweep.hits_in_top(sweep.positives), sweep.positives)


@builtin("score", (0, 1), OnThresholds(_roc_auc, _tuned.ROC_AUC, per_class=True, trials="classes", equals="auc"))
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
    return on_thresholds(roc_auc, truth, score, positive, weight, missing, average=average)


@builtin(
    "score", (0, 1), OnThresholds(_average_precision, _tuned.AVERAGE_PRECISION, per_class=True, trials="positives")
)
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
    return on_thresholds(average_precision, truth, score, positive, weight, missing, average=average)


@builtin("score", (0, 1), OnThresholds(_break_even, _tuned.BREAK_EVEN, trials="positives"))
def break_even(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The precision when as much weight is predicted positive as is positive. A tie across the cut is shared."""
    return on_thresholds(break_even, truth, score, positive, weight, missing)


def _in_top(rows: Rows, k: int) -> list[pl.Expr]:
    classes = class_scores(rows)
    place = pl.coalesce(pl.when(each.actual).then(i) for i, each in enumerate(classes))
    scores = {str(i): each.score.float() for i, each in enumerate(classes)}
    own = pl.field("own")
    ahead = ((pl.field(i) > own) | ((pl.field(i) == own) & (pl.field("place") > int(i))) for i in scores)
    return [bind(pl.sum_horizontal(ahead) < k, own=own_score(classes), place=place, **scores)]


@builtin("score", (0, 1), OnMeans(_in_top, trials="rows"))
def top_k_accuracy(
    truth: Column, score: Column, k: int = 2, *, weight: Column | None = None, missing: Missing = "raise"
) -> pl.Expr:
    """The share of rows whose class is among the `k` highest scores. A tie goes to the earlier class."""
    check_whole("k", k, 1)
    return on_means(top_k_accuracy, truth, score, weight, missing, k=k)
