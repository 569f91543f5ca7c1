"""One pass over all features: sorted by a feature, how often does a row have the class of the row before it?

Neighbours of equal value show what a column can memorise, and neighbours of different value what its order tells.
"""

from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import ratio
from polareval.diagnose._rows import RunRows

_BATCH = 250_000  # cells


def _divergence(hits: pl.Expr, pairs: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """The log-likelihood ratio of a count of hits against the `expected` count, and 0 below it."""
    misses = pairs - hits
    terms = [
        pl.when(seen > 0).then(seen * (seen / due).log()).otherwise(0)
        for seen, due in ((hits, expected), (misses, pairs - expected))
    ]
    return pl.when(hits > expected).then(terms[0] + terms[1]).otherwise(0)


def _agreement(kind: str) -> list[pl.Expr]:
    """Per feature, from its classes: the share of such neighbours that agree, its kappa, and the evidence for it."""
    pairs, hits, common = pl.col(f"{kind}_pairs"), pl.col(f"{kind}_hits"), pl.col("common")
    expected = pairs * pl.col("chance")
    # The commonest class is judged apart from the others, or a rare class would pass for many observations.
    evidence = [
        _divergence(*(count.filter(side).sum().cast(pl.Float64) for count in (hits, pairs, expected)))
        for side in (common, ~common)
    ]
    return [
        ratio(hits.sum(), pairs.sum()).alias(f"{kind}_share"),
        ratio(expected.sum(), pairs.sum()).alias(f"{kind}_chance"),
        ratio(hits.sum() - expected.sum(), pairs.sum() - expected.sum()).fill_null(0).alias(f"{kind}_kappa"),
        (evidence[0] + evidence[1]).alias(f"{kind}_evidence"),
    ]


def _by_class(sample: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """A row per feature and class, in that order, with the counts of its rows and of their neighbours.

    NumPy does it, since it sorts each row of a matrix many times faster than Polars sorts by feature and value.
    """
    values = numbers.to_numpy().T
    order = np.argsort(values, axis=1, kind="stable")  # NaN comes last
    labels = np.unique(sample["label"].to_numpy(), return_inverse=True)[1]
    sizes = np.bincount(labels)

    def changes(in_order: NDArray[Any]) -> NDArray[np.bool_]:
        """Where a row differs from the one before it. The first has none."""
        flags = np.zeros(in_order.shape, dtype=bool)
        np.not_equal(in_order[:, 1:], in_order[:, :-1], out=flags[:, 1:])
        return flags

    value, label = np.take_along_axis(values, order, axis=1), labels[order]
    present, differs, breaks = ~np.isnan(value), changes(value), changes(label)
    meets = present & changes(sample["group"].to_numpy()[order]) & changes(sample["fold"].to_numpy()[order])
    tied, near = meets & ~differs, meets & differs
    flags = {
        "present": present,
        "new": present & (differs | (np.arange(len(sample)) == 0)),
        "breaks": present & breaks,
        "tied_pairs": tied,
        "near_pairs": near,
        "tied_hits": tied & ~breaks,
        "near_hits": near & ~breaks,
    }
    cell = (label + len(sizes) * np.arange(len(values))[:, None]).ravel()
    by_label, starts = values[:, np.argsort(labels)], np.cumsum(sizes) - sizes
    return pl.DataFrame(
        {
            "feature": np.repeat(np.array(numbers.columns).astype(np.uint32), len(sizes)),
            **{name: np.bincount(cell, flag.ravel()).astype(np.uint32) for name, flag in flags.items()},
            "rows": np.tile(sizes, len(values)).astype(np.uint32),
            "low": np.fmin.reduceat(by_label, starts, axis=1).ravel(),
            "high": np.fmax.reduceat(by_label, starts, axis=1).ravel(),
        },
        nan_to_null=True,
    )


@cache
def _summary() -> list[pl.Expr]:
    present, rows = pl.col("present"), pl.col("rows")
    return [
        *_agreement("tied"),
        *_agreement("near"),
        present.sum(),
        (rows.sum() - present.sum()).alias("missing"),
        pl.col("new").sum().alias("values"),
        (pl.col("tied_pairs").sum() + pl.col("near_pairs").sum()).alias("pairs"),
        pl.col("breaks").sum(),
        (present * (1 - pl.col("chance"))).sum().alias("chance_breaks"),
        (present / rows).is_between(0.01, 0.99).sum().alias("partly_missing"),
        (pl.col("low") == pl.col("high")).all().alias("steady"),
        ((present / rows).max() - (present / rows).min()).alias("gap_spread"),
    ]


def _profile(by_class: pl.DataFrame) -> pl.DataFrame:
    present = pl.col("present")
    shares = by_class.with_columns(
        chance=ratio(present - 1.0, present.sum().over("feature") - 1.0).fill_null(0).clip(0),
        common=(pl.int_range(pl.len()) == present.arg_max()).over("feature"),
    )
    return shares.group_by("feature", maintain_order=True).agg(_summary())


def profile_of(rows: RunRows) -> pl.DataFrame:
    """A row per feature.

    `breaks` counts the neighbours of different class, whatever the split. `steady` says that each class has one value.
    `partly_missing` counts the classes with values and gaps, and `gap_spread` is how far their missing shares differ.
    """
    names, step = rows.numbers.columns, max(_BATCH // len(rows.sample), 1)
    batches = [_profile(_by_class(rows.sample, rows.numbers[names[i : i + step]])) for i in range(0, len(names), step)]
    return pl.concat(batches).with_columns(pl.col("feature").cast(pl.String))
