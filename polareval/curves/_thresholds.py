"""Curves over the threshold. Rows run from the highest threshold down, and `by` columns come first."""

from collections.abc import Iterable

import polars as pl

from polareval._core.columns import Column, Columns, share_of, within
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval.curves._counting import FP, NEGATIVES, POSITIVES, TP, at_every_score, at_thresholds
from polareval.curves._scored import scored
from polareval.curves._typing import curve
from polareval.errors import InputError
from polareval.metrics import NAMES, Metric, OnCounts, criterion, formula_of, get

_RATES = {
    "precision": formula_of(get("precision")),
    "recall": formula_of(get("recall")),
    "fpr": formula_of(get("false_positive_rate")),
    "f_score": formula_of(get("f_score")),
    "accuracy": formula_of(get("accuracy")),
}
_SWEEP = ("threshold", *NAMES, *_RATES)


@curve
def sweep(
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
    """Confusion counts and rates at each distinct score, or at each of `thresholds`.

    >>> import polareval as pe
    >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
    >>> pe.curves.sweep(frame, "y", "s", thresholds=[0.5, 0.8]).select("threshold", "tp", "fp", "f_score").rows()
    [(0.8, 1, 0, 0.666...), (0.5, 2, 1, 0.8)]
    """
    rows = scored(frame, truth, score, positive, by, weight, missing, results=_SWEEP)
    counts = at_every_score(rows) if thresholds is None else at_thresholds(rows, thresholds)
    return like(frame, rows.by.restore(counts.with_columns(**_RATES)))


@curve
def roc(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """`threshold, fpr, tpr`, starting from (0, 0), whose threshold is null."""
    rows = scored(frame, truth, score, positive, by, weight, missing, results=("threshold", "fpr", "tpr"))
    keys = rows.by.keys

    def rates(counts: pl.LazyFrame) -> pl.LazyFrame:
        firsts = counts.unique(keys) if keys else counts.head(1)
        origins = firsts.with_columns(pl.col("tp", "fp") * 0, threshold=pl.lit(None, pl.Float64))
        whole = pl.concat([origins, counts])
        whole = whole.sort(keys, nulls_last=True, maintain_order=True) if keys else whole
        return whole.select(*keys, "threshold", fpr=share_of(FP, NEGATIVES), tpr=share_of(TP, POSITIVES))

    return like(frame, rows.by.restore(at_every_score(rows, rates)))


@curve
def pr(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """`threshold, recall, precision`. Its area is `average_precision`, a sum of steps."""
    rows = scored(frame, truth, score, positive, by, weight, missing, results=("threshold", "recall", "precision"))
    return like(frame, rows.by.restore(at_every_score(rows).with_columns(**_RATES)))


def threshold_objective(metric: str | Metric) -> tuple[pl.Expr, bool]:
    """A binary label metric as a formula on a sweep's columns, and whether higher is better."""
    metric = criterion(metric)
    if metric.needs != "label" or "average" in metric.options or "threshold" in metric.options:
        raise InputError(
            f"metric {metric.name!r} cannot choose a threshold. "
            "Pass a binary label metric such as 'f_score', 'mcc' or 'cost', or 'youden'."
        )
    if isinstance(metric.form, OnCounts):
        return formula_of(metric), metric.higher_is_better
    if not metric.takes("weight"):
        raise InputError(
            f"metric {metric.name!r} is tried on weighted confusion counts. Give its function a weight= argument."
        )
    # Any label metric is a function of four weighted rows, one per cell of the confusion matrix.
    cells = pl.concat_list(
        pl.struct(truth=pl.lit(truth), prediction=pl.lit(prediction), weight=pl.col(name).cast(pl.Float64))
        for name, truth, prediction in (("tp", 1, 1), ("fp", 0, 1), ("fn", 1, 0), ("tn", 0, 0))
    )
    field = pl.element().struct.field
    value = metric(field("truth") == 1, field("prediction") == 1, weight=field("weight"))
    objective = cells.list.eval(value).list.first()
    with metric.explained():
        pl.DataFrame(dict.fromkeys(NAMES, 1)).select(objective)
    return objective, metric.higher_is_better


@curve
def best_threshold(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    metric: str | Metric = "f_score",
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """The `sweep` row with the best `value` of a binary label metric, or of `"youden"`, per group.

    Of equally good thresholds the highest wins. If predicting no row positive is best of all, the threshold is
    infinite.
    """
    objective, higher_is_better = threshold_objective(metric)
    own = criterion(metric).options.get("positive")
    if None not in (own, positive) and own != positive:
        raise InputError(
            f"the metric has positive={own!r}, but the scores are for {positive!r}. Use one positive class."
        )
    positive = own if positive is None else positive
    rows = scored(frame, truth, score, positive, by, weight, missing, results=(*_SWEEP, "value"))
    keys, counts = rows.by.keys, at_every_score(rows)
    tp, fp, fn, tn = (pl.col(name).first() for name in NAMES)
    nothing = rows.by.aggregate(counts, pl.col("threshold").first(), tp=tp * 0, fp=fp * 0, fn=tp + fn, tn=fp + tn)
    nothing = nothing.filter(pl.col("threshold") < float("inf")).with_columns(threshold=float("inf"))
    merit = pl.col("value") * (1 if higher_is_better else -1)
    best = within(merit.max(), keys)
    as_good = (merit >= best - 1e-12 * best.abs()).fill_null(best.is_null())
    candidates = pl.concat([counts, nothing]).with_columns(value=objective).filter(as_good)
    first = (
        candidates.unique(keys, keep="first", maintain_order=True).sort(keys, nulls_last=True)
        if keys
        else candidates.head(1)
    )
    return like(frame, rows.by.restore(first.with_columns(**_RATES)))
