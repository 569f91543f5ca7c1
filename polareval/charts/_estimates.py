"""Charts of estimates with their intervals."""

from collections.abc import Collection
from typing import Any

import altair as alt
import polars as pl

from polareval._core.frames import Frame
from polareval.charts._data import WIDTH, Series, base, colour, layered, tip

_NUMBERS = ("estimate", "lower", "upper")
_ROW = alt.Step(24)


def _with_interval(marks: alt.Chart, axis: str, centre: str, title: str, **scale: Any) -> list[Any]:
    """A rule from `lower` to `upper` and a point at `centre`, along `axis`."""
    channel = alt.X if axis == "x" else alt.Y

    def at(field: str) -> dict[str, Any]:
        return {axis: channel(f"{field}:Q", title=title, scale=alt.Scale(**{"zero": False, **scale}))}

    return [
        marks.mark_rule(strokeWidth=2, aria=False).encode(**at("lower"), **{f"{axis}2": "upper:Q"}),
        marks.mark_circle(size=70, opacity=1, aria=False).encode(**at(centre)),
    ]


def _names(field: str, table: pl.DataFrame, title: str | None) -> alt.Y:
    order = table[field].unique(maintain_order=True).to_list()
    return alt.Y(f"{field}:N", title=title, scale=alt.Scale(domain=order), axis=alt.Axis(labelLimit=150))


def _per_metric(chart: alt.LayerChart, metrics: list[str], axis: str) -> Any:
    if len(metrics) == 1:
        return chart
    header = alt.Header(labelFontWeight="bold", labelFontSize=12)
    facet = alt.Facet("metric:N", title=None, sort=metrics, header=header)
    return chart.facet(facet, columns=2).resolve_scale(**{axis: "independent"})  # type: ignore[arg-type]


def summary(frame: Frame, *, palette: Collection[str] | None = None) -> Any:
    """Each model's estimate and interval, in a panel per metric."""
    series = Series.of(frame, None, ("model", "metric", *_NUMBERS), "Results.summary")
    table = series.table
    metrics = table["metric"].unique(maintain_order=True).to_list()
    title = metrics[0] if len(metrics) == 1 else "Estimate"
    tips = [tip("model", kind="N"), *series.tips(), tip("metric", kind="N"), *map(tip, _NUMBERS)]
    names = [*table["model"], *(palette or ())]
    table = table.with_columns(name=pl.concat_str("series", "model", separator=": ") if series.fields else "model")
    marks = alt.Chart().encode(
        y=_names("name", table, "Model"), color=colour("model", "Model", names, legend=False), tooltip=tips
    )
    chart = layered(base(table), *_with_interval(marks, "x", "estimate", title), width=WIDTH, height=_ROW)
    return _per_metric(chart, metrics, "x")
