"""Logits, periods, votes, logs and backtests."""

import tempfile
from pathlib import Path

import numpy as np

import polareval as pe
from benchmarks.harness import OURS, Race, workload


@workload("from_arrays to the report, 50,000 x 1,000 Float32 logits of two models")
def logits():
    rng, truth, arrays = np.random.default_rng(0), np.arange(50_000) % 1_000, {}
    for name, scale in (("small", 4), ("large", 9)):
        arrays[name] = rng.standard_normal((50_000, 1_000), np.float32)
        arrays[name][np.arange(50_000), truth] += 4
        arrays[name] *= scale

    def ours():
        results = pe.Results.from_arrays(truth, arrays, logits=True)
        with tempfile.TemporaryDirectory() as folder:
            results.report(Path(folder) / "report.html")
        return results.summary()["estimate"]

    return Race({OURS: ours}, rounds=1)
