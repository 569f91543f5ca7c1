"""How often `weak_slices` returns anything on noise, and how often it finds a slice that was planted."""

import numpy as np
import polars as pl

import polareval as pe

LOSSES = {
    "0/1": lambda noise: noise > 0.8,
    "log loss": lambda noise: np.logaddexp(0, 2 * noise - 2),
    "squared error": lambda noise: noise**2,
    "lognormal": lambda noise: np.exp(1.5 * noise),
}
SIZES = {"200 rows": (200, 1), "2,000 rows": (2000, 1), "100 groups of 20": (2000, 20)}


def trial(loss, size, seed, planted):
    """Whether any slice is returned or, if one is `planted`, one that shares half its rows with it."""
    rng, (rows, each) = np.random.default_rng(seed), SIZES[size]

    def shared(*shape):
        own = rng.normal(size=(rows, *shape))
        return (
            own if each == 1 else (own + np.repeat(rng.normal(size=(rows // each, *shape)), each, axis=0)) / np.sqrt(2)
        )

    frame = pl.DataFrame(shared(5), list("abcde")).with_columns(
        shop=rng.choice(list("pqrstu"), rows), g=np.arange(rows) // each
    )
    weak = ((frame["a"] > 0) & (frame["b"] > 0.5)).to_numpy()
    frame = frame.with_columns(loss=LOSSES[loss](shared() + 1.5 * weak * planted) * 1.0)
    found = pe.diagnose.weak_slices(frame, "loss", group="g")["slice"]
    picks = [frame.select(pl.sql_expr(text)).to_series().to_numpy() for text in found]
    return any((pick & weak).sum() >= 0.5 * (pick | weak).sum() for pick in picks) if planted else bool(picks)


def run(study):
    cells = {f"{loss}; {size}": (loss, size) for size in SIZES for loss in LOSSES}
    if names := study.chosen("slices", cells):
        study.header("Loss", "Rows", "Noise returns a slice", "The planted slice is found")
    for name in names:
        alarms = study.map(trial, [(*cells[name], seed, False) for seed in range(study.sets)])
        hits = study.map(trial, [(*cells[name], seed, True) for seed in range(study.sets // 5)])
        study.row(*cells[name], f"{np.mean(alarms):.3f}", f"{np.mean(hits):.2f}")
