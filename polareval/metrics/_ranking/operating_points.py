"""Metrics at one operating point: the best threshold that meets a bound, or a cut below the highest scores."""

import math

import polars as pl

from polareval._core.columns import Column, ratio
from polareval._core.labels import Label
from polareval._core.options import check_number, check_whole, is_number
from polareval._core.rows import Missing
from polareval._measuring import OnThresholds, Sweep, builtin, given, on_thresholds
from polareval.errors import InputError

_ROUNDING = 1e-12  # 9 of 10 meets a bound of 0.9, however the product rounds


def check_part(argument: str, value: float) -> None:
    if not is_number(value) or not 0 < value <= 1:
        raise InputError(f"{argument}={value!r} cannot be used. Pass a share above 0 and at most 1.")


def _one_bound(metric: str, **bounds: float | None) -> dict[str, float]:
    """The one bound that is given, once it is checked."""
    chosen, choices = given(bounds), " or ".join(f"{name}=" for name in bounds)
    if not chosen:
        raise InputError(f"{metric} needs a bound that says where to cut the scores. Pass {choices}.")
    if len(chosen) > 1:
        both = " and ".join(f"{name}={value!r}" for name, value in chosen.items())
        raise InputError(f"{metric} takes one bound, but got {both}. Pass only one of them.")
    [(name, value)] = chosen.items()
    if name == "k":
        check_whole(name, value, 1)
    elif name == "share":
        check_part(name, value)
    else:
        check_number(name, value, 0, 1)
    return chosen


def _meets(part: pl.Expr, whole: pl.Expr, bound: float) -> pl.Expr:
    return part >= whole * (float(bound) * (1 - _ROUNDING))


def _top(sweep: Sweep, k: int | None, share: float | None) -> tuple[pl.Expr, pl.Expr]:
    """The positives above the cut, and the weight there."""
    everything = sweep.positives + sweep.negatives
    if k is None:
        top = everything * float(share or 0)
        return sweep.hits_in_top(top), top
    return sweep.hits_in_top(sweep.first(k)), everything.clip(upper_bound=pl.lit(k, pl.Float64))


def _recall_at(
    sweep: Sweep,
    specificity: float | None = None,
    precision: float | None = None,
    k: int | None = None,
    share: float | None = None,
) -> pl.Expr:
    if specificity is not None:
        allowed = _meets(sweep.counts.tn, sweep.negatives, specificity) & (sweep.negatives > 0)
        hits = sweep.tp.filter(allowed).max()
    elif precision is not None:
        taken = sweep.tp + sweep.fp
        hits = sweep.tp.filter(_meets(sweep.tp, taken, precision) & (taken > 0)).max()
        if sweep.resampled:
            # Leaving out the resamples that never reach the precision would keep only the flattering ones.
            hits = hits.fill_null(0.0)
    else:
        hits, _ = _top(sweep, k, share)
    return ratio(hits, sweep.positives).clip(0, 1)


def _precision_at(
    sweep: Sweep, recall: float | None = None, k: int | None = None, share: float | None = None
) -> pl.Expr:
    if recall is not None:
        allowed = _meets(sweep.tp, sweep.positives, recall) & (sweep.positives > 0)
        return ratio(sweep.tp, sweep.tp + sweep.fp).filter(allowed).max()
    return ratio(*_top(sweep, k, share)).clip(0, 1)


def _specificity_at(sweep: Sweep, recall: float) -> pl.Expr:
    allowed = _meets(sweep.tp, sweep.positives, recall) & (sweep.positives > 0)
    return ratio(sweep.counts.tn.filter(allowed).max(), sweep.negatives)


def _lift(sweep: Sweep, share: float) -> pl.Expr:
    return _recall_at(sweep, share=share) / float(share)


@builtin("score", (0, 1), OnThresholds(_recall_at, trials="positives"))
def recall_at(
    truth: Column,
    score: Column,
    *,
    specificity: float | None = None,
    precision: float | None = None,
    k: int | None = None,
    share: float | None = None,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The best recall of a threshold that meets a bound, or the recall among the highest scores.

    Pass exactly one of `specificity`, `precision`, `k` and `share`, and leave the others None. Tied scores across a cut
    by `k` or `share` count in proportion.

    Arguments:
        specificity: The least specificity that the threshold must have, from 0 to 1.
        precision: The least precision that the threshold must have, from 0 to 1.
        k: The number of rows to take from the top, or all if there are fewer. With weights it is an amount of weight.
            A row with a score of `-inf` was not retrieved, and is no hit.
        share: The part of the rows to take from the top, above 0 and at most 1.

    Returns:
        One number per group; null when no row is positive or no threshold meets the bound.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.recall_at("bad", "score", specificity=0.9)).item()
        0.5
    """
    bound = _one_bound("recall_at", specificity=specificity, precision=precision, k=k, share=share)
    return on_thresholds(recall_at, truth, score, positive, weight, missing, average=None, **bound)


@builtin("score", (0, 1), OnThresholds(_precision_at))
def precision_at(
    truth: Column,
    score: Column,
    *,
    recall: float | None = None,
    k: int | None = None,
    share: float | None = None,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The best precision of a threshold that reaches a recall, or the precision among the highest scores.

    Pass exactly one of `recall`, `k` and `share`, and leave the others None. Tied scores across a cut by `k` or `share`
    count in proportion.

    Arguments:
        recall: The least recall that the threshold must have, from 0 to 1.
        k: The number of rows to take from the top, or all if there are fewer. With weights it is an amount of weight.
            A row with a score of `-inf` was not retrieved, and is no hit.
        share: The part of the rows to take from the top, above 0 and at most 1.

    Returns:
        One number per group; with `recall`, null when no row is positive.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.precision_at("bad", "score", k=2)).item()
        0.5
    """
    bound = _one_bound("precision_at", recall=recall, k=k, share=share)
    return on_thresholds(precision_at, truth, score, positive, weight, missing, average=None, **bound)


@builtin("score", (0, 1), OnThresholds(_specificity_at, trials="negatives"))
def specificity_at(
    truth: Column,
    score: Column,
    *,
    recall: float | None = None,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The best specificity of a threshold that reaches a recall.

    Arguments:
        recall: The least recall, or sensitivity, that the threshold must have, from 0 to 1. None is refused.

    Returns:
        One number per group; null with one class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.specificity_at("bad", "score", recall=0.9)).item()
        0.5
    """
    bound = _one_bound("specificity_at", recall=recall)
    return on_thresholds(specificity_at, truth, score, positive, weight, missing, average=None, **bound)


@builtin("score", (0, math.inf), OnThresholds(_lift))
def lift(
    truth: Column,
    score: Column,
    *,
    share: float = 0.1,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The rate of positives among the highest scores, as a multiple of their rate among all rows.

    Arguments:
        share: The part of the rows to take from the top, above 0 and at most 1. Tied scores across the cut count in
            proportion.

    Returns:
        One number per group; null when no row is positive.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> frame.select(pe.metrics.lift("bad", "score", share=0.25)).item()
        2.0
    """
    check_part("share", share)
    return on_thresholds(lift, truth, score, positive, weight, missing, share=share)
