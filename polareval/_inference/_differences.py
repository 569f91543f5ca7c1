"""Differences between estimates: their tests, intervals that agree with those, Holm's adjustment and margins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats, Mask
from polareval._core.frames import By
from polareval._inference._estimates import NO_SPREAD, ROUNDING, Estimates
from polareval._inference._shares import Z95, normal_quantile, wilson_bounds

PAIRWISE = ("a", "b", "test", "difference", "lower", "upper", "statistic", "p_value", "p_adjusted")
ADJUSTED = ("lower_adjusted", "upper_adjusted")
MARGIN = ("p_a_better", "p_equivalent", "p_b_better", "verdict")


def difference_of(a: Floats, b: Floats) -> Floats:
    """a - b, and exactly 0 where they differ by rounding alone."""
    return np.where(abs(a - b) <= ROUNDING * abs(a), 0.0, a - b)


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values. NaN is no test, and does not count."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(0, 1)
    return adjusted


def _holm_levels(p_values: Floats, level: float) -> Floats:
    """The level at which Holm tests each: that of its own step or, once one is not rejected, of that one's step."""
    ordered = np.sort(p_values[~np.isnan(p_values)])
    steps = np.minimum(ordered.searchsorted(p_values), np.count_nonzero(holm(p_values) < 1 - level))
    return 1 - (1 - level) / np.maximum(len(ordered) - steps, 1)


def _exact_lower(wins: Floats, losses: Floats, trials: Floats, level: Floats) -> Floats:
    """The lower bound of (wins - losses) / trials that is above 0 exactly when the sign test says so.

    The difference is the share of discordant trials times the lead among those. The lead gets Clopper and Pearson's
    bound, the share Wilson's, and the two half widths add in squares (Newcombe, 1998).
    """
    from scipy import special

    share, lead = (wins + losses) / trials, (wins - losses) / np.maximum(wins + losses, 1)
    least = np.where(wins > 0, 2 * special.betaincinv(wins.clip(1), losses + 1, (1 - level) / 2) - 1, -1)
    low, high = wilson_bounds(share, trials, level)
    return share * lead - np.hypot(share * (lead - least), least * np.where(least > 0, share - low, high - share))


@dataclass(frozen=True, eq=False)
class Differences:
    """Differences with their standard errors, in one flat array each.

    One that all the units agree on is `flat`. Wilson's interval then limits the share of trials that are unlike all
    those seen, and on these either model may be the better by the whole `span`. If the metric is no share of `trials`,
    there are no bounds. Either way the evidence is no stronger than the sign test on the `units` says.
    """

    difference: Floats
    error: Floats
    degrees_of_freedom: Floats
    flat: Mask
    units: Floats
    trials: Floats
    discordant: Floats
    span: float = 0

    @classmethod
    def plain(cls, difference: Floats, error: Floats, degrees_of_freedom: Floats) -> "Differences":
        unknown, flat = np.full(len(error), np.nan), error <= 1e-7 * abs(difference)
        return cls(
            difference,
            np.where(flat, np.nan, error),
            degrees_of_freedom,
            flat,
            degrees_of_freedom + 1,
            unknown,
            unknown,
        )

    @classmethod
    def of(cls, estimates: Estimates, i: Codes, j: Codes) -> "Differences":
        """Model `i` less model `j`, slice by slice."""
        pairs, values, span = estimates.pairs, estimates.values, estimates.span
        assert pairs is not None
        difference, variance = difference_of(values[:, i], values[:, j]), pairs.variance[:, i, j]
        if estimates.unseen is not None:  # only what would bring the two closer counts
            down, up = estimates.unseen**2 / Z95**2
            variance = variance + np.where(difference > 0, down[:, i] + up[:, j], up[:, i] + down[:, j])
        if estimates.bias is not None:
            variance = (
                variance + ((estimates.bias[:, i] - estimates.bias[:, j]) * np.sign(difference) / Z95).clip(0) ** 2
            )
        error, certain = np.sqrt(variance), np.broadcast_to(estimates.certain, values.shape)
        noise = np.where(difference == 0, ROUNDING * abs(values[:, i]), 1e-7 * abs(difference))
        flat = (error <= np.maximum(NO_SPREAD * span, noise)) & ~(certain[:, i] & certain[:, j])
        trials = np.minimum(estimates.trials[:, i], estimates.trials[:, j])
        trials = trials if estimates.is_share and span else trials * np.nan
        error = np.where(flat, (span + abs(difference)) * Z95 / (trials + Z95**2), error + 0 * difference)
        discordant = trials * np.nan if estimates.discordant is None else estimates.discordant[:, i, j]
        units = np.broadcast_to(estimates.units[:, None] / estimates.inflation, flat.shape)
        arrays = (
            difference,
            error,
            pairs.degrees_of_freedom[:, i, j],
            flat & np.isnan(discordant),
            units,
            trials,
            discordant,
        )
        flattened: list[Any] = [each.ravel() for each in arrays]
        return replace(cls(*flattened), span=span)

    @property
    def _sign_test(self) -> Floats:
        """The p-value when all the units lean one way."""
        return 0.5 ** (self.units - 1).clip(0)

    @cached_property
    def _exact(self) -> tuple[Mask, Floats, Floats]:
        """Where the exact test applies, and there the trials that only the first and only the second model wins."""
        exact = np.isfinite(self.discordant + self.difference)
        lead, discordant = (self.difference * self.trials)[exact].round(), self.discordant[exact]
        return exact, (discordant + lead) / 2, (discordant - lead) / 2

    @cached_property
    @np.errstate(divide="ignore", invalid="ignore")
    def tests(self) -> tuple[Floats, Floats]:
        """The statistics and the two-sided p-values."""
        from scipy import special

        difference, (exact, wins, losses) = self.difference, self._exact
        by_wilson = np.sign(difference) * np.sqrt(self.trials * abs(difference) / self.span)
        statistic = np.where(self.flat, by_wilson, difference / self.error)
        statistic[(difference == 0) & (self.flat | np.isfinite(self.error))] = 0
        p_value = 2 * special.stdtr(np.where(self.flat, np.inf, self.degrees_of_freedom), -abs(statistic))
        p_value = np.where(self.flat, np.fmax(p_value, self._sign_test), p_value)
        statistic[exact] = np.minimum(wins, losses)
        p_value[exact] = np.minimum(1, 2 * special.bdtr(statistic[exact], (wins + losses).astype(np.int64), 0.5))
        return statistic, p_value

    def intervals(self, level: float | Floats) -> Floats:
        """Lower and upper bounds that exclude 0 exactly where the p-value is under 1 - `level`."""
        from scipy import special

        levels, (exact, wins, losses) = np.broadcast_to(level, self.error.shape), self._exact
        sides = np.array([[-1], [1]])
        half_width = -special.stdtrit(self.degrees_of_freedom, (1 - levels) / 2) * self.error
        unlike = 1 / (1 + self.trials / normal_quantile(levels) ** 2)
        bounds = self.difference + sides * np.where(
            self.flat, unlike * (self.span - sides * self.difference), half_width
        )
        too_few = self.flat & (self._sign_test >= 1 - levels)
        bounds = np.where(too_few, sides * (sides * bounds).clip(0), bounds)
        trials = self.trials[exact], levels[exact]
        bounds[:, exact] = _exact_lower(wins, losses, *trials), -_exact_lower(losses, wins, *trials)
        return bounds.clip(-self.span, self.span) if self.span else bounds

    def columns(self, test: str, level: float) -> pl.DataFrame:
        """`test` to `p_adjusted` of `PAIRWISE`, the `ADJUSTED` bounds, `standard_error` and `degrees_of_freedom`."""
        (statistic, p_value), bounds = self.tests, self.intervals(level)
        adjusted = self.intervals(_holm_levels(p_value, level)) if len(p_value) > 1 else bounds
        numbers = [
            self.difference,
            *bounds,
            statistic,
            p_value,
            holm(p_value),
            *adjusted,
            self.error,
            self.degrees_of_freedom,
        ]
        names = [*PAIRWISE[3:], *ADJUSTED, "standard_error", "degrees_of_freedom"]
        tests = pl.Series([test, f"{test} (no spread: Wilson)", f"{test} (no spread: sign test)"])
        which = (self.flat & (self.difference != 0)) * (1 + np.isnan(self.trials))
        return pl.DataFrame({"test": tests.gather(which), **dict(zip(names, numbers, strict=True))}, nan_to_null=True)


