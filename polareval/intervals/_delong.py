"""The AUC's variance from placements (DeLong, DeLong and Clarke-Pearson, 1988), in O(n log n)."""

import polars as pl

from polareval._core.columns import bind, ratio
from polareval._core.frames import rows_of
from polareval.intervals._sample import Sample
from polareval.intervals._wilson import normal_reach
from polareval.metrics import binary_score


def _share_below(own: str, others: str, paired: bool) -> pl.Expr:
    """For each score of one class, the share of the other class that lies below it, ties counting half."""
    scores, rivals = pl.field(own).explode(), pl.field(others).explode()
    twice = rivals.search_sorted(scores, "left").cast(pl.Float64) + rivals.search_sorted(scores, "right")
    if paired:
        twice = twice.gather(pl.field(f"{own} places").explode())
    return (twice.implode() / (2.0 * pl.field(others).list.len())).alias(own)


def placements(sample: Sample, *, paired: bool) -> pl.DataFrame:
    """Per slice and model, a struct of lists: where each positive lies among the negatives, and the reverse.

    If `paired`, the lists are put back in row order, so that two models' can be subtracted.
    """
    exprs, checks = [], []
    for column in sample.columns:
        rows = rows_of(sample.table, "raise", {"truth": "truth", "score": column})
        binary, lists = binary_score(rows, sample.positive), {}
        for name, side in (("positives", binary.actual), ("negatives", ~binary.actual)):
            scores = binary.score.number().filter(side)
            lists[name] = scores.sort().implode()
            if paired:
                lists[f"{name} places"] = (scores.rank("ordinal") - 1).implode()
        both = pl.struct(_share_below("positives", "negatives", paired), _share_below("negatives", "positives", paired))
        exprs.append(bind(both, **lists).alias(column))
        checks = [rows.checked(pl.len()).alias("rows")]
    return sample.aggregate(*exprs, *checks)


def mean_and_error(positives: pl.Expr, negatives: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The AUC, or a difference of AUCs, and its standard error, which needs two rows of each class."""
    variance = ratio(positives.list.var(), positives.list.len()) + ratio(negatives.list.var(), negatives.list.len())
    return positives.list.mean().fill_nan(None), variance.fill_nan(None).sqrt()


def sides_of(column: str) -> tuple[pl.Expr, pl.Expr]:
    return pl.col(column).struct.field("positives"), pl.col(column).struct.field("negatives")


def delong_estimates(sample: Sample, level: float) -> pl.DataFrame:
    """The keys, and `i, estimate, standard_error, lower, upper`."""
    table, parts = placements(sample, paired=False), []
    for i, column in enumerate(sample.columns):
        estimate, error = mean_and_error(*sides_of(column))
        parts.append(table.select(*sample.keys, i=pl.lit(i, pl.Int64), estimate=estimate, standard_error=error))
    estimate, reach = pl.col("estimate"), pl.col("standard_error") * normal_reach(level)
    return pl.concat(parts).with_columns(lower=(estimate - reach).clip(0, 1), upper=(estimate + reach).clip(0, 1))
