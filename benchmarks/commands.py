"""The command line, from a cold start to the finished report."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import polareval
from benchmarks.harness import OURS, Race, workload

_COMPILED = Path(__file__).parent / "__pycache__" / "commands"
MODELS = [f"m{i}" for i in range(5)]


def _python(*arguments, folder):
    """Run Python as an installed program runs, with its modules compiled once. The cache is kept in `folder`."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment |= {"PYTHONPYCACHEPREFIX": str(_COMPILED), "XDG_CACHE_HOME": str(folder / "cache")}
    environment["PYTHONPATH"] = str(Path(polareval.__file__).parents[1])
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)


def _scores(rows):
    """The truth, each model's scores, and a scratch folder that holds them as scores.csv."""
    rng, scratch = np.random.default_rng(0), tempfile.TemporaryDirectory()
    y = (rng.random(rows) < 0.1).astype(int)
    scores = {name: 1 / (1 + np.exp(-rng.normal(size=rows) - y * (1 + i / 10))) for i, name in enumerate(MODELS)}
    pl.DataFrame({"y": y, **scores}).write_csv(Path(scratch.name) / "scores.csv")
    return y, scores, scratch


def _score(scratch):
    folder, flags = Path(scratch.name), [f"--score={name}" for name in MODELS]
    _python("-m", "polareval", "score", "scores.csv", "--truth", "y", "--out", "out", *flags, folder=folder)
    assert (folder / "out" / "report.html").stat().st_size < 3e6
    return pl.read_parquet(folder / "out" / "summary.parquet")["estimate"]


@workload("polareval score, 5 models x 500, against importing its libraries")
@workload("polareval score, 5 models x 500, with an empty cache, against importing its libraries", cached=False)
def small_score(cached=True):
    *_, scratch = _scores(500)

    def ours():
        if not cached:
            shutil.rmtree(Path(scratch.name) / "cache", ignore_errors=True)
        return _score(scratch)

    def imports():
        _python("-c", "import polars, altair, scipy.special", folder=Path(scratch.name))

    return Race({OURS: ours, "the imports": imports}, 0.4 if cached else None, answer=lambda _: 0)


@workload("polareval score, 5 models x 1M, CSV, against point estimates alone")
def score(rows=1_000_000):
    from sklearn import metrics

    y, scores, scratch = _scores(rows)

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

    return Race({OURS: lambda: _score(scratch), "scikit-learn": sklearn}, 1.5, rounds=3)


@workload("polareval score, 200 models x 2,000")
def many_models():
    rng, scratch = np.random.default_rng(0), tempfile.TemporaryDirectory()
    folder, y = Path(scratch.name), (rng.random(2_000) < 0.3).astype(int)
    scores = pl.DataFrame(1 / (1 + np.exp(-rng.normal(size=(2_000, 200)) - np.outer(y, rng.random(200)))))
    scores.with_columns(y=y).write_csv(folder / "scores.csv")

    def ours():
        flags = [f"--score={name}" for name in scores.columns]
        _python(
            "-m", "polareval", "score", "scores.csv", "--truth", "y", "--out", "out", *flags, folder=Path(scratch.name)
        )
        return pl.read_parquet(folder / "out" / "summary.parquet")["estimate"]

    return Race({OURS: ours}, rounds=2)
