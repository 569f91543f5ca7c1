"""Where a model misjudges the mass of penguins, found without naming any slice."""

from pathlib import Path

import polars as pl
from sklearn.linear_model import LinearRegression

import polareval as pe

penguins = pe.datasets.penguins().drop_nulls()
# A faulty scale on one island adds noise there.
wobble = pl.when(island="Dream").then((pl.int_range(pl.len()) * 37 % 19 - 9) * 150).otherwise(0)
penguins = penguins.with_columns(pl.col("body_mass_g") + wobble)
results = pe.evaluate(penguins, "body_mass_g", {"line": LinearRegression()}, kind="regression")
chart = pe.charts.weak_slices(results.weak_slices(penguins))

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
