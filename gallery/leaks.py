"""The labels are pure noise, so the true AUC is 0.5. Each leak lifts it, and a check names the cause."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import polareval as pe

rng = np.random.default_rng(0)
noise = pl.DataFrame(rng.normal(size=(400, 4))).with_columns(y=rng.random(400) < 0.4)
frames = {
    "noise alone": noise,
    "a copy of the target": noise.with_columns(outcome=pl.col("y")),
    "class weights": noise.with_columns(pe.balance.class_weights("y")),
    "row number, sorted": noise.sort("y", maintain_order=True).with_row_index(),
    "every row twice": pl.concat([noise, noise]),
}
tree = DecisionTreeClassifier()
summaries = []
for name, frame in frames.items():
    found = ", ".join(pe.diagnose.leaks(frame, "y")["check"]) or "nothing found"
    results = pe.evaluate(frame, "y", {f"{name}: {found}": tree}, metrics="roc_auc", checks=False)
    summaries.append(results.summary())
chart = pe.charts.summary(pl.concat(summaries))

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
