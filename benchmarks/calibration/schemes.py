"""How often each scheme's test calls two equally good models different.

Two features carry the same signal. Each model fits a linear discriminant on one of them plus five noise features of its
own, so both vary with their training rows and neither is better. For power, the second feature's signal is halved.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import stats

import polareval as pe

ROWS, NOISE, ALPHA = 300, 5, 0.05


def simulate(seed, signals, rows=ROWS, grouped=False):
    rng = np.random.default_rng(seed)
    size = 10 if grouped else 1
    y = np.repeat(rng.permutation(rows // size) % 2, size)
    columns = {"y": y, "id": np.arange(rows), "group": np.arange(rows) // size}
    for name, signal in zip("ab", signals, strict=True):
        x = rng.normal(size=(rows, 1 + NOISE))
        if grouped:  # half of each feature's variance is shared within a group
            x = (x + np.repeat(rng.normal(size=(rows // size, 1 + NOISE)), size, axis=0)) / np.sqrt(2)
        x[:, 0] += signal * y
        columns[name] = x
    return pl.DataFrame(columns)


@dataclass(frozen=True)
class Discriminant:
    column: str
    slope: np.ndarray = None
    centre: np.ndarray = None

    def fit(self, frame, task):
        x, y = frame[self.column].to_numpy(), frame["y"].to_numpy()
        high, low = x[y == 1].mean(axis=0), x[y == 0].mean(axis=0)
        return Discriminant(self.column, high - low, (high + low) / 2)

    def predict(self, frame):
        score = 1 / (1 + np.exp(-(frame[self.column].to_numpy() - self.centre) @ self.slope))
        proba = pl.DataFrame({"0": 1 - score, "1": score}).to_struct("proba")
        return frame.hstack([pl.Series("prediction", (score >= 0.5).astype(int)), proba])


S = pe.split
SCHEMES = {
    "10-fold": (S.KFold(10), "roc_auc", {}),
    "5-fold x 3": (S.KFold(5, repeats=3), "roc_auc", {}),
    "hold-out x 15": (S.Holdout(repeats=15), "roc_auc", {}),
    "bootstrap x 25": (S.Bootstrap(25), "roc_auc", {}),
    "bootstrap x 25, .632+": (S.Bootstrap(25, estimator=".632+"), "accuracy", {}),
    "one hold-out, AUC": (S.Holdout(), "roc_auc", {}),
    "one hold-out, accuracy": (S.Holdout(), "accuracy", {}),
    "one hold-out, F1": (S.Holdout(), "f_score", {}),
    "leave-one-out, 60 rows": (S.LeaveOneOut(), "accuracy", {"rows": 60}),
    "time-ordered x 5": (S.TimeOrdered(5, order_by="id"), "roc_auc", {}),
    "groups, 10-fold": (S.KFold(10, group="group"), "roc_auc", {"rows": 600, "grouped": True}),
    "groups, one hold-out": (S.Holdout(group="group"), "roc_auc", {"rows": 600, "grouped": True}),
}


def trial(name, seed, signals):
    """The test's name, whether it rejects, and whether a plain paired t test on the same folds or rows does."""
    scheme, metric, shape = SCHEMES[name]
    models = {column: Discriminant(column) for column in "ab"}
    with warnings.catch_warnings(action="ignore"):
        results = pe.evaluate(simulate(seed, signals, **shape), "y", models, split=scheme, metrics=metric)
        pairs = results.scores
        if len(pairs) == 2:
            pairs = results.predictions.with_columns(value=(pl.col("truth") == pl.col("prediction")).cast(float))
        plain = stats.ttest_rel(*(pairs.filter(model=model)["value"].to_numpy() for model in "ab"), nan_policy="omit")
    test, p_value = results.compare().select("test", "p_value").row(0)
    return test, p_value < ALPHA, plain.pvalue < ALPHA


def covers(seed, positives):
    rng = np.random.default_rng(seed)
    y = rng.random(500) < positives
    frame, truth = pl.DataFrame({"y": y, "s": rng.normal(size=500) + y}), stats.norm.cdf(1 / np.sqrt(2))
    intervals = (pe.intervals.delong(frame, "y", "s"), pe.intervals.bootstrap(frame, "y", "s", seed=seed))
    return [table["lower"].item() <= truth <= table["upper"].item() for table in intervals]


def run(study):
    if names := study.chosen("schemes", SCHEMES):
        study.header("Scheme", "Test", "Called different", "Plain paired t", "Power")
    for name in names:
        tests, ours, plain = zip(*study.map(trial, [(name, s, (1, 1)) for s in range(study.sets)]), strict=True)
        power = [hit for _, hit, _ in study.map(trial, [(name, s, (1, 0.5)) for s in range(study.sets // 5)])]
        study.row(name, tests[0], f"{np.mean(ours):.3f}", f"{np.mean(plain):.3f}", f"{np.mean(power):.2f}")
    if names or study.chosen("schemes", ["AUC interval"]):
        study.header("Positives", "DeLong covers", "Bootstrap covers")
        for positives in (0.5, 0.1):
            shares = np.mean(study.map(covers, [(seed, positives) for seed in range(2 * study.sets)]), axis=0)
            study.row(f"{positives:.0%}", f"{shares[0]:.1%}", f"{shares[1]:.1%}")
