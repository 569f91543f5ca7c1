"""Imputing, balancing and decoding."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload


@workload("SMOTE, 1M x 20, 1% positives")
def smote(rows=1_000_000):
    from imblearn.over_sampling import SMOTE

    rng = np.random.default_rng(0)
    y = (rng.random(rows) < 0.01).astype(int)
    x = rng.normal(size=(rows, 20)) + y[:, None]
    frame = pl.DataFrame(x).with_columns(y=y)

    def moments(result):
        made = (result.drop("y").to_numpy() if isinstance(result, pl.DataFrame) else result[0])[rows:]
        return [len(made), made.mean(), made.std()]

    contenders = {
        OURS: lambda: pe.balance.Smote()(frame, "y"),
        "imbalanced-learn": lambda: SMOTE(random_state=0).fit_resample(x, y),
    }
    return Race(contenders, 1, moments, 0.005, rounds=3)


@workload("Median imputation, 5M x 20")
def median(rows=5_000_000):
    from sklearn.impute import SimpleImputer

    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 20))
    x[rng.random(x.shape) < 0.1] = np.nan
    frame = pl.DataFrame(x)
    contenders = {
        OURS: lambda: frame.with_columns(pe.impute.median(name) for name in frame.columns),
        "scikit-learn": lambda: SimpleImputer(strategy="median").fit_transform(x),
    }
    return Race(contenders, 3, lambda filled: np.asarray(filled[:10_000]), rounds=1)


@workload("Decoding, 1M rows x 26 classes")
def decoding(rows=1_000_000):
    book = pe.multiclass.codebook(26)
    outputs = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, book.width - 1)), book.columns[1:])
    return Race({OURS: lambda: pe.multiclass.decode(outputs, book)}, answer=len, rounds=1)


@workload("Weak slices, 1M x 20")
def weak_slices(rows=1_000_000):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(rows, 20)))
    weak = (pl.nth(0) > 1) & (pl.nth(1) < 0)
    frame = frame.with_columns(loss=pl.Series(rng.normal(size=rows) ** 2) * (1 + weak))
    return Race({OURS: lambda: len(pe.diagnose.weak_slices(frame, "loss"))}, rounds=1)
