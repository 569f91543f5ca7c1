"""Intervals for one model's metric on a set of test rows."""

from typing import Any

import polars as pl

from polareval._core.columns import Column, Columns
from polareval._core.frames import By, Frame
from polareval._core.labels import Label
from polareval._core.options import check_share, check_whole
from polareval._core.rows import Missing
from polareval.intervals._delong import delong_estimates
from polareval.intervals._replicates import resampled_estimates
from polareval.intervals._resampling import replicate
from polareval.intervals._sample import Sample, sample_of
from polareval.intervals._wilson import widened
from polareval.metrics import Metric, get

_RESULTS = ("metric", "estimate", "lower", "upper")


def with_threshold(metric: str | Metric, threshold: float | None) -> Metric:
    options: dict[str, Any] = {} if threshold is None else {"threshold": threshold}
    return get(metric, **options)


def _finished(table: pl.DataFrame, sample: Sample, metric: Metric, by: By, level: float) -> pl.DataFrame:
    table = widened(table, by.keys, sample.of_model, metric, level)
    return by.restore(
        table.lazy().sort(*by.keys, "i", nulls_last=True).with_columns(metric=pl.lit(metric.name))
    ).collect()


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
    """`metric, estimate, lower, upper` for any metric, by resampling rows, or whole groups if `group` is given.

    `score` is what the metric reads: scores, labels or values. With `threshold`, a label metric reads scores.
    Where the resamples all agree, the bounds are Wilson's, or null for a metric that is no share of rows.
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
    resampled = replicate(sample, metric, resamples, seed)
    return _finished(resampled_estimates(resampled, level), sample, metric, slices, level)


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
    """`metric, estimate, lower, upper` for the AUC, by DeLong's variance. It needs two rows of each class.

    Where that variance is 0, as at an AUC of 1, the bounds are Wilson's for the rows of the smaller class.
    """
    check_share("level", level)
    metric = get("roc_auc")
    sample, slices = sample_of(
        frame, truth, [score], metric, positive=positive, by=by, missing=missing, results=_RESULTS
    )
    return _finished(delong_estimates(sample, level), sample, metric, slices, level)
