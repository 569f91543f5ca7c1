"""Measure error rates on simulated data.

The studies are schemes, panel, crowds, families, curse, needed, coverage, gaps, slices, persistence and leaderboards.
"""

import argparse
import itertools
import multiprocessing
import os
from contextlib import ExitStack

from benchmarks.calibration import (
    claims,
    coverage,
    crowds,
    families,
    gaps,
    leaderboards,
    panel,
    persistence,
    schemes,
    slices,
)
from benchmarks.calibration.study import Study

STUDIES = (schemes, panel, crowds, families, claims, coverage, gaps, slices, persistence, leaderboards)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the studies, tables or rows whose name holds one of these")
    parser.add_argument("--sets", type=int, default=1000, help="simulated data sets per row")
    parser.add_argument("--workers", type=int, help="processes; the default is one per core")
    parser.add_argument(
        "--seed", type=int, default=0, help="the first seed, except of schemes, coverage, gaps and slices"
    )
    options = parser.parse_args()
    os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with ExitStack() as stack:
        starmap = itertools.starmap
        if options.workers != 1:
            starmap = stack.enter_context(multiprocessing.get_context("spawn").Pool(options.workers)).starmap
        for module in STUDIES:
            module.run(Study(options.words, options.sets, starmap, options.seed))


if __name__ == "__main__":
    main()
