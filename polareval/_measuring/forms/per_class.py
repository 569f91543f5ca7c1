"""Label metrics for any number of classes, from a table of totals per class that needs no list of the classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from polareval._core.columns import bind, ratio
from polareval._core.rows import Rows
from polareval._measuring.forms.confusion import Counts

_TOTALS = ("hits", "missed", "mistaken")
_LABEL = pl.element().struct.field("label")
_HITS, _MISSED, _MISTAKEN = (pl.element().struct.field(name) for name in _TOTALS)
_ACTUAL, _PREDICTED = _HITS + _MISSED, _HITS + _MISTAKEN


def _tally(rows: Rows, label: pl.Expr, where: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A list of (label, count), in which a label may repeat."""
    where = rows.kept(where)
    if rows.weight is None:
        entries = label.filter(where).alias("label").value_counts().implode()
        return entries.cast(pl.List(pl.Struct({"label": dtype, "count": pl.Float64})))
    return pl.struct(label=label, count=rows.weight).filter(where).implode()


def class_table(rows: Rows, truth: pl.Expr, prediction: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A list with a struct per class that occurs: its weight in both truth and prediction, and in each alone."""
    right = truth == prediction
    counted = {"hits": (truth, right), "missed": (truth, ~right), "mistaken": (prediction, ~right)}
    parts = []
    for total, (label, where) in counted.items():
        tallies = []
        if dtype.is_numeric():
            # The commonest labels are counted by plain sums, which is faster than hashing them.
            for common in (0, 1):
                entry = pl.struct(label=pl.lit(common, dtype), count=rows.count(where & (label == common)))
                tallies.append(pl.concat_list(entry))
            where = where & (label != 0) & (label != 1)
        count = pl.element().struct.field("count")
        columns = [(count if name == total else pl.lit(0.0)).alias(name) for name in _TOTALS]
        entries = pl.concat_list(*tallies, _tally(rows, label, where, dtype))
        parts.append(entries.list.eval(pl.struct(_LABEL, *columns)))
    merged = pl.struct(_LABEL, *(values.sum().over(_LABEL) for values in (_HITS, _MISSED, _MISTAKEN)))
    table = pl.concat_list(parts).list.eval(merged.filter(_LABEL.is_first_distinct()))
    return table.list.filter(_ACTUAL + _PREDICTED > 0)


def _sum(values: pl.Expr) -> pl.Expr:
    return pl.field("table").list.eval(values).list.sum()


def averaged(table: pl.Expr, formula: Callable[[Counts], pl.Expr], average: str) -> pl.Expr:
    """A binary formula that does not read `tn`, applied to each class against the rest."""
    each = Counts(_HITS, _MISTAKEN, _MISSED, pl.lit(None))
    if average == "micro":
        return bind(formula(Counts(_sum(each.tp), _sum(each.fp), _sum(each.fn), each.tn)), table=table)
    share = _ACTUAL if average == "weighted" else _ACTUAL * 0 + 1
    return bind(ratio(_sum(formula(each).fill_null(0) * share), _sum(share)), table=table)


def balanced_accuracy(table: pl.Expr) -> pl.Expr:
    return table.list.eval(ratio(_HITS, _ACTUAL)).list.mean()


def _others(weight: pl.Expr) -> pl.Expr:
    """The weight of all other classes. Subtracting a class that holds nearly all of it would leave only rounding."""
    most = weight > weight.sum() / 2
    return pl.when(most).then(pl.when(~most).then(weight).sum()).otherwise(weight.sum() - weight)


def _disagreement(left: pl.Expr, right: pl.Expr) -> pl.Expr:
    """The weight of the pairs, one from each side, whose classes differ. Exactly 0 with one class."""
    return _sum(left * _others(right))


def _agreement() -> pl.Expr:
    return _sum(_HITS * (_others(_ACTUAL) - _MISTAKEN) - _MISSED * _MISTAKEN)


def mcc(table: pl.Expr) -> pl.Expr:
    spread = _disagreement(_ACTUAL, _ACTUAL).sqrt() * _disagreement(_PREDICTED, _PREDICTED).sqrt()
    return bind(ratio(_agreement(), spread).clip(-1, 1), table=table)


def kappa(table: pl.Expr) -> pl.Expr:
    return bind(ratio(_agreement(), _disagreement(_ACTUAL, _PREDICTED)), table=table)


def _in_order(table: pl.Expr, terms: pl.Expr) -> pl.Expr:
    return table.list.eval(pl.element().sort_by(_LABEL)).list.eval(terms).list.sum()


def distance_by_chance(table: pl.Expr) -> pl.Expr:
    """The total distance between numeric truths and predictions, were they paired at random."""
    # The gap below a class is crossed by each pair with one member under it and the other not.
    upward = _ACTUAL.cum_sum().shift() * _PREDICTED.cum_sum(reverse=True)
    downward = _PREDICTED.cum_sum().shift() * _ACTUAL.cum_sum(reverse=True)
    return _in_order(table, _LABEL.diff() * (upward + downward) / _ACTUAL.sum())


def squared_distance_by_chance(table: pl.Expr) -> pl.Expr:
    place = _LABEL - _LABEL.first()
    mean_prediction = (place * _PREDICTED).sum() / _PREDICTED.sum()
    return _in_order(table, (_ACTUAL + _PREDICTED) * (place - mean_prediction) ** 2)


@dataclass(frozen=True)
class OverClasses:
    """A metric as a `formula(*sums)` on the sums, over the classes, of `terms(counts)` that do not read `tn`.

    In this shape its slopes take time in proportion to the number of classes.
    """

    terms: Callable[[Counts], Sequence[pl.Expr]]
    formula: Callable[..., pl.Expr] = ratio


def mean_of(formula: Callable[[Counts], pl.Expr], average: str) -> OverClasses:
    """What `averaged` computes."""
    if average == "micro":
        return OverClasses(lambda c: [c.tp, c.fp, c.fn], lambda tp, fp, fn: formula(Counts(tp, fp, fn, pl.lit(None))))

    def terms(c: Counts) -> list[pl.Expr]:
        share = c.tp + c.fn if average == "weighted" else c.tp + c.fn + c.fp > 0
        return [formula(c).fill_null(0) * share, share]

    return OverClasses(terms)


def _margins(c: Counts) -> list[pl.Expr]:
    actual, predicted = c.tp + c.fn, c.tp + c.fp
    return [c.tp, actual, predicted, actual * predicted, actual**2, predicted**2]


def _mcc_of(hits: pl.Expr, actual: pl.Expr, predicted: pl.Expr, chance: pl.Expr, *squares: pl.Expr) -> pl.Expr:
    spread = (actual**2 - squares[0]).sqrt() * (predicted**2 - squares[1]).sqrt()
    return ratio(hits * actual - chance, spread)


def _kappa_of(hits: pl.Expr, actual: pl.Expr, predicted: pl.Expr, chance: pl.Expr, *_: pl.Expr) -> pl.Expr:
    return ratio(hits * actual - chance, actual * predicted - chance)


SHARE_RIGHT = OverClasses(lambda c: [c.tp, c.tp + c.fn])
SHARE_WRONG = OverClasses(lambda c: [c.fn, c.tp + c.fn])
MEAN_RECALL = OverClasses(lambda c: [ratio(c.tp, c.tp + c.fn).fill_null(0), c.tp + c.fn > 0])
MCC, KAPPA = OverClasses(_margins, _mcc_of), OverClasses(_margins, _kappa_of)
