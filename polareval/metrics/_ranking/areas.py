"""Metrics of how well scores rank positives above negatives."""

from typing import Literal

import polars as pl

from polareval._core.columns import Column, bind, ratio
from polareval._core.labels import Label
from polareval._core.options import check_choice, check_whole
from polareval._core.rows import Missing, Rows
from polareval._measuring import OnMeans, OnThresholds, Sweep, builtin, class_scores, on_means, on_thresholds, own_score
from polareval._measuring.forms import confusion, fast_ranking, placements
from polareval.errors import InputError
from polareval.metrics._ranking.operating_points import check_part


def _partial_auc(sweep: Sweep, max_fpr: float) -> pl.Expr:
    limit, start, width = max_fpr * sweep.negatives, sweep.fp.shift(), sweep.fp.diff()
    inside = ((limit - start) / width).fill_nan(0).clip(0, 1)
    # Each step's rise adds a strip to the area, from the middle of its part inside the limit up to the limit.
    strips = sweep.tp.diff() * inside * (limit - start - inside * width / 2)
    height, by_chance = ratio(strips.sum(), sweep.positives * limit), max_fpr / 2
    return ((1 + (height - by_chance) / (1 - by_chance)) / 2).clip(0, 1)


def _roc_auc(sweep: Sweep, max_fpr: float | None = None) -> pl.Expr:
    if max_fpr is not None:
        return _partial_auc(sweep, float(max_fpr))
    inversions = (sweep.tp.diff() * (sweep.fp - sweep.fp.diff() / 2)).sum()
    return 1 - ratio(inversions, sweep.positives * sweep.negatives)


def _ks(sweep: Sweep) -> pl.Expr:
    gaps = sweep.tp * sweep.negatives - sweep.fp * sweep.positives
    return ratio(gaps.abs().max(), sweep.positives * sweep.negatives)


def _average_precision(sweep: Sweep, k: int | None = None) -> pl.Expr:
    hits = sweep.tp.diff() if k is None else sweep.steps_in_top(sweep.first(k))
    return ratio((hits * confusion.precision(sweep.counts)).sum(), sweep.positives)


def _break_even(sweep: Sweep) -> pl.Expr:
    return ratio(sweep.hits_in_top(sweep.positives), sweep.positives)


@builtin(
    "score",
    (0, 1),
    OnThresholds(_roc_auc, fast_ranking.ROC_AUC, placements.AUC, per_class=True, trials="classes"),
    title="ROC AUC",
)
def roc_auc(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    average: Literal["macro", "weighted", "hand_till"] | None = None,
    max_fpr: float | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The area under the ROC curve: the chance that a positive outscores a negative, ties counting half.

    Arguments:
        score: The column of scores, in which higher means more likely positive; or a struct with a score per class,
            from `proba`.
        positive: The positive label; every other label is negative. With None, truth must be Boolean or 0/1, unless
            `score` is a struct.
        average: How a struct of scores is averaged over the classes that occur in truth. `"macro"` counts each class
            against the rest equally, `"weighted"` by its rows, and `"hand_till"` takes the mean over pairs of classes.
            None is `"macro"` for a struct without `positive`. It cannot be combined with `positive`.
        max_fpr: Gives the area up to this false positive rate, scaled so that guessing gives 0.5 and a flawless ranking
            1 (McClish, 1989). It is above 0 and at most 1, and cannot be combined with `"hand_till"`. None takes the
            whole curve.

    Returns:
        One number per group, 0.5 for guessing and 1 for a flawless ranking; null with one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"shop": list("aaabbb"), "y": [1, 0, 0, 1, 1, 0], "s": [9, 7, 6, 3, 1, 2]})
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
    if max_fpr is not None:
        check_part("max_fpr", max_fpr)
        if average == "hand_till":
            raise InputError("average='hand_till' has no partial area. With max_fpr, pass 'macro' or 'weighted'.")
    return on_thresholds(roc_auc, truth, score, positive, weight, missing, average=average, max_fpr=max_fpr)


