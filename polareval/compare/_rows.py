"""Tests on one set of test rows, with a column per model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from polareval._core.columns import Column, Columns, Models, named
from polareval._core.frames import By, Frame
from polareval._core.labels import Label
from polareval._core.options import check_share, check_whole
from polareval._core.rows import Missing
from polareval._inference import PAIRWISE, Estimates, estimates_of, pair_table, pairwise, sample_of
from polareval._measuring import with_threshold
from polareval.errors import InputError
from polareval.metrics import Metric, get


def auc_estimates(
    frame: Frame,
    truth: Column,
    models: Sequence[Column],
    positive: Label | None,
    by: Columns,
    missing: Missing,
    results: Collection[str],
) -> tuple[Estimates, pl.DataFrame, By]:
    """DeLong's estimates for two classes, and the slices' keys."""
    metric = get("gini")  # which, unlike `roc_auc`, takes no scores for many classes
    sample, slices = sample_of(frame, truth, models, metric, positive=positive, by=by, missing=missing, results=results)
    positive = 1 if positive is None and sample.table["0"].dtype.is_nested() else positive
    return estimates_of(replace(sample, positive=positive), get("roc_auc")), sample.slice_keys, slices


def mcnemar(
    frame: Frame,
    truth: Column,
    models: Models,
    *,
    positive: Label | None = None,
    threshold: float | None = None,
    by: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Whether two models differ in accuracy on the same rows, by McNemar's exact binomial test.

    Arguments:
        models: Two or more columns, one per model: a list, or a mapping from names to columns. They hold predicted
            labels, or scores if there is a `threshold`.
        positive: One label to set against all others. None keeps every class apart; a `threshold` then needs a truth
            that is Boolean or 0/1.
        threshold: A score that reaches this number is predicted positive. With None, the columns hold labels.
        missing: `"raise"` refuses a null or NaN in the truth or in a model's column. `"drop"` leaves such a row out for
            every model.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is a's accuracy minus b's, with an interval that agrees with the test. `statistic` is the smaller of the
            two counts of rows that only one model gets right. `p_value` is two-sided, and `p_adjusted` is Holm's over
            all rows.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0] * 5, "new": [1, 0] * 5, "old": [1] * 10})
        >>> pe.compare.mcnemar(frame, "y", ["new", "old"]).select("a", "b", "difference", "p_value").row(0)
        ('new', 'old', 0.5, 0.0625)
    """
    check_share("level", level)
    names, columns = zip(*named(models), strict=True)
    metric = with_threshold("accuracy", threshold)
    sample, slices = sample_of(
        frame, truth, columns, metric, positive=positive, by=by, missing=missing, results=PAIRWISE
    )
    estimates = estimates_of(sample, metric)
    return pairwise(pair_table(estimates, names, sample.slice_keys, estimates.test, level), slices)


