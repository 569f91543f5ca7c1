"""Bradley-Terry strengths from votes on pairs of models, with sandwich errors."""

from typing import Any

import numpy as np
import polars as pl

from polareval._core.arrays import Floats, Mask


def rated_models(wins: Floats) -> Mask:
    """The largest set in which each model beats each other, directly or through others. Only there are strengths finite."""
    from scipy.sparse.csgraph import connected_components

    sets = connected_components(wins > 0, connection="strong")[1]
    sizes = np.bincount(sets)
    votes = np.bincount(sets, ((wins + wins.T) * (sets[:, None] == sets)).sum(axis=1))
    return (sets == np.lexsort((votes, sizes))[-1]) & (sizes.max() > 1)


def _design(pairs: pl.DataFrame, models: int, position: bool) -> Any:
    from scipy import sparse

    rows, ones = np.arange(len(pairs)), np.ones(len(pairs))
    sides = [sparse.csr_array((ones, (rows, pairs[side].to_numpy())), (len(pairs), models)) for side in "ab"]
    return sparse.hstack([sides[0] - sides[1], *[ones[:, None]] * position], format="csr")


def strengths(pairs: pl.DataFrame, models: int, *, position: bool = False) -> tuple[Floats, Floats, Floats]:
    """The strengths about their mean, their covariance, and each model's degrees of freedom.

    `pairs` has `a, b`, the `votes` on them, and the sum and the sum of `squares` of `a`'s `score`; per `group`, if votes
    depend on each other. With `position`, the advantage of `a` follows the strengths.
    """
    from scipy import sparse, special

    totals = pairs.group_by("a", "b").agg(pl.sum("votes", "score")).sort("a", "b")
    design, (votes, score) = _design(totals, models, position), totals.select("votes", "score").to_numpy().T
    values = np.zeros(models + position)
    if position and np.linalg.matrix_rank((design.T @ design).toarray()) < models:
        return values * np.nan, np.outer(values, values) * np.nan, values + 1  # no model changes sides
    for _ in range(200):
        chance = special.expit(design @ values)
        inverse = np.linalg.pinv(
            (design.T @ design.multiply((votes * chance * (1 - chance))[:, None])).toarray(), rtol=1e-11, hermitian=True
        )
        step = inverse @ (design.T @ (score - votes * chance))
        values += step / max(abs(step).max() / 2, 1)
        if abs(step).max() < 1e-10:
            break
    else:  # as when the first position always wins
        values *= np.nan
    design, (votes, score, squares) = (
        _design(pairs, models, position),
        pairs.select("votes", "score", "squares").to_numpy().T,
    )
    chance = special.expit(design @ values)
    if "group" in pairs:
        group = pairs["group"].rank("dense").to_numpy() - 1
        members = sparse.csr_array((np.ones(len(pairs)), (group, np.arange(len(pairs)))))
        slopes, sizes = (
            members @ design.multiply((score - votes * chance)[:, None]),
            members @ abs(design).multiply(votes[:, None]),
        )
        middle, units = slopes.T @ slopes, sizes.sum(axis=0) ** 2 / sizes.power(2).sum(axis=0)
    else:
        residuals = squares - 2 * chance * score + votes * chance**2
        middle, units = design.T @ design.multiply(residuals[:, None]), abs(design).T @ votes
    count = pairs["group"].n_unique() if "group" in pairs else votes.sum()
    correction = np.where(units > 1.5, np.sqrt(count / max(count - 1, 1)), np.nan)
    return values, inverse @ middle.toarray() @ inverse * np.outer(correction, correction), (units - 1).clip(1)
