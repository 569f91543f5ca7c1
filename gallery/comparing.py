"""Three models on the same folds: their ranks, and which differences are real."""

from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import polareval as pe

models = {
    "tree": pe.tree.DecisionTree(),
    "bayes": GaussianNB(),
    "logistic": pe.models.Pipeline([pe.models.Scale()], LogisticRegression()),
}
results = pe.evaluate(pe.datasets.breast_cancer(), "diagnosis", models, positive="malignant", metrics="roc_auc")
chart = pe.charts.ranking(results.ranking()) & pe.charts.differences(results.compare())

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
