"""Estimates of a mean score over items. Where a model lacks an item, a fit of model plus item fills the hole."""

from dataclasses import replace

import numpy as np

from polareval._core.arrays import Codes, Floats, Mask
from polareval._inference._estimates import Estimates, Spread
from polareval._inference._influence import discordant_counts, from_influence, of_pairs
from polareval._inference._sample import Sample


def linked_sets(seen: Mask) -> Codes:
    """Numbers the sets of models that shared items link, directly or through other models."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(seen.astype(np.float32) @ seen.T > 0, directed=False)[1]


def _adjusted(scores: Floats, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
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
    follows_fit = ~seen
    fills = (fitted * follows_fit).sum(axis=1) / follows_fit.sum(axis=1)
    if ((fills < bounds[0]) | (fills > bounds[1])).any():
        # No scores on the items that it lacks could give some model its mean, so each fill is kept in range.
        follows_fit &= (fitted > bounds[0]) & (fitted < bounds[1])
        filled = np.where(seen, known, fitted.clip(*bounds))
    else:
        filled = np.where(seen, known, fitted)
    means = filled.mean(axis=1)
    slopes = np.diag(follows_fit.sum(axis=1)) - follows_fit @ (seen / takers).T
    return means, (filled - means[:, None] + slopes @ inverse @ ((known - fitted) * seen)) / items


@np.errstate(divide="ignore", invalid="ignore")
def item_estimates(sample: Sample, bounds: tuple[float, float], *, paired: bool) -> Estimates:
    """The sample has a row per item, and nulls where a model lacks one."""
    scores, starts = np.array([sample.table[name].to_numpy() for name in sample.columns]), sample.starts
    seen, items = ~np.isnan(scores), np.diff(starts, append=len(sample.table))
    values = np.add.reduceat(scores, starts, axis=1) / items
    influence = (scores - values.repeat(items, axis=1)) / items.repeat(items)
    whole, sets = ~np.isnan(values.T), np.zeros(values.T.shape)
    for place in np.flatnonzero(~whole.all(axis=1)):
        own = np.arange(starts[place], starts[place] + items[place])
        influence[:, own], sets[place] = 0, linked_sets(seen[:, own])
        for models in (np.flatnonzero(sets[place] == number) for number in np.unique(sets[place])):
            if len(taken := own[seen[np.ix_(models, own)].any(axis=0)]):
                values[models, place], influence[np.ix_(models, taken)] = _adjusted(
                    scores[np.ix_(models, taken)], bounds
                )
    unit, count = sample.units
    if unit is not None:
        influence = np.array([np.bincount(unit, row, count) for row in influence])
    units = sample.units_of([0 if row.all() else (~row).view(np.uint8) for row in seen])
    discordant = None
    if sample.is_plain and bounds == (0, 1) and whole.any() and np.isin(scores[seen], (0, 1)).all():
        discordant = np.where(of_pairs(whole, np.logical_and), discordant_counts(scores == 1, starts), np.nan)
    test = "cluster_t" if sample.grouped else "mcnemar" if discordant is not None and whole.all() else "paired_t"
    found = from_influence(
        values.T, influence, units, paired=paired, test=test, bounds=bounds, is_share=True, discordant=discordant
    )
    # A model whose own scores have no spread must not borrow a narrow interval from those of the others.
    varies = np.fmax.reduceat(scores, starts, axis=1) > np.fmin.reduceat(scores, starts, axis=1)
    own_spread = Spread(found.own.variance * varies.T, found.own.degrees_of_freedom)
    apart = np.where(of_pairs(sets, np.equal), 0, np.nan)
    pairs = found.pairs and Spread(
        found.pairs.variance * of_pairs(varies.T, np.logical_or) + apart, found.pairs.degrees_of_freedom
    )
    return replace(found, own=own_spread, pairs=pairs)
