"""One model's estimate in one slice of the rows against that in another."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats
from polareval._core.columns import Columns, as_list
from polareval._core.frames import By, typed
from polareval._core.labels import label_key, label_text
from polareval._core.options import listing, suggestion
from polareval._core.warn import warn
from polareval._inference._differences import PAIRWISE, Differences, difference_of, pairwise
from polareval._inference._estimates import Estimates, Spread
from polareval._inference._sample import Sample, as_text
from polareval._inference._shares import Z95
from polareval.errors import InputError

GAPS = (*PAIRWISE, "estimate_a", "estimate_b", "ratio", "ratio_lower", "ratio_upper")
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


def slice_named(value: object, names: pl.Series, column: str) -> str:
    """The name of the slice that has this value, or these values."""
    text = ", ".join(map(label_text, value if isinstance(value, list | tuple) else [value]))
    known = names.unique().sort()
    for matches in (
        known == text,
        known.str.strip_suffix(".0") == text,
        label_key(known) == label_key(pl.Series([text]))[0],
    ):
        if matches.sum() == 1:
            return known.filter(matches).item()
    raise InputError(f"{column} has no slice {text!r} to take as the reference. {suggestion(text, known.to_list())}")


def slice_pairs(sample: Sample, by: By, between: list[str], reference: object = None) -> pl.DataFrame:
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
    wanted = pl.col("i") < pl.col("j")
    if reference is not None:
        wanted = (pl.col("b") == slice_named(reference, slices["a"], named)) & (pl.col("i") != pl.col("j"))
    pairs = pairs.filter(wanted).sort("i", "j")
    if pairs.is_empty():
        raise InputError(f"{named} has only one slice within each of {listing(by.names)}. Leave out by, or change it.")
    if alone := slices.filter(~pl.col("i").is_in(pl.concat([pairs["i"], pairs["j"]]).implode()))["rows"].sum():
        warn(f"{named} has only one slice within some of {listing(by.names)}. Rows left out: {alone:,}.")
    return pairs.select(*by.keys, "i", "j", "a", "b")


@np.errstate(divide="ignore", invalid="ignore")
def _sided(estimates: Estimates, i: Codes, j: Codes) -> tuple[Differences, Differences, Floats]:
    """Welch's t for slice `i` less slice `j`, with the errors that point down and with those that point up.

    A share errs further toward the middle of its range (Newcombe, 1998), so each side has a standard error of its own.
    Last come those errors, per side and slice.
    """
    values, errors, flat = estimates.values[:, 0], estimates.errors[:, 0], estimates.flat[:, 0]
    trials, degrees = estimates.trials[:, 0], estimates.own.degrees_of_freedom[:, 0]
    down = up = np.where(flat, 0, errors)
    if estimates.is_share and estimates.span:
        textbook = (estimates.test == "delong") & (trials >= _FEW) & ~flat
        most = degrees if estimates.test in ("time_t", "two_way_t") else np.inf
        degrees = np.fmax(np.fmin(np.where(textbook, estimates.units, trials) - 1, most), 1)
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

    return toward(down[i], up[j]), toward(up[i], down[j]), np.array([down, up])


@np.errstate(divide="ignore", invalid="ignore")
def _ratio_bounds(estimates: Estimates, i: Codes, j: Codes, level: float) -> Floats:
    """Fieller's bounds from the errors of the difference, so that they exclude 1 where that excludes 0."""
    from scipy import special

    below, above, errors = _sided(estimates, i, j)
    a, b, bounds = estimates.values[i, 0], estimates.values[j, 0], []
    correlation = 0 if estimates.correlation is None else estimates.correlation[i, j]
    for n, side in enumerate((below, above)):
        of_a, of_b = special.stdtrit(side.degrees_of_freedom, (1 + level) / 2) * np.array(
            [errors[n, i], errors[1 - n, j]]
        )
        square, middle, constant = b**2 - of_b**2, a * b - correlation * of_a * of_b, (a**2 - of_a**2).clip(0)
        root = middle + np.sqrt((middle**2 - square * constant).clip(0))
        bounds.append(np.where(square > 0, root / square, np.nan) if n else np.where(constant == 0, 0, constant / root))
    return np.where((a >= 0) & (b > 0), bounds, np.nan)


def gap_table(
    estimates: Estimates, pairs: pl.DataFrame, by: By, metric: str, level: float, caveat: str = ""
) -> pl.DataFrame:
    """The finished frame, for the pairs that `slice_pairs` gave."""
    i, j, values = pairs["i"].to_numpy(), pairs["j"].to_numpy(), estimates.values[:, 0]
    below, above, _ = _sided(estimates, i, j)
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
    numbers |= dict(zip(GAPS[-2:], _ratio_bounds(estimates, i, j, level) + 0 * numbers["lower"], strict=True))
    table = pairs.hstack(pl.DataFrame({**numbers, "estimate_a": values[i], "estimate_b": values[j]}, nan_to_null=True))
    unknown = np.isnan(estimates.errors[:, 0])
    if untested := sorted({*pairs["a"].filter(unknown[i]), *pairs["b"].filter(unknown[j])}):
        warn(
            f"gaps in {metric} have no test for {listing(untested)}, for want of rows, groups or a class there. "
            "Merge small slices."
        )
    test = estimates.test if estimates.test in ("delong", "bootstrap") else "welch_t"
    return pairwise(table.with_columns(test=pl.lit(test + caveat)), by)


def change_from(base: Estimates, slices: Estimates) -> tuple[Floats, Floats]:
    """One model's change from the one slice of `base` to each of `slices`, which share no rows, and its p-value."""
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(slices, name), getattr(base, name)]) for name in ("values", "units", "trials")
    }
    own = Spread(
        *(
            np.concatenate([getattr(each.own, name) for each in (slices, base)])
            for name in ("variance", "degrees_of_freedom")
        )
    )
    both = replace(slices, own=own, unseen=None, bias=None, certain=False, discordant=None, shift=0, **arrays)
    i = np.arange(len(slices.values))
    below, above, _ = _sided(both, i, np.full(len(i), len(i)))
    statistic, p_value = np.where(below.difference > 0, below.tests, above.tests)
    return below.difference, p_value + 0 * statistic
