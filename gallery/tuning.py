"""A grid search: the estimate over one parameter, with a line per value of the other."""

from pathlib import Path

from sklearn.neighbors import KNeighborsClassifier

import polareval as pe

learner = pe.models.Pipeline([pe.models.Scale()], KNeighborsClassifier())
tuned = pe.tune.Tuned(learner, {"n_neighbors": pe.tune.span(1, 31, 6), "p": [1, 2]}, metric="average_precision")
model = tuned.fit(pe.datasets.breast_cancer(), pe.Task("diagnosis", positive="malignant"))
chart = pe.charts.tuning(model.trials).properties(title=f"Chosen: {model.params}")

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
