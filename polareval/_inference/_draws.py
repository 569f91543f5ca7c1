"""Draws from the estimates' joint distribution: how often each model comes out best, and the luck of the winner."""

import numpy as np

from polareval._core.arrays import Codes, Floats
from polareval._core.random import Stream
from polareval._inference._estimates import Estimates

_TIE = 1e-12  # values that differ by less than this share are equal


def _moves(estimates: Estimates, models: Codes, count: int, seed: int) -> Floats | None:
    """Normal draws of how far each model moves against the mean of all, with the variances of the tests.

    The second half mirrors the first, so every model's moves average exactly 0.
    """
    from scipy import special

    assert estimates.pairs is not None
    variances = estimates.pairs.variance[0][np.ix_(models, models)]
    if np.isnan(variances).any():
        return None
    centring = np.eye(len(models)) - 1 / len(models)
    spreads, directions = np.linalg.eigh(-centring @ variances @ centring / 2)
    # The symmetric root does not depend on the signs that the solver gives to the directions.
    root = directions * np.sqrt(np.where(spreads > _TIE * spreads.max(), spreads, 0)) @ directions.T
    shares = Stream.of(seed, "draws").uniform(len(models) * -(-count // 2)).clip(1e-300)
    half = root @ special.ndtri(shares.reshape(len(models), -1))
    return np.hstack([half, -half])


def _wins(merits: Floats) -> Floats:
    """Each model's share of each draw's win."""
    top = merits.max(axis=0)
    best = merits >= top - _TIE * np.maximum(abs(top), np.ptp(merits))
    return best / best.sum(axis=0)


def best_shares(estimates: Estimates, models: Codes, merits: Floats, count: int, seed: int) -> Floats:
    """The share of draws that each of these models wins. `merits` are their values, turned so that higher is better."""
    from scipy import special

    if len(models) == 1 or (moves := _moves(estimates, models, count, seed)) is None:
        return np.ones(1) if len(models) == 1 else merits * np.nan
    assert estimates.pairs is not None
    degrees = np.median(
        estimates.pairs.degrees_of_freedom[0, models[merits.argmax()], np.delete(models, merits.argmax())]
    )
    if np.isfinite(degrees):
        shares = Stream.of(seed, "scales").uniform(moves.shape[1]).clip(1e-300)
        moves *= np.sqrt(degrees / special.chdtri(degrees, shares))
    return _wins(merits[:, None] + moves).mean(axis=1)


def expected_merit(estimates: Estimates, models: Codes, merits: Floats, slack: float, count: int, seed: int) -> float:
    """What the chosen model would score on new rows. It is the first within `slack` of the best.

    The choice is made on each draw, and scored on the rows that such a resample would leave out (Tsamardinos,
    Greasidou and Borboudakis, 2018). On average those move as far as the resample does, the other way.
    """
    if len(models) == 1 or (moves := _moves(estimates, models, count, seed)) is None:
        return float(merits[0]) if len(models) == 1 else np.nan
    drawn = merits[:, None] + moves
    chosen = (drawn >= drawn.max(axis=0) - slack).argmax(axis=0)
    return float((merits[chosen] - moves[chosen, np.arange(len(chosen))]).mean())
