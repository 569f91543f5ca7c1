"""Logistic regression of the outcome on the logit of its predicted probability (Cox, 1958)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polareval._core.arrays import Floats

_STEPS = 200
_HALVINGS = 60


@dataclass(frozen=True, eq=False)
class Coefficient:
    """`influence` is each row's part in the estimate's error; `variance` holds if the model does and weights are 1."""

    estimate: float
    variance: float
    influence: Floats


def _last_coefficient(estimate: float, terms: Floats, fitted: Floats, actual: Floats, weight: Floats) -> Coefficient:
    inverse = np.linalg.inv((terms * weight * fitted * (1 - fitted)) @ terms.T)
    return Coefficient(estimate, inverse[-1, -1], inverse[-1] @ terms * weight * (actual - fitted))


def intercept(logit: Floats, actual: Floats, weight: Floats) -> Coefficient:
    """The shift of every logit that makes the expected positives equal the observed ones. It needs both classes."""
    from scipy import special

    # Newton's method within a bracket. Every report needs this, and scipy.optimize is slow to load.
    overall = np.log(weight @ actual) - np.log(weight @ (1 - actual))
    low, high, shift = overall - logit.max() - 1, overall - logit.min() + 1, overall - logit.mean()
    for _ in range(_STEPS):
        fitted = special.expit(logit + shift)
        excess, rise = weight @ (fitted - actual), weight @ (fitted * (1 - fitted))
        low, high = (low, shift) if excess > 0 else (shift, high)
        if abs(excess) <= 1e-13 * rise or high - low <= 1e-13:
            break
        shift = shift - excess / rise if abs(excess) < rise * (high - low) / 2 else (low + high) / 2
    return _last_coefficient(shift, np.ones((1, len(logit))), special.expit(logit + shift), actual, weight)


def separates(logit: Floats, is_positive: NDArray[np.bool_]) -> bool:
    """Whether the classes meet in one score at most. The likelihood then rises without end as the slope does."""
    high, low = logit[is_positive], logit[~is_positive]
    return bool(min(high.max() - low.min(), low.max() - high.min()) <= 1e-9)


def slope(logit: Floats, actual: Floats, weight: Floats) -> Coefficient:
    """The factor on the logit in a fit with a free intercept, by Newton's method. The classes must overlap."""
    from scipy import special

    terms = np.array([np.ones(len(logit)), logit - np.median(logit)])

    def loss(coefficients: Floats) -> float:
        return float(weight @ np.logaddexp(0, (1 - 2 * actual) * (coefficients @ terms)))

    coefficients = np.array([special.logit(np.average(actual, weights=weight)), 0.0])
    for _ in range(_STEPS):
        fitted, before = special.expit(coefficients @ terms), loss(coefficients)
        gradient = terms @ (weight * (actual - fitted))
        step = np.linalg.solve((terms * weight * fitted * (1 - fitted)) @ terms.T, gradient)
        if step @ gradient <= 1e-13 * before:
            coefficients += step
            break
        for _ in range(_HALVINGS):
            if loss(coefficients + step) <= before:
                break
            step /= 2
        coefficients += step
    return _last_coefficient(coefficients[1], terms, special.expit(coefficients @ terms), actual, weight)
