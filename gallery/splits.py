"""Four ways to split the same 60 rows."""

from pathlib import Path

import altair as alt
import polars as pl

import polareval as pe

rows = pl.DataFrame({"day": range(60)}).with_columns(y=pl.col("day") % 3 == 0, patient=pl.col("day") // 5)
schemes = {
    "Stratified 5-fold": pe.split.KFold(5),
    "5-fold by patient": pe.split.KFold(5, group="patient"),
    "Bootstrap": pe.split.Bootstrap(5),
    "Time-ordered, with a gap": pe.split.TimeOrdered(5, order_by="day", gap=3),
}
panels = [pe.charts.folds(scheme.assign(rows, "y")).properties(title=title) for title, scheme in schemes.items()]
chart = alt.concat(*panels, columns=2).resolve_scale(color="independent")

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
