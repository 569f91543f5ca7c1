"""Ranking models across ten simulated data sets, with Nemenyi's critical difference."""

from pathlib import Path

import polars as pl
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import polareval as pe

models = {
    "baseline": pe.models.Baseline(),
    "stump": pe.tree.DecisionTree(max_depth=1),
    "neighbours": KNeighborsClassifier(),
    "logistic": LogisticRegression(),
}
results = {}
for seed in range(10):
    x, y = make_classification(200, 8, n_informative=4, random_state=seed)
    results[f"set {seed}"] = pe.evaluate(pl.DataFrame(x).with_columns(y=y), "y", models, split=pe.split.KFold(3))
chart = pe.charts.critical_difference(pe.compare.nemenyi(pe.table(results, "roc_auc"), list(models)))

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
