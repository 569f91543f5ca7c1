"""What is missing, and whether the way of filling it matters."""

from pathlib import Path

import polars as pl
from sklearn.linear_model import LogisticRegression

import polareval as pe
from polareval.models import Impute, Pipeline, Scale

# A third of the bill lengths are blanked, to give the methods something to do.
penguins = pe.datasets.penguins().with_columns(pl.when(~pe.split.holdout(1 / 3)).then("bill_length_mm"))
models = {
    "median": Pipeline([Impute("median"), Scale()], LogisticRegression()),
    "mean and indicator": Pipeline([Impute("mean", indicator=True), Scale()], LogisticRegression()),
    "tree, unfilled": pe.tree.DecisionTree(),
}
results = pe.evaluate(penguins, "species", models, metrics="balanced_accuracy")
chart = pe.charts.missing(pe.impute.summary(penguins)) & pe.charts.summary(results.summary())

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
