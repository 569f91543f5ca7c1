"""What acting on a score brings: the gains table and the decision curve."""

from collections.abc import Iterable

import polars as pl

from polareval._core.columns import Column, Columns, ratio, share_of, within
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.options import check_whole, listing
from polareval._core.rows import Missing
from polareval._thresholds import FP, NEGATIVES, POSITIVES, ROUNDING, TP, as_cuts, at_every_score, at_thresholds, scored
from polareval.curves._typing import curve
from polareval.errors import InputError

_PERCENTS = [percent / 100 for percent in range(1, 100)]


def _bin_ends(counts: pl.LazyFrame, keys: list[str], bins: int) -> pl.LazyFrame:
    """Per bin: the threshold at which it is full, and the positives `found` by then, of `positives` in `total` rows."""
    taken, total, full = pl.col("taken"), pl.col("total"), pl.col("full")
    # Only the lowest score completes the last bin, however little it weighs.
    complete = (taken / total * bins * (1 + ROUNDING)).floor().clip(upper_bound=bins - 1)
    earlier = within(pl.col("taken", "tp", "full").shift(fill_value=0), keys).name.suffix("_before")
    taken_before, tp_before, full_before = pl.col("taken_before"), pl.col("tp_before"), pl.col("full_before")
    end = share_of(total * pl.col("bin"), pl.lit(float(bins)))
    part = ((end - taken_before) / (taken - taken_before)).clip(0, 1)
    return (
        counts.with_columns(taken=TP + FP, total=(POSITIVES + NEGATIVES).cast(pl.Float64))
        .with_columns(full=pl.when(taken < total).then(complete).otherwise(bins).cast(pl.Int32))
        .with_columns(earlier)
        .filter(full > full_before)
        .with_columns(bin=pl.int_ranges(full_before + 1, full + 1, dtype=pl.Int32))
        .explode("bin")
        .with_columns(
            found=pl.when(pl.col("bin") == bins).then(POSITIVES).otherwise(tp_before + part * (TP - tp_before))
        )
    )


@curve
def gains(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    bins: int = 10,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """How many of the positives the highest scores hold: the rows in equal bins, highest scores first.

    A row or a run of tied scores that lies across an edge is shared in proportion, so counts can be fractions.

    Arguments:
        bins: How many bins. Ten gives the decile table.
        weight: A column of how many rows each row counts as; `rows` and `positives` are then sums of weights. None
            counts each once.

    Returns:
        A row per bin, numbered from 1, with `bin, share, threshold, rows, positives, rate, gain, lift`. `threshold` is
            the bin's lowest score, and `rate` is its `positives` over its `rows`. The rest count from the top: `share`
            of all rows, `gain` of all positives, and `lift`, which is gain over share. Without positives, `gain` and
            `lift` are null.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 1, 0, 1, 0, 1], "s": [0.9, 0.8, 0.6, 0.6, 0.3, 0.1]})
        >>> pe.curves.gains(frame, "y", "s", bins=2)
        shape: (2, 8)
        ┌─────┬───────┬───────────┬──────┬───────────┬──────────┬───────┬──────┐
        │ bin ┆ share ┆ threshold ┆ rows ┆ positives ┆ rate     ┆ gain  ┆ lift │
        │ --- ┆ ---   ┆ ---       ┆ ---  ┆ ---       ┆ ---      ┆ ---   ┆ ---  │
        │ i32 ┆ f64   ┆ f64       ┆ f64  ┆ f64       ┆ f64      ┆ f64   ┆ f64  │
        ╞═════╪═══════╪═══════════╪══════╪═══════════╪══════════╪═══════╪══════╡
        │ 1   ┆ 0.5   ┆ 0.6       ┆ 3.0  ┆ 2.5       ┆ 0.833333 ┆ 0.625 ┆ 1.25 │
        │ 2   ┆ 1.0   ┆ 0.1       ┆ 3.0  ┆ 1.5       ┆ 0.5      ┆ 1.0   ┆ 1.0  │
        └─────┴───────┴───────────┴──────┴───────────┴──────────┴───────┴──────┘
    """
    check_whole("bins", bins, 1)
    results = ("bin", "share", "threshold", "rows", "positives", "rate", "gain", "lift")
    rows = scored(frame, truth, score, positive, by, weight, missing, results=results)
    keys, found, whole = rows.by.keys, pl.col("found"), pl.lit(float(bins))
    table = (
        at_every_score(rows, lambda counts: _bin_ends(counts, keys, int(bins)))
        .with_columns(
            share=share_of(pl.col("bin"), whole),
            rows=share_of(pl.col("total"), whole),
            positives=found - within(found.shift(fill_value=0), keys),
            gain=share_of(found, POSITIVES),
        )
        .with_columns(rate=(POSITIVES / pl.col("rows")).clip(0, 1), lift=pl.col("gain") / pl.col("share"))
    )
    return like(frame, rows.by.restore(table))


@curve
def net_benefit(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    thresholds: float | Iterable[float] | None = None,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """Whether acting on the score does more good than acting on all rows or on none: the decision curve.

    Whoever acts at a risk of t holds a false positive to cost t / (1 - t) of what a true positive brings. Net benefit
    is the true positives less the false positives at that price, per row. Acting on no row has a net benefit of 0.

    Arguments:
        score: The probability of the positive class, from 0 to 1.
        thresholds: The risk, or risks, at which one might act, each at least 0 and below 1. None is 0.01, 0.02, ...
            0.99.

    Returns:
        A row per threshold, from the highest down, with `threshold, net_benefit, treat_all`. `treat_all` is the net
            benefit of acting on every row.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> pe.curves.net_benefit(frame, "y", "s", thresholds=[0.2, 0.5]).rows()
        [(0.5, 0.2, -0.2), (0.2, 0.3, 0.25)]
    """
    cuts = as_cuts(_PERCENTS if thresholds is None else thresholds)
    if outside := cuts.filter(~cuts.is_between(0, 1, closed="left")).to_list():
        raise InputError(
            f"thresholds holds {listing(outside)}, where net benefit is undefined. "
            "Pass risks of at least 0 and below 1, such as 0.1 for 10%."
        )
    results = ("threshold", "net_benefit", "treat_all")
    rows = scored(frame, truth, score, positive, by, weight, missing, results=results, probability=True)
    odds = pl.col("threshold") / (1 - pl.col("threshold"))
    positives, negatives = TP + pl.col("fn"), FP + pl.col("tn")
    table = at_thresholds(rows, cuts).with_columns(
        net_benefit=ratio(TP - odds * FP, positives + negatives),
        treat_all=ratio(positives - odds * negatives, positives + negatives),
    )
    return like(frame, rows.by.restore(table))
