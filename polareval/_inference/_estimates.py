"""`Estimates`: the values of some models on some slices, and how sure they are. All else is a contrast of it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from polareval._core.arrays import Floats, Mask
from polareval._inference._shares import Z95, normal_quantile, wilson_bounds

Test = Literal["paired_t", "cluster_t", "time_t", "two_way_t", "delong", "mcnemar", "bootstrap", "corrected_t"]
ROUNDING = 1e-13  # of a value
NO_SPREAD = 1e-9  # of a metric's range: an error below it is the rounding of the slopes


@dataclass(frozen=True, eq=False)
class Spread:
    variance: Floats
    degrees_of_freedom: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimates:
    """Arrays have a row per slice and a column per model, unless they say otherwise. NaN is undefined.

    Attributes:
        own: The spread of each value.
        pairs: That of each difference, per slice and two models; None if it was not asked for. It holds the
            covariances in a form that keeps its digits when two models nearly agree.
        units: Per slice, how many independent units there are.
        trials: How many of them lie in the smallest set that the metric rests on, such as the positives.
        is_share: Whether the metric, within its `bounds`, is a share of those trials.
        inflation: The most by which the variance exceeds that of the units alone, for models that were refitted.
        plain_scale: True for the textbook's symmetric intervals.
        unseen: How far rows of a kind that never occurred could move each value at the 95% level, down and up.
        bias: How far each value may overstate the truth, at the 95% level.
        certain: Where no rows could give another value, as for the AUC of a constant score.
        discordant: Per slice and two models, the trials that only one gets right, where the exact test applies.
        shift: What a correction has added to each value. Its interval moves along.
        correlation: Of the first model's values between slices, if it was asked for and units span slices.
    """

    values: Floats
    own: Spread
    pairs: Spread | None
    test: Test
    units: Floats
    trials: Floats
    bounds: tuple[float, float] = (-math.inf, math.inf)
    is_share: bool = False
    inflation: float = 1
    plain_scale: bool = False
    unseen: Floats | None = None
    bias: Floats | None = None
    certain: Mask | bool = False
    discordant: Floats | None = None
    shift: Floats | float = 0
    correlation: Floats | None = None

    @property
    def span(self) -> float:
        """The length of the metric's range, or 0 if that has no end."""
        span = float(self.bounds[1] - self.bounds[0])
        return span if math.isfinite(span) else 0.0

    @property
    def errors(self) -> Floats:
        return np.sqrt(self.own.variance)

    @property
    def binomial(self) -> Mask:
        """Where a value is a share of independent trials of equal weight."""
        if self.discordant is None:
            return np.zeros(self.values.shape, bool)
        return np.isfinite(np.diagonal(self.discordant, axis1=1, axis2=2))

    @property
    def flat(self) -> Mask:
        """Where all the units agree although the value is not certain, so that their spread gives no interval."""
        agree = self.errors <= np.maximum(NO_SPREAD * self.span, ROUNDING * abs(self.values))
        if self.unseen is not None:
            inside = (self.values > self.bounds[0] + ROUNDING) & (self.values < self.bounds[1] - ROUNDING)
            agree &= ~(inside & self.unseen.any(axis=0))
        return agree & ~np.asarray(self.certain)

    def _on_scale(self, values: Floats, half_width: Floats) -> Floats:
        """Bounds that are symmetric on the logit scale of the range, or on the log scale if it has one end."""
        from scipy import special

        (low, high), sides = self.bounds, np.array([-1, 1])[:, None, None] * half_width
        if self.plain_scale or (low, high) == (-math.inf, math.inf):
            return values + sides
        if self.span:
            share = (values - low) / self.span
            bounds = low + self.span * special.expit(special.logit(share) + sides / self.span / (share * (1 - share)))
        else:
            distance = values - (end := low if math.isfinite(low) else high)
            bounds = end + distance * np.exp(np.minimum(sides / distance, 300))
        return np.where((values > low) & (values < high), bounds, values + sides)

    @np.errstate(divide="ignore", invalid="ignore")
    def intervals(self, level: float) -> tuple[Floats, Floats]:
        """The lower and the upper bounds: NaN where there is no honest interval."""
        from scipy import special

        values, by_wilson = self.values - self.shift, self.flat | self.binomial
        half_width = special.stdtrit(self.own.degrees_of_freedom, (1 + level) / 2) * self.errors
        lower, upper = self._on_scale(values, half_width)
        wilson = np.full((2, *values.shape), np.nan)
        if self.is_share and self.span:
            share = ((values - self.bounds[0]) / self.span).clip(0, 1)
            trials = np.fmin(self.trials / self.inflation, share * (1 - share) * self.span**2 / self.own.variance)
            at_end = (share == 0) | (share == 1)
            trials = np.where(by_wilson | at_end, self.trials, trials)
            wilson = self.bounds[0] + self.span * wilson_bounds(share, trials, level)
            if self.test in ("time_t", "two_way_t"):  # Wilson's would lose their few degrees of freedom
                lower, upper = np.where(at_end, wilson, [lower, upper])
            elif not self.plain_scale:
                # A share varies most when each trial is all or nothing, so no interval need be wider than Wilson's.
                # A perfect share hardly moves in resamples, so its interval is at least as wide.
                lower = np.where(at_end, np.minimum(lower, wilson[0]), np.maximum(lower, wilson[0]))
                upper = np.where(at_end, np.maximum(upper, wilson[1]), np.minimum(upper, wilson[1]))
        sides, stretch = np.array([values - lower, upper - values]), normal_quantile(level) / Z95
        if self.unseen is not None:
            sides = np.hypot(sides, self.unseen * stretch)
        if self.bias is not None:  # toward the truth, and on the plain scale, since it may lie at the end of the range
            bias = np.array([self.bias, -self.bias]) * stretch
            sides = np.where(bias > 0, np.maximum(sides, half_width) + bias, sides)
        bounds = np.array([values - sides[0], values + sides[1]])
        bounds = np.where(self.certain, values, np.where(by_wilson, wilson, bounds))
        lower, upper = (bounds + self.shift).clip(*self.bounds)
        return lower, upper
