"""ROC and PR curves, and whether one encloses another."""

from pathlib import Path

import altair as alt

import polareval as pe

tumours, columns = pe.datasets.breast_cancer(), ["worst_perimeter", "mean_texture", "mean_smoothness"]
scores = tumours.unpivot(columns, index="diagnosis", variable_name="measurement")

panels = []
for name in ("roc", "pr"):
    verdicts = pe.compare.dominates(tumours, "diagnosis", columns, curve=name, positive="malignant")
    words = {"a": "encloses", "b": "lies within", "cross": "crosses", "equal": "equals"}
    title = alt.Title(name.upper(), subtitle=[f"{a} {words[verdict]} {b}" for a, b, verdict in verdicts.rows()])
    curve = getattr(pe.curves, name)(scores, "diagnosis", "value", positive="malignant", by="measurement")
    panels.append(getattr(pe.charts, name)(curve, by="measurement").properties(title=title))
chart = alt.hconcat(*panels)

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
