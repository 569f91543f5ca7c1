"""One pass over all features: sorted by a feature, how often does a row have the class of the row before it?

Neighbours of equal value show what a column can memorise, and neighbours of different value what its order tells.
"""

import polars as pl

from polareval._core.columns import ratio
from polareval.diagnose._rows import RunRows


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


def _profile(cells: pl.LazyFrame) -> pl.LazyFrame:
    def as_before(name: str) -> pl.Expr:
        return pl.col(name).eq_missing(pl.col(name).shift())

    value, present, rows = pl.col("value"), pl.col("present"), pl.col("rows")
    follows = as_before("feature") & value.is_not_null()
    meets = follows & ~as_before("group") & ~as_before("fold")
    neighbours = cells.sort("feature", "value", nulls_last=True, maintain_order=True).select(
        "feature",
        "label",
        "value",
        present=value.is_not_null(),
        new=value.is_not_null() & ~(follows & as_before("value")),
        tied_pairs=meets & as_before("value"),
        near_pairs=meets & ~as_before("value"),
        agrees=as_before("label"),
        breaks=follows & ~as_before("label"),
    )
    hits = {f"{kind}_hits": pl.col(f"{kind}_pairs") & pl.col("agrees") for kind in ("tied", "near")}
    by_class = (
        neighbours.with_columns(**hits)
        .group_by("feature", "label")
        .agg(
            pl.col("present", "new", "breaks", "tied_pairs", "near_pairs", *hits).sum(),
            rows=pl.len(),
            low=value.min(),
            high=value.max(),
        )
        .sort("feature", "label")
        .with_columns(
            chance=ratio(present - 1.0, present.sum().over("feature") - 1.0).fill_null(0).clip(0),
            common=(pl.int_range(pl.len()) == present.arg_max()).over("feature"),
        )
    )
    return by_class.group_by("feature", maintain_order=True).agg(
        *_agreement("tied"),
        *_agreement("near"),
        present=present.sum(),
        missing=rows.sum() - present.sum(),
        values=pl.col("new").sum(),
        pairs=pl.col("tied_pairs").sum() + pl.col("near_pairs").sum(),
        breaks=pl.col("breaks").sum(),
        chance_breaks=(present * (1 - pl.col("chance"))).sum(),
        partly_missing=(present / rows).is_between(0.01, 0.99).sum(),
        steady=(pl.col("low") == pl.col("high")).all(),
        gap_spread=(present / rows).max() - (present / rows).min(),
    )


def profile_of(rows: RunRows) -> pl.DataFrame:
    """A row per feature.

    `breaks` counts the neighbours of different class, whatever the split. `steady` says that each class has one value.
    `partly_missing` counts the classes with values and gaps, and `gap_spread` is how far their missing shares differ.
    """
    batches = [_profile(cells).collect(engine="in-memory") for cells in rows.cells(rows.numbers.columns)]
    return pl.concat(batches).with_columns(pl.col("feature").cast(pl.String))
