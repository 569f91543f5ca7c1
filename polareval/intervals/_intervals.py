"""Intervals for one model's metric on a set of test rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from polareval._core.columns import Column, Columns
from polareval._core.frames import By, Frame
from polareval._core.labels import Label
from polareval._core.options import check_share, check_whole
from polareval._core.rows import Missing
from polareval._inference import Estimates, Sample, Spread, estimates_of, sample_of, with_keys
from polareval._measuring import with_threshold
from polareval.intervals._binary import two_classes
from polareval.metrics import Metric, get

_RESULTS = ("metric", "estimate", "lower", "upper")


def _table(estimates: Estimates, sample: Sample, metric: Metric, by: By, level: float) -> pl.DataFrame:
    numbers = np.hstack([estimates.values, *estimates.intervals(level)])
    table = pl.DataFrame(numbers, _RESULTS[1:], orient="row").fill_nan(None).with_columns(metric=pl.lit(metric.name))
    return by.restore(with_keys(table, sample.slice_keys).lazy()).collect()


def bootstrap(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    metric: str | Metric = "roc_auc",
    resamples: int = 1000,
    positive: Label | None = None,
    threshold: float | None = None,
    weight: Column | None = None,
    by: Columns = None,
    group: Columns = None,
    seed: int = 0,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """How sure one model's value of any metric is, by resampling rows or whole groups.

    The resamples give the standard error. The interval is built from it as those of `Results` are.

    Arguments:
        truth: The column of true labels or values: a name or an expression.
        score: The column that the metric reads: scores, labels or values.
        metric: A metric's name, or a `Metric`.
        resamples: How often the rows or groups are resampled, 2 or more.
        positive: The positive label. With None, a metric that needs one takes a truth that is Boolean or 0/1.
        threshold: Lets a label metric read scores: one that reaches this number is predicted positive. With None, it
            reads labels.
        group: A column or a list that marks rows which belong together. Whole groups are resampled. None takes the rows
            to be independent.
        seed: Fixes the resamples.

    Returns:
        A row per slice, with `metric, estimate, lower, upper`. Where the resamples all agree, the bounds are Wilson's,
            or null for a metric that is no share of rows. They are also null for a single row or group, and when the
            metric is undefined on over a quarter of the resamples.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [1, 1, 0, 0, 0] * 20, "test": [1, 0, 0, 0, 0] * 20})
        >>> table = pe.intervals.bootstrap(frame, "ill", "test", metric="accuracy")
        >>> table.with_columns(pl.col("lower", "upper").round(2))
        shape: (1, 4)
        ┌──────────┬──────────┬───────┬───────┐
        │ metric   ┆ estimate ┆ lower ┆ upper │
        │ ---      ┆ ---      ┆ ---   ┆ ---   │
        │ str      ┆ f64      ┆ f64   ┆ f64   │
        ╞══════════╪══════════╪═══════╪═══════╡
        │ accuracy ┆ 0.8      ┆ 0.71  ┆ 0.86  │
        └──────────┴──────────┴───────┴───────┘
    """
    check_whole("resamples", resamples, 2)
    check_share("level", level)
    metric = with_threshold(metric, threshold)
    sample, slices = sample_of(
        frame,
        truth,
        [score],
        metric,
        positive=positive,
        by=by,
        missing=missing,
        results=_RESULTS,
        weight=weight,
        group=group,
    )
    estimates = estimates_of(sample, metric, paired=False, seed=seed, resamples=resamples, always_resample=True)
    return _table(estimates, sample, metric, slices, level)


def delong(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    positive: Label | None = None,
    by: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """How sure one model's ROC AUC is, by DeLong's variance.

    Arguments:
        score: The column of scores. Higher means more likely positive.
        missing: `"raise"` refuses a null or NaN in truth or score. `"drop"` leaves those rows out.

    Returns:
        A row per slice, with `metric, estimate, lower, upper`. The bounds need two rows of each class, and are null
            without them. At an AUC of 0 or 1 they are Wilson's for the rows of the smaller class. A constant score has
            an AUC of 0.5 for certain.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [0, 1, 0, 1] * 10, "marker": [1, 2, 3, 4] * 10})
        >>> pe.intervals.delong(frame, "ill", "marker").with_columns(pl.col("lower", "upper").round(2))
        shape: (1, 4)
        ┌─────────┬──────────┬───────┬───────┐
        │ metric  ┆ estimate ┆ lower ┆ upper │
        │ ---     ┆ ---      ┆ ---   ┆ ---   │
        │ str     ┆ f64      ┆ f64   ┆ f64   │
        ╞═════════╪══════════╪═══════╪═══════╡
        │ roc_auc ┆ 0.75     ┆ 0.59  ┆ 0.91  │
        └─────────┴──────────┴───────┴───────┘
    """
    check_share("level", level)
    metric = get("roc_auc")
    sample, slices = sample_of(
        frame, truth, [score], metric, positive=positive, by=by, missing=missing, results=_RESULTS
    )
    estimates = estimates_of(two_classes(sample, truth, score), metric, paired=False)
    normal = Spread(estimates.own.variance, np.full(estimates.values.shape, np.inf))
    return _table(replace(estimates, own=normal, plain_scale=True), sample, metric, slices, level)
