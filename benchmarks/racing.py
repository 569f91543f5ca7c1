"""A race beside the full grid, on 100 settings and ten folds. Run `python -m benchmarks.racing`."""

import numpy as np
import polars as pl
from scipy import stats

import polareval as pe

FOLDS, SEEDS = 10, 10
GRID = {"width": np.geomspace(0.3, 10, 10), "penalty": np.geomspace(1e-3, 10, 10)}


class KernelRidge:
    """On 40 of the training rows as centres, which makes a fit cheap."""

    def __init__(self, width=1.0, penalty=1.0):
        self.width, self.penalty = width, penalty

    def _basis(self, frame):
        distances = ((frame.select("a", "b").to_numpy()[:, None] - self.centres) ** 2).sum(axis=2)
        return np.exp(-distances / self.width**2)

    def fit(self, frame, task):
        self.centres = frame.select("a", "b").to_numpy()[:40]
        basis = self._basis(frame)
        self.slopes = np.linalg.solve(basis.T @ basis + self.penalty * np.eye(40), basis.T @ frame["y"].to_numpy())
        return self

    def predict(self, frame):
        return frame.with_columns(prediction=self._basis(frame) @ self.slopes)


def measure(seed):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, 500))
    frame = pl.DataFrame({"a": a, "b": b, "y": np.sin(2 * a) + a * b / 2 + noise / 2})
    options = {"metric": "rmse", "split": pe.split.KFold(FOLDS, seed=seed)}
    full, raced = (
        pe.tune.Tuned(KernelRidge(), GRID, race=race, **options).fit(frame, pe.Task("y", kind="regression"))
        for race in (False, True)
    )
    best, ours = (full.trials.filter(**model.chosen).row(0, named=True) for model in (full, raced))
    error = (best["upper"] - best["estimate"]) / stats.t.ppf(0.975, FOLDS - 1)
    return raced.trials["folds"].sum() / full.trials["folds"].sum(), (ours["estimate"] - best["estimate"]) / error


if __name__ == "__main__":
    print("| Seed | Share of the fits | Standard errors behind the grid's winner |\n|---|---|---|")
    measured = []
    for seed in range(SEEDS):
        measured.append(measure(seed))
        print("| {} | {:.1%} | {:.2f} |".format(seed, *measured[-1]), flush=True)
    shares, gaps = np.array(measured).T
    print(f"\n{shares.mean():.1%} of the fits (target: at most 40%).")
    print(f"Within one standard error in {(gaps <= 1).sum()} of {SEEDS} seeds (target: 9).")
