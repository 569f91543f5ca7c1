"""Validating a clinical prediction model: discrimination, calibration, net benefit, an operating point and a subgroup."""

from pathlib import Path

import polars as pl
from sklearn.svm import SVC

import polareval as pe

tumours = pe.datasets.breast_cancer().select(
    "mean_texture",
    "mean_smoothness",
    "mean_concavity",
    malignant=pl.col("diagnosis") == "malignant",
    large=pl.col("mean_radius") > 13,
)
risk = pe.tune.Calibrated(pe.models.Pipeline([pe.models.Scale()], SVC()))  # margins become risks
rule_out = pe.tune.Threshold(risk, metric="specificity", subject_to={"sensitivity": (0.95, None)})
metrics = [
    "roc_auc",
    pe.metrics.get("roc_auc", max_fpr=0.1, name="partial_auc"),
    pe.metrics.get("recall_at", specificity=0.9),
]
results = pe.evaluate(
    tumours,
    "malignant",
    {"svm": rule_out},
    metrics=[*metrics, "sensitivity", "npv"],
    keep="large",
    split=pe.split.Holdout(0.5),
)

scored = (results.predictions, "truth", "score")
print(results.summary(), pe.intervals.calibration(*scored), results.gaps("large"))
band, benefit = pe.intervals.roc(*scored), pe.curves.net_benefit(*scored)
bins = pe.curves.calibration(*scored, bins=5, strategy="quantile", level=0.95)
chart = (pe.charts.roc(band) | pe.charts.calibration(bins) | pe.charts.net_benefit(benefit)).resolve_scale(
    color="independent", strokeDash="independent"
)

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
