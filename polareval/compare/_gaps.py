"""One model, and one slice of the rows against another."""

import polars as pl

from polareval._core.columns import Column, Columns
from polareval._core.frames import By, Frame, to_eager
from polareval._core.labels import Label
from polareval._core.options import check_share, check_whole
from polareval._core.rows import Missing
from polareval._inference import GAPS, between_columns, estimates_of, gap_table, sample_of, slice_pairs
from polareval._measuring import with_threshold
from polareval.metrics import Metric


def gaps(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    between: Columns,
    reference: object = None,
    metric: str | Metric = "roc_auc",
    threshold: float | None = None,
    positive: Label | None = None,
    weight: Column | None = None,
    group: Columns = None,
    by: Columns = None,
    resamples: int = 1000,
    seed: int = 0,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Whether one model does better in one slice of the rows than in another.

    It is Welch's t test on the two slices' errors. For the AUC of plain rows that is DeLong's unpaired test.

    Arguments:
        truth: The column of true labels or values: a name or an expression.
        score: The column that the metric reads: scores, labels or values.
        between: The column, or columns, whose slices are compared. Its nulls are a slice, named `"null"`.
        reference: A value of `between`. Each other slice is then compared with that one alone. None gives all pairs.
        metric: A metric's name, or a `Metric`.
        threshold: Lets a label metric read scores: one that reaches this number is predicted positive. With None, it
            reads labels.
        positive: The positive label. With None, a metric that needs one takes a truth that is Boolean or 0/1.
        weight: A column of row weights. The test counts rows or groups, never weight. None weighs all rows alike.
        group: A column or a list that marks rows which belong together. A group counts once, also if it spans
            slices. None takes the rows to be independent.
        resamples: How often the rows or groups are resampled, 2 or more, for a metric that needs the bootstrap.
        seed: Fixes the resamples.
        missing: `"raise"` refuses a null or NaN in truth, score or weight. `"drop"` leaves those rows out.

    Returns:
        A row per pair of slices, which `a` and `b` name as text. Then come `test, difference, lower, upper, statistic,
            p_value, p_adjusted`, and `estimate_a`, `estimate_b` and their `ratio` with `ratio_lower` and `ratio_upper`.
            `difference` is a minus b, and
            `p_adjusted` is Holm's over all rows. A slice with too few rows for a test gets nulls and a warning.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [0, 0, 1, 1] * 2, "s": [1, 2, 3, 4, 1, 3, 2, 4], "site": list("AAAABBBB")})
        >>> pe.compare.gaps(frame, "y", "s", between="site").select("a", "b", "difference", "estimate_b").row(0)
        ('A', 'B', 0.25, 0.75)
    """
    check_whole("resamples", resamples, 2)
    check_share("level", level)
    frame, metric = to_eager(frame), with_threshold(metric, threshold)
    within, (exprs, names) = By(frame, by, GAPS), between_columns(frame, between)
    sample, _ = sample_of(
        frame,
        truth,
        [score],
        metric,
        positive=positive,
        by=[*within.exprs, *exprs],
        missing=missing,
        results=(),
        weight=weight,
        group=group,
    )
    pairs = slice_pairs(sample, within, names, reference)
    estimates = estimates_of(sample, metric, paired=False, correlated=True, seed=seed, resamples=resamples)
    return gap_table(estimates, pairs, within, metric.name, level)
