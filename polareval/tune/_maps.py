"""Maps from one class's scores to its probabilities."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.logistic import expit, fit_logistic

_NEAREST = 2.0**-53  # as near as a Float64 comes to 1
_FLOOR = 1e-12  # added to each probability, as in scikit-learn
_HOTTEST = 5  # the logarithm of the highest temperature, and of one over the lowest
_RESOLUTION = 1e-15  # scores closer than this differ by rounding alone


def _logit(shares: Floats, edge: float) -> Floats:
    return np.log(np.clip(shares, edge, 1 - edge)) - np.log(np.clip(1 - shares, edge, 1 - edge))


def _edge_for(shares: Floats) -> float:
    """How near to 0 and 1 a score counts as being.

    The 0 of a tree's leaf means "rarer than these rows show". Far out on the logit scale it would outweigh every
    other score, so it is put just beyond them.
    """
    distances = np.minimum(shares, 1 - shares)
    if distances.min() > 0:
        return _NEAREST
    return max(_NEAREST, distances[distances > 0].min(initial=1 / len(shares)) / 2)


@dataclass(frozen=True)
class Sigmoid:
    """`expit(intercept + slope * x)`, where x is the logit of a score or, if `edge` is None, the score itself."""

    intercept: float
    slope: float
    edge: float | None

    @classmethod
    def fit(cls, scores: Floats, hits: Floats, weights: Floats, *, on_logit: bool) -> "Sigmoid":
        """Platt's fit (1999). Its targets stop short of 0 and 1, so the optimum is finite whatever the scores."""
        edge = _edge_for(scores) if on_logit else None
        x = scores if edge is None else _logit(scores, edge)
        positives, negatives = weights @ hits, weights @ (1 - hits)
        targets = np.where(hits > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        mass = weights / weights.sum()
        base, centre = np.log(mass @ targets / (mass @ (1 - targets))), mass @ x
        spread = np.sqrt(mass @ (x - centre) ** 2)
        if spread <= 1e-12 * (1 + abs(centre)):  # the scores differ by rounding alone
            return cls(float(base), 0.0, edge)
        height, rise = fit_logistic(np.array([np.ones(len(x)), (x - centre) / spread]), targets, mass, [base, 0.0])
        slope = rise / spread
        return cls(float(height - slope * centre), float(slope), edge)

    def __call__(self, scores: Floats) -> Floats:
        x = scores if self.edge is None else _logit(scores, self.edge)
        return expit(self.intercept + self.slope * x).clip(_NEAREST, 1 - _NEAREST)


@dataclass(frozen=True, eq=False)
class Knots:
    """Straight between its knots, and flat beyond them."""

    scores: Floats
    probabilities: Floats

    @classmethod
    def isotonic(cls, scores: Floats, hits: Floats, weights: Floats) -> "Knots":
        """The rising curve of least squared error."""
        from scipy.optimize import isotonic_regression

        rows = pl.DataFrame({"score": scores, "hits": hits * weights, "weight": weights})
        level = (pl.col("score") / _RESOLUTION).floor()
        tied = rows.group_by(level=level).agg(pl.min("score"), pl.sum("hits", "weight")).sort("score")
        found = isotonic_regression((tied["hits"] / tied["weight"]).to_numpy(), weights=tied["weight"].to_numpy())
        ends = np.union1d(found.blocks[:-1], found.blocks[1:] - 1)
        return cls(tied["score"].to_numpy()[ends], found.x[ends].clip(0, 1))

    @classmethod
    def unchanged(cls) -> "Knots":
        return cls(np.array([0.0, 1.0]), np.array([0.0, 1.0]))

    @classmethod
    def flat(cls, probability: float) -> "Knots":
        return cls(np.zeros(1), np.array([probability]))

    def __call__(self, scores: Floats) -> Floats:
        return np.interp(scores, self.scores, self.probabilities)


@dataclass(frozen=True)
class Temperature:
    """Divides every class's log probability by one number (Guo et al., 2017), so the likeliest class stays the same."""

    temperature: float

    @classmethod
    def fit(cls, shares: Floats, hits: Floats, weights: Floats) -> "Temperature":
        from scipy import optimize, special

        logs = np.log(shares + _FLOOR)
        own = (logs * hits).sum(axis=1)

        def loss(log_inverse: float) -> float:
            return float(weights @ (special.logsumexp(logs * np.exp(log_inverse), axis=1) - own * np.exp(log_inverse)))

        found = optimize.minimize_scalar(loss, bounds=(-_HOTTEST, _HOTTEST), method="bounded", options={"xatol": 1e-9})
        return cls(float(np.exp(-found.x)))

    def __call__(self, shares: Floats) -> Floats:
        from scipy import special

        return special.softmax(np.log(shares + _FLOOR) / self.temperature, axis=1)
