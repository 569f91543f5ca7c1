"""One model's estimate in one slice of the rows against that in another."""

import numpy as np
import polars as pl

from polareval._core.arrays import Codes
from polareval._core.columns import Columns, as_list
from polareval._core.frames import By, typed
from polareval._core.options import listing
from polareval._core.warn import warn
from polareval._inference._differences import PAIRWISE, Differences, difference_of, pairwise
from polareval._inference._estimates import Estimates
from polareval._inference._sample import Sample, as_text
from polareval._inference._shares import Z95
from polareval.errors import InputError

GAPS = (*PAIRWISE, "estimate_a", "estimate_b", "ratio")
_MOST_SLICES = 200
_FEW = 20  # with fewer rows in a class, DeLong's plain test raises too many false alarms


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


def slice_pairs(sample: Sample, by: By, between: list[str]) -> pl.DataFrame:
    """The keys of `by`, and `i, j, a, b`: two slices' places and names. The sample's other keys are those `between`."""
    keys, named = list(sample.keys[len(by.keys) :]), f"between column {listing(between)}"
    sizes = pl.Series(np.diff(sample.starts, append=len(sample.table)))
    slices = sample.slice_keys.with_columns(i=pl.int_range(pl.len()), a=as_text(keys), rows=sizes)
    if (count := slices.n_unique(keys)) < 2:
        only = listing(slices["a"].unique())
        raise InputError(f"{named} has only one slice, {only}. A gap needs at least two: name another column.")
    if count > _MOST_SLICES:
        raise InputError(
            f"{named} has {count:,} slices, but at most {_MOST_SLICES} are compared. "
            "Merge them, or cut a number into ranges."
        )
    others = slices.select(*by.keys, j="i", b="a")
    pairs = slices.join(others, on=by.keys, nulls_equal=True) if by.keys else slices.join(others, how="cross")
    pairs = pairs.filter(pl.col("i") < pl.col("j")).sort("i", "j")
    if pairs.is_empty():
        raise InputError(f"{named} has only one slice within each of {listing(by.names)}. Leave out by, or change it.")
    if alone := slices.filter(~pl.col("i").is_in(pl.concat([pairs["i"], pairs["j"]]).implode()))["rows"].sum():
        warn(f"{named} has only one slice within some of {listing(by.names)}. Rows left out: {alone:,}.")
    return pairs.select(*by.keys, "i", "j", "a", "b")


@np.errstate(divide="ignore", invalid="ignore")
def _sided(estimates: Estimates, i: Codes, j: Codes) -> tuple[Differences, Differences]:
    """Welch's t for slice `i` less slice `j`, with the errors that point down and with those that point up.

    A share errs further toward the middle of its range (Newcombe, 1998), so each side has a standard error of its own.
    """
    values, errors, flat = estimates.values[:, 0], estimates.errors[:, 0], estimates.flat[:, 0]
    trials, degrees = estimates.trials[:, 0], estimates.own.degrees_of_freedom[:, 0]
    down = up = np.where(flat, 0, errors)
    if estimates.is_share and estimates.span:
        textbook = (estimates.test == "delong") & (trials >= _FEW) & ~flat
        degrees = np.fmax(np.where(textbook, estimates.units, trials) - 1, 1)
        sides = abs(np.array(estimates.intervals(0.95))[..., 0] - values) / Z95
        down, up = np.where(textbook, errors, sides)
    correlation = 0 if estimates.correlation is None else estimates.correlation[i, j]

    def toward(a: np.ndarray, b: np.ndarray) -> Differences:
        error = np.sqrt((a**2 + b**2 - 2 * correlation * a * b).clip(0))
        welch = (a**2 + b**2) ** 2 / (a**4 / degrees[i] + b**4 / degrees[j])
        # Slices that share their units have no more degrees of freedom than there are units.
        welch = np.where(correlation != 0, np.minimum(welch, np.maximum(degrees[i], degrees[j])), welch)
        return Differences.plain(
            difference_of(values[i], values[j]), error * (error > 1e-6 * (a + b)), np.fmax(welch, 1)
        )

    return toward(down[i], up[j]), toward(up[i], down[j])


def gap_table(
    estimates: Estimates, pairs: pl.DataFrame, by: By, metric: str, level: float, caveat: str = ""
) -> pl.DataFrame:
    """The finished frame, for the pairs that `slice_pairs` gave."""
    i, j, values = pairs["i"].to_numpy(), pairs["j"].to_numpy(), estimates.values[:, 0]
    below, above = _sided(estimates, i, j)
    difference, span = below.difference, estimates.span or np.inf
    # Where neither slice can err one way, the difference is at that end of its range.
    lower, upper = (
        np.where(side.flat, difference, side.intervals(level)[n]).clip(-span, span)
        for n, side in enumerate((below, above))
    )
    statistic, p_value = np.where(difference > 0, below.tests, above.tests)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(values[j] != 0, values[i] / values[j], np.nan)
    numbers = {"difference": difference, "statistic": statistic, "p_value": p_value + 0 * statistic, "ratio": ratio}
    numbers |= {name: np.where(lower < upper, bound, np.nan) for name, bound in (("lower", lower), ("upper", upper))}
    table = pairs.hstack(pl.DataFrame({**numbers, "estimate_a": values[i], "estimate_b": values[j]}, nan_to_null=True))
    unknown = np.isnan(estimates.errors[:, 0])
    if untested := sorted({*pairs["a"].filter(unknown[i]), *pairs["b"].filter(unknown[j])}):
        warn(
            f"gaps in {metric} have no test for {listing(untested)}, for want of rows, groups or a class there. "
            "Merge small slices."
        )
    test = estimates.test if estimates.test in ("delong", "bootstrap") else "welch_t"
    return pairwise(table.with_columns(test=pl.lit(test + caveat)), by)
