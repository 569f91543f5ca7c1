"""Beyond memory, on all cores, and the cost at ten times the size."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import polareval as pe
from benchmarks import measuring, preparing, trees
from benchmarks.harness import OURS, Race, workload

FILES, ROWS = 20, 5_000_000
m, c = pe.metrics, pe.curves
LABEL_METRICS = (m.accuracy, m.precision, m.recall, m.f_score, m.mcc, m.kappa, m.balanced_accuracy)
ANY_CLASSES = ["mcc", "kappa", "balanced_accuracy", m.get("f_score", average="macro")]
QUERIES = {
    "exact AUC and AP": lambda rows: c.areas(rows, "y", "s"),
    "exact AUC and AP, 1-digit scores": lambda rows: c.areas(rows, "y", pl.col("s").round(1)),
    "exact AUC and AP, weighted, in 20 groups": lambda rows: c.areas(rows, "y", "s", by="g", weight=pl.col("g") + 1),
    "label metrics of 20 classes": lambda rows: c.measures(rows, "g", (pl.col("g") + pl.col("p")) % 20, ANY_CLASSES),
    "r2 in 20 groups": lambda rows: c.measures(rows, "y", "s", "r2", by="g"),
    "binned AUC and AP": lambda rows: c.areas(rows, "y", "s", bins=4096),
    "binned AUC and AP in 20 groups": lambda rows: c.areas(rows, "y", "s", bins=4096, by="g"),
    "100-threshold sweep": lambda rows: c.sweep(rows, "y", "s", thresholds=np.linspace(0, 1, 100)),
    "calibration": lambda rows: c.calibration(rows, "y", "s"),
    "confusion matrix": lambda rows: c.confusion_matrix(rows, "y", "p"),
    "label metrics from scores": lambda rows: rows.select(f("y", "s", threshold=0.7) for f in LABEL_METRICS),
    "label metrics from 0/1 labels": lambda rows: rows.select(f("y", "p", positive=1) for f in LABEL_METRICS),
    "label metrics in 20 groups": lambda rows: rows.group_by("g").agg(
        f("y", "s", threshold=0.7) for f in LABEL_METRICS
    ),
    "probability and regression metrics": lambda rows: rows.select(
        f("y", "s", weight="g") for f in (m.log_loss, m.brier, m.rmse, m.mae, m.r2)
    ),
}


def parquet(files):
    """A scan of that many files, which are written once and kept in the system's temporary folder."""
    folder = Path(tempfile.gettempdir()) / "polareval-benchmark"
    folder.mkdir(exist_ok=True)
    for i in range(files):
        if not (folder / f"{i}.parquet").exists():
            rows = (
                measuring.scores(ROWS, groups=20, seed=i)
                .with_columns(p=pl.col("s") > 0.7)
                .cast({"y": pl.Int64, "p": pl.Int64})
            )
            rows.write_parquet(folder / "next", compression="lz4")
            (folder / "next").rename(folder / f"{i}.parquet")
    return pl.scan_parquet([folder / f"{i}.parquet" for i in range(files)])


def streamed(query, files=FILES):
    rows = parquet(files)

    def within_bound(table):
        if query.startswith("binned") and "g" not in table:
            assert (
                abs(rows.select(m.roc_auc("y", "s")).collect().item() - table["roc_auc"].item())
                <= table["error_bound"].item()
            )
        return len(table)

    return Race({OURS: lambda: QUERIES[query](rows).collect()}, answer=within_bound, rounds=1)


for query in QUERIES:
    workload(f"100M rows of Parquet: {query}", query=query)(streamed)


@dataclass(frozen=True)
class Busy:
    """A baseline that keeps one thread busy for a second."""

    def fit(self, frame, task):
        start = time.thread_time()
        while time.thread_time() - start < 1:
            pass
        return pe.models.Baseline().fit(frame, task)


@workload("20 fits of a second, jobs=2")
def two_jobs():
    def run(jobs):
        return pe.evaluate(measuring.scores(1_000), "y", {"a": Busy(), "b": Busy()}, jobs=jobs).scores["value"]

    return Race({OURS: lambda: run(2), "jobs=1": lambda: run(1)}, 1.6, rounds=1)


@workload("evaluate, 10 folds x 3 repeats x 3 baselines, 2M x 2")
def many_folds(rows=2_000_000):
    frame, models = measuring.scores(rows), dict.fromkeys("abc", pe.models.Baseline())

    def run():
        results = pe.evaluate(frame, "y", models, split=pe.split.KFold(10, repeats=3))
        results.summary()
        return len(results.predictions)

    return Race({OURS: run}, rounds=1)


def alone(prepare, **arguments):
    race = prepare(**arguments)
    return Race({OURS: race.contenders[OURS]}, answer=lambda _: 0, rounds=min(race.rounds, 2))


GROWTH = {
    "ROC AUC": (500_000, measuring.ranking, {"metric": "roc_auc"}),
    "whole ROC curve": (500_000, measuring.whole_curve, {}),
    "stratified folds": (500_000, measuring.folds, {}),
    "tree, 255 bins": (50_000, trees.tree, {"bins": 255}),
    "tree, exact": (50_000, trees.tree, {}),
    "SMOTE": (100_000, preparing.smote, {}),
    "evaluate, 90 fits": (200_000, many_folds, {}),
}
for name, (rows, prepare, arguments) in GROWTH.items():
    for size in (rows, 10 * rows):
        workload(f"Growth: {name}, {size:,} rows")(lambda p=prepare, n=size, a=arguments: alone(p, rows=n, **a))
for files in (2, FILES):
    workload(f"Growth: binned AUC from Parquet, {files * ROWS:,} rows")(
        lambda n=files: alone(streamed, query="binned AUC and AP", files=n)
    )
