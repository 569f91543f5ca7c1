"""A pointwise band around the ROC curve."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats
from polareval._core.columns import Column, Columns
from polareval._core.frames import Frame
from polareval._core.labels import Label
from polareval._core.options import check_number, check_share, check_whole
from polareval._core.rows import Missing
from polareval._inference import Sample, effective_size, from_resamples, on_resamples, sample_of, wilson, with_keys
from polareval._measuring import WeightedMetric, cell_matrix
from polareval.errors import InputError
from polareval.intervals._binary import two_classes
from polareval.metrics import get

_RESULTS = ("fpr", "tpr", "lower", "upper")
_ROUNDING = 1e-12  # so that 1 - 0.9 reaches a corner of the curve at 0.1


def _grid(fpr: float | Iterable[float] | None) -> Floats:
    if fpr is None:
        return np.arange(101) / 100
    rates = list(fpr) if isinstance(fpr, Iterable) and not isinstance(fpr, str) else [fpr]
    if not rates:
        raise InputError("fpr is empty. List false positive rates from 0 to 1, or leave it out.")
    for rate in rates:
        check_number("fpr", rate, 0, 1)
    return np.array(rates, dtype=np.float64)


def _heights(sample: Sample, grid: Floats, unit: Codes, units: int) -> WeightedMetric:
    """The curve's height at each rate of the grid, as a row per rate."""
    actual, score = sample.table["truth"].to_numpy(), sample.table["0"].to_numpy()
    # A step is a positive's score, or the negatives between two of those. The first and the last are empty.
    tops = np.unique(score[actual])
    step = np.unique(-np.searchsorted(tops, score, "left") - np.searchsorted(tops, score, "right"), return_inverse=True)
    size = len(step[0]) + 2
    matrix = cell_matrix(step[1] + 1 + size * ~actual, 2 * size, unit, units, sample.weights)

    def value(counts: Floats) -> Floats:
        totals = np.ascontiguousarray((matrix @ counts).T, float).reshape(-1, 2, size).cumsum(axis=2)
        tpr, fpr = (totals / totals[:, :, -1:]).transpose(1, 0, 2)
        after = np.array([np.searchsorted(rates, grid + _ROUNDING, "right") for rates in fpr]).clip(1, size - 1)
        x0, x1, y0, y1 = (np.take_along_axis(rates, at, 1) for rates in (fpr, tpr) for at in (after - 1, after))
        along = np.where(x1 == x0, 0, (grid - x0) / (x1 - x0)).clip(0, 1)
        return (y0 + along * (y1 - y0)).T

    return WeightedMetric(value, max(2 * size, len(grid)))


def _band(sample: Sample, grid: Floats, resamples: int, seed: int, level: float) -> pl.DataFrame:
    actual, count = sample.table["truth"].to_numpy(), sample.units[1]
    resampled = on_resamples([_heights(sample, grid, sample.unit, count)], count, resamples, seed)
    heights, units = resampled[:, 0], sample.units_of([actual.view(np.uint8)], 2)
    estimates = replace(
        from_resamples(heights[None], resampled[None], units, paired=False, bounds=(0, 1), plain_scale=True), bias=None
    )
    (lower,), (upper,) = estimates.intervals(level)
    if not np.isnan(estimates.errors).any():
        weights = np.ones(len(actual)) if sample.weights is None else sample.weights
        positives, negatives = effective_size(weights[actual]), effective_size(weights[~actual])
        # Resamples spread too little near a height of 0 or 1, so the band is never narrower than Wilson's interval.
        low, high = wilson(heights, np.where(estimates.flat[0], units.sizes[0, 0, 1], positives), level)
        # Where the true threshold may well lie beyond every negative seen, the rows give no bound on that side.
        lower = np.where((1 - grid) ** negatives > (1 - level) / 2, 0, np.fmin(lower, low))
        upper = np.where(grid**negatives > (1 - level) / 2, 1, np.fmax(upper, high))
    return pl.DataFrame(dict(zip(_RESULTS, (grid, heights, lower, upper), strict=True)), nan_to_null=True)


def roc(
    frame: Frame,
    truth: Column,
    score: Column,
    *,
    fpr: float | Iterable[float] | None = None,
    resamples: int = 1000,
    positive: Label | None = None,
    weight: Column | None = None,
    by: Columns = None,
    group: Columns = None,
    seed: int = 0,
    level: float = 0.95,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """How sure the ROC curve is: its height at fixed false positive rates, with a pointwise bootstrap band.

    Arguments:
        score: The column of scores. Higher means more likely positive.
        fpr: The false positive rate, or rates, at which to read the curve, from 0 to 1. None is 0, 0.01, ..., 1.
        resamples: How often the rows or groups are resampled, 2 or more.
        group: A column or a list that marks rows which belong together. Whole groups are resampled. None takes the rows
            to be independent.
        seed: Fixes the resamples.
        level: How often the band holds the true curve at one rate, not at all rates at once.

    Returns:
        A row per rate, in the order given, with `fpr, tpr, lower, upper`. Across tied scores the curve is a straight
            line. `tpr` is null with one class, and the bounds are null when over a quarter of the resamples lack a
            class.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"ill": [0, 0, 1, 0, 1, 1] * 20, "marker": [1, 2, 3, 4, 5, 6] * 20})
        >>> pe.intervals.roc(frame, "ill", "marker", fpr=[0.1, 0.5])["tpr"].round(2).to_list()
        [0.67, 1.0]
    """
    check_whole("resamples", resamples, 2)
    check_share("level", level)
    grid = _grid(fpr)
    sample, slices = sample_of(
        frame,
        truth,
        [score],
        get("roc_auc"),
        positive=positive,
        by=by,
        missing=missing,
        results=_RESULTS,
        weight=weight,
        group=group,
    )
    bands = pl.concat(_band(rows, grid, resamples, seed, level) for rows in two_classes(sample, truth, score).slices())
    return slices.restore(with_keys(bands, sample.slice_keys).lazy()).collect()
