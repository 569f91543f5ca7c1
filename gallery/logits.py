"""Two networks' logits: find the overconfident one, mend it, and list the labels that are probably wrong."""

from pathlib import Path

import numpy as np

import polareval as pe

truth, noise = np.arange(3000) % 10, np.random.default_rng(0).normal(size=(2, 3000, 10))
logits = {"small": 2.5 * (noise[0] + 2.5 * np.eye(10)[truth]), "large": 9 * (noise[1] + 2.7 * np.eye(10)[truth])}
results = pe.Results.from_arrays(truth + (np.arange(3000) < 9), logits, logits=True, metrics=["accuracy", "ece"])
large, mend = results.predictions.filter(model="large"), pe.tune.Calibrated(pe.models.Given("proba"))
mended = pe.evaluate(large.select("truth", "proba"), "truth", {"large, mended": mend}, metrics=["accuracy", "ece"])
print(results, mended, mended.suspect_labels(), sep="\n\n")  # nine labels were made wrong above
curves = [pe.curves.calibration(each.predictions, "truth", "proba", by="model") for each in (results, mended)]
chart = pe.charts.calibration(curves[0].vstack(curves[1]))

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
