"""How often the verdict says that the winner is better than any of several equally good models."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.calibration.panel import SCHEMES, WORLDS, findings_with, record_of


def items(models, seed, binary):
    rng = np.random.default_rng(seed)
    model, item = np.divmod(np.arange(models * 200), 200)
    score = rng.normal(size=200)[item] + rng.normal(size=len(item))
    frame = pl.DataFrame({"model": model, "item": item, "score": score > 0 if binary else score})
    return pe.Results.from_scores(frame, "score", model="model", item="item")


def test_set(models, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(300) < 0.3
    frame = pl.DataFrame(rng.normal(size=(300, models)) + y[:, None])
    return pe.Results.from_predictions(frame.with_columns(y=y), "y", frame.columns, metrics="roc_auc")


def folds(models, seed, world, scheme):
    return pe.Results(findings_with(record_of(WORLDS[world], SCHEMES[scheme], seed, [1] * models), "rows"))


SOURCES = {
    "200 items": (items, False),
    "200 items of 0 or 1": (items, True),
    "one test set": (test_set,),
    "5 nearest neighbours, 10-fold": (folds, "5 nearest neighbours", "10-fold"),
    "5 nearest neighbours, 5-fold x 3": (folds, "5 nearest neighbours", "5-fold x 3"),
    "no signal, 5-fold x 3": (folds, "no signal", "5-fold x 3"),
}
CROWDS = (3, 10, 30)


def claims_a_win(name, models, seed):
    source, *more = SOURCES[name]
    return len(source(models, seed, *more).select().tied) < models


def run(study):
    if names := study.chosen("crowds", SOURCES):
        study.header("Equal models on", *(f"{models} models" for models in CROWDS))
    seeds = range(study.first_seed, study.first_seed + study.sets)
    for name in names:
        rates = (np.mean(study.map(claims_a_win, [(name, models, seed) for seed in seeds])) for models in CROWDS)
        study.row(name, *(f"{rate:.3f}" for rate in rates))
