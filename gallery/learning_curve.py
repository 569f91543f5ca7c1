"""Learning curves: the score on the test rows, and on the training rows, as the training rows grow."""

from pathlib import Path

from sklearn.linear_model import LogisticRegression

import polareval as pe

models = {"tree": pe.tree.DecisionTree(), "logistic": pe.models.Pipeline([pe.models.Scale()], LogisticRegression())}
shares = [0.05, 0.1, 0.25, 0.5, 1]
curve = pe.learning_curve(pe.datasets.breast_cancer(), "diagnosis", models, shares=shares, metrics="accuracy")
chart = pe.charts.learning_curve(curve)

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
