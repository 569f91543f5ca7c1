"""`polareval score` on more rows than memory. `python -m benchmarks.streaming 200` takes it to 200 files, a billion rows.

It prints the time and the peak of the command for each number of files. Beyond 20 files the same ones are linked
again, and the predictions are not saved.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import polareval as pe

FILES, ROWS = 20, 5_000_000


def part(number):
    """A file of two models' scores in 20 slices, written once and kept in the system's temporary folder."""
    path = Path(tempfile.gettempdir()) / "polareval-benchmark-scores" / f"{number}.parquet"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        rng = np.random.default_rng(number)
        y = (rng.random(ROWS) < 0.1).astype(np.int8)
        scores = {name: 1 / (1 + np.exp(-rng.normal(size=ROWS) - y * skill)) for name, skill in (("a", 1), ("b", 1.1))}
        rows = pl.DataFrame({"y": y, **scores, "g": rng.integers(20, size=ROWS, dtype=np.int8)})
        rows.write_parquet(path.with_name("next"), compression="lz4")
        path.with_name("next").rename(path)
    return path


def measured(files):
    """Seconds, peak megabytes, and the results."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            (Path(folder) / f"{number}.parquet").symlink_to(part(number % FILES))
        command = [sys.executable, "-m", "polareval", "score", "*.parquet", "--truth=y", "--score=a", "--score=b"]
        command += ["--by=g", "--out=out", *(["--no-predictions"] if files > FILES else [])]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - start
        assert status == 0
        return seconds, usage.ru_maxrss / 1024, pe.load(Path(folder) / "out").summary(metrics="roc_auc")


def main():
    sizes = [int(files) for files in sys.argv[1:]] or [2, FILES]
    runs = [measured(files) for files in sizes]
    print("| Rows | Seconds | Peak MB |\n|---|---|---|")
    for files, (seconds, peak, summary) in zip(sizes, runs, strict=True):
        if files <= FILES or files % FILES == 0:  # repeating every row alike leaves an AUC as it is
            rows = pl.scan_parquet([part(number) for number in range(min(files, FILES))])
            exact = pe.curves.areas(rows, "y", "a").collect()["roc_auc"].item()
            assert abs(summary["estimate"][0] - exact) < 1e-10
        print(f"| {files * ROWS:,} | {seconds:.1f} | {peak:,.0f} |")


if __name__ == "__main__":
    main()