@builtin(
    "score",
    (0, 1),
    OnThresholds(
        _average_precision,
        fast_ranking.AVERAGE_PRECISION,
        placements.AVERAGE_PRECISION,
        per_class=True,
        trials="positives",
    ),
)
def average_precision(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    average: Literal["macro", "weighted"] | None = None,
    k: int | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The area under the precision-recall curve, as a sum of steps.

    Arguments:
        score: The column of scores, in which higher means more likely positive; or a struct with a score per class,
            from `proba`.
        positive: The positive label; every other label is negative. With None, truth must be Boolean or 0/1, unless
            `score` is a struct.
        average: How a struct of scores is averaged over the classes that occur in truth. `"macro"` counts each class
            against the rest equally, and `"weighted"` by its rows. None is `"macro"` for a struct without `positive`.
            It cannot be combined with `positive`.
        k: Counts the hits among the first `k` places alone, still over all the positives, as trec_eval does. A row with
            a score of `-inf` was then not retrieved. None takes the whole list.

    Returns:
        One number per group, which for a constant score is the share of positives; null without positives.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.average_precision("bad", "score")).item()  # the mean of 1/1 and 2/3
        0.833...
    """
    if average is not None:
        check_choice("average", average, ("macro", "weighted"))
    if k is not None:
        check_whole("k", k, 1)
    return on_thresholds(average_precision, truth, score, positive, weight, missing, average=average, k=k)


@builtin(
    "score", (0, 1), OnThresholds(_break_even, fast_ranking.BREAK_EVEN, trials="positives"), title="Break-even point"
)
def break_even(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The precision when as much weight is predicted positive as is positive, where it equals the recall.

    A tie across the cut is shared.

    Returns:
        One number per group; null without positives.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.break_even("bad", "score")).item()  # one of the top two is bad
        0.5
    """
    return on_thresholds(break_even, truth, score, positive, weight, missing)


def _in_top(rows: Rows, k: int) -> list[pl.Expr]:
    classes = class_scores(rows)
    place = pl.coalesce(pl.when(each.actual).then(i) for i, each in enumerate(classes))
    scores = {str(i): each.score.float() for i, each in enumerate(classes)}
    own = pl.field("own")
    ahead = ((pl.field(i) > own) | ((pl.field(i) == own) & (pl.field("place") > int(i))) for i in scores)
    return [bind(pl.sum_horizontal(ahead) < k, own=own_score(classes), place=place, **scores)]


@builtin("score", (0, 1), OnMeans(_in_top, binary=True, trials="rows"), title="Top-k accuracy")
def top_k_accuracy(
    truth: Column, score: Column, k: int = 2, *, weight: Column | None = None, missing: Missing = "raise"
) -> pl.Expr:
    """The share of rows whose class is among the `k` highest scores.

    Arguments:
        score: A struct with a score for every class, from `proba`. A tie goes to the earlier class, in an Enum's order
            or else in sorted order.
        k: How many of a row's highest scores count as a hit, 1 or more.

    Returns:
        One number per group; null without rows.

    Examples:
        >>> import polareval as pe
        >>> pets = pl.DataFrame({"pet": ["dog", "fox"], "c": [0.5, 0.6], "d": [0.3, 0.3], "f": [0.2, 0.1]})
        >>> scores = pe.metrics.proba({"cat": "c", "dog": "d", "fox": "f"})
        >>> pets.select(pe.metrics.top_k_accuracy("pet", scores, k=2)).item()
        0.5
    """
    check_whole("k", k, 1)
    return on_means(top_k_accuracy, truth, score, weight, missing, k=k)


@builtin(
    "score",
    (-1, 1),
    OnThresholds(lambda sweep: 2 * _roc_auc(sweep) - 1, fast_ranking.GINI, placements.AUC, (2, -1), trials="classes"),
)
def gini(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The Gini coefficient, or accuracy ratio: twice the ROC AUC, less 1.

    Returns:
        One number per group, 0 for guessing and 1 for a flawless ranking; null with one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.gini("bad", "score")).item()
        0.5
    """
    return on_thresholds(gini, truth, score, positive, weight, missing)


@builtin("score", (0, 1), OnThresholds(_ks, fast_ranking.KS, trials="classes"), title="KS statistic")
def ks(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The Kolmogorov-Smirnov statistic: the largest gap between the two classes' distributions of scores.

    The gap counts in either direction, so scores that rank backwards have the same value.

    Returns:
        One number per group; null with one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.ks("bad", "score")).item()
        0.5
    """
    return on_thresholds(ks, truth, score, positive, weight, missing)
