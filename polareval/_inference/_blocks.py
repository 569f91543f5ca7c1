"""Estimates of rows that were streamed. Each row's terms or influence were summed into one of many random blocks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats, Mask
from polareval._core.labels import Label
from polareval._inference._bootstrap import from_resamples, on_resamples
from polareval._inference._estimates import Estimates
from polareval._inference._influence import Units, from_influence
from polareval._inference._rows import named_test
from polareval._inference._time import cosines_for, time_blocks
from polareval._measuring import (
    PLACEMENTS,
    Formula,
    ScorePass,
    ScoreRanks,
    WeightedMetric,
    class_correction,
    options_of,
)
from polareval.metrics import Metric, get

BLOCKS = 2048  # a standard error from so many is within about 2% of that from the rows
Sums = Mapping[str, Floats]
"""The arrays of one way to slice the rows, by name.

Under a metric's `sums_name` lie its totals per model, slice, block and place. `squares_name` has the same for the
squared weights of the rows, in one block, and `discordant_name` what `discordant_counts` gives. Under a placement's
name lies the influence of the negatives and of the positives, laid out likewise; its values per model and slice are
under `values_name`. `ROWS` has the number of rows per slice and block.
"""
ROWS = "rows"


def squares_name(name: str) -> str:
    return f"{name}: squares"


def values_name(name: str) -> str:
    return f"{name}: values"


def discordant_name(name: str, formula: Formula) -> str:
    return f"{name}: discordant {np.flatnonzero(formula.right).tolist()}"  # type: ignore[arg-type]


def summed_name(metric: Metric, positive: Label | None) -> str | None:
    """What the metric's arrays are kept under, if it can be streamed."""
    options = options_of(metric, positive)
    if placement := metric.form.placement(options):
        return placement[0].name if positive is not None and not options.average else None
    return metric.form.sums_name(options)


class BlockWalk:
    """One model's placements in some slices, summed per block and class, as its scores come from the highest down."""

    def __init__(self, slices: int) -> None:
        self._slices, self._walk = slices, ScorePass(slices)
        self._mass, *self._credits = np.zeros((1 + len(PLACEMENTS), slices * BLOCKS * 2))

    def take(self, scores: Floats, place: Codes, weight: Floats | None) -> None:
        """Rows by falling score, all lower than those before. `place` numbers their slice, block and class."""
        if not len(scores):
            return
        group, size = place // (2 * BLOCKS) if self._slices > 1 else None, len(self._mass)
        ranks = ScoreRanks.of((place & 1).astype(bool), pl.Series(scores), np.arange(len(scores)), group, self._slices)
        self._walk.enter(cell := ranks.cell, ranks.lengths, weight)
        self._mass += np.bincount(place, weight, size)
        for total, placement in zip(self._credits, PLACEMENTS, strict=True):
            credit = np.column_stack(placement.credits(self._walk)).take(cell)
            total += np.bincount(place, credit if weight is None else credit * weight, size)

    @np.errstate(divide="ignore", invalid="ignore")
    def sums(self) -> dict[str, Floats]:
        """The model's part of the placements' `Sums`."""
        found, shape = dict[str, Floats](), (self._slices, BLOCKS, 2)
        for total, placement in zip(self._credits, PLACEMENTS, strict=True):
            values, scale, offset = placement.solve({name: own[:, None] for name, own in self._walk.totals.items()})
            influence = total.reshape(shape) * scale + self._mass.reshape(shape) * offset
            found |= {values_name(placement.name): values, placement.name: np.nan_to_num(influence, posinf=0, neginf=0)}
        return found


def _units(sums: Sums, name: str, strata: Codes, counting: int, grouped: bool, cosines: Floats | None) -> Units:
    totals, count = sums[name], np.count_nonzero(sums[ROWS], axis=1)

    def sizes(members: Mask) -> Floats:
        mass = totals @ members
        squares = mass**2 if grouped else sums.get(squares_name(name), totals) @ members
        return (mass.sum(axis=2) ** 2 / np.maximum(squares.sum(axis=2), 1e-300)).swapaxes(0, 1)

    effective = np.minimum(sizes((np.arange(len(strata)) < counting)[:, None])[:, 0, 0], count)
    starts = np.arange(len(count)) * totals.shape[2]
    return Units(
        starts, count.astype(float), effective, sizes(strata[:, None] == np.arange(strata.max() + 1)), grouped, cosines
    )


