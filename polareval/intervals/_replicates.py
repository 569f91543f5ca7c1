"""Standard errors and intervals from a metric's values on resamples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.random import Stream

_DEFINED = 0.75  # with one row in a class, 37% of resamples lack it, and the rest say nothing of its spread
_STACKED = 500_000  # values worked on at once


@dataclass(frozen=True, eq=False)
class Replicates:
    """One slice's estimates, and their values on each resample: a row per model.

    Slices with as many resamples can be stacked. Then `units` has a number per row.
    """

    estimates: Floats
    values: Floats
    units: int | Floats
    jackknife: bool
    inflation: float = 1  # by how much the variance exceeds that of the resamples

    def standard_errors(self, values: Floats) -> Floats:
        """One per row of `values`; NaN where too few resamples are defined."""
        defined, units = np.isfinite(values), np.asarray(self.units, dtype=float)
        count = defined.sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            deviations = np.where(defined, values, 0)
            deviations -= (deviations.sum(axis=1) / count)[:, None]
            deviations *= defined
            squares = np.einsum("ij,ij->i", deviations, deviations)
            factor = (units - 1) / count if self.jackknife else units / (units - 1) / (count - 1)
            # An estimate that is undefined without one block rests on that block alone, whose spread no jackknife sees.
            needed = values.shape[1] * (1 if self.jackknife else _DEFINED)
            usable = (units > 1) & (count >= max(2, needed))
            return np.where(usable, np.sqrt(self.inflation * factor * squares), np.nan)

    def standard_error(self, values: Floats) -> float | None:
        error = float(self.standard_errors(values[None])[0])
        return None if np.isnan(error) else error

    def intervals(self, level: float) -> Floats:
        """A row per model: its standard error, and its lower and upper bound."""
        from scipy import special

        errors, units = self.standard_errors(self.values), np.asarray(self.units, dtype=float)
        reach = special.stdtrit(units - 1, (1 + level) / 2)
        if self.jackknife or self.inflation != 1:
            return np.column_stack([errors, self.estimates - reach * errors, self.estimates + reach * errors])
        # Percentiles, widened as a t interval is when units are few (Hesterberg, 2015).
        tail = special.ndtr(-reach * np.sqrt(units / np.maximum(units - 1, 1)))
        tail = np.where(np.isnan(errors), 0, tail)
        bounds = _quantiles(self.values, np.column_stack([tail, 1 - tail]))
        return np.column_stack([errors, np.where(np.isnan(errors)[:, None], np.nan, bounds)])

    def moves(self, count: int, seed: int) -> Floats:
        """How far each estimate moves on each resample, with the variance of `standard_error`."""
        assert isinstance(self.units, int)
        deviations = self.values - self.estimates[:, None]
        if self.jackknife:
            return t_draws(deviations, self.inflation * (self.units - 1) ** 2 / self.units, count, seed)
        return deviations * np.sqrt(self.inflation * self.units / max(self.units - 1, 1))


def _quantiles(values: Floats, shares: Floats) -> Floats:
    """Of each row's finite values, at that row's `shares`."""
    defined = np.isfinite(values)
    ordered = np.where(defined, values, np.inf)
    ordered.sort(axis=1)
    position = shares * np.maximum(defined.sum(axis=1, keepdims=True) - 1, 0)
    low, high = (np.take_along_axis(ordered, end(position).astype(np.intp), axis=1) for end in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        between: Floats = low + (high - low) * (position % 1)
    return between


def t_draws(values: Floats, factor: float, count: int, seed: int) -> Floats:
    """Draws from the joint t distribution about 0 whose scale is `factor` times the covariance of the rows of `values`."""
    from scipy import special

    stream, size = Stream.of(seed, "t draws"), values.shape[1]
    if size < 2:
        return np.empty((len(values), 0))
    shares = stream.uniform((size + 1) * count).reshape(size + 1, count).clip(1e-300)
    centred = values - values.mean(axis=1, keepdims=True)
    return centred @ special.ndtri(shares[1:]) * np.sqrt(factor / special.chdtri(size - 1, shares[0]))


Resampled = list[tuple[list[pl.Expr], Replicates]]


def _stacks(slices: Sequence[Replicates], rows: int) -> list[list[Replicates]]:
    """Runs of slices that were resampled alike, each of a bounded size."""
    stacks = []
    for (width, *_), run in groupby(slices, lambda each: (each.values.shape[1], each.jackknife, each.inflation)):
        alike, step = list(run), max(1, _STACKED // max(1, width * rows))
        stacks += [alike[start : start + step] for start in range(0, len(alike), step)]
    return stacks


def per_slice(
    slices: Resampled, grid: pl.DataFrame, names: Sequence[str], numbers: Callable[[Replicates], Floats]
) -> pl.DataFrame:
    """`grid` once per slice, with the keys, `freedom`, and the columns of `numbers` under their `names`.

    `numbers` gets several slices at once, with the slice as the first axis of `estimates` and `values`.
    """
    replicates, parts = [each for _, each in slices], []
    for stack in _stacks(replicates, len(grid)):
        estimates, values = np.array([each.estimates for each in stack]), np.array([each.values for each in stack])
        units = np.repeat([each.units for each in stack], len(grid))
        parts.append(numbers(replace(stack[0], estimates=estimates, values=values, units=units)))
    number, own = np.divmod(np.arange(len(slices) * len(grid)), len(grid))
    keys = []
    for literals in zip(*(keys for keys, _ in slices), strict=True):
        values_of_key = pl.select(literal.alias(str(n)) for n, literal in enumerate(literals)).get_columns()
        keys.append(pl.concat(values_of_key).alias(literals[0].meta.output_name()).gather(number))
    columns = (
        pl.Series(name, values, nan_to_null=True) for name, values in zip(names, np.vstack(parts).T, strict=True)
    )
    freedom = pl.Series("freedom", [each.units - 1 for each in replicates], pl.Int64).gather(number)
    return grid[own].with_columns(*columns, *keys, freedom)


def resampled_estimates(slices: Resampled, level: float) -> pl.DataFrame:
    """The keys, and `i, estimate, standard_error, lower, upper, freedom`."""

    def numbers(stack: Replicates) -> Floats:
        flat = replace(stack, estimates=stack.estimates.ravel(), values=np.vstack(list(stack.values)))
        return np.column_stack([flat.estimates, flat.intervals(level)])

    models = pl.DataFrame({"i": range(len(slices[0][1].estimates))})
    return per_slice(slices, models, ("estimate", "standard_error", "lower", "upper"), numbers)
