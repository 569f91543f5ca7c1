"""The .632 and .632+ estimators (Efron and Tibshirani, 1997) and Harrell's optimism correction, for any metric."""

from collections.abc import Sequence

import polars as pl

from polareval._core.columns import col
from polareval._core.options import quoted
from polareval._record import Record
from polareval._splitting import DRAWS
from polareval.errors import InputError
from polareval.metrics import Metric, get

_TRUTHS = 100  # a regression target is stood in for by this many quantiles
_SHORTFALL = 0.25  # a training score's distance from a perfect one, as a share of the out-of-bag score's
_NOTABLE = 0.01
_INFLATED = 0.25  # how far the corrected score may exceed the out-of-bag one, as a share of the range above chance


def _no_information(record: Record, metric: Metric, rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The metric when every prediction is paired with every truth."""
    column, mass = record.problem.reads(metric), pl.col("weight").sum() if record.problem.weighted else pl.len()
    weight = pl.col("weight") if record.problem.weighted else pl.lit(1.0)
    # A cost goes with the truth, and enters by its mean in each class.
    amounts = {name: (col(amount) * weight).sum() / mass for name, amount in metric.columns.items()}
    metric = metric.with_columns_as(str)
    truths = rows.group_by(*keys, "truth").agg(share=mass.cast(pl.Float64), **amounts).filter(pl.col("share") > 0)
    if record.problem.class_of_row is None:
        share = pl.col("share")
        quantile = (share.cum_sum() / share.sum() * _TRUTHS).floor().over(keys, order_by="truth")
        truths = (
            truths.group_by(*keys, quantile.alias("quantile"))
            .agg(pl.col("truth").dot(share) / share.sum(), share.sum())
            .drop("quantile")
        )
    outputs = rows.group_by(*keys, column).agg(weight=mass.cast(pl.Float64))
    value = metric("truth", column, positive=record.problem.positive, weight=pl.col("weight") * pl.col("share"))
    return outputs.join(truths, on=keys, nulls_equal=True).group_by(keys).agg(chance=value)


def _optimism(record: Record, metric: Metric, rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The mean, over the resamples' fits, of the score on the resample less the score on all rows."""
    fit, value = [*keys, "repeat"], record.problem.measure(metric)
    copies = pl.int_range(pl.len()).repeat_by(DRAWS).filter(pl.col(DRAWS) > 0).explode()
    drawn = rows[rows.select(copies).to_series()].group_by(fit).agg(drawn=value)
    both = drawn.join(rows.group_by(fit).agg(whole=value), on=fit, nulls_equal=True)
    return both.sort("repeat").group_by(keys).agg(optimism=(pl.col("drawn") - pl.col("whole")).mean())


def corrected_for_pessimism(
    long: pl.DataFrame, record: Record, metric: Metric, slices: Sequence[pl.Expr], estimator: str
) -> pl.Series:
    """The estimator's value for each row of `long`, which has the slices' keys, `model` and the out-of-bag `value`."""
    assert record.apparent is not None
    keys = [*(expr.meta.output_name() for expr in slices), "model"]
    rows = record.apparent.with_columns(slices)
    rows, resamples = rows.filter(pl.col("repeat") < 0), rows.filter(pl.col("repeat") >= 0)
    anchors = rows.group_by(keys).agg(apparent=record.problem.measure(metric))
    out_of_bag, apparent = pl.col("value"), pl.col("apparent")
    estimate = 0.368 * apparent + 0.632 * out_of_bag
    if estimator == "optimism":
        anchors = anchors.join(_optimism(record, metric, resamples, keys), on=keys, nulls_equal=True)
        estimate = apparent - pl.col("optimism")
    elif estimator == ".632+":
        anchors = anchors.join(_no_information(record, metric, rows, keys), on=keys, nulls_equal=True)
        sign, chance = metric.sign, pl.col("chance")
        no_worse_than_chance = sign * pl.max_horizontal(sign * out_of_bag, sign * chance)
        overfits = (sign * (apparent - out_of_bag) > 0) & (sign * (apparent - chance) > 0)
        overfitting = pl.when(overfits).then((apparent - no_worse_than_chance) / (apparent - chance)).otherwise(0.0)
        estimate += (no_worse_than_chance - apparent) * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
    joined = long.join(anchors, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return joined.select(estimate).to_series()


def refuse_memorising(record: Record) -> None:
    """Harrell's correction flatters a model that memorises its rows. AUC or R² shows that, whatever the run measures."""
    assert record.apparent is not None
    metric, chance = get(record.problem.fit_metric[0]), record.problem.fit_metric[1]
    value = pl.col("value")
    scores = (
        record.predictions.group_by("model", maintain_order=True).agg(value=record.problem.measure(metric)).collect()
    )
    apparent = record.apparent.filter(pl.col("repeat") < 0).group_by("model").agg(own=record.problem.measure(metric))
    scores = scores.join(apparent, on="model", maintain_order="left").filter(~pl.col("model").is_in(record.failed))
    scores = scores.with_columns(corrected=corrected_for_pessimism(scores, record, metric, [], "optimism"))
    own = pl.col("own")
    near_perfect = (1 - own <= _SHORTFALL * (1 - value)) & (own - value > _NOTABLE)
    inflated = pl.col("corrected") - value.clip(chance) > _INFLATED * (1 - chance)
    for model, out_of_bag, score, _ in scores.filter(near_perfect | inflated).rows():
        raise InputError(
            f"model {quoted(model)} memorises its training rows ({metric.name} {score:.3g} on them, and "
            f"{out_of_bag:.3g} out of bag), so the optimism correction would flatter it. Use estimator='.632+'."
        )
