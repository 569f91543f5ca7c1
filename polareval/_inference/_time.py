"""Errors that persist along time: influence is summed per time, and projected on cosines (Lazarus et al., 2018)."""

from dataclasses import replace

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats
from polareval._inference._estimates import Estimates, Spread

FEW_TIMES = 20  # under which each time is a cluster
_MOST_COSINES = 512  # a quarter of the blocks of streamed rows


def cosines_for(times: Floats, most: int | None = None) -> Floats:
    """How many cosines serve that many distinct times; 0 where each time is a cluster instead."""
    count = np.round(0.4 * times ** (2 / 3)).clip(1, most or _MOST_COSINES)
    return np.where(times >= (FEW_TIMES if most is None else 3), count, 0)


def time_codes(times: pl.Series) -> pl.Series:
    """Whole numbers from 0 that rise with the time."""
    codes = times.to_physical() if times.dtype.is_temporal() or times.dtype.is_integer() else times.rank("dense")
    return (codes.cast(pl.Int64) - codes.min()).alias("time")


def time_blocks(place: Codes, times: Floats, cosines: Floats) -> Codes:
    """For resampling: each time's stretch, of as many as give the cosines' degrees of freedom. All is per row."""
    return np.where(cosines > 0, place * (cosines + 1) // times, place).astype(np.intp)


def project(influence: Floats, starts: Codes, times: Codes, cosines: Floats) -> None:
    """Replace each slice's sums per time by their projections, scaled so that their squares add up to the variance."""
    from scipy import fft

    for size, count in np.unique(np.column_stack([times, cosines])[cosines > 0].astype(int), axis=0):
        places = starts[(times == size) & (cosines == count), None] + np.arange(size)
        projections = fft.dct(influence[:, places], norm="ortho")[..., 1 : count + 1]
        influence[:, places] = 0
        influence[:, places[:, :count]] = projections * np.sqrt(size / count)


def _both_ways(groups: Spread, times: Spread, rows: Spread) -> Spread:
    variance = np.maximum(groups.variance + times.variance - rows.variance, np.maximum(groups.variance, times.variance))
    # Each has the rows' own noise in it. Only what the groups add to that rests on their number.
    parts = (times.variance, times.degrees_of_freedom), (variance - times.variance, groups.degrees_of_freedom)
    degrees = variance**2 / sum(part**2 / own for part, own in parts)
    return Spread(variance, np.fmin(degrees, np.maximum(groups.degrees_of_freedom, times.degrees_of_freedom)))


@np.errstate(divide="ignore", invalid="ignore")
def two_way(groups: Estimates, times: Estimates, rows: Estimates) -> Estimates:
    """For rows that depend on their group and on their time (Cameron, Gelbach and Miller, 2011)."""
    pairs = groups.pairs and times.pairs and rows.pairs and _both_ways(groups.pairs, times.pairs, rows.pairs)
    return replace(groups, own=_both_ways(groups.own, times.own, rows.own), pairs=pairs, test="two_way_t")


def persists(sums: Floats) -> bool:
    """Whether losses, or their differences, are autocorrelated at p < 0.01. `sums` has a row per model and a column per time.

    Each series is tested at lag 1 and on its slow cosines, by ranks, so that an outlier neither makes nor hides a pattern.
    """
    from scipy import fft, special

    best = np.argmin(sums.sum(axis=1))
    series = np.vstack([sums, np.delete(sums, best, axis=0) - sums[best]])
    ranks = pl.DataFrame(series.T).select(pl.all().rank()).to_numpy().T
    ranks, times = ranks - ranks.mean(axis=1, keepdims=True), sums.shape[1]
    if not (varies := ranks.any(axis=1)).any():
        return False
    ranks = ranks[varies] / np.sqrt(np.square(ranks[varies]).sum(axis=1, keepdims=True))
    neighbours = special.ndtr(-((ranks[:, 1:] * ranks[:, :-1]).sum(axis=1) + 1 / times) * np.sqrt(times))
    count = int(cosines_for(np.array(times)))
    share = np.square(fft.dct(ranks, norm="ortho")[:, 1 : count + 1]).sum(axis=1)
    slow = special.betaincc(count / 2, (times - 1 - count) / 2, share.clip(0, 1))
    return bool(np.minimum(neighbours, slow).min() * 2 * len(ranks) < 0.01)