def with_keys(table: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    """A table that has as many rows for each slice in turn, with the slices' keys."""
    return table.hstack(keys[np.arange(len(keys)).repeat(len(table) // len(keys))]) if keys.width else table


def pair_table(
    estimates: Estimates, names: Sequence[str], keys: pl.DataFrame, test: str, level: float, against: str | None = None
) -> pl.DataFrame:
    """The slices' keys, `a`, `b` and `Differences.columns`: for all pairs, or for the others less the model `against`."""
    i, j = np.triu_indices(len(names), 1)
    if against is not None:
        i = np.delete(np.arange(len(names)), names.index(against))
        j = np.full(len(i), names.index(against))
    a, b = (pl.Series(names, dtype=pl.String).gather(np.tile(side, len(estimates.values))) for side in (i, j))
    table = Differences.of(estimates, i, j).columns(test, level).hstack([a.alias("a"), b.alias("b")])
    return with_keys(table, keys)


def pairwise(table: pl.DataFrame, by: By) -> pl.DataFrame:
    """The finished frame of a pairwise test, with Holm's adjustment over all its rows."""
    adjusted = pl.Series("p_adjusted", holm(table["p_value"].to_numpy()), nan_to_null=True)
    return by.restore(table.with_columns(adjusted).lazy()).collect(engine="in-memory")


@np.errstate(divide="ignore", invalid="ignore")
def with_margin(table: pl.DataFrame, margin: float, higher_is_better: bool, level: float) -> pl.DataFrame:
    """Pairs with how likely each model is better by more than `margin` (Benavoli et al., 2017), and a verdict."""
    from scipy import special

    lead = table["difference"].to_numpy() * (1 if higher_is_better else -1)
    error, degrees = table["standard_error"].to_numpy(), table["degrees_of_freedom"].to_numpy()
    a, b = (special.stdtr(degrees, (side * lead - margin) / error) for side in (1, -1))
    shares = {"p_a_better": a, "p_equivalent": np.maximum(1 - a - b, 0) if margin else a * 0, "p_b_better": b}
    words = zip(shares, ("a", "equivalent", "b"), strict=True)
    verdict = pl.coalesce(
        *(pl.when(pl.col(name) >= level).then(pl.lit(word)) for name, word in words), pl.lit("undecided")
    )
    return table.hstack(pl.DataFrame(shares, nan_to_null=True)).with_columns(verdict=verdict)
