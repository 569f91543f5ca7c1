"""The four confusion counts, and every binary label metric as a formula on them."""

from dataclasses import dataclass

import polars as pl

from polareval._core.columns import ratio


@dataclass(frozen=True, eq=False)
class Counts:
    """Float64 expressions, so that no product wraps."""

    tp: pl.Expr
    fp: pl.Expr
    fn: pl.Expr
    tn: pl.Expr

    @property
    def total(self) -> pl.Expr:
        return self.tp + self.fp + self.fn + self.tn


NAMES = ("tp", "fp", "fn", "tn")
COLUMNS = Counts(*(pl.col(name).cast(pl.Float64) for name in NAMES))


def accuracy(counts: Counts) -> pl.Expr:
    return ratio(counts.tp + counts.tn, counts.total)


def error_rate(counts: Counts) -> pl.Expr:
    return ratio(counts.fp + counts.fn, counts.total)


def precision(counts: Counts) -> pl.Expr:
    return ratio(counts.tp, counts.tp + counts.fp)


def recall(counts: Counts) -> pl.Expr:
    return ratio(counts.tp, counts.tp + counts.fn)


def specificity(counts: Counts) -> pl.Expr:
    return ratio(counts.tn, counts.tn + counts.fp)


def false_positive_rate(counts: Counts) -> pl.Expr:
    return ratio(counts.fp, counts.tn + counts.fp)


def npv(counts: Counts) -> pl.Expr:
    return ratio(counts.tn, counts.tn + counts.fn)


def positive_rate(counts: Counts) -> pl.Expr:
    return ratio(counts.tp + counts.fp, counts.total)


def balanced_accuracy(counts: Counts) -> pl.Expr:
    return pl.mean_horizontal(recall(counts), specificity(counts))


def g_mean(counts: Counts) -> pl.Expr:
    return (recall(counts) * specificity(counts)).sqrt()


def youden(counts: Counts) -> pl.Expr:
    return recall(counts) - false_positive_rate(counts)


def f_score(counts: Counts, beta: float = 1) -> pl.Expr:
    beta = float(beta)
    hits = (1 + beta**2) * counts.tp
    some_error = counts.fp + counts.fn > 0
    return (
        pl.when((counts.tp == 0) & some_error).then(0.0).otherwise(ratio(hits, hits + beta**2 * counts.fn + counts.fp))
    )


def cost(counts: Counts, false_positive: float | pl.Expr = 1, false_negative: float | pl.Expr = 1) -> pl.Expr:
    return ratio(counts.fp * false_positive + counts.fn * false_negative, counts.total)


def mcc(counts: Counts) -> pl.Expr:
    truth_spread = (counts.tp + counts.fn) * (counts.tn + counts.fp)
    prediction_spread = (counts.tp + counts.fp) * (counts.tn + counts.fn)
    agreement = counts.tp * counts.tn - counts.fp * counts.fn
    return ratio(agreement, truth_spread.sqrt() * prediction_spread.sqrt()).clip(-1, 1)


def kappa(counts: Counts) -> pl.Expr:
    agreement = counts.tp * counts.tn - counts.fp * counts.fn
    chance_of_error = (counts.tp + counts.fp) * (counts.fp + counts.tn) + (counts.tp + counts.fn) * (
        counts.fn + counts.tn
    )
    return ratio(2 * agreement, chance_of_error)
