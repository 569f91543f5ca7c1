"""With 5% positives, balancing trades precision for recall and leaves the ranking much as it was."""

from pathlib import Path

import polars as pl
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import polareval as pe
from polareval.balance import BalancedEnsemble, Reweight, Smote, Undersample

x, y = make_classification(2_000, 8, n_informative=4, weights=[0.95], random_state=1)
models = {"as it is": LogisticRegression(), "ensemble": BalancedEnsemble(LogisticRegression(), parts=8)}
for step in (Smote(), Undersample(), Reweight()):
    models[type(step).__name__] = pe.models.Pipeline([step], LogisticRegression())
metrics = ["roc_auc", "balanced_accuracy", "recall", "precision"]
results = pe.evaluate(pl.DataFrame(x).with_columns(y=y), "y", models, split=pe.split.KFold(5), metrics=metrics)
chart = pe.charts.summary(results.summary())

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
