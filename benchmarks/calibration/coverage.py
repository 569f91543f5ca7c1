"""How often the 95% intervals of a validation hold the true value. A null interval claims nothing and is not counted.

The true ROC curve is known exactly. The other true values are the estimates on 500,000 independent rows.
"""

from dataclasses import replace

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.calibration.population import Population

CASES = {
    "500 rows": Population(),
    "100 rows": Population(rows=100),
    "4% positives": Population(positives=0.04),
    "50 groups of 10": Population(group_size=10),
    "weights": Population(weighted=True),
    "no signal": Population(signal=0),
    "slope 0.5": Population(stretch=2),
}
RATES = np.array([0.01, 0.05, 0.2, 0.5, 0.9])
FIGURES = ["intercept", "slope", "observed_over_expected", "discrimination", "uncertainty"]
METRICS = {
    "ks": {},
    "recall_at": {"specificity": 0.9},
    "lift": {"share": 0.1},
    "roc_auc": {"max_fpr": 0.2},
    "ece": {},
}


def band(frame, case, seed):
    return pe.intervals.roc(frame, "y", "score", fpr=RATES, seed=seed, **case.options)


def figures(frame, case, seed):
    return pe.intervals.calibration(frame, "y", "score", **case.options).filter(pl.col("metric").is_in(FIGURES))


def bins(frame, case, seed):
    curve = pe.curves.calibration(frame, "y", "score", bins=5, level=0.95, **case.options)
    every = pl.DataFrame({"bin": range(5)}, {"bin": curve["bin"].dtype})
    return every.join(curve, on="bin", how="left", maintain_order="left").rename({"observed": "estimate"})


def measured(frame, case, seed):
    return pl.concat(
        pe.intervals.bootstrap(
            frame, "y", "score", metric=pe.metrics.get(name, **options), resamples=200, seed=seed, **case.options
        )
        for name, options in METRICS.items()
    )


def true_values(intervals, case):
    if intervals is band:
        return case.tpr(RATES)
    large = replace(case, rows=500_000, group_size=1, weighted=False)
    frame = large.draw(2**32)
    if intervals is measured:
        return np.array(
            frame.select(pe.metrics.get(name, **each)("y", "score") for name, each in METRICS.items()).row(0)
        )
    return intervals(frame, large, 0)["estimate"].to_numpy()


def covers(intervals, case, truth, seed):
    lower, upper = intervals(case.draw(seed), case, seed).select("lower", "upper").to_numpy().T
    return np.where(np.isnan(lower + truth), np.nan, (lower <= truth) & (truth <= upper))


TABLES = {
    "ROC band": (
        band,
        [f"fpr {rate:g}" for rate in RATES],
        ["500 rows", "100 rows", "4% positives", "50 groups of 10"],
    ),
    "calibration table": (figures, FIGURES, list(CASES)),
    "calibration curve": (bins, [f"bin {i}" for i in range(5)], ["500 rows", "100 rows", "weights", "50 groups of 10"]),
    "bootstrap of metrics": (measured, list(METRICS), ["500 rows", "4% positives", "no signal"]),
}


def run(study):
    for title, (intervals, columns, cases) in TABLES.items():
        if names := study.chosen(f"coverage: {title}", cases):
            study.header(title, *columns)
        for name in names:
            truth = true_values(intervals, CASES[name])
            hits = study.map(covers, [(intervals, CASES[name], truth, seed) for seed in range(study.sets)])
            shares = pl.DataFrame(np.array(hits), orient="row").fill_nan(None).mean().row(0)
            study.row(name, *("none" if share is None else f"{share:.3f}" for share in shares))
