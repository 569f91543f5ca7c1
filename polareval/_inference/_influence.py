"""The first source of estimates: each unit's influence. A variance is the sum of its squares."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polareval._core.arrays import Codes, Floats, Mask
from polareval._inference._estimates import Estimates, Spread
from polareval._inference._time import project

_CACHED = 100_000  # numbers that stay in the processor's cache
_FEW_GROUPS = 6
ONE_UNIT = 1.5  # an effective size under this is a single unit, which shows no spread


@dataclass(frozen=True, eq=False)
class Units:
    """The independent units of some slices, which follow each other from `starts`.

    Units of unequal weight count as fewer (Kish, 1965): `effective` per slice, and `sizes` per slice, model and set of
    rows that the metric rests on.
    """

    starts: Codes
    count: Floats
    effective: Floats
    sizes: Floats
    grouped: bool
    cosines: Floats | None = None  # per slice, if the units are times

    @property
    def trials(self) -> Floats:
        return np.fmin.reduce(np.where(self.sizes > 0, self.sizes, np.nan), axis=-1)

    @property
    def most_degrees(self) -> Floats:
        """Per slice and model, Satterthwaite's degrees of freedom if the units of every set varied alike."""
        parts = np.where(self.sizes > 0, 1 / self.sizes, 0)
        degrees = parts.sum(axis=-1) ** 2 / (parts**2 / np.fmax(self.sizes - 1, 1)).sum(axis=-1)
        # A handful of groups whose effects are skewed, as those on a loss are, need a wider t than normal ones.
        spent = np.where(self.grouped & (self.effective <= _FEW_GROUPS), 1.5, 1)
        return np.fmin(degrees, (self.effective - spent)[:, None]).clip(1)


def _power_sums(values: Floats, starts: Codes) -> Floats:
    """Per row and slice, the sums of the squares and of the fourth powers. It overwrites `values`."""
    squares = np.square(values, out=values)
    if len(starts) == 1:
        return np.array([squares.sum(axis=1), np.einsum("ij,ij->i", squares, squares)])[..., None]
    return np.array([np.add.reduceat(squares, starts, axis=1), np.add.reduceat(np.square(squares), starts, axis=1)])


def power_sums(influence: Floats | list[Floats], starts: Codes, paired: bool) -> list[Floats]:
    """Those two sums per slice and model and, if `paired`, per slice and two models for their difference."""
    models, size = len(influence), len(influence[0])
    sums, width = np.zeros((2, len(starts), models, models if paired else 1)), max(_CACHED // models, 2_000)
    for first in range(0, size, width):
        piece = np.array([row[first : first + width] for row in influence])
        low, high = starts.searchsorted(first, "right") - 1, starts.searchsorted(first + width)
        own, within = sums[:, low:high], (starts[low:high] - first).clip(0)
        for i in range(models - 1 if paired else 0):
            own[:, :, i, i + 1 :] += _power_sums(piece[i] - piece[i + 1 :], within).swapaxes(1, 2)
        own[:, :, np.arange(models), np.arange(models) * paired] += _power_sums(piece, within).swapaxes(1, 2)
    if not paired:
        return [sums[..., 0]]
    pairs = np.triu(sums, 1)
    return [np.diagonal(sums, axis1=2, axis2=3), pairs + pairs.swapaxes(2, 3)]


@np.errstate(divide="ignore", invalid="ignore")
def from_influence(
    values: Floats,
    influence: Floats,
    units: Units,
    *,
    paired: bool,
    unbiased: bool = False,
    inflation: float = 1,
    instability: list[Floats] | None = None,
    **known: Any,
) -> Estimates:
    """`influence` has a row per model and a column per unit, and is overwritten. `known` are fields of `Estimates`.

    Fitted models vary with their training rows too, which at most multiplies the variance by `inflation`. Where
    repeats show that `instability`, of each model and of each difference, it is added in place of that.
    """
    scale = np.ldexp(1.0, np.frexp(np.nan_to_num(max(influence.max(), -influence.min())))[1])
    if not 1e-30 < scale < 1e30:  # or fourth powers would leave the range of a float
        influence /= scale
    else:
        scale = np.float64(1)
    if units.cosines is not None:
        project(influence, units.starts, units.count.astype(np.intp), units.cosines)
    cosines = np.zeros((len(values), 1)) if units.cosines is None else units.cosines[:, None]
    sums, count, most = power_sums(influence, units.starts, paired), units.count[:, None], units.most_degrees
    correction = np.where(
        units.effective[:, None] < ONE_UNIT, np.nan, np.where(unbiased | (cosines > 0), 1, count / (count - 1))
    )
    correction = np.where(np.isnan(values), np.nan, correction)
    spreads = []
    for place, (squares, fourths) in enumerate(sums):
        if place:  # that of the pairs
            count, most, correction = count[..., None], of_pairs(most, np.minimum), of_pairs(correction, np.maximum)
            cosines = cosines[..., None]
        # A few units with much of the influence give few degrees of freedom, since the variance rests on them.
        degrees = 2 * squares**2 / (fourths - squares**2 / count).clip(0)
        variance = squares * scale**2
        added = (
            variance * (inflation - 1)
            if instability is None
            else np.minimum(variance * (inflation - 1), instability[place])
        )
        spreads.append(
            Spread((variance + added) * correction, np.fmin(np.where(cosines > 0, cosines, degrees.clip(2)), most))
        )
    pairs = spreads[1] if paired else None
    return Estimates(
        values=values, own=spreads[0], pairs=pairs, units=units.count, trials=units.trials, inflation=inflation, **known
    )


def of_pairs(values: NDArray[Any], combine: Any) -> NDArray[Any]:
    """From an array per slice and model, one per slice and two models."""
    return combine(values[:, :, None], values[:, None, :])


def discordant_counts(right: Mask, starts: Codes) -> Floats:
    """Per slice and two models, the rows that one of them gets right and the other does not."""
    dtype: Any = np.float32 if right.shape[1] < 2**24 else np.float64  # either counts exactly
    pieces = (right[:, start:stop].astype(dtype) for start, stop in pairwise([*starts, right.shape[1]]))
    both: Floats = np.array([np.matmul(piece, piece.T) for piece in pieces], np.float64)
    return of_pairs(np.diagonal(both, axis1=1, axis2=2), np.add) - 2 * both
