"""One chart of each kind, in which the same names stand for models, classes, columns and slices."""

import itertools

import numpy as np
import polars as pl

import polareval as pe
from polareval import charts, curves

AT_THE_END = [f"gradient_boosting_with_target_encoding_and_early_stop_v{i:02}" for i in range(12)]
IN_THE_MIDDLE = [f"LightGBM on ALL features, depth {i}, calibrated by isotonic" for i in range(1, 13)]
BOUNDS = {"lower": pl.col("estimate") * 0.9, "upper": pl.col("estimate") * 1.1}


def estimates(names, size=1):
    values = size * np.linspace(0.9, 0.6, len(names))
    return pl.DataFrame({"model": names, "metric": "roc_auc", "estimate": values}).with_columns(**BOUNDS)


def scores(names):
    random = np.random.default_rng(0)
    y, skill = np.tile(np.arange(30) % 2, len(names)), np.repeat(np.linspace(0, 3, len(names)), 30)
    score = 1 / (1 + np.exp(random.normal(size=len(y)) - skill * (y - 0.5)))
    return pl.DataFrame({"model": np.repeat(names, 30), "y": y, "score": score})


def confusions(names):
    cells = pl.DataFrame(itertools.product(names, names), ["truth", "prediction"], orient="row")
    return cells.with_columns(count=pl.when(truth=pl.col("prediction")).then(773.1462315).otherwise(12.3456789))


def every_chart(names):
    table, scored = estimates(names), scores(names)
    pairs = table.select(
        a=pl.lit(names[0]), b="model", difference="estimate", **BOUNDS, p_adjusted=0.9 - table["estimate"]
    )
    ranks = pairs.select("a", "b", rank_a=1.0, rank_b=pl.int_range(1, pl.len() + 1) * 1.0, critical_difference=2.5)
    twice = pl.DataFrame({"share": [0.5, 1.0]}).join(table, how="cross")
    twice = twice.with_columns(pl.col("estimate", "lower", "upper") * pl.col("share") ** 0.2)
    conditions = [f"\"{name}\" > 3 AND region = 'north'" for name in names]
    return {
        **{
            kind: getattr(charts, kind)(getattr(curves, kind)(scored, "y", "score", by="model"))
            for kind in ("roc", "pr", "calibration", "gains", "net_benefit")
        },
        "summary": charts.summary(table),
        "summary by slice": charts.summary(twice.cast({"share": pl.String}), x="share"),
        "named slices": charts.summary(
            table.select(pl.col("model").alias("site"), pl.lit("m").alias("model"), pl.exclude("model")), x="site"
        ),
        "ranking": charts.ranking(table.with_columns(rank_lower=10, rank_upper=12, p_best=0.25)),
        "differences": charts.differences(pairs[1:]),
        "critical_difference": charts.critical_difference(ranks[1:]),
        "tuning": charts.tuning(twice, x="share"),
        "importance": charts.importance(table.join(pl.DataFrame({"feature": names[:2]}), how="cross")),
        "learning_curve": charts.learning_curve(
            twice.with_columns(train_rows=pl.col("share") * 1e6, train_estimate="upper")
        ),
        "weak_slices": charts.weak_slices(
            table.select(slice=pl.Series(conditions), rows=1200, loss="estimate", rest=0, **BOUNDS, p_adjusted=0.01)
        ),
        "confusion_matrix": charts.confusion_matrix(confusions(names)),
        "missing": charts.missing(table.select(column="model", missing=3, share="estimate")),
        "drift": charts.drift(table.select(column="model", psi=pl.col("estimate") - 0.6, ks=0.1, p_value=0.1)),
        "codebook": charts.codebook(pe.multiclass.codebook(names, design="ovr")),
    }
