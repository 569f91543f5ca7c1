"""One pass over all features: sorted by a feature, how often does a row have the class of the row before it?

Neighbours of equal value show what a column can memorise, and neighbours of different value what its order tells.
It works on matrices with a row per feature, which NumPy sorts many times faster than Polars sorts by feature and value.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._diagnosis.leak_checks.rows import RunRows

_BATCH = 250_000  # cells
_Flags = NDArray[np.bool_]


def _ratio(numerator: Floats, denominator: Floats, undefined: float) -> Floats:
    return np.where(denominator != 0, numerator / denominator, undefined)


def _divergence(hits: Floats, pairs: Floats, expected: Floats) -> Floats:
    """The log-likelihood ratio of a count of hits against the `expected` count, and 0 below it."""
    terms = [
        np.where(seen > 0, seen * np.log(seen / due), 0)
        for seen, due in ((hits, expected), (pairs - hits, pairs - expected))
    ]
    return np.where(hits > expected, terms[0] + terms[1], 0)


def _agreement(kind: str, hits: Floats, pairs: Floats, chance: Floats, common: _Flags) -> dict[str, Floats]:
    """Per feature, from its classes: the share of such neighbours that agree, its kappa, and the evidence for it."""
    counts = (hits, pairs, pairs * chance)
    # The commonest class is judged apart from the others, or a rare class would pass for many observations.
    evidence = [_divergence(*(count.sum(axis=1, where=side) for count in counts)) for side in (common, ~common)]
    hits, pairs, expected = (count.sum(axis=1) for count in counts)
    return {
        f"{kind}_share": _ratio(hits, pairs, np.nan),
        f"{kind}_chance": _ratio(expected, pairs, np.nan),
        f"{kind}_kappa": _ratio(hits - expected, pairs - expected, 0),
        f"{kind}_evidence": evidence[0] + evidence[1],
    }


def _changes(in_order: NDArray[Any]) -> _Flags:
    """Where a row differs from the one before it. The first has none before it."""
    flags = np.zeros(in_order.shape, dtype=bool)
    np.not_equal(in_order[:, 1:], in_order[:, :-1], out=flags[:, 1:])
    return flags


def _steady(values: Floats, labels: NDArray[np.intp], sizes: NDArray[np.intp]) -> _Flags:
    by_class, starts = values[:, np.argsort(labels)], np.cumsum(sizes) - sizes
    varies = np.fmin.reduceat(by_class, starts, axis=1) < np.fmax.reduceat(by_class, starts, axis=1)
    return np.asarray(~varies.any(axis=1))


def _profile(values: Floats, sample: pl.DataFrame) -> dict[str, NDArray[Any]]:
    labels = np.unique(sample["label"].to_numpy(), return_inverse=True)[1]
    sizes, order = np.bincount(labels), np.argsort(values, axis=1, kind="stable")  # NaN comes last
    value, label = np.take_along_axis(values, order, axis=1), labels[order]
    known, differs, breaks = ~np.isnan(value), _changes(value), _changes(label)
    meets = known & _changes(sample["group"].to_numpy()[order]) & _changes(sample["fold"].to_numpy()[order])
    cell = (label + len(sizes) * np.arange(len(values))[:, None]).ravel()

    def by_class(flags: _Flags) -> Floats:
        return np.bincount(cell, flags.ravel()).reshape(len(values), len(sizes)).astype(float)

    present, tied, near = by_class(known), meets & ~differs, meets & differs
    chance = _ratio(present - 1, present.sum(axis=1, keepdims=True) - 1, 0).clip(0)
    common, filled = np.arange(len(sizes)) == present.argmax(axis=1, keepdims=True), present / sizes
    return {
        **_agreement("tied", by_class(tied & ~breaks), by_class(tied), chance, common),
        **_agreement("near", by_class(near & ~breaks), by_class(near), chance, common),
        "present": known.sum(axis=1),
        "missing": (~known).sum(axis=1),
        "values": (known & differs).sum(axis=1) + known[:, 0],
        "pairs": meets.sum(axis=1),
        "breaks": (known & breaks).sum(axis=1),
        "chance_breaks": (present * (1 - chance)).sum(axis=1),
        "partly_missing": ((filled >= 0.01) & (filled <= 0.99)).sum(axis=1),
        "steady": _steady(values, labels, sizes),
        "gap_spread": np.ptp(filled, axis=1),
    }


def profile_of(rows: RunRows) -> pl.DataFrame:
    """A row per feature.

    `breaks` counts the neighbours of different class, whatever the split. `steady` says that each class has one value.
    `partly_missing` counts the classes with values and gaps, and `gap_spread` is how far their missing shares differ.
    """
    names, step = rows.numbers.columns, max(_BATCH // len(rows.sample), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        batches = [
            _profile(rows.numbers[names[start : start + step]].to_numpy().T, rows.sample)
            for start in range(0, len(names), step)
        ]
    columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return pl.DataFrame({"feature": names, **columns}, nan_to_null=True)
