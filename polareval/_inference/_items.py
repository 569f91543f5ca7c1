"""Estimates of a mean score over items. Where a model lacks an item, a fit of model plus item fills the hole."""

from dataclasses import replace
from typing import Any

import numpy as np

from polareval._core.arrays import Codes, Floats, Mask
from polareval._inference._estimates import Estimates, Spread
from polareval._inference._influence import ONE_UNIT, discordant_counts, from_influence, of_pairs
from polareval._inference._sample import Sample
from polareval._measuring import UNSEEN_ROWS


def linked_sets(seen: Mask) -> Codes:
    """Numbers the sets of models that shared items link, directly or through other models."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(seen.astype(np.float32) @ seen.T > 0, directed=False)[1]


def _adjusted(scores: Floats, weights: Floats, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Each model's mean had it taken every item, and each item's influence on that. All the models are linked.

    The fit is by least squares. The items' effects are eliminated, which leaves one equation per model.
    """
    seen, known = ~np.isnan(scores), np.nan_to_num(scores)
    (models, items), takers = seen.shape, seen.sum(axis=0)
    # The equations fix only differences. The added constant makes the models' effects sum to 0.
    inverse = np.linalg.inv(np.diag(seen.sum(axis=1)) - (seen / takers) @ seen.T + items / models)
    item_means = known.sum(axis=0) / takers
    ability = inverse @ ((known - item_means) * seen).sum(axis=1)
    fitted = ability[:, None] + item_means - ability @ seen / takers
    follows_fit, shares = ~seen, weights / weights.sum()
    means, low, high = np.where(seen, known, fitted) @ shares, np.nanmin(scores), np.nanmax(scores)
    if np.isinf(bounds).all() and ((means < low) | (means > high)).any():  # as of percentages, whose range is not known
        bounds = (low, high)
    fills = (fitted * follows_fit).sum(axis=1) / follows_fit.sum(axis=1)
    if ((fills < bounds[0]) | (fills > bounds[1])).any():
        # No scores on the items that it lacks could give some model its mean, so each fill is kept in range.
        follows_fit &= (fitted > bounds[0]) & (fitted < bounds[1])
        filled = np.where(seen, known, fitted.clip(*bounds))
    else:
        filled = np.where(seen, known, fitted)
    means, moving = filled @ shares, follows_fit * shares
    slopes = np.diag(moving.sum(axis=1)) - moving @ (seen / takers).T
    return means, (filled - means[:, None]) * shares + slopes @ inverse @ ((known - fitted) * seen)


