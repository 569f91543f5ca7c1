"""Intervals for a share of trials, and how many trials rows of unequal weight amount to."""

from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np
import polars as pl

from polareval._core.arrays import Floats

Z95 = NormalDist().inv_cdf(0.975)
_Numbers = TypeVar("_Numbers", Floats, pl.Expr)


def normal_quantile(level: float | Floats) -> Floats:
    """The half width, in standard errors, of a normal interval at that level."""
    from scipy import special

    return -special.ndtri((1 - level) / 2)


def wilson(share: _Numbers, trials: _Numbers, level: float | Floats) -> tuple[_Numbers, _Numbers]:
    z: Any = normal_quantile(level) if np.ndim(level) else float(normal_quantile(level))
    centre, half_width = share * trials + z * z / 2, (share * (1 - share) * trials + z * z / 4) ** 0.5 * z
    lower, upper = (centre - half_width) / (trials + z * z), (centre + half_width) / (trials + z * z)
    return lower.clip(0, share), upper.clip(share, 1)


def wilson_bounds(share: Floats, trials: Floats, level: float | Floats) -> Floats:
    return np.array(wilson(share, trials, level))


def effective_size(weights: Floats) -> float:
    """How many units of equal weight are as precise as these (Kish, 1965)."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares @ shares))
