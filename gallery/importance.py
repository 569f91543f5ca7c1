"""Permutation importance: which columns two models rely on to tell penguins apart."""

from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

import polareval as pe

models = {"tree": pe.tree.DecisionTree(), "forest": RandomForestClassifier(30, random_state=0)}
results = pe.evaluate(pe.datasets.penguins(), "species", models, importance=True)
chart = pe.charts.importance(results.importance()).properties(title="Balanced accuracy lost by shuffling a column")

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
