"""Whole runs."""

import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload


def classification(rows):
    from sklearn.datasets import make_classification

    x, y = make_classification(rows, 20, n_informative=10, random_state=0)
    return x, y, pl.DataFrame(x).with_columns(y=y)


@workload("evaluate, logistic, 200k x 20, 10 folds, 5 metrics")
def overhead():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_validate

    x, y, frame = classification(200_000)
    folds = PredefinedSplit(frame.select(pe.split.kfold(10, stratify="y")).to_series())
    metrics = {"roc_auc": "roc_auc", "average_precision": "average_precision", "accuracy": "accuracy"}
    metrics |= {"f_score": "f1", "mcc": "matthews_corrcoef"}

    def ours():
        return pe.evaluate(frame, "y", {"m": LogisticRegression()}, metrics=list(metrics)).summary()["estimate"]

    def sklearn():
        scores = cross_validate(LogisticRegression(), x, y, cv=folds, scoring=metrics)
        return [scores[f"test_{name}"].mean() for name in metrics]

    return Race({OURS: ours, "scikit-learn": sklearn}, 0.91)


@workload("evaluate's checks, logistic, 200k x 20")
def checks():
    from sklearn.linear_model import LogisticRegression

    _, _, frame = classification(200_000)

    def estimates(checks):
        return pe.evaluate(frame, "y", {"m": LogisticRegression()}, checks=checks).summary()["estimate"]

    return Race({OURS: lambda: estimates(True), "checks=False": lambda: estimates(False)}, 1 / 1.1)
