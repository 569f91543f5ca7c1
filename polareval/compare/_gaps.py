"""One model, and one slice of the rows against another."""

from dataclasses import replace

import polars as pl

from polareval._core.columns import Column, Columns, as_list
from polareval._core.columns import ratio as quotient
from polareval._core.frames import By, Frame, to_eager, typed
from polareval._core.labels import Label
from polareval._core.options import check_share, check_whole, listing
from polareval._core.rows import Missing
from polareval._core.warn import warn
from polareval.compare._pairs import DIFFERENCE, ERROR, PAIRWISE, gap, pair_table, pairwise, with_t_test
from polareval.compare._slice_errors import SliceErrors, fits_delong, slice_errors
from polareval.errors import InputError
from polareval.intervals import Sample, as_text, sample_of, span_of, with_threshold
from polareval.metrics import Metric

GAPS = (*PAIRWISE, "estimate_a", "estimate_b", "ratio")
_MOST_SLICES = 200


def between_columns(frame: pl.DataFrame | pl.LazyFrame, between: Columns) -> tuple[list[pl.Expr], list[str]]:
    """The columns whose slices are compared, under private names and with null for NaN; and the user's names."""
    columns = [typed(frame, "between", column) for column in as_list(between)]
    if not columns:
        raise InputError("between is empty. Name the column whose slices are to be compared.")
    for column in columns:
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f"{column} is {column.dtype}, which cannot name slices. Cast it to text.")
    exprs = [pl.when(~column.missing).then(column.expr).alias(f"__between{i}") for i, column in enumerate(columns)]
    return exprs, [column.name for column in columns]


def _tested(errors: SliceErrors, names: list[str], metric: Metric, level: float) -> pl.DataFrame:
    """Welch's t for each pair of slices. Each bound, and the test, takes the errors that point its way."""
    pairs = pair_table(names)
    a, b = (errors.table[pairs[i]].select(pl.all().name.suffix(f"_{side}")) for i, side in ("ia", "jb"))
    table = pairs.hstack(a).hstack(b).with_columns(rho=errors.correlation[pairs["i"].to_numpy(), pairs["j"].to_numpy()])
    first, second = pl.col("estimate_a"), pl.col("estimate_b")
    table = table.with_columns(difference=gap(first, second), ratio=quotient(first, second))

    def toward(side_a: str, side_b: str) -> pl.DataFrame:
        x, y = pl.col(f"{side_a}_a"), pl.col(f"{side_b}_b")
        error = (x**2 + y**2 - 2 * pl.col("rho") * x * y).clip(lower_bound=0).sqrt()
        welch = (x**2 + y**2) ** 2 / (x**4 / pl.col("freedom_a") + y**4 / pl.col("freedom_b"))
        # Where neither slice can err this way, the difference is at the end of its range.
        freedom = welch.fill_nan(1).clip(1, max(errors.units - 1, 1))
        spread = pl.when(error > 1e-6 * (x + y)).then(error).when(error.is_not_null()).then(0.0)
        return with_t_test(table.with_columns(standard_error=spread, freedom=freedom), level)

    below, above = toward("down", "up"), toward("up", "down")
    facing = {
        name: pl.when(DIFFERENCE > 0).then(below[name]).otherwise(above[name])
        for name in ("statistic", "p_value", "standard_error")
    }
    span = span_of(metric) or float("inf")
    table = table.with_columns(lower=below["lower"].clip(-span, span), upper=above["upper"].clip(-span, span), **facing)
    return table.with_columns(
        pl.when(pl.col("lower") < pl.col("upper")).then(pl.col("lower", "upper")),
        pl.when((ERROR > 0) | (DIFFERENCE == 0)).then(pl.col("statistic", "p_value")),
    )


def gaps_of(
    sample: Sample, metric: Metric, by: By, between: list[str], *, resamples: int, seed: int, level: float
) -> pl.DataFrame:
    """The finished frame. The sample's keys are those of `by`, and then one for each of the columns `between`."""
    keys, named = list(sample.keys[len(by.keys) :]), f"between column {listing(between)}"
    slices = sample.table.select(keys).unique().sort(keys, nulls_last=True).with_row_index("slice")
    names = slices.select(as_text([pl.col(key) for key in keys])).to_series()
    if len(names) < 2:
        raise InputError(
            f"{named} has only one slice, {listing(names)}. A gap needs at least two: name another column."
        )
    if len(names) > _MOST_SLICES:
        raise InputError(
            f"{named} has {len(names):,} slices, but at most {_MOST_SLICES} are compared. "
            "Merge them, or cut a number into ranges."
        )
    table = sample.table.join(slices, on=keys, nulls_equal=True, maintain_order="left")
    sample = replace(sample, table=table, keys=by.keys, positive=metric.options.get("positive", sample.positive))
    parts, alone = [], 0
    untested: set[str] = set()
    for literals, rows in sample.slices():
        present = names.gather(rows.table["slice"].unique().sort())
        if len(present) < 2:
            alone += len(rows.table)
            continue
        errors = slice_errors(rows, metric, resamples, seed)
        untested.update(present.filter(errors.table["down"].is_null()))
        parts.append(_tested(errors, present.to_list(), metric, level).with_columns(literals))
    if not parts:
        raise InputError(f"{named} has only one slice within each of {listing(by.names)}. Leave out by, or change it.")
    if alone:
        warn(f"{named} has only one slice within some of {listing(by.names)}. Rows left out: {alone:,}.")
    if untested:
        warn(
            f"gaps in {metric.name} have no test for {listing(sorted(untested))} of {named}, "
            "for want of rows, groups or a class there. Merge small slices."
        )
    return pairwise(pl.concat(parts), "delong" if fits_delong(sample, metric) else "bootstrap", by)


def gaps(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    between: Columns,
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

    The AUC of plain rows gets DeLong's unpaired test, and all else the bootstrap.

    Arguments:
        frame: The test rows: a Polars or pandas frame, or an Arrow table.
        truth: The column of true labels or values: a name or an expression.
        score: The column that the metric reads: scores, labels or values.
        between: The column, or columns, whose slices are compared. Its nulls are a slice, named `"null"`.
        metric: A metric's name, or a `Metric`.
        threshold: Lets a label metric read scores: one that reaches this number is predicted positive. With None, it
            reads labels.
        positive: The positive label. With None, a metric that needs one takes a truth that is Boolean or 0/1.
        weight: A column of row weights. The test counts rows or groups, never weight. None weighs all rows alike.
        group: A column or a list that marks rows which belong together. A group is resampled whole, also if it spans
            slices. None takes the rows to be independent.
        by: A column or a list, for a comparison within each of its slices. These columns come first in the result. None
            takes all rows together.
        resamples: How often the rows or groups are resampled, 2 or more.
        seed: Fixes the resamples.
        level: How often an interval holds the true difference, between 0 and 1.
        missing: `"raise"` refuses a null or NaN in truth, score or weight. `"drop"` leaves those rows out.

    Returns:
        A row per pair of slices, which `a` and `b` name as text. Then come `test, difference, lower, upper, statistic,
            p_value, p_adjusted`, and `estimate_a`, `estimate_b` and their `ratio`. `difference` is a minus b, and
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
    return gaps_of(sample, metric, within, names, resamples=resamples, seed=seed, level=level)
