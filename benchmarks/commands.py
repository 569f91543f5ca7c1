"""The command line, from a cold start to the finished report."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import OURS, Race, workload


@workload("polareval score, 5 models x 1M, CSV, against point estimates alone")
def score(rows=1_000_000):
    from sklearn import metrics

    rng, scratch = np.random.default_rng(0), tempfile.TemporaryDirectory()
    y = (rng.random(rows) < 0.1).astype(int)
    scores = {f"m{i}": 1 / (1 + np.exp(-rng.normal(size=rows) - y * (1 + i / 10))) for i in range(5)}
    pl.DataFrame({"y": y, **scores}).write_csv(Path(scratch.name) / "scores.csv")
    command = [sys.executable, "-m", "polareval", "score", "scores.csv", "--truth", "y", "--out", "out"]

    def ours():
        subprocess.run(
            [*command, *(f"--score={name}" for name in scores)], cwd=scratch.name, check=True, capture_output=True
        )
        assert (Path(scratch.name) / "out" / "report.html").stat().st_size < 3e6
        return pl.read_parquet(Path(scratch.name) / "out" / "summary.parquet")["estimate"]

    def sklearn():
        on_labels = (metrics.balanced_accuracy_score, metrics.accuracy_score, metrics.f1_score)
        return [
            value
            for s in scores.values()
            for value in (
                metrics.roc_auc_score(y, s),
                metrics.average_precision_score(y, s),
                *(f(y, s >= 0.5) for f in on_labels),
            )
        ]

    return Race({OURS: ours, "scikit-learn": sklearn}, 0.2, rounds=1)
