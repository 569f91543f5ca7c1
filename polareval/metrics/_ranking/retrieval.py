"""Metrics of one ranked list, for `group_by(query)`. Each is the mean over all orders of tied scores."""

import math

import polars as pl

from polareval._core.columns import Column, bind
from polareval._core.guards import VALUES
from polareval._core.labels import Label
from polareval._core.options import check_whole
from polareval._core.rows import Missing, Rows
from polareval._measuring import Form, Side, binary_score, builtin, measure, total

_MOST_PLACES = 10_000_000  # that weights may stand for: each place is a term of a sum


def _places(rows: Rows, weight: pl.Expr, metric: str) -> pl.Expr:
    """How many places of the list that much weight takes, in whole or in part."""
    if rows.weight is not None:
        fix = f"{metric} reads a weight as so many places in the list, so scale the weights down."
        rows.refuse(weight > _MOST_PLACES, f"{rows['weight']} fills more than {_MOST_PLACES:,} places. {fix}")
        weight = weight.fill_nan(0).clip(0, _MOST_PLACES)
    return weight.ceil().cast(pl.Int64)


def _discount(place: pl.Expr, k: int | None) -> pl.Expr:
    discount = 1 / (place.cast(pl.Float64) + 1).log(2)
    return discount if k is None else pl.when(place <= k).then(discount).otherwise(0.0)


def _gain_of_rows(gain: pl.Expr, score: pl.Expr, k: int | None) -> pl.Expr:
    """A tie covers a stretch of places, and its rows get the mean discount of that stretch."""
    first, last, running = (pl.field(name).explode() for name in ("first", "last", "running"))
    discounts = running.gather(last - 1) - running.gather(first - 1) + _discount(first, k)
    return bind(
        total(pl.field("gains").explode() * discounts / (last - first + 1)),
        gains=gain.implode(),
        first=score.rank("min", descending=True).implode(),
        last=score.rank("max", descending=True).implode(),
        running=_discount(score.is_null().cum_count(), k).cum_sum().implode(),
    )


def _ideal_gain(gain: pl.Expr, k: int | None) -> pl.Expr:
    discounts = pl.int_ranges(1, gain.len() + 1).list.eval(_discount(pl.element(), k))
    return (gain.implode().list.sort(descending=True, nulls_last=True) * discounts).list.sum()


def _gain_of_weights(rows: Rows, gain: pl.Expr, score: pl.Expr, k: int | None) -> pl.Expr:
    """The same where a row takes as many places as it weighs, of which the last may be a part."""
    assert rows.weight is not None
    listed, relevant = Side("listed", weighted=True), rows.kept(gain > 0)
    depth = _places(rows, rows.count() if k is None else rows.count().clip(upper_bound=float(k)), "ndcg")
    running = pl.field("discounts").explode().cum_sum()

    def discounts_up_to(weight: pl.Expr) -> pl.Expr:
        places = weight.clip(0, pl.field("discounts").list.len() - 1)
        whole = places.floor().cast(pl.Int64)
        return running.gather(whole, null_on_oob=True) + (places - whole) * _discount(whole + 1, k)

    start, end = (listed.past(pl.field("cuts"), side) for side in ("right", "left"))
    mean_discount = ((discounts_up_to(end) - discounts_up_to(start)) / (end - start)).fill_nan(0)
    discounts = pl.when(pl.element() > 0).then(_discount(pl.element(), k)).otherwise(0.0)
    return bind(
        total(pl.field("gains").explode() * mean_discount),
        **listed.fields(score, rows.weight, rows.kept(score.is_not_null())),
        cuts=score.filter(relevant).implode(),
        gains=(gain * rows.weight).filter(relevant).implode(),
        discounts=pl.int_ranges(0, depth + 1).list.eval(discounts),
    )


