"""Charts of the frames that `curves` returns."""

from collections.abc import Collection
from typing import Any

import altair as alt
import polars as pl

from polareval._core.columns import Columns
from polareval._core.frames import Frame
from polareval.charts._data import GREY, Series, base, layered, once, thinned, tip

_UNIT = alt.Scale(domain=[0, 1])
_SHADES, _DASHES = ["#1D2530", "#1D2530", "#882255", "#8A8F98"], [[6, 3], [2, 2], [1, 0], [1, 0]]


def _rate(channel: Any, field: str, title: str) -> Any:
    return channel(f"{field}:Q", title=title, scale=_UNIT, axis=alt.Axis(format=".1f", tickCount=5))


def _diagonal() -> Any:
    ends = {"x": alt.datum(0), "y": alt.datum(0), "x2": alt.datum(1), "y2": alt.datum(1)}
    return once().mark_rule(color=GREY, strokeDash=[4, 4]).encode(**ends)


def _line(series: Series, palette: Collection[str] | None, x: Any, y: Any, tips: list[Any], **mark: Any) -> list[Any]:
    """A line per series, and over it unseen points that carry the tooltips."""
    marks = alt.Chart().encode(x=x, y=y, color=series.colour(palette))
    return [
        marks.mark_line(strokeWidth=2, strokeJoin="round", **mark).encode(order="step:Q"),
        marks.mark_circle(size=60, opacity=0, aria=False).encode(tooltip=[*series.tips(), *tips]),
    ]


def roc(frame: Frame, *, by: Columns = None, palette: Collection[str] | None = None) -> alt.LayerChart:
    """ROC curves, with the chance line. `palette` lists every series name, to keep colours when some are absent."""
    series = Series.of(frame, by, ("threshold", "fpr", "tpr"), "curves.roc")
    x, y = _rate(alt.X, "fpr", "False positive rate"), _rate(alt.Y, "tpr", "True positive rate")
    chart = base(thinned(series.table, pl.col("fpr"), pl.col("tpr")))
    return layered(chart, _diagonal(), *_line(series, palette, x, y, [tip("threshold"), tip("fpr"), tip("tpr")]))


def _break_even_points(curve: pl.DataFrame) -> pl.DataFrame:
    """Where each curve meets the diagonal, between the last point above it and the first at or below."""
    recall, precision = pl.col("recall"), pl.col("precision")
    # Rows predicted positive, per positive. It is 1 at break-even, and unknown before the first hit.
    taken = pl.when(precision > 0).then(recall / precision)
    points = curve.with_columns(taken=taken).with_columns(
        before=pl.col("taken").shift().over("series").fill_null(0), earlier=recall.shift().over("series").fill_null(0)
    )
    part = (1 - pl.col("before")) / (pl.col("taken") - pl.col("before"))
    value = pl.col("earlier") + part * (recall - pl.col("earlier"))
    first = points.filter(pl.col("taken") >= 1 - 1e-12).unique("series", keep="first", maintain_order=True)
    return first.with_columns(break_even=value).select(*curve.columns, "break_even")


def pr(frame: Frame, *, by: Columns = None, palette: Collection[str] | None = None) -> alt.LayerChart:
    """Precision-recall curves as the steps whose area is average precision, with each break-even point."""
    series = Series.of(frame, by, ("threshold", "recall", "precision"), "curves.pr")
    curve = thinned(series.table, pl.col("recall"), pl.col("precision"))
    starts = curve.unique("series", keep="first").with_columns(recall=pl.col("recall") * 0, step=pl.col("step") - 0.5)
    table = pl.concat([starts, curve, _break_even_points(series.table)], how="diagonal_relaxed")
    x, y = _rate(alt.X, "recall", "Recall"), _rate(alt.Y, "precision", "Precision")
    tips = [tip("threshold"), tip("recall"), tip("precision")]
    lines = [
        m.transform_filter("isValid(datum.step)") for m in _line(series, palette, x, y, tips, interpolate="step-before")
    ]
    points = (
        alt.Chart()
        .transform_filter("isValid(datum.break_even)")
        .mark_circle(size=80, opacity=1, stroke="white")
        .encode(
            x=_rate(alt.X, "break_even", "Recall"),
            y=_rate(alt.Y, "break_even", "Precision"),
            color=series.colour(palette),
            tooltip=[*series.tips(), tip("break_even", "break-even")],
        )
    )
    return layered(base(table), _diagonal(), *lines, points)


def thresholds(frame: Frame, *, by: Columns = None) -> Any:
    """Precision, recall, F and accuracy over the threshold, from a sweep; a panel per group."""
    rates = ["precision", "recall", "f_score", "accuracy"]
    series = Series.of(frame, by, ("threshold", "tp", *rates), "curves.sweep")
    cut = pl.col("threshold")
    finite = series.table.filter(cut.is_finite()).with_columns(across=(cut - cut.min()) / (cut.max() - cut.min()))
    points = thinned(finite, pl.col("across"), *map(pl.col, rates))
    table = points.unpivot(rates, index=[*series.fields, "series", "threshold"], variable_name="measure")
    marks = alt.Chart().encode(
        x=alt.X("threshold:Q", title="Threshold", scale=alt.Scale(zero=False)),
        y=_rate(alt.Y, "value", "Value"),
        # Colour stands for a model elsewhere, so measures differ by dash and shade.
        color=alt.Color("measure:N", title="Measure", scale=alt.Scale(domain=rates, range=_SHADES)),
    )
    dash = alt.StrokeDash("measure:N", title="Measure", scale=alt.Scale(domain=rates, range=_DASHES))
    tips = [*series.tips(), tip("threshold"), tip("measure", kind="N"), tip("value")]
    lines = marks.mark_line(interpolate="step-before").encode(strokeDash=dash.legend(orient="bottom", columns=2))
    hover = marks.mark_circle(size=60, opacity=0, aria=False).encode(tooltip=tips, color=alt.value(GREY))
    return series.panels(layered(base(table), lines, hover))


def calibration(frame: Frame, *, by: Columns = None, palette: Collection[str] | None = None) -> alt.LayerChart:
    """The share of positives against the mean score, per bin. A calibrated model follows the diagonal."""
    series = Series.of(frame, by, ("bin", "score", "observed", "count"), "curves.calibration")
    x, y = _rate(alt.X, "score", "Mean score"), _rate(alt.Y, "observed", "Share of positives")
    marks = alt.Chart().encode(x=x, y=y, color=series.colour(palette))
    size = alt.Size("count:Q", scale=alt.Scale(type="sqrt", range=[12, 140]), legend=None)
    tips = [*series.tips(), tip("score"), tip("observed"), tip("count", format=",.6~r")]
    points = marks.mark_circle(opacity=1).encode(size=size, tooltip=tips)
    return layered(base(series.table), _diagonal(), marks.mark_line(strokeWidth=1.5), points)
