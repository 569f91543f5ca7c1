"""Results folders of earlier format versions, as the manifest and tables of today's."""

from typing import Any

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._inference import ADJUSTED, BLOCKS, ROWS, BlockWalk, squares_name, summed_name, values_name
from polareval._kinds import Items, ManyClasses, Problem, Regression, TwoClasses
from polareval._measuring import PLACEMENTS
from polareval._record import WEIGHTS, WHOLE, StreamedSums
from polareval.metrics import get


def upgraded(manifest: dict[str, Any], tables: dict[str, pl.DataFrame]) -> None:
    """Versions 1 and 2 lack the kind and the adjusted intervals, and their default variance, that of the folds, is not today's."""
    manifest["facts"]["variance"] = "rows"
    kind = Regression if manifest["classes"] is None else ManyClasses if manifest["positive"] is None else TwoClasses
    manifest["kind"] = (Items if manifest.get("of_items") else kind).name
    pairs = tables["comparisons"]
    alone = pl.len().over("metric") == 1
    tables["comparisons"] = pairs.with_columns(
        pl.when(alone).then(plain).alias(name) for name, plain in zip(ADJUSTED, ("lower", "upper"), strict=True)
    )


def _totals(sums: pl.DataFrame, prefix: str, models: int, mass: bool) -> Floats | None:
    """Per model, slice, block and term, from the columns "<model> <prefix> <term>". With `mass`, the weight is first."""
    names = [
        ["mass"] * mass + [name for name in sums.columns if name.startswith(f"{i} {prefix} ")] for i in range(models)
    ]
    if len(names[0]) == mass:
        return None
    totals = np.zeros((models, sums["slice"].to_numpy().max() + 1, BLOCKS, len(names[0])))
    totals[:, sums["slice"], sums["block"]] = [np.column_stack([sums[name] for name in own]) for own in names]
    return totals


def _placements(cells: pl.DataFrame, slices: int) -> dict[str, Floats]:
    """One model's, from the weight of each class per slice, block and bin of scores."""
    rows = cells.unpivot(["negatives", "positives"], index=["slice", "block", "bin"]).filter(pl.col("value") > 0)
    place = (pl.col("slice").cast(pl.Int64) * BLOCKS + pl.col("block")) * 2 + (pl.col("variable") == "positives")
    walk = BlockWalk(slices)
    walk.take(*(each.to_numpy() for each in rows.sort("bin", descending=True).select("bin", place, "value")))
    return walk.sums()


def _sums(tables: dict[str, pl.DataFrame], by: int, problem: Problem, models: int) -> dict[str, Floats]:
    sums, found = tables["counted_sums"].filter(by=by), dict[str, Floats]()
    found[ROWS] = np.zeros((sums["slice"].to_numpy().max() + 1, BLOCKS))
    found[ROWS][sums["slice"], sums["block"]] = sums["rows"]
    usual = sums["mass"].to_numpy().sum() / found[ROWS].sum()  # the squares of the weights were not kept
    found[WEIGHTS] = found[ROWS].sum() * np.array([usual, usual**2])
    for metric in [*problem.metrics, *([] if problem.classes is None else [get("accuracy")])]:
        labels, threshold = metric.needs == "label", metric.options.get("threshold", problem.threshold)
        prefix = f"cells at {threshold:.17g}" if labels else f"{metric.builtin} {metric.settings}"
        if (name := summed_name(metric, problem.positive)) and (
            totals := _totals(sums, prefix, models, not labels)
        ) is not None:
            found |= {name: totals, squares_name(name): totals.sum(axis=2, keepdims=True) * usual}
    if problem.classes is not None:
        each = [_placements(tables["counted_cells"].filter(by=by, i=i), len(found[ROWS])) for i in range(models)]
        found |= {name: np.array([own[name] for own in each]) for name in each[0]}
        for placement, exact in zip(PLACEMENTS, tables["counted_areas"].drop("i"), strict=True) if by == WHOLE else ():
            found[values_name(placement.name)] = exact.to_numpy()[:, None]
    return found


def counts_of_version_2(
    tables: dict[str, pl.DataFrame], problem: Problem, groups: pl.LazyFrame | None, has_predictions: bool
) -> StreamedSums:
    """Its sums lay in 100 blocks, and its scores in bins. They serve only where the predictions were not kept."""
    bins, slices = pl.DataFrame(), tables.get("counted_slices", pl.DataFrame())
    if "counted_cells" in tables:
        masses = (
            tables["counted_cells"].filter(by=WHOLE).group_by("i", "bin").agg(pl.col("positives", "negatives").sum())
        )
        bins = masses.join(tables["counted_bins"].filter(by=WHOLE), on=["i", "bin"]).sort("i", "bin").drop("by", "bin")
    if has_predictions:
        return StreamedSums({}, bins, slices, groups)
    models = len(tables["fits"])
    return StreamedSums(
        {by: _sums(tables, by, problem, models) for by in range(WHOLE, slices.width)}, bins, slices, groups, binned=True
    )
