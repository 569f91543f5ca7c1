"""Putting the outputs of the folds' models on one scale, so that the test rows of a repeat can be taken together."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from polareval._core.arrays import Floats, Mask
from polareval._core.columns import field_at
from polareval._core.labels import Label
from polareval._inference._sample import Sample
from polareval._measuring import FOLD, Outputs, options_of
from polareval.metrics import Metric, get

_CLEARLY = 3  # standard errors
_BOTH = 1e-4  # the product of two p-values, which chance gives less than once in 1,000 times


def _folds_of(table: pl.DataFrame) -> list[str]:
    return [name for name in ("repeat", "fold") if name in table]


def mid_ranks(score: pl.Expr, weight: pl.Expr | None, within: list[str]) -> pl.Expr:
    """The share of a fold's weight that lies below each score, with ties counting half."""
    if weight is None:
        return ((score.rank() - 0.5) / (score.rank() * 0 + pl.len())).over(within)
    reached = weight.cum_sum().over(within, order_by=score)
    middle = ((reached - weight).min() + reached.max()).over(*within, score) / 2
    return (middle / reached.max().over(within)).round(12)


def constant_in_folds(sample: Sample) -> Mask:
    """Per model, whether its outputs never vary within a fold, though truth does. Each fold's rows lie together."""
    same_fold = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in _folds_of(sample.table))
    varies = (((pl.col(name) != pl.col(name).shift()) & same_fold).any() for name in ("truth", *sample.columns))
    truth, *outputs = sample.table.select(varies).row(0)
    return ~np.array(outputs) & truth


def with_one_label(sample: Sample, models: Collection[int]) -> Sample:
    """With these models' commonest output on every row.

    They know only the classes' shares of their training rows. A fold with more of a class leaves less of it to train
    on, so their labels, taken together, would score below chance.
    """
    commonest = (pl.col(str(model)).mode().sort().first() for model in models)
    return replace(sample, table=sample.table.with_columns(commonest)) if models else sample


def _auc(outputs: Outputs, positive: Label | None, pooled: bool) -> tuple[Floats, list[Floats]]:
    metric = get("roc_auc")
    options = replace(options_of(metric, positive), across_folds=pooled)
    influence = metric.form.statistic(outputs, options).influence(np.ones((1, outputs.parts, 1)))
    assert influence is not None
    return influence.values, [influence.column(model) for model in range(outputs.models)]


def _equal_spreads(sample: Sample, column: str) -> Floats:
    """Per repeat, the p-value of Mood's test that the folds' scores spread alike within the classes."""
    from scipy import special

    table, score = sample.table, pl.col(column)
    if isinstance(dtype := table[column].dtype, pl.Struct):
        score = field_at(score, dtype, 0)
    repeat = pl.col("repeat") if "repeat" in table else pl.lit(0).alias("repeat")
    rows = table.select(repeat, "fold", "truth", score.alias("score"))
    distance = (mid_ranks(pl.col("score"), None, ["repeat", "truth"]) - 0.5) ** 2
    excess = pl.col("distance") - pl.col("distance").mean().over("repeat", "truth")
    folds = (
        rows.with_columns(distance=distance)
        .with_columns(excess=excess)
        .group_by("repeat", "fold")
        .agg(between=pl.col("excess").sum() ** 2 / pl.len(), total=(pl.col("excess") ** 2).sum(), rows=pl.len())
    )
    statistic = pl.col("between").sum() / pl.col("total").sum() * pl.col("rows").sum()
    tests = folds.group_by("repeat").agg(degrees=pl.len() - 1, statistic=statistic).sort("repeat")
    return special.chdtrc(tests["degrees"].to_numpy(), tests["statistic"].to_numpy())


@np.errstate(divide="ignore", invalid="ignore")
def _scales_differ(sample: Sample) -> Mask:
    """Per model and repeat, whether the pooled AUC is clearly below the one that counts pairs within folds.

    A fold whose scores are squeezed together lowers it only a little, so a smaller gap counts if the spreads differ.
    """
    from scipy import special

    outputs = sample.outputs(get("roc_auc"))
    (within, own), (pooled, together) = (_auc(outputs, sample.positive, pooled) for pooled in (False, True))
    # A scheme fixes how many rows of each class a fold has, so the noise is that about the means of those cells.
    truth = outputs.table["truth"].to_physical().rank("dense").to_numpy().astype(np.intp)
    size = (int(truth.max()) + 1) * outputs.folds
    cell = truth * outputs.folds + outputs.table[FOLD].to_numpy()
    rows, errors = outputs.totals(cell, size, None), []
    for a, b in zip(own, together, strict=True):
        sums, squares = (outputs.totals(cell, size, each) for each in (a - b, (a - b) ** 2))
        errors.append(
            np.sqrt(np.where(rows > 1, (squares - sums**2 / rows) * rows / (rows - 1), squares).sum(axis=1).clip(0))
        )
    gap = (within - pooled - 1e-12) / np.array(errors)
    differ = gap > _CLEARLY
    for model in np.flatnonzero(((gap > 1) & ~differ).any(axis=1)):
        differ[model] |= (gap[model] > 1) & (special.ndtr(-gap[model]) * _equal_spreads(sample, str(model)) < _BOTH)
    return differ


def ranked_scores(table: pl.DataFrame, column: str, repeats: Collection[int] | None = None) -> pl.Expr:
    """The column with each score replaced by its mid-rank share within its fold: in these repeats, or in all."""
    dtype, weight = table[column].dtype, pl.col("weight") if "weight" in table else None

    def ranked(score: pl.Expr) -> pl.Expr:
        shares = mid_ranks(score, weight, _folds_of(table))
        return (
            shares
            if repeats is None or len(repeats) == table["repeat"].n_unique()
            else pl.when(pl.col("repeat").is_in(repeats)).then(shares).otherwise(score)
        )

    if not isinstance(dtype, pl.Struct):
        return ranked(pl.col(column)).alias(column)
    fields = (ranked(field_at(pl.col(column), dtype, n)).alias(field.name) for n, field in enumerate(dtype.fields))
    return pl.struct(fields).alias(column)


def repeats_to_rank(sample: Sample) -> dict[int, list[int]]:
    """For each model whose folds score on different scales, the repeats in which they do."""
    if "fold" not in sample.table:
        return {}
    constant = constant_in_folds(sample)
    differ = np.repeat(constant[:, None], sample.repeats, axis=1)
    if not constant.all():
        differ |= _scales_differ(sample)
    return {model: np.flatnonzero(own).tolist() for model, own in enumerate(differ) if own.any()}


def on_one_scale(sample: Sample, repeats: dict[int, list[int]]) -> Sample:
    """`repeats` is what `repeats_to_rank` gives."""
    each = (
        ranked_scores(sample.table, str(model), own if "repeat" in sample.table else None)
        for model, own in repeats.items()
    )
    return replace(sample, table=sample.table.with_columns(each)) if repeats else sample


def is_ranking(sample: Sample, metric: Metric) -> bool:
    """Whether only the order of the scores matters to the metric. A user's own is tried on stretched scores."""
    if metric.builtin or metric.needs != "score":
        return metric.form.ranks
    rows = sample.table.with_columns(fold=0).drop("repeat", strict=False)
    with metric.explained():
        trials = (rows, rows.with_columns(ranked_scores(rows, column) for column in sample.columns))
        values = [
            trial.select(sample.measure(metric, n).alias(str(n)) for n in range(sample.models)) for trial in trials
        ]
    return bool(np.allclose(values[0].to_numpy(), values[1].to_numpy(), equal_nan=True))