def _ndcg(rows: Rows, k: int | None, positive: Label | None) -> pl.Expr:
    if positive is None:
        gain, score = rows["truth"].float(), rows["score"].number()
        message = f"{rows['truth']} holds {VALUES}. Relevance must be finite and not negative."
        rows.refuse((gain < 0) | gain.is_infinite(), message, gain)
    else:
        ranked = binary_score(rows, positive)
        gain, score = ranked.actual.cast(pl.Float64), ranked.score.number()
    if rows.weight is None:
        gain, score = rows.only(gain), rows.only(score)
        found, ideal = _gain_of_rows(gain * (score > -math.inf), score, k), _ideal_gain(gain, k)
    else:
        found, ideal = (
            _gain_of_weights(rows, gain * (score > -math.inf), score, k),
            _gain_of_weights(rows, gain, gain, k),
        )
    return (found / ideal.replace(0.0, None)).clip(0, 1)


def _reciprocal_rank(rows: Rows, positive: Label | None) -> pl.Expr:
    ranked = binary_score(rows, positive)
    score = ranked.score.number()
    best = score.filter(rows.kept(ranked.actual)).max()
    tied_misses = rows.count((score == best) & ~ranked.actual)
    ahead, misses, hits = pl.field("ahead"), pl.field("misses"), pl.field("hits")
    # The first hit is in the highest tie that has one. It comes after `passed` of that tie's misses.
    passed = pl.field("passed").explode()
    left = (misses - passed).clip(lower_bound=0)
    hit_next = hits / (hits + left)
    chance = hit_next * (1 - hit_next).cum_prod().shift(fill_value=1.0)
    return bind(
        pl.when(hits > 0).then(total(chance / (ahead + passed + 1)) * pl.field("retrieved")),
        retrieved=best > -math.inf,
        ahead=rows.count(score > best),
        misses=tied_misses,
        hits=rows.count((score == best) & ranked.actual),
        passed=pl.int_ranges(0, _places(rows, tied_misses, "reciprocal_rank") + 1),
    )


@builtin("score", (0, 1), Form(), title="NDCG")
def ndcg(
    relevance: Column,
    score: Column,
    *,
    k: int | None = None,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """The normalised discounted cumulative gain of one ranked list: 1 when the most relevant rows come first.

    A row gains its relevance over log2(place + 1). The sum is divided by that of the best order.

    Arguments:
        relevance: Each row's gain: a Boolean, or a number of 0 or more.
        score: Higher comes earlier, and `-inf` was not retrieved. Tied rows share their places.
        k: How many places count. With None, all do.
        positive: If relevance holds labels, the one that gains 1. The others gain nothing. With None, relevance is the
            gain itself.
        weight: A column of how many places in the list each row takes. None gives each one place.

    Returns:
        One number per group; null when nothing is relevant.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"grade": [1, 4, 0], "score": [0.9, 0.6, 0.1]})
        >>> frame.select(pe.metrics.ndcg("grade", "score", k=1)).item()
        0.25
    """
    if k is not None:
        check_whole("k", k, 1)
    return measure("ndcg", lambda rows: _ndcg(rows, k, positive), missing, truth=relevance, score=score, weight=weight)


@builtin("score", (0, 1), Form())
def reciprocal_rank(
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.Expr:
    """1 over the place of the first relevant row in one ranked list. Its mean over queries is the MRR.

    Arguments:
        truth: Whether a row is relevant.
        score: Higher comes earlier, and `-inf` was not retrieved. Tied rows give the mean over their orders.
        positive: The relevant label. With None, truth must be Boolean or 0/1.
        weight: A column of how many places in the list each row takes. None gives each one place.

    Returns:
        One number per group; null when nothing is relevant.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"clicked": [0, 1, 1], "score": [0.9, 0.6, 0.1]})
        >>> frame.select(pe.metrics.reciprocal_rank("clicked", "score")).item()
        0.5
    """
    return measure(
        "reciprocal_rank",
        lambda rows: _reciprocal_rank(rows, positive),
        missing,
        truth=truth,
        score=score,
        weight=weight,
    )