def _in_stretches(sums: Sums, cosines: Floats, metric: Metric, positive: Label | None) -> Sums:
    """With each slice's filled blocks first and, for a metric that is resampled, merged into a few."""
    name, options, filled = str(summed_name(metric, positive)), options_of(metric, positive), sums[ROWS] > 0
    place, count = (filled.cumsum(axis=1) - 1).clip(0), filled.sum(axis=1, keepdims=True)
    if not metric.form.ranks and not metric.form.on_totals(options, sums[name].shape[-1]).smooth:
        place = time_blocks(place, count, cosines[:, None])
    moved = dict(sums)
    at: Any = np.arange(len(place))[:, None], place
    for key in {ROWS, name, str(summed_name(get("accuracy"), positive))} & set(sums):
        moved[key] = np.zeros_like(sums[key])
        np.add.at(moved[key], (slice(None),) * (key != ROWS) + at, sums[key])
    return moved


def block_values(sums: Sums, metric: Metric, positive: Label | None) -> Floats:
    """Per slice and model."""
    name, options = summed_name(metric, positive), options_of(metric, positive)
    assert name is not None
    if placement := metric.form.placement(options):
        return sums[values_name(name)].T * placement[1][0] + placement[1][1]
    totals = sums[name].sum(axis=2)
    formula = metric.form.on_totals(options, totals.shape[-1])
    return formula.values(totals.reshape(-1, totals.shape[-1])).reshape(totals.shape[:2]).T


def _resampled(totals: Floats, formula: Formula, seed: int) -> Floats:
    """One slice's values on resamples of the blocks that hold rows."""
    totals = totals[:, totals[0].any(axis=1)]
    each = [WeightedMetric(lambda counts, own=own: formula.values(counts.T @ own), len(own.T)) for own in totals]  # type: ignore[misc]
    return on_resamples(each, totals.shape[1], 1_000, seed)


@np.errstate(divide="ignore", invalid="ignore")
def block_estimates(
    sums: Sums,
    metric: Metric,
    positive: Label | None,
    *,
    paired: bool,
    grouped: bool,
    plain: bool,
    inflation: float,
    times: int = 0,
    most_cosines: int | None = None,
) -> Estimates:
    """`plain` says that this is one test set of independent rows that weigh the same.

    With `times`, the blocks are stretches of that many distinct times, in their order.
    """
    cosines = None
    if times:
        filled = np.count_nonzero(sums[ROWS], axis=1)
        cosines = np.minimum(cosines_for(filled * max(times / BLOCKS, 1), most_cosines), filled - 1)
        sums, grouped = _in_stretches(sums, cosines, metric, positive), True
    name, options, values = (
        summed_name(metric, positive),
        options_of(metric, positive),
        block_values(sums, metric, positive),
    )
    assert name is not None
    totals, shared = sums[name], dict[str, Any](paired=paired, inflation=inflation)
    if placement := metric.form.placement(options):
        cells = summed_name(get("accuracy"), positive)
        assert cells is not None
        of_positives = metric.form.trials == "positives"
        units = _units(sums, cells, np.array([0, -1, 0, -1] if of_positives else [1, 0, 1, 0]), 4, grouped, cosines)
        if not (grouped or of_positives):
            totals = totals * class_correction(units.sizes).swapaxes(0, 1)[:, :, None]
        influence = totals.sum(axis=-1).reshape(len(totals), -1) * placement[1][0]
        found = from_influence(
            values, influence, units, test="paired_t", unbiased=not (grouped or of_positives), **shared
        )
    else:
        formula = metric.form.on_totals(options, totals.shape[-1])
        units = _units(sums, name, formula.strata, formula.counting, grouped, cosines)
        if formula.smooth:
            _, slopes, unseen = formula.linearised(totals.sum(axis=2), units.sizes.swapaxes(0, 1))
            influence = np.einsum("msbt,mst->msb", totals, slopes).reshape(len(totals), -1)
            discordant = sums.get(discordant_name(name, formula)) if plain and formula.right is not None else None
            unseen = None if unseen is None else unseen.swapaxes(1, 2)
            found = from_influence(
                values, influence, units, test="paired_t", unseen=unseen, discordant=discordant, **shared
            )
        else:
            resampled = np.array([_resampled(own, formula, 0) for own in totals.swapaxes(0, 1)])
            found = from_resamples(values, resampled, units, **shared)
    found = named_test(found, metric, plain=plain, grouped=grouped, two_classes=True)
    if times and found.test != "bootstrap":
        found = replace(found, test="time_t")
    if placement and not of_positives:  # of an AUC, only that of a constant score has no spread at one half
        found = replace(found, certain=found.flat & (sums[values_name(name)].T == 0.5))
    return found