def _means(
    scores: Floats, weights: Floats, starts: Codes, bounds: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """For the items from each of `starts` on: each model's mean, the influence on that, and the set that it is linked to."""
    seen, items = ~np.isnan(scores), np.diff(starts, append=scores.shape[1])
    mass = np.add.reduceat(weights, starts)
    values = np.add.reduceat(scores * weights, starts, axis=1) / mass
    influence, sets = (scores - values.repeat(items, axis=1)) * (weights / mass.repeat(items)), np.zeros(values.shape)
    for place in np.flatnonzero(np.isnan(values).any(axis=0)):
        own = np.arange(starts[place], starts[place] + items[place])
        influence[:, own], sets[:, place] = 0, linked_sets(seen[:, own])
        for models in (np.flatnonzero(sets[:, place] == number) for number in np.unique(sets[:, place])):
            if len(taken := own[seen[np.ix_(models, own)].any(axis=0)]):
                block = np.ix_(models, taken)
                values[models, place], influence[block] = _adjusted(scores[block], weights[taken], bounds)
    return values, influence, sets


def _over_tasks(
    sample: Sample, scores: Floats, weights: Floats, bounds: tuple[float, float]
) -> tuple[Floats, Floats, Floats, Floats | None]:
    """The same per slice, where the tasks are fixed and only the items within them vary. Last comes `Estimates.unseen`."""
    task = sample.table["task"].to_numpy()
    starts = np.union1d(sample.starts, np.flatnonzero(task[1:] != task[:-1]) + 1)
    values, influence, sets = _means(scores, weights, starts, bounds)
    first, items, slices = starts.searchsorted(sample.starts), np.diff(starts, append=len(task)), sample.slice[starts]
    shares = np.add.reduceat(weights, starts) / np.add.reduceat(weights, sample.starts)[slices]
    whole = np.add.reduceat(values * shares, first, axis=1)
    # A task of one item shows no spread of its own, so it gets that about the mean of all.
    influence[:, starts[items == 1]] = (values - whole[:, slices])[:, items == 1]
    correction = 1 if sample.grouped else np.sqrt(items / (items - 1).clip(1))
    # Two models are linked in a slice if they are in each of its tasks.
    sets = np.column_stack(
        [np.unique(own, axis=0, return_inverse=True)[1] for own in np.split(sets, first[1:], axis=1)]
    )
    # A small task that a model gets all right or all wrong shows no spread, yet counts as much as any.
    ends = np.array([values == 1, values == 0]) * shares * UNSEEN_ROWS / (items + UNSEEN_ROWS)
    unseen = np.maximum.reduceat(ends, first, axis=-1).swapaxes(1, 2) if bounds == (0, 1) else None
    return whole, np.nan_to_num(influence) * (shares * correction).repeat(items), sets, unseen


def _per_unit(sample: Sample, influence: Floats) -> Floats:
    unit, count = sample.units
    return influence if unit is None else np.array([np.bincount(unit, row, count) for row in influence])


def _arrays(sample: Sample, prefix: str = "") -> tuple[Floats, Floats]:
    weights = np.ones(len(sample.table)) if sample.weights is None else sample.weights
    return np.array([sample.table[prefix + name].to_numpy() for name in sample.columns]), weights


@np.errstate(divide="ignore", invalid="ignore")
def item_estimates(sample: Sample, bounds: tuple[float, float], *, paired: bool) -> Estimates:
    """The sample has a row per item, and nulls where a model lacks one. Any `task` numbers the tasks, each in one piece."""
    (scores, weights), starts, has_tasks = _arrays(sample), sample.starts, "task" in sample.table
    has_tasks = has_tasks and bool((sample.distinct("task") > 1).any())
    values, influence, sets, unseen = (
        _over_tasks(sample, scores, weights, bounds) if has_tasks else (*_means(scores, weights, starts, bounds), None)
    )
    seen = ~np.isnan(scores)
    whole, discordant = np.logical_and.reduceat(seen, starts, axis=1).T, None
    units = sample.units_of([0 if row.all() else (~row).view(np.uint8) for row in seen])
    if sample.is_plain and not has_tasks and bounds == (0, 1) and whole.any() and np.isin(scores[seen], (0, 1)).all():
        discordant = np.where(of_pairs(whole, np.logical_and), discordant_counts(scores == 1, starts), np.nan)
    test = "cluster_t" if sample.grouped else "mcnemar" if discordant is not None and whole.all() else "paired_t"
    known: dict[str, Any] = {
        "test": test,
        "bounds": bounds,
        "is_share": True,
        "discordant": discordant,
        "unseen": unseen,
    }
    unbiased = has_tasks and not sample.grouped
    found = from_influence(values.T, _per_unit(sample, influence), units, paired=paired, unbiased=unbiased, **known)
    # A model whose own scores have no spread must not borrow a narrow interval from those of the others.
    varies = np.fmax.reduceat(scores, starts, axis=1) > np.fmin.reduceat(scores, starts, axis=1)
    own_spread = Spread(found.own.variance * varies.T, found.own.degrees_of_freedom)
    apart = np.where(of_pairs(sets.T, np.equal), 0, np.nan)
    pairs = found.pairs and Spread(
        found.pairs.variance * of_pairs(varies.T, np.logical_or) + apart, found.pairs.degrees_of_freedom
    )
    return replace(found, own=own_spread, pairs=pairs)


@np.errstate(divide="ignore", invalid="ignore")
def judged_estimates(
    sample: Sample, bounds: tuple[float, float], *, paired: bool, uses_judge: bool = True
) -> Estimates:
    """People's mean score by PPI++ (Angelopoulos, Duchi and Zrnic, 2023), from a judge's on all items and theirs on some.

    Theirs lie in "trusted 0", "trusted 1", ... The judge counts as far as it predicts them, so a useless one not at all.
    """
    (judge, weights), people, starts, at = _arrays(sample), _arrays(sample, "trusted ")[0], sample.starts, sample.slice
    trusted, people = ~np.isnan(people), np.nan_to_num(people)

    def total(values: Floats | Mask) -> Floats:
        return np.add.reduceat(values, starts, axis=1, dtype=float)

    def centred(values: Floats, among: Mask) -> tuple[Floats, Floats, Floats]:
        """The mean over those items, the distances from it, and the items' shares."""
        shares = np.nan_to_num(weights * among / total(weights * among)[:, at])
        mean = total(values * shares)
        return mean, values - mean[:, at], shares

    few, many = total(trusted), total(~trusted)
    (_, own, shares), (_, theirs, _), (_, spread, everywhere) = (
        centred(people, trusted),
        centred(judge, trusted),
        centred(judge, trusted | True),
    )
    variance = total(spread**2 * everywhere) * (few + many) / (few + many - 1)
    trust = np.nan_to_num(total(own * theirs * shares) / ((1 + few / many) * variance), posinf=0).clip(0, 1)
    trust *= uses_judge & (few > 2) & (many > 1)
    (correction, residuals, _), (mean, distances, others) = (
        centred(people - trust[:, at] * judge, trusted),
        centred(judge, ~trusted),
    )
    values = np.where(few > 0, trust * mean + correction, np.nan).clip(*bounds)
    influence = (
        residuals * shares * np.sqrt(few / (few - 1 - (trust > 0)).clip(1))[:, at] + trust[:, at] * distances * others
    )
    unseen = None
    if bounds == (0, 1):  # a judge may err on a few items in a hundred, and on none of the trusted ones
        erred = np.array([total(trusted & (side * (judge - people) > 0.5)) for side in (1, -1)])
        unseen = (trust * UNSEEN_ROWS / (few + UNSEEN_ROWS) / (1 + erred)).swapaxes(1, 2)
    units = sample.units_of([(~row).view(np.uint8) for row in trusted])
    known: dict[str, Any] = {
        "test": "cluster_t" if sample.grouped else "paired_t",
        "bounds": bounds,
        "is_share": True,
        "unseen": unseen,
    }
    found = from_influence(
        values.T, _per_unit(sample, influence), units, paired=paired, unbiased=not sample.grouped, **known
    )
    lone = np.where(units.trials < ONE_UNIT, np.nan, 0)
    pairs = found.pairs and Spread(found.pairs.variance + of_pairs(lone, np.add), found.pairs.degrees_of_freedom)
    # With the judge's help the trusted items are worth more than their number.
    worth = np.where(found.flat, found.trials, found.trials / (1 - trust.T).clip(few.T / (few + many).T) ** 2)
    return replace(
        found, own=Spread(found.own.variance + lone, found.own.degrees_of_freedom), pairs=pairs, trials=worth
    )
