"""Summaries of predictions that are held in memory, against themselves at another size or without slices."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload

MODELS = [f"m{i}" for i in range(5)]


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
        for metric in results.metrics:
            results.compare(metric)
        results.ranking()
        return summary["estimate"]

    return Race({OURS: ours}, rounds=3)


@workload("from_predictions and summary, 5 models x 50,000, against 50,001")
def either_side_of_the_jackknife():
    frame = predictions(50_001)
    # One more row moves the estimates a little.
    return Race({OURS: lambda: estimates(frame[:-1]), "50,001 rows": lambda: estimates(frame)}, 0.5, tolerance=1e-3)


@workload("from_predictions and summary by 100 slices, 5 models x 1M", rows=1_000_000)
@workload("from_predictions and summary by 100 slices, 5 models x 60,000", rows=60_000)
@workload("from_predictions and summary by 100 slices, 5 models x 20,000", rows=20_000)
@workload("from_predictions and summary by 100 slices, 5 models x 2,000", rows=2_000)
def slices(rows):
    frame = predictions(rows)

    def summary(by):
        return pe.Results.from_predictions(frame, "y", MODELS, by="slice").summary(by)

    contenders = {OURS: lambda: summary("slice"), "no slices": lambda: summary(None)}
    return Race(contenders, 1 / 3, answer=lambda table: table["rows"].sum(), rounds=3)
