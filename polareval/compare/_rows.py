"""Tests on one set of test rows, with a column per model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import Column, Columns
from polareval._core.frames import By, Frame, rows_of
from polareval._core.labels import Label
from polareval._core.options import check_share, check_whole
from polareval._core.rows import Missing
from polareval.compare._no_spread import SIGN_TEST, name_of_test, widened_pairs
from polareval.compare._pairs import PAIRWISE, Models, gap, named, pair_table, pairwise, with_t_test
from polareval.errors import InputError
from polareval.intervals import (
    Replicates,
    Resampled,
    Sample,
    mean_and_error,
    per_slice,
    placements,
    replicate,
    sample_of,
    sides_of,
    with_threshold,
)
from polareval.metrics import Metric, comparable, get, predicted_positive


def _per_pair(table: pl.DataFrame, keys: Sequence[str], names: Sequence[str]) -> pl.DataFrame:
    """From a struct column per pair, after the keys, to a row per pair."""
    pairs = pair_table(names).with_row_index("pair")
    long = table.unpivot(index=keys, variable_name="pair").unnest("value")
    return long.with_columns(pl.col("pair").cast(pl.UInt32)).join(pairs, on="pair")


def mcnemar_pairs(sample: Sample, names: Sequence[str], metric: Metric, level: float) -> pl.DataFrame:
    from scipy import special

    right, threshold = [], metric.options.get("threshold")
    positive = metric.options.get("positive", sample.positive)
    for column in sample.columns:
        rows = rows_of(sample.table, "raise", {"truth": "truth", "prediction": column})
        if positive is None and threshold is None:
            actual, predicted, _ = comparable(rows)
        else:
            actual = rows.is_positive("truth", positive)
            predicted = predicted_positive(rows, positive, None if threshold is None else pl.lit(threshold))
        sample.table.select(rows.checked(pl.len()))
        right.append(actual == predicted)
    counts = sample.aggregate(
        *(
            pl.struct(wins=(right[i] & ~right[j]).sum(), losses=(right[j] & ~right[i]).sum(), rows=pl.len()).alias(
                str(n)
            )
            for n, (i, j) in enumerate(pair_table(names).select("i", "j").rows())
        )
    )
    table = _per_pair(counts, sample.keys, names)
    wins, losses, size = (table[name].cast(pl.Float64).to_numpy() for name in ("wins", "losses", "rows"))
    fewer = np.minimum(wins, losses)
    # Bonett and Price's interval: one more row is counted for each side.
    centre = (wins - losses) / (size + 2)
    reach = special.ndtri((1 + level) / 2) * np.sqrt(((wins + losses + 2) / (size + 2) - centre**2) / (size + 2))
    return table.with_columns(
        difference=(wins - losses) / size,
        lower=np.maximum(centre - reach, -1),
        upper=np.minimum(centre + reach, 1),
        statistic=fewer,
        p_value=np.minimum(1, 2 * special.bdtr(fewer, (wins + losses).astype(np.int64), 0.5)),
    )


def delong_pairs(sample: Sample, names: Sequence[str], level: float) -> pl.DataFrame:
    exprs = []
    for n, (i, j) in enumerate(pair_table(names).select("i", "j").rows()):
        a, b = sides_of(str(i)), sides_of(str(j))
        error = mean_and_error(a[0] - b[0], a[1] - b[1])[1]
        difference = gap(mean_and_error(*a)[0], mean_and_error(*b)[0])
        exprs.append(pl.struct(difference=difference, standard_error=error).alias(str(n)))
    table = _per_pair(placements(sample).select(*sample.keys, *exprs), sample.keys, names)
    return with_t_test(table.with_columns(freedom=np.inf), level)


def resampled_pairs(slices: Resampled, names: Sequence[str], level: float) -> pl.DataFrame:
    """Each difference against the spread of that difference over the resamples."""
    pairs = pair_table(names)
    i, j = pairs["i"].to_numpy(), pairs["j"].to_numpy()

    def numbers(stack: Replicates) -> Floats:
        with np.errstate(invalid="ignore"):
            gaps = (stack.values[:, i] - stack.values[:, j]).reshape(-1, stack.values.shape[-1])
        return np.column_stack(
            [stack.estimates[:, i].ravel(), stack.estimates[:, j].ravel(), stack.standard_errors(gaps)]
        )

    table = per_slice(slices, pairs, ("of_a", "of_b", "standard_error"), numbers)
    table = with_t_test(table.with_columns(difference=gap(pl.col("of_a"), pl.col("of_b"))).drop("of_a", "of_b"), level)
    # Units that all agree have no spread, but they are no stronger evidence than the sign test says.
    return table.with_columns(pl.col("p_value").clip(lower_bound=SIGN_TEST))


def _finished(table: pl.DataFrame, test: str, sample: Sample, metric: Metric, by: By, level: float) -> pl.DataFrame:
    return pairwise(widened_pairs(table, by.keys, sample.of_model, metric, level), name_of_test(test), by)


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
        frame: The test rows: a Polars or pandas frame, or an Arrow table.
        truth: The column of true labels: a name or an expression.
        models: Two or more columns, one per model: a list, or a mapping from names to columns. They hold predicted
            labels, or scores if there is a `threshold`.
        positive: One label to set against all others. None keeps every class apart; a `threshold` then needs a truth
            that is Boolean or 0/1.
        threshold: A score that reaches this number is predicted positive. With None, the columns hold labels.
        by: A column or a list, for a comparison within each of its slices. These columns come first in the result. None
            takes all rows together.
        level: How often an interval holds the true difference, between 0 and 1.
        missing: `"raise"` refuses a null or NaN in the truth or in a model's column. `"drop"` leaves such a row out for
            every model.

    Returns:
        A row per pair of models, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`.
            `difference` is a's accuracy minus b's, with Bonett and Price's interval. `statistic` is the smaller of the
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
    return pairwise(mcnemar_pairs(sample, names, metric, level), "mcnemar", slices)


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
        frame: The test rows: a Polars or pandas frame, or an Arrow table.
        truth: The column of true labels: a name or an expression.
        models: Two or more columns of scores, one per model: a list, or a mapping from names to columns.
        positive: The positive label, which high scores stand for. With None, truth must be Boolean or 0/1.
        by: A column or a list, for a comparison within each of its slices. These columns come first in the result. None
            takes all rows together.
        level: How often an interval holds the true difference, between 0 and 1.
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
    metric = get("roc_auc")
    sample, slices = sample_of(
        frame, truth, columns, metric, positive=positive, by=by, missing=missing, results=PAIRWISE
    )
    return _finished(delong_pairs(sample, names, level), "delong", sample, metric, slices, level)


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
        frame: The test rows: a Polars or pandas frame, or an Arrow table.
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
        by: A column or a list, for a comparison within each of its slices. These columns come first in the result. None
            takes all rows together.
        level: How often an interval holds the true difference, between 0 and 1.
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
    resampled = replicate(sample, metric, resamples, seed)
    if all(each.units == 1 for _, each in resampled):
        raise InputError("the bootstrap needs at least 2 rows or groups to resample, but got 1. Add more.")
    return _finished(resampled_pairs(resampled, names, level), "bootstrap", sample, metric, slices, level)
