"""Permutation importance. Each side fits the same folds and shuffles each feature once; only ours gives intervals."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.experiments import classification
from benchmarks.harness import OURS, Race, workload


@workload("importance, logistic, 50k x 20, 5 folds", rows=50_000)
def importance(rows):
    from sklearn.inspection import permutation_importance
    from sklearn.linear_model import LogisticRegression

    x, y, frame = classification(rows)
    folds = frame.select(pe.split.kfold(5, stratify="y")).to_series().to_numpy()

    def ours():
        models = {"m": LogisticRegression()}
        results = pe.evaluate(frame, "y", models, split=pe.split.KFold(5), metrics="roc_auc", importance=True)
        return results.importance().sort(pl.col("feature").cast(pl.Enum(frame.columns)))["estimate"]

    def of_fold(test):
        model = LogisticRegression().fit(x[~test], y[~test])
        return permutation_importance(model, x[test], y[test], scoring="roc_auc", n_repeats=1, random_state=0)

    def sklearn():
        return np.mean([of_fold(folds == fold).importances_mean for fold in range(5)], axis=0)

    return Race({OURS: ours, "scikit-learn": sklearn}, 1, tolerance=0.01)
