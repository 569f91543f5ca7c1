"""Summaries of predictions that are held in memory, against themselves at another size or without slices."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload

MODELS = [f"m{i}" for i in range(5)]
AREAS = ["roc_auc", "average_precision"]


def predictions(rows):
    rng = np.random.default_rng(0)
    y = (rng.random(rows) < 0.1).astype(int)
    scores = {name: 1 / (1 + np.exp(-rng.normal(size=rows) - y * (1 + i / 10))) for i, name in enumerate(MODELS)}
    return pl.DataFrame({"y": y, "slice": rng.integers(0, 100, rows), **scores})


def estimates(frame):
    return pe.Results.from_predictions(frame, "y", MODELS).summary()["estimate"]


@workload("from_predictions, summary, compare and ranking, 5 models x 1M")
def all_findings():
    frame = predictions(1_000_000)

    def ours():
        results = pe.Results.from_predictions(frame, "y", MODELS)
        summary = results.summary()
        results.compare()
        results.ranking()
        return summary.filter(pl.col("metric").is_in(AREAS))["estimate"]

    def areas():
        return frame.select(pe.metrics.get(each, name=each + name)("y", name) for name in MODELS for each in AREAS).row(
            0
        )

    return Race({OURS: ours, "our AUC and average precision": areas}, 1 / 4)


@workload("from_predictions and summary, 5 models x 50,000, against 60,000")
def two_sizes():
    frame = predictions(60_000)
    # More rows move the estimates a little.
    return Race({OURS: lambda: estimates(frame[:50_000]), "60,000 rows": lambda: estimates(frame)}, 1, tolerance=0.02)


@workload("from_predictions and summary, 5 models x 40,000 in 1,000 folds, against 10")
def many_folds():
    frame = predictions(40_000)

    def with_folds(count):
        return pe.Results.from_predictions(frame, "y", MODELS, fold=pl.int_range(pl.len()) % count).summary()[
            "estimate"
        ]

    return Race({OURS: lambda: with_folds(1_000), "10 folds": lambda: with_folds(10)}, 1 / 2, tolerance=0.02)


@workload("from_predictions and summary by 100 slices, 5 models x 1M", rows=1_000_000)
@workload("from_predictions and summary by 100 slices, 5 models x 60,000", rows=60_000)
@workload("from_predictions and summary by 100 slices, 5 models x 20,000", rows=20_000)
@workload("from_predictions and summary by 100 slices, 5 models x 2,000", rows=2_000)
def slices(rows):
    frame = predictions(rows)

    def summary(by):
        return pe.Results.from_predictions(frame, "y", MODELS, by="slice").summary(by)

    contenders = {OURS: lambda: summary("slice"), "no slices": lambda: summary(None)}
    return Race(contenders, 1 / 2, answer=lambda table: table["rows"].sum(), rounds=3)
