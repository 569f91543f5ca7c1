"""Keeping the page small: the curves of eight models would otherwise take several megabytes."""

from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

_PIXELS = 400  # along an axis of a curve on the page


def visible(curve: pl.DataFrame, key: str, x: str, y: str) -> pl.DataFrame:
    """A point per pixel that each curve passes, its last, and the two between which it crosses the diagonal."""
    moved = pl.any_horizontal((cell := (pl.col(name) * _PIXELS).floor()).ne_missing(cell.shift()) for name in (x, y))
    above = pl.col(y) > pl.col(x)
    turns = above.ne_missing(above.shift()) | above.ne_missing(above.shift(-1))
    return curve.filter((moved | turns).over(key))


def packed(chart: Any) -> Any:
    """The chart with a record per series, whose numbers are lists that Vega unpacks. So each name is written once."""
    rows = chart.data
    table = rows if isinstance(rows, pl.DataFrame) else pl.from_dicts(rows["values"], infer_schema_length=None)
    series = table.group_by(cs.string(), maintain_order=True).all()
    chart.data = {"values": series.to_dicts()}
    chart.transform = [alt.FlattenTransform(flatten=series.select(~cs.string()).columns)]
    return chart
