"""Validating a credit model on made-up loans: ranking power, deciles, a cut-off, a gap between regions, and drift."""

from pathlib import Path

import polars as pl
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import polareval as pe

x, default = make_classification(6000, 5, n_informative=4, n_redundant=0, weights=[0.9], flip_y=0.05, random_state=2)
loans = pl.DataFrame(x, ["income", "debt", "age", "arrears", "amount"]).with_columns(default=default)
loans = loans.with_columns(amount=(8 + pl.col("amount") / 3).exp(), city=pl.col("age") > 0)
past, recent = loans.head(4000), loans.tail(2000).with_columns(pl.col("debt") + 0.5)

loss = pe.metrics.get("cost", false_negative="amount", false_positive=300, name="loss")
scorecard = pe.tune.Calibrated(pe.models.Pipeline([pe.models.Scale()], LogisticRegression()))
policy = pe.tune.Threshold(scorecard, metric=loss, subject_to={"positive_rate": (None, 0.2)})  # decline at most a fifth
results = pe.evaluate(
    past, "default", {"policy": policy}, metrics=["gini", "ks", "lift", loss], by="city", split=pe.split.Holdout()
)

scored = results.predictions
deciles, drift = (
    pe.curves.gains(scored, "truth", "score"),
    pe.compare.drift(past.drop("default"), recent.drop("default")),
)
print(results.summary(), deciles, results.fits["params"], results.gaps("city", "positive_rate"), drift)
print(pe.intervals.calibration(scored, "truth", "score"))
chart = (pe.charts.gains(deciles) | pe.charts.drift(drift)).resolve_scale(color="independent")

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
