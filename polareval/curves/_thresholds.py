"""Curves over the threshold. Rows run from the highest threshold down, and `by` columns come first."""

from collections.abc import Iterable, Mapping

import polars as pl

from polareval._core.columns import Column, Columns, share_of, within
from polareval._core.frames import Frame, like
from polareval._core.labels import Label
from polareval._core.rows import Missing
from polareval._measuring import NAMES, formula_of
from polareval._thresholds import (
    ACTUAL,
    FP,
    NEGATIVES,
    POSITIVES,
    ROUNDING,
    SCORE,
    TP,
    Scored,
    SubjectTo,
    as_cuts,
    at_every_score,
    at_thresholds,
    scored,
    shared_positive,
    threshold_constraints,
    threshold_objective,
)
from polareval.curves._typing import curve
from polareval.metrics import Metric, get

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
    """What each threshold would give: the confusion counts and rates when scores that reach it are predicted positive.

    Arguments:
        thresholds: A number or several. None takes each distinct score.

    Returns:
        A row per threshold, from the highest down, with `threshold, tp, fp, fn, tn` and the rates `precision, recall,
            fpr, f_score, accuracy`. Counts are Int64, or Float64 sums of weights. A rate is null where it is undefined,
            as precision is when no row is predicted positive.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> pe.curves.sweep(frame, "y", "s", thresholds=[0.5, 0.8]).select("threshold", "tp", "fp", "f_score").rows()
        [(0.8, 1, 0, 0.666...), (0.5, 2, 1, 0.8)]
    """
    rows = scored(frame, truth, score, positive, by, weight, missing, results=_SWEEP)
    counts = at_every_score(rows) if thresholds is None else at_thresholds(rows, as_cuts(thresholds))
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
    """The ROC curve: the share of positives found against the share of negatives flagged, as the threshold falls.

    Returns:
        The columns `threshold, fpr, tpr`: first (0, 0), whose threshold is null, and then a row per distinct score,
            from the highest down. `fpr` is null without negatives, and `tpr` without positives.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.6, 0.1]})
        >>> pe.curves.roc(frame, "bad", "score")
        shape: (4, 3)
        ┌───────────┬─────┬─────┐
        │ threshold ┆ fpr ┆ tpr │
        │ ---       ┆ --- ┆ --- │
        │ f64       ┆ f64 ┆ f64 │
        ╞═══════════╪═════╪═════╡
        │ null      ┆ 0.0 ┆ 0.0 │
        │ 0.9       ┆ 0.0 ┆ 0.5 │
        │ 0.6       ┆ 0.5 ┆ 1.0 │
        │ 0.1       ┆ 1.0 ┆ 1.0 │
        └───────────┴─────┴─────┘
    """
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
    """The precision-recall curve: how precision changes as a falling threshold finds more of the positives.

    Its area is `average_precision`, a sum of steps.

    Returns:
        A row per distinct score, from the highest down, with `threshold, recall, precision`. `recall` is null without
            positives.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"bad": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]})
        >>> pe.curves.pr(frame, "bad", "score")
        shape: (4, 3)
        ┌───────────┬────────┬───────────┐
        │ threshold ┆ recall ┆ precision │
        │ ---       ┆ ---    ┆ ---       │
        │ f64       ┆ f64    ┆ f64       │
        ╞═══════════╪════════╪═══════════╡
        │ 0.9       ┆ 0.5    ┆ 1.0       │
        │ 0.6       ┆ 0.5    ┆ 0.5       │
        │ 0.4       ┆ 1.0    ┆ 0.666667  │
        │ 0.1       ┆ 1.0    ┆ 0.5       │
        └───────────┴────────┴───────────┘
    """
    rows = scored(frame, truth, score, positive, by, weight, missing, results=("threshold", "recall", "precision"))
    return like(frame, rows.by.restore(at_every_score(rows).with_columns(**_RATES)))


def _is_best(merit: pl.Expr, keys: list[str]) -> pl.Expr:
    """Whether a row has its group's highest merit. Where none has a merit, all do."""
    best = within(merit.max(), keys)
    return (merit >= best - ROUNDING * best.abs()).fill_null(best.is_null())


