"""How often the default intervals of `Results` hold the truth, for each family of metrics, on small and awkward samples.

A cell has the share of intervals that cover and, if some were null, the share that were given. The true values are the
metrics on two million independent rows. A second table has how often two equally good models are called different.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import special

import polareval as pe

get = pe.metrics.get
METRICS = {
    "two classes": [
        *map(get, ("roc_auc", "average_precision", "accuracy", "balanced_accuracy", "f_score", "mcc", "recall")),
        *map(get, ("log_loss", "brier", "ece", "ks", "lift")),
        get("recall_at", specificity=0.9),
        get("roc_auc", max_fpr=0.2, name="partial_auc"),
    ],
    "many classes": [
        *map(get, ("accuracy", "balanced_accuracy", "kappa", "roc_auc", "log_loss")),
        get("f_score", average="macro"),
    ],
    "regression": [*map(get, ("mae", "rmse", "r2", "median_absolute_error"))],
}


@dataclass(frozen=True)
class Case:
    """Each of `sizes` is a group, whose rows share a quarter of the noise's variance. `slices` cuts the rows at random."""

    rows: int = 300
    positives: float = 0.3
    signal: float = 1.2
    sizes: tuple[int, ...] = ()
    weighted: bool = False
    slices: int = 1
    tails: float = np.inf  # the degrees of freedom of a regression's errors

    def draw(self, kind, seed):
        rng = np.random.default_rng(seed)
        group = np.repeat(np.arange(len(self.sizes)), self.sizes) if self.sizes else np.arange(self.rows)
        rows, width = len(group), 3 if kind == "many classes" else 1

        def noise():
            shared = rng.normal(size=(group[-1] + 1, 2, width))[group]
            y_side = shared[np.arange(rows), (y > 0).astype(int)] if kind == "two classes" else shared[:, 0]
            return (np.sqrt(3) * rng.normal(size=(rows, width)) + y_side) / 2

        if kind == "regression":
            y = rng.normal(size=rows)
            stretch = np.sqrt(self.tails / rng.chisquare(self.tails, (2, rows))) if self.tails < np.inf else np.ones(2)
            outputs = {name: y + 0.7 * noise()[:, 0] * each for name, each in zip("ab", stretch, strict=True)}
        elif kind == "two classes":
            y, prior = (rng.random(rows) < self.positives).astype(int), special.logit(self.positives)
            outputs = {
                name: special.expit(prior + self.signal * (noise()[:, 0] + self.signal * (y - 0.5))) for name in "ab"
            }
        else:
            shares = np.array([1 - self.positives, 1 - self.positives, 2 * self.positives]) / 2
            y = rng.choice(3, rows, p=shares)
            logits = {name: np.log(shares) + self.signal * (noise() + self.signal * np.eye(3)[y]) for name in "ab"}
            outputs = {
                name: pl.DataFrame(special.softmax(own, axis=1), list("012")).to_struct()
                for name, own in logits.items()
            }
        known = {"group": group, "weight": rng.exponential(size=rows), "slice": rng.integers(self.slices, size=rows)}
        return pl.DataFrame({"y": y, **outputs, **known})

    def results(self, kind, seed):
        options = {"group": "group" if self.sizes else None, "weight": "weight" if self.weighted else None}
        options |= {"kind": "regression" if kind == "regression" else "classification", "keep": "slice"}
        return pe.Results.from_predictions(self.draw(kind, seed), "y", ["a", "b"], metrics=METRICS[kind], **options)


CASES = {
    "300 rows": Case(),
    "60 rows": Case(rows=60, positives=0.5),
    "15 positives": Case(positives=0.05, signal=2),
    "AUC of 0.99": Case(rows=200, positives=0.5, signal=3.29),
    "no signal": Case(signal=0.01),
    "3 groups": Case(sizes=(100,) * 3),
    "5 groups": Case(sizes=(60,) * 5),
    "10 groups": Case(sizes=(30,) * 10),
    "uneven groups": Case(sizes=(150, 60, 30, 15, 10, 10, 5, 5, 5, 5, 3, 2)),
    "weights": Case(weighted=True),
    "slices of 60": Case(slices=5),
    "heavy tails": Case(rows=60, tails=5),
}
_ONLY = {"15 positives": "classes", "AUC of 0.99": "classes", "no signal": "classes", "heavy tails": "regression"}


def true_values(kind, case):
    rows = replace(case, rows=2_000_000, sizes=()).draw(kind, 2**32).with_columns(label=0)
    if kind == "many classes":
        rows = rows.with_columns(label=pl.concat_list(pl.col("a").struct.unnest()).list.arg_max())
    elif kind == "two classes":
        rows = rows.with_columns(label=(pl.col("a") >= 0.5).cast(int))
    values = rows.select(each("y", "label" if each.needs == "label" else "a") for each in METRICS[kind])
    return values.with_columns(pl.selectors.by_name("ece", require_all=False) * 0).row(0)  # the scores are calibrated


def trial(kind, case, truth, seed):
    """Per metric, whether the interval covers and whether the test rejects; NaN without one."""
    results, by = case.results(kind, seed), "slice" if case.slices > 1 else None
    lower, upper = results.summary(by).head(len(truth)).select("lower", "upper").to_numpy().T
    p_values = np.array([results.compare(metric, by=by)["p_value"][0] for metric in results.metrics], dtype=float)
    truth = np.array(truth, dtype=float)
    return np.where(np.isnan(lower + truth), np.nan, (lower <= truth) & (truth <= upper)), p_values < 0.05


def _share(hits):
    given = np.mean(~np.isnan(hits))
    return "null" if given == 0 else f"{np.nanmean(hits):.3f}" + (f" of {given:.2f}" if given < 0.995 else "")


def run(study):
    for kind, metrics in METRICS.items():
        names = study.chosen(f"families: {kind}", [name for name in CASES if _ONLY.get(name, "") in kind])
        found = {}
        for name in names:
            truth, seeds = true_values(kind, CASES[name]), range(study.first_seed, study.first_seed + study.sets)
            found[name] = np.array(study.map(trial, [(kind, CASES[name], truth, seed) for seed in seeds]))
        for place, title in enumerate(("coverage", "false alarms") if names else ()):
            study.header(f"{kind}: {title}", *(metric.name for metric in metrics))
            for name, outcomes in found.items():
                study.row(name, *map(_share, outcomes[:, place].T))
