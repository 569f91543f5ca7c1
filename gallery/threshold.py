"""Choosing a threshold when a missed tumour costs five times a false alarm."""

from pathlib import Path

import altair as alt
from sklearn.linear_model import LogisticRegression

import polareval as pe

tumours = pe.datasets.breast_cancer().select("diagnosis", "mean_radius", "mean_texture")
scored = pe.evaluate(tumours, "diagnosis", {"logistic": LogisticRegression()}, positive="malignant").predictions
cost = pe.metrics.get("cost", false_negative=5)
best = pe.curves.best_threshold(scored, "truth", "score", positive="malignant", metric=cost)["threshold"].item()

sweep = scored.pipe(pe.curves.sweep, "truth", "score", positive="malignant").pipe(pe.charts.thresholds)
mark = alt.Chart({"values": [{}]}).mark_rule(color="#D55E00").encode(x=alt.datum(best))
chart = (sweep + mark).properties(title=f"The cheapest threshold is {best:.2f}")

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