def delong(
    frame: Frame,
    truth: Column,
    models: Models,
    *,
    positive: Label | None = None,
    by: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Whether two models differ in ROC AUC on the same rows, by DeLong's test.

    Arguments:
        missing: `"raise"` refuses a null or NaN in the truth or in a model's column. `"drop"` leaves such a row out for
            every model.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is a's AUC minus b's, `p_value` is two-sided, and `p_adjusted` is Holm's over all rows. The
            bounds and the test are null without two rows of each class. Where a difference has no variance, they rest
            on Wilson's interval.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [0, 0, 1, 1] * 10, "new": [1, 3, 2, 4] * 10, "old": [1, 4, 2, 3] * 10})
        >>> table = pe.compare.delong(frame, "ill", ["new", "old"])
        >>> table.select("a", "b", "difference", pl.col("lower", "upper", "p_value").round(3))
        shape: (1, 6)
        ┌─────┬─────┬────────────┬───────┬───────┬─────────┐
        │ a   ┆ b   ┆ difference ┆ lower ┆ upper ┆ p_value │
        │ --- ┆ --- ┆ ---        ┆ ---   ┆ ---   ┆ ---     │
        │ str ┆ str ┆ f64        ┆ f64   ┆ f64   ┆ f64     │
        ╞═════╪═════╪════════════╪═══════╪═══════╪═════════╡
        │ new ┆ old ┆ 0.25       ┆ 0.091 ┆ 0.409 ┆ 0.002   │
        └─────┴─────┴────────────┴───────┴───────┴─────────┘
    """
    check_share("level", level)
    names, columns = zip(*named(models), strict=True)
    estimates, keys, slices = auc_estimates(frame, truth, columns, positive, by, missing, PAIRWISE)
    return pairwise(pair_table(estimates, names, keys, estimates.test, level), slices)


def bootstrap(
    frame: Frame,
    truth: Column,
    models: Models,
    *,
    metric: str | Metric = "roc_auc",
    positive: Label | None = None,
    threshold: float | None = None,
    weight: Column | None = None,
    group: Columns = None,
    resamples: int = 1000,
    seed: int = 0,
    by: Columns = None,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Whether two models differ in any metric on the same rows, by the paired bootstrap.

    All models see the same resamples of the rows, or of the groups. The difference is divided by its bootstrap standard
    error and referred to Student's t, so that small p-values are not limited by the number of resamples.

    Arguments:
        truth: The column of true labels or values: a name or an expression.
        models: Two or more columns, one per model: a list, or a mapping from names to columns. They hold what the
            metric reads: scores, labels or values.
        metric: A metric's name, or a `Metric`.
        positive: The positive label. With None, a metric that needs one takes a truth that is Boolean or 0/1.
        threshold: Lets a label metric read scores: one that reaches this number is predicted positive. With None, it
            reads labels.
        weight: A column of row weights. The test counts rows or groups, never weight. None weighs all rows alike.
        group: A column or a list that marks rows which belong together. Whole groups are resampled. None takes the rows
            to be independent.
        resamples: How often the rows or groups are resampled, 2 or more.
        seed: Fixes the resamples.
        missing: `"raise"` refuses a null or NaN in the truth, the weight or a model's column. `"drop"` leaves such a
            row out for every model.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is a's value minus b's, `p_value` is two-sided, and `p_adjusted` is Holm's over all rows. The
            bounds and the test are null when the metric is undefined on over a quarter of the resamples. Where the
            resamples all agree, they rest on Wilson's interval; a metric that is no share of rows then gets the sign
            test and no bounds.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"sold": [10, 20] * 20, "new": [11, 22] * 20, "old": [14, 21] * 20})
        >>> table = pe.compare.bootstrap(frame, "sold", ["new", "old"], metric="mae")
        >>> table.select("a", "b", "difference", pl.col("lower", "upper").round(1))
        shape: (1, 5)
        ┌─────┬─────┬────────────┬───────┬───────┐
        │ a   ┆ b   ┆ difference ┆ lower ┆ upper │
        │ --- ┆ --- ┆ ---        ┆ ---   ┆ ---   │
        │ str ┆ str ┆ f64        ┆ f64   ┆ f64   │
        ╞═════╪═════╪════════════╪═══════╪═══════╡
        │ new ┆ old ┆ -1.0       ┆ -1.6  ┆ -0.4  │
        └─────┴─────┴────────────┴───────┴───────┘
    """
    check_whole("resamples", resamples, 2)
    check_share("level", level)
    names, columns = zip(*named(models), strict=True)
    metric = with_threshold(metric, threshold)
    sample, slices = sample_of(
        frame,
        truth,
        columns,
        metric,
        positive=positive,
        by=by,
        missing=missing,
        results=PAIRWISE,
        weight=weight,
        group=group,
    )
    if sample.unit_counts.max() == 1:
        raise InputError("the bootstrap needs at least 2 rows or groups to resample, but got 1. Add more.")
    estimates = estimates_of(sample, metric, seed=seed, resamples=resamples, always_resample=True)
    return pairwise(pair_table(estimates, names, sample.slice_keys, "bootstrap", level), slices)
