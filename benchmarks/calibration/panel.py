"""False alarms, power and coverage of both variances, on stable and unstable learners.

Each data set has five models of one kind, each on its own signal feature and its own noise features. Four are equally
good, which gives six pairs for false alarms. The fifth has half the signal, which gives four pairs for power. A model's
true score is the mean estimate of its kind over all the data sets.

The fits are made in NumPy and put straight into a record, which is several times faster than `evaluate`.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import polareval as pe
from polareval._analysis._findings import Findings
from polareval._analysis._statistics import Statistics
from polareval._kinds._choosing import define
from polareval._record._facts import Facts, Split
from polareval._record._record import FITS_SCHEMA, Record

ALPHA, SIGNALS = 0.05, (1, 1, 1, 1, 0.5)
ADULT = Path(__file__).parents[3] / "shared" / "reference" / "adult.csv"


def discriminant(x, y, new):
    high, low = x[y].mean(axis=0), x[~y].mean(axis=0)
    return 0.5 + np.arctan((new - (high + low) / 2) @ (high - low)) / np.pi


def neighbours(x, y, new):
    distances = (x**2).sum(axis=1) - 2 * new @ x.T
    return y[np.argpartition(distances, 5, axis=1)[:, :5]].mean(axis=1)


def shallow_tree(x, y, new, depth=3):
    from sklearn.tree import DecisionTreeClassifier

    x, new = x.astype(np.float32), new.astype(np.float32)
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(x, y, check_input=False)
    return tree.predict_proba(new, check_input=False)[:, 1]


def full_tree(x, y, new):
    return shallow_tree(x, y, new, None)


@cache
def adult():
    table = pl.read_csv(ADULT)
    married = pl.col("marital-status") == "Married-civ-spouse"
    x = table.select("age", "education-num", "hours-per-week", pl.col("capital-gain").log1p(), married).to_numpy()
    return (x - x.mean(axis=0)) / x.std(axis=0), (table["income"] == ">50K").to_numpy()


@dataclass(frozen=True)
class World:
    learner: object
    rows: int = 300
    noise: int = 5
    signal: float = 1
    positives: float = 0.5
    group_size: int = 1
    real: bool = False

    def draw(self, rng, signals):
        """The labels, and a matrix of features per model."""
        if self.real:  # each model sees the real features through noise of its own
            x, y = adult()
            rows = rng.choice(len(y), self.rows, replace=False)
            return y[rows], [x[rows] + rng.normal(size=x[rows].shape) * 0.5 / signal**2 for signal in signals]
        units, size = self.rows // self.group_size, self.group_size
        y, features = np.repeat(rng.permutation(units) < self.positives * units, size), []
        for signal in signals:
            x = rng.normal(size=(self.rows, 1 + self.noise))
            if size > 1:  # half of each feature's variance is shared within a group
                x = (x + np.repeat(rng.normal(size=(units, 1 + self.noise)), size, axis=0)) / np.sqrt(2)
            x[:, 0] += self.signal * signal * y
            features.append(x)
        return y, features


WORLDS = {
    "linear discriminant": World(discriminant),
    "5 nearest neighbours": World(neighbours),
    "tree of depth 3": World(shallow_tree),
    "full tree": World(full_tree),
    "60 rows, 200 features": World(discriminant, rows=60, noise=199, signal=2.5),
    "no signal": World(discriminant, signal=0),
    "7% positives": World(discriminant, positives=0.07),
    "60 groups of 10": World(discriminant, rows=600, group_size=10),
    "300 rows of adult": World(neighbours, real=True),
}
SCHEMES = {
    "10-fold": pe.split.KFold(10),
    "5-fold x 3": pe.split.KFold(5, repeats=3),
    "10-fold x 5": pe.split.KFold(10, repeats=5),
    "hold-out x 15": pe.split.Holdout(repeats=15),
    "bootstrap x 25": pe.split.Bootstrap(25),
    "time-ordered x 5": pe.split.TimeOrdered(5, order_by="id"),
    "leave-one-out, accuracy": pe.split.LeaveOneOut(),
}
CELLS = [(world, scheme) for scheme in list(SCHEMES)[:2] for world in WORLDS]
CELLS += [(world, scheme) for scheme in list(SCHEMES)[2:] for world in ("5 nearest neighbours", "no signal")]


def record_of(world, scheme, seed, signals=SIGNALS):
    pooled = isinstance(scheme, pe.split.LeaveOneOut)
    world = replace(world, rows=60) if pooled else world
    y, features = world.draw(np.random.default_rng(seed), signals)
    frame = pl.DataFrame({"y": y, "id": np.arange(len(y)), "group": np.arange(len(y)) // world.group_size})
    scheme = replace(scheme, group="group") if world.group_size > 1 else scheme
    task = pe.Task("y")
    folds = [(repeat, number, f.train_rows(), f.test_rows()) for repeat, number, f in scheme.folds(frame, task)]
    sizes, rows = [len(fold[3]) for fold in folds], np.concatenate([fold[3] for fold in folds])
    keys = {
        name: np.repeat([fold[i] for fold in folds], sizes).astype(np.int32)
        for i, name in enumerate(("repeat", "fold"))
    }
    parts, fits = [], []
    for model, x in enumerate(features):
        score = np.concatenate([world.learner(x[train], y[train], x[test]) for *_, train, test in folds])
        columns = {"row": rows, "truth": y[rows], "prediction": score >= 0.5, "score": score}
        parts.append(pl.DataFrame({"model": str(model), **keys, **columns}))
        fits += [(str(model), *fold[:2], len(fold[2]), len(fold[3]), None, None, None) for fold in folds]
    return Record(
        define(frame["y"], task, "accuracy" if pooled else "roc_auc", 0.5),
        scheme.design(scheme.first_draw(frame, task)),
        pl.concat(parts).lazy(),
        pl.DataFrame(fits, FITS_SCHEMA, orient="row"),
        Facts(target="y", rows=len(y), rows_split=len(y), split=Split(scheme.settings())),
        frame["group"] if world.group_size > 1 else None,
    )


def findings_with(record, variance):
    return Findings(Statistics(replace(record, facts=replace(record.facts, variance=variance))), "best", [])


def trial(world, scheme, seed):
    """Per variance: each pair's verdict, the equal models' intervals, and whether the rank bounds hold."""
    record, outcomes = record_of(WORLDS[world], SCHEMES[scheme], seed), []
    for variance in ("folds", "rows"):
        findings = findings_with(record, variance)
        pairs = findings.statistics.compare(findings.metrics[0])
        weak, told_apart = pairs["b"].to_numpy() == "4", pairs["p_value"].fill_null(1).to_numpy() < ALPHA
        # Rank bounds miss a true rank only if Holm's test parts two equal models, or puts the weak one ahead.
        parted = pairs["p_adjusted"].fill_null(1).to_numpy() < ALPHA
        wrong = parted & (~weak | (pairs["difference"].to_numpy() < 0) | (WORLDS[world].signal == 0))
        summary = findings.summary().head(4).select("estimate", "lower", "upper").to_numpy()
        outcomes.append((told_apart[~weak].mean(), told_apart[weak].mean(), not wrong.any(), summary))
    return outcomes


def rates(outcomes):
    alarms, power, ranks, summaries = zip(*outcomes, strict=True)
    estimate, lower, upper = np.vstack(summaries).T
    return (
        np.mean(alarms),
        np.mean(power),
        np.mean((lower <= estimate.mean()) & (estimate.mean() <= upper)),
        np.mean(ranks),
    )


def run(study):
    cells = {f"{world}; {scheme}": (world, scheme) for world, scheme in CELLS if ADULT.exists() or "adult" not in world}
    if names := study.chosen("panel", cells):
        measures = ("False alarms", "Power", "Interval covers", "Ranks cover")
        study.header("Models", "Scheme", *(f"{measure}: folds, rows" for measure in measures))
    for name in names:
        outcomes = study.map(trial, [(*cells[name], study.first_seed + i) for i in range(study.sets)])
        both = zip(*(rates(each) for each in zip(*outcomes, strict=True)), strict=True)
        study.row(*cells[name], *(f"{folds:.3f}, {rows:.3f}" for folds, rows in both))
