"""The AUC's variance from placements (DeLong, DeLong and Clarke-Pearson, 1988), in O(n log n)."""

from dataclasses import replace

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import bind, ratio
from polareval._core.frames import rows_of
from polareval.intervals._places import Places
from polareval.intervals._sample import Sample
from polareval.intervals._wilson import normal_reach
from polareval.metrics import binary_score


def _shares(sample: Sample, places: Places) -> Floats:
    """For each row, the share of the other class in its slice that it is rightly ranked against, ties counting half."""
    place, number, slices = places.place.astype(np.intp), sample.slice_numbers, sample.slice_count
    lengths = np.full(slices, place.max(initial=0) + 1)
    if number is not None:
        lengths[:] = 0
        np.maximum.at(lengths, number, place + 1)
    starts = lengths.cumsum() - lengths
    if number is not None:
        place += starts[number]
    place *= 2
    place += places.actual
    counts = np.bincount(place, minlength=2 * lengths.sum()).reshape(-1, 2)
    shares = np.empty(counts.shape)
    for side in (0, 1):
        rivals = counts[:, 1 - side]
        before = rivals.cumsum() - rivals
        twice_above = 2 * (before - np.repeat(before[starts], lengths)) + rivals
        twice_all = 2 * np.repeat(np.add.reduceat(rivals, starts), lengths)
        with np.errstate(invalid="ignore"):
            shares[:, side] = (twice_all - twice_above if side else twice_above) / twice_all
    found: Floats = shares.ravel()[place]
    return found


def placements(sample: Sample) -> pl.DataFrame:
    """Per slice and model, a struct of lists in row order: where each positive lies among the negatives, and the reverse."""
    return sample.once("placements", lambda: _placements(sample))


def _placements(sample: Sample) -> pl.DataFrame:
    numbered = sample.numbered

    def of_model(column: str) -> pl.Series:
        rows = rows_of(sample.table, "raise", {"truth": "truth", "score": column})
        ranked = binary_score(rows, sample.positive)
        sample.table.lazy().select(rows.checked(pl.len())).collect(engine="in-memory")
        return pl.Series(column, _shares(numbered, numbered.places(ranked, (column, sample.positive))))

    shares = replace(sample, table=sample.table.with_columns(sample.per_model(of_model)))
    actual = rows_of(sample.table, "raise", {"truth": "truth"}).is_positive("truth", sample.positive)
    return shares.aggregate(
        *(
            pl.struct(
                positives=pl.col(c).filter(actual).implode(), negatives=pl.col(c).filter(~actual).implode()
            ).alias(c)
            for c in sample.columns
        ),
        rows=pl.len(),
    )


def _share_below(own: str, others: str) -> pl.Expr:
    scores, rivals = pl.field(own).explode(), pl.field(others).explode()
    twice = rivals.search_sorted(scores, "left").cast(pl.Float64) + rivals.search_sorted(scores, "right")
    return (twice.implode() / (2.0 * pl.field(others).list.len())).alias(own)


def _unpaired(sample: Sample) -> pl.DataFrame:
    """What gives a lone model its AUC and variance. In the order of the scores, it takes a third of the time."""
    rows = rows_of(sample.table, "raise", {"truth": "truth", "score": "0"})
    ranked = binary_score(rows, sample.positive)
    sides = {"positives": ranked.actual, "negatives": ~ranked.actual}
    lists = {name: ranked.score.number().filter(side).sort().implode() for name, side in sides.items()}
    both = pl.struct(_share_below("positives", "negatives"), _share_below("negatives", "positives"))
    return sample.aggregate(bind(both, **lists).alias("0"), rows=rows.checked(pl.len()))


def mean_and_error(positives: pl.Expr, negatives: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The AUC, or a difference of AUCs, and its standard error, which needs two rows of each class."""
    variance = ratio(positives.list.var(), positives.list.len()) + ratio(negatives.list.var(), negatives.list.len())
    return positives.list.mean().fill_nan(None), variance.fill_nan(None).sqrt()


def sides_of(column: str) -> tuple[pl.Expr, pl.Expr]:
    return pl.col(column).struct.field("positives"), pl.col(column).struct.field("negatives")


def delong_estimates(sample: Sample, level: float, *, alone: bool = False) -> pl.DataFrame:
    """The keys, and `i, estimate, standard_error, lower, upper`. A model that stands `alone` is never compared."""
    table, parts = _unpaired(sample) if alone else placements(sample), []
    for i, column in enumerate(sample.columns):
        estimate, error = mean_and_error(*sides_of(column))
        parts.append(table.select(*sample.keys, i=pl.lit(i, pl.Int64), estimate=estimate, standard_error=error))
    estimate, reach = pl.col("estimate"), pl.col("standard_error") * normal_reach(level)
    return pl.concat(parts).with_columns(lower=(estimate - reach).clip(0, 1), upper=(estimate + reach).clip(0, 1))
