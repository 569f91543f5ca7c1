"""Intervals and tests."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload
from benchmarks.measuring import scores


@workload("AUC bootstrap interval, 100k x 1,000")
def bootstrap():
    import rapidstats

    frame = scores(100_000)
    return Race(
        {
            OURS: lambda: pe.intervals.bootstrap(frame, "y", "s").select("lower", "upper").row(0),
            "rapidstats": lambda: rapidstats.Bootstrap(1000, seed=0).roc_auc(frame["y"], frame["s"])[::2],
        },
        4,
        tolerance=1e-3,  # the two draw different resamples
        rounds=2,
    )


@workload("DeLong interval, 5M")
def delong():
    frame = scores()
    return Race(
        {
            OURS: lambda: pe.intervals.delong(frame, "y", "s")["estimate"].item(),
            "our AUC": lambda: frame.select(pe.metrics.roc_auc("y", "s")).item(),
        },
        0.2,
    )


@workload("DeLong test of two models, 5M")
def paired_delong():
    frame = scores().with_columns(t=pl.col("s") + pl.col("s").shift(1, fill_value=0))
    gap = pe.metrics.roc_auc("y", "s") - pe.metrics.roc_auc("y", "t")
    return Race(
        {
            OURS: lambda: pe.compare.delong(frame, "y", ["s", "t"])["difference"].item(),
            "our two AUCs": lambda: frame.select(gap).item(),
        },
        0.2,
    )


@workload("from_scores and ranking, 100 models x 20k items in 500 groups")
def leaderboard():
    random = np.random.default_rng(0)
    model, item = np.divmod(np.arange(2_000_000), 20_000)
    score = model / 100 + random.normal(size=500)[item % 500] + random.normal(size=len(item))
    frame = pl.DataFrame({"model": model, "item": item, "topic": item % 500, "score": score})
    frame = frame.filter(random.random(len(item)) > 0.08).cast({"model": pl.String, "item": pl.String})

    def ranked():
        return pe.Results.from_scores(frame, "score", model="model", item="item", group="topic").ranking()["estimate"]

    return Race({OURS: ranked}, rounds=1)
