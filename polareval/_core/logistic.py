"""The one logistic regression: for the calibration intercept and slope (Cox, 1958), and for Platt's scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polareval._core.arrays import Floats

_STEPS = 200
_HALVINGS = 1_100  # enough to bring any finite step down


@dataclass(frozen=True, eq=False)
class Coefficient:
    """`influence` is each row's part in the estimate's error; `variance` holds if the model does and weights are 1."""

    estimate: float
    variance: float
    influence: Floats


def expit(odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -odds))


def fit_logistic(terms: Floats, targets: Floats, weight: Floats, start: Sequence[float], offset: Any = 0.0) -> Floats:
    """The coefficients of the rows of `terms`, by Newton's method with halved steps. The optimum must be finite."""

    def loss(coefficients: Floats) -> float:
        odds = coefficients @ terms + offset
        return float(weight @ (np.logaddexp(0, -abs(odds)) + np.where(odds > 0, 1 - targets, -targets) * odds))

    coefficients = np.array(start, dtype=float)
    for _ in range(_STEPS):
        fitted, before = expit(coefficients @ terms + offset), loss(coefficients)
        gradient = terms @ (weight * (targets - fitted))
        curvature = (terms * weight * fitted * (1 - fitted)) @ terms.T
        step = np.linalg.solve(
            curvature + 1e-15 * weight.sum() * np.eye(len(terms)) * (curvature.trace() == 0), gradient
        )
        if step @ gradient <= 1e-13 * before:
            return coefficients + step
        for _ in range(_HALVINGS):
            if loss(coefficients + step) <= before:
                break
            step /= 2
        coefficients += step
    return coefficients


def _last_coefficient(
    terms: Floats, actual: Floats, weight: Floats, start: Sequence[float], offset: Any = 0.0
) -> Coefficient:
    coefficients = fit_logistic(terms, actual, weight, start, offset)
    fitted = expit(coefficients @ terms + offset)
    inverse = np.linalg.inv((terms * weight * fitted * (1 - fitted)) @ terms.T)
    return Coefficient(coefficients[-1], inverse[-1, -1], inverse[-1] @ terms * weight * (actual - fitted))


def _overall_odds(actual: Floats, weight: Floats) -> float:
    return float(np.log(weight @ actual) - np.log(weight @ (1 - actual)))


def intercept(logit: Floats, actual: Floats, weight: Floats) -> Coefficient:
    """The shift of every logit that makes the expected positives equal the observed ones. It needs both classes."""
    start = _overall_odds(actual, weight) - float(np.median(logit))
    return _last_coefficient(np.ones((1, len(logit))), actual, weight, [start], logit)


def separates(logit: Floats, is_positive: NDArray[np.bool_]) -> bool:
    """Whether the classes meet in one score at most. The likelihood then rises without end as the slope does."""
    high, low = logit[is_positive], logit[~is_positive]
    return bool(min(high.max() - low.min(), low.max() - high.min()) <= 1e-9)


def slope(logit: Floats, actual: Floats, weight: Floats) -> Coefficient:
    """The factor on the logit in a fit with a free intercept. The classes must overlap."""
    terms = np.array([np.ones(len(logit)), logit - np.median(logit)])
    return _last_coefficient(terms, actual, weight, [_overall_odds(actual, weight), 0.0])
