"""Whether `winners_curse` and `rows_needed` keep their word."""

from dataclasses import replace

import numpy as np

from benchmarks.calibration.panel import ALPHA, SCHEMES, WORLDS, findings_with, record_of

USELESS = {
    "linear discriminant": WORLDS["no signal"],
    "5 nearest neighbours": replace(WORLDS["5 nearest neighbours"], signal=0),
}


def best_of_thirty(name, variance, seed):
    record = record_of(USELESS[name], replace(SCHEMES["10-fold"], k=5), seed, [0] * 30)
    return findings_with(record, variance).winners_curse(resamples=200).row(0)[2:]


def pair(name, rows, variance, seed):
    """The difference, whether it is shown, and the rows needed for a difference of 0.01."""
    findings = findings_with(record_of(replace(WORLDS[name], rows=rows), SCHEMES["10-fold"], seed, (1, 0.6)), variance)
    difference, p_value = findings.statistics.compare(findings.metrics[0]).select("difference", "p_value").row(0)
    return difference, p_value < ALPHA, findings.rows_needed(0.01, None, 0.8, ALPHA)["rows"].item()


def run(study):
    seeds = range(study.first_seed, study.first_seed + study.sets)
    if names := study.chosen("curse", USELESS):
        study.header("Best of 30 useless", "Variance", "Estimate", "Corrected", "Interval covers 0.5")
    for name in names:
        for variance in ("folds", "rows"):
            estimate, corrected, lower, upper = np.array(
                study.map(best_of_thirty, [(name, variance, s) for s in seeds])
            ).T
            covered = np.mean((lower <= 0.5) & (upper >= 0.5))
            study.row(name, variance, f"{estimate.mean():.3f}", f"{corrected.mean():.3f}", f"{covered:.2f}")
    if names := study.chosen("needed", USELESS):
        study.header("Models", "Variance", "Rows needed for 0.8", "Power with them")
    for name in names:
        for variance in ("folds", "rows"):
            difference, _, needed = np.array(study.map(pair, [(name, 300, variance, s) for s in seeds])).T
            rows = round(needed.mean() * (0.01 / difference.mean()) ** 2)
            power = np.array(study.map(pair, [(name, rows, variance, s + study.sets) for s in seeds]))[:, 1].mean()
            study.row(name, variance, str(rows), f"{power:.2f}")
