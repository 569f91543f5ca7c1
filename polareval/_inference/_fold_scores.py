"""The third source of estimates, on request: a score per fold, with Nadeau and Bengio's (2003) corrected t."""

import math

import numpy as np

from polareval._core.arrays import Floats, Mask
from polareval._inference._differences import difference_of
from polareval._inference._estimates import Estimates, Spread


@np.errstate(divide="ignore", invalid="ignore")
def _corrected_mean(scores: Floats, test_train_ratio: float) -> tuple[Floats, Floats, Floats]:
    """Over the last axis, without its NaN: the mean, its variance and the degrees of freedom."""
    count = np.count_nonzero(~np.isnan(scores), axis=-1)
    mean = np.nansum(scores, axis=-1) / count
    degrees = np.where(count > 1, count - 1, np.nan)
    return mean, (1 / count + test_train_ratio) * np.nansum((scores - mean[..., None]) ** 2, axis=-1) / degrees, degrees


def from_fold_scores(
    scores: Floats, test_train_ratio: float, *, paired: bool = True, bounds: tuple[float, float] = (-math.inf, math.inf)
) -> Estimates:
    """`scores` is per slice, model and fold. A model that lacks a score which another has is in no pair."""
    values, *own = _corrected_mean(scores, test_train_ratio)
    pairs = None
    if paired:
        whole = np.where(is_complete(scores)[..., None], scores, np.nan)
        rows = [
            _corrected_mean(difference_of(whole[:, i : i + 1], whole), test_train_ratio) for i in range(len(values.T))
        ]
        pairs = Spread(*np.array(rows).transpose(1, 2, 0, 3)[1:])
    return Estimates(
        values=values,
        own=Spread(*own),
        pairs=pairs,
        test="corrected_t",
        units=(~np.isnan(scores)).any(axis=1).sum(axis=-1),
        trials=values * np.nan,
        bounds=bounds,
        plain_scale=True,
    )


def is_complete(scores: Floats) -> Mask:
    """Per slice and model, whether it has a score on every fold on which any model has one."""
    scored = ~np.isnan(scores)
    return (scored == scored.any(axis=1, keepdims=True)).all(axis=-1)