def _with_amounts(counts: pl.LazyFrame, rows: Scored, cells: Mapping[str, str]) -> pl.LazyFrame:
    """At each threshold, the total of each column over the rows of its cell, which is `fp` or `fn`."""
    keys, amounts = rows.by.keys, pl.col(list(cells))
    own = {name: (pl.col(name) * rows.mass(ACTUAL if cell == "fn" else ~ACTUAL)).sum() for name, cell in cells.items()}
    steps = rows.query.group_by(*keys, SCORE.cast(pl.Float64).alias("threshold")).agg(**own)
    falling = (
        counts.with_row_index("place")
        .join(steps, on=[*keys, "threshold"], how="left", nulls_equal=True)
        .sort("threshold", descending=True)
        .with_columns(amounts.fill_null(0.0))
    )
    totals = (
        pl.col(name).cum_sum(reverse=True).shift(-1, fill_value=0.0) if cell == "fn" else pl.col(name).cum_sum()
        for name, cell in cells.items()
    )
    return falling.with_columns(within(total, keys) for total in totals).sort("place").drop("place")


@curve
def best_threshold(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    metric: str | Metric = "f_score",
    subject_to: SubjectTo | None = None,
    positive: Label | None = None,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """Where to cut the scores so that a binary label metric is best, within any bounds on other metrics.

    Of equally good thresholds, the one that clears a one-sided bound by most wins, and then the highest. If predicting
    no row positive is best of all, the threshold is infinite.

    Arguments:
        metric: The label metric to make best, such as `"f_score"`, `"youden"` or a `Metric`.
        subject_to: From label metrics, or their names, to `(least, most)`. An end that is None is open, and a value on
            a bound meets it. None sets no bounds.

    Returns:
        A row per group: the best row of `sweep`, with the metric's `value`. All its columns are null where no threshold
            meets the bounds.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> best = pe.curves.best_threshold(frame, "y", "s", metric="precision", subject_to={"recall": (0.8, None)})
        >>> best.select("threshold", "recall", "value").row(0)
        (0.6, 1.0, 0.666...)
    """
    objective, higher_is_better = threshold_objective(metric)
    get(metric).check_direction("a threshold")
    constraints, costs = threshold_constraints(subject_to), get(metric).columns
    positive = shared_positive([get(metric), *(each.metric for each in constraints)], positive)
    rows = scored(frame, truth, score, positive, by, weight, missing, results=(*_SWEEP, "value"), costs=costs)
    keys, counts = rows.by.keys, at_every_score(rows)
    tp, fp, fn, tn = (pl.col(name).first() for name in NAMES)
    nothing = rows.by.aggregate(counts, pl.col("threshold").first(), tp=tp * 0, fp=fp * 0, fn=tp + fn, tn=fp + tn)
    nothing = nothing.filter(pl.col("threshold") < float("inf")).with_columns(threshold=float("inf"))
    candidates = pl.concat([counts, nothing])
    if costs:
        candidates = _with_amounts(candidates, rows, {name: get(metric).form.per_row[name] for name in costs})
    candidates = candidates.with_columns(value=objective)
    merits = [pl.col("value") * (1 if higher_is_better else -1)]
    met = pl.col("met")
    if constraints:
        # A group with no allowed threshold keeps its rows, so that one of them can be emptied for the result.
        candidates = candidates.with_columns(met=pl.all_horizontal(each.met for each in constraints))
        candidates = candidates.filter(met | ~within(met.any(), keys))
        merits += [each.room for each in constraints if each.room is not None]
    for merit in merits:
        candidates = candidates.with_columns(merit=merit).filter(_is_best(pl.col("merit"), keys))
    first = (
        candidates.unique(keys, keep="first", maintain_order=True).sort(keys, nulls_last=True)
        if keys
        else candidates.head(1)
    )
    if constraints:
        first = first.with_columns(pl.when(met).then(pl.col("threshold", *NAMES, "value")).name.keep())
    return like(frame, rows.by.restore(first.with_columns(**_RATES)))
