"""Charts of the frames that `curves` returns."""

from collections.abc import Collection
from typing import Any

import altair as alt
import polars as pl

from polareval._core.columns import Columns
from polareval._core.frames import Frame, to_eager
from polareval._drawing import (
    GREY,
    INK,
    PALETTE,
    PAPER,
    Looks,
    Series,
    base,
    layered,
    metric_title,
    numbers_axis,
    once,
    relabelled,
    thinned,
    tip,
)

_SHADES, _DASHES = [INK, INK, PALETTE[8], GREY], [[6, 3], [2, 2], [1, 0], [1, 0]]


def _rate(channel: Any, field: str, title: str, top: float = 1) -> Any:
    axis = alt.Axis(format=".1f" if top == 1 else "~f", tickCount=5)
    return channel(f"{field}:Q", title=title, scale=alt.Scale(domain=[0, top]), axis=axis)


def _diagonal(top: float = 1) -> Any:
    ends = {"x": alt.XDatum(0), "y": alt.YDatum(0), "x2": alt.X2Datum(top), "y2": alt.Y2Datum(top)}
    return once().mark_rule(color=GREY, strokeDash=[4, 4]).encode(**ends)


def _line(series: Series, looks: Looks, x: Any, y: Any, tips: list[Any], **mark: Any) -> list[Any]:
    """A line per series, and over it unseen points that carry the tooltips."""
    marks = alt.Chart().encode(x=x, y=y, color=looks.colour)
    return [
        marks.mark_line(strokeWidth=2, strokeJoin="round", **mark).encode(order=alt.Order("step:Q"), **looks.dash),
        marks.mark_circle(size=60, opacity=0, aria=False).encode(tooltip=[*series.tips(), *tips]),
    ]


def _bounds(table: pl.DataFrame, last: str) -> tuple[str, ...]:
    """`lower` and `upper`, if they come after the column `last`. Before it they would be the user's groups."""
    after = table.columns[table.columns.index(last) :] if last in table.columns else []
    return ("lower", "upper") if {"lower", "upper"} <= set(after) else ()


def roc(frame: Frame, *, by: Columns = None, palette: Collection[str] | None = None) -> alt.LayerChart:
    """ROC curves, with the chance line, and with a band where the frame has `lower` and `upper`.

    Arguments:
        frame: What `curves.roc` or `intervals.roc` returned.
        by: The columns that tell the curves apart. By default, those before the result's own.
        palette: Every series name, to keep the colours when some are absent. The legend lists only those drawn.

    Returns:
        An Altair chart.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> chart = pe.charts.roc(pe.curves.roc(frame, "y", "s"))
        >>> chart.properties(title="Held-out rows").to_dict()["title"]
        'Held-out rows'
    """
    table = to_eager(frame)
    bounds = _bounds(table, "tpr")
    cut = ("threshold",) if "threshold" in table.columns or not bounds else ()
    columns = (*cut, "fpr", "tpr", *bounds)
    series = Series.of(table, by, columns, "curves.roc")
    x, y = _rate(alt.X, "fpr", "False positive rate"), _rate(alt.Y, "tpr", "True positive rate")
    looks = series.looks("tpr", palette, lines=True)
    layers, points = _line(series, looks, x, y, [*map(tip, columns)]), series.table
    if bounds:
        band = alt.Chart().mark_area(opacity=0.2)
        lower = _rate(alt.Y, "lower", "True positive rate")
        layers.insert(0, band.encode(x=x, y=lower.stack(None), y2=alt.Y2("upper:Q"), color=looks.colour))
        points = points.sort("fpr", "tpr")  # a band's rates are the user's own, in any order
    chart = base(thinned(points, *map(pl.col, ("fpr", "tpr", *bounds))))
    return layered(chart, _diagonal(), *layers)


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
    """Precision-recall curves as the steps whose area is average precision, with each break-even point.

    Arguments:
        frame: What `curves.pr` returned.
        by: The columns that tell the curves apart. By default, those before the result's own.
        palette: Every series name, to keep the colours when some are absent. The legend lists only those drawn.

    Returns:
        An Altair chart. A dot marks where precision equals recall.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> chart = pe.charts.pr(pe.curves.pr(frame, "y", "s"))
        >>> chart.data["break_even"].drop_nulls().to_list()
        [0.5]
    """
    series = Series.of(frame, by, ("threshold", "recall", "precision"), "curves.pr")
    curve = thinned(series.table, pl.col("recall"), pl.col("precision"))
    starts = curve.unique("series", keep="first", maintain_order=True).with_columns(
        recall=pl.col("recall") * 0, step=pl.col("step") - 0.5
    )
    table = pl.concat([starts, curve, _break_even_points(series.table)], how="diagonal_relaxed")
    x, y = _rate(alt.X, "recall", "Recall"), _rate(alt.Y, "precision", "Precision")
    tips = [tip("threshold"), tip("recall"), tip("precision")]
    looks = series.looks("recall", palette, lines=True)
    lines = [
        m.transform_filter("isValid(datum.step)") for m in _line(series, looks, x, y, tips, interpolate="step-before")
    ]
    points = (
        alt.Chart()
        .transform_filter("isValid(datum.break_even)")
        .mark_circle(size=80, opacity=1, stroke=PAPER)
        .encode(
            x=_rate(alt.X, "break_even", "Recall"),
            y=_rate(alt.Y, "break_even", "Precision"),
            color=looks.colour,
            tooltip=[*series.tips(), tip("break_even", "break-even")],
        )
    )
    return layered(base(table), _diagonal(), *lines, points)


def thresholds(frame: Frame, *, by: Columns = None) -> Any:
    """Precision, recall, F-score and accuracy over the threshold, to see what each cut would cost.

    Arguments:
        frame: What `curves.sweep` returned.
        by: The columns whose groups get a panel each. By default, those before the result's own.

    Returns:
        An Altair chart, faceted if there are several groups.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> chart = pe.charts.thresholds(pe.curves.sweep(frame, "y", "s"))
        >>> chart.data["measure"].unique(maintain_order=True).to_list()
        ['precision', 'recall', 'f_score', 'accuracy']
    """
    rates = ["precision", "recall", "f_score", "accuracy"]
    series = Series.of(frame, by, ("threshold", "tp", *rates), "curves.sweep")
    cut = pl.col("threshold")
    finite = series.table.filter(cut.is_finite()).with_columns(across=(cut - cut.min()) / (cut.max() - cut.min()))
    points = thinned(finite, pl.col("across"), *map(pl.col, rates))
    table = points.unpivot(rates, index=[*series.fields, "series", "threshold"], variable_name="measure")
    marks = alt.Chart().encode(
        x=alt.X("threshold:Q", title="Threshold", scale=alt.Scale(zero=False), axis=numbers_axis(table["threshold"])),
        y=_rate(alt.Y, "value", "Value"),
        # Colour stands for a model elsewhere, so measures differ by dash and shade.
        color=alt.Color("measure:N", title="Measure", scale=alt.Scale(domain=rates, range=_SHADES)),
    )
    dash = alt.StrokeDash("measure:N", title="Measure", scale=alt.Scale(domain=rates, range=_DASHES))
    tips = [*series.tips(), tip("threshold"), tip("measure", kind="N"), tip("value")]
    titles = relabelled({rate: [metric_title(rate)] for rate in rates})
    key = alt.Legend(orient="bottom", columns=2, labelExpr=titles["labelExpr"])
    lines = marks.mark_line(interpolate="step-before").encode(strokeDash=dash.legend(key))
    hover = marks.mark_circle(size=60, opacity=0, aria=False).encode(tooltip=tips, color=alt.ColorValue(GREY))
    return series.panels(layered(base(table), lines, hover))


def calibration(frame: Frame, *, by: Columns = None, palette: Collection[str] | None = None) -> alt.LayerChart:
    """The share of positives against the mean score, per bin, with any bounds. Calibrated scores follow the diagonal.

    Arguments:
        frame: What `curves.calibration` returned.
        by: The columns that tell the curves apart. By default, those before the result's own.
        palette: Every series name, to keep the colours when some are absent. The legend lists only those drawn.

    Returns:
        An Altair chart.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> chart = pe.charts.calibration(pe.curves.calibration(frame, "y", "s", bins=2, level=0.95))
        >>> chart.data.sort("score")["observed"].round(2).to_list()
        [0.0, 0.67]
    """
    table = to_eager(frame)
    bounds = _bounds(table, "count")
    series = Series.of(table, by, ("bin", "score", "observed", "count", *bounds), "curves.calibration")
    reach: Any = series.table.select("score", "observed", *bounds).unpivot()["value"].max() or 1
    top = 1.1 * reach if reach < 0.4 else 1  # a rare class would otherwise fill one corner
    x, y = _rate(alt.X, "score", "Predicted probability", top), _rate(alt.Y, "observed", "Share that came true", top)
    looks = series.looks("observed", palette)
    marks = alt.Chart().encode(x=x, y=y, color=looks.colour)
    size = alt.Size("count:Q", scale=alt.Scale(type="sqrt", range=[12, 140]), legend=None)
    tips = [*series.tips(), *map(tip, ("score", "observed", *bounds)), tip("count", format=",.6~r")]
    layers = [
        marks.mark_line(strokeWidth=1.5),
        marks.mark_point(filled=True, opacity=1).encode(size=size, tooltip=tips, **looks.shape),
    ]
    if bounds:
        bars = marks.mark_rule(strokeWidth=1.5, opacity=0.45)
        layers.insert(0, bars.encode(y=_rate(alt.Y, "lower", "Share that came true", top), y2=alt.Y2("upper:Q")))
    return layered(base(series.table), _diagonal(top), *layers)


def gains(frame: Frame, *, by: Columns = None, palette: Collection[str] | None = None) -> alt.LayerChart:
    """The share of positives found against the share of rows taken from the top. A random pick follows the diagonal.

    Arguments:
        frame: What `curves.gains` returned.
        by: The columns that tell the curves apart. By default, those before the result's own.
        palette: Every series name, to keep the colours when some are absent. The legend lists only those drawn.

    Returns:
        An Altair chart.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> chart = pe.charts.gains(pe.curves.gains(frame, "y", "s", bins=5))
        >>> chart.data["gain"].to_list()
        [0.0, 0.5, 0.5, 1.0, 1.0, 1.0]
    """
    shown = ("share", "threshold", "rate", "gain", "lift")
    series = Series.of(frame, by, ("bin", *shown), "curves.gains")
    origins = series.table.unique("series", maintain_order=True).select(
        *series.fields, "series", pl.col("share", "gain") * 0
    )
    table = pl.concat([origins, series.table], how="diagonal").sort("share", maintain_order=True)
    x = _rate(alt.X, "share", "Share of rows, highest scores first")
    y = _rate(alt.Y, "gain", "Share of the class caught")
    chart = base(thinned(table, pl.col("share"), pl.col("gain")))
    return layered(
        chart, _diagonal(), *_line(series, series.looks("gain", palette, lines=True), x, y, [*map(tip, shown)])
    )


def net_benefit(frame: Frame, *, by: Columns = None, palette: Collection[str] | None = None) -> alt.LayerChart:
    """Decision curves, with the lines for treating all and treating none. The highest line is the best policy.

    The axis ends a little below 0, since a policy there is worse than doing nothing.

    Arguments:
        frame: What `curves.net_benefit` returned.
        by: The columns that tell the curves apart. By default, those before the result's own.
        palette: Every series name, to keep the colours when some are absent. The legend lists only those drawn.

    Returns:
        An Altair chart.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
        >>> chart = pe.charts.net_benefit(pe.curves.net_benefit(frame, "y", "s", thresholds=[0.2, 0.5]))
        >>> chart.data["net_benefit"].to_list()
        [0.3, 0.2]
    """
    columns = ("threshold", "net_benefit", "treat_all")
    series = Series.of(frame, by, columns, "curves.net_benefit")
    table, benefit, treat_all = series.table, pl.col("net_benefit"), pl.col("treat_all")
    top = table.select(pl.max_horizontal(benefit, treat_all, 0).max()).item() or 0.1
    scale = alt.Scale(domain=[-0.2 * top, 1.05 * top], nice=False)
    x = alt.X(
        "threshold:Q",
        title="Threshold: the risk at which to act",
        scale=alt.Scale(zero=False),
        axis=numbers_axis(table["threshold"]),
    )
    y = alt.Y("net_benefit:Q", title="Net benefit", scale=scale)
    looks = series.looks("net_benefit", palette, lines=True)
    dashes = alt.Scale(domain=["by the score", "all", "none"], range=[[1, 0], [5, 3], [1, 3]])
    dash = alt.StrokeDash("_policy:N", title="Treat", scale=dashes, legend=alt.Legend(orient="top", titleOrient="left"))

    def policy(name: str, layer: alt.Chart) -> alt.Chart:
        return layer.transform_calculate(_policy=repr(name)).encode(strokeDash=dash)

    # Models on the same rows share one line for treating all. Groups of other rows each have their own.
    shared = table.select(((treat_all.max() - treat_all.min()).over("threshold") < 1e-9).all()).item()
    everyone = alt.Chart().mark_line(strokeWidth=1.2, clip=True)
    everyone = everyone.encode(
        x=x,
        y=alt.Y("treat_all:Q", title="Net benefit", scale=scale),
        color=alt.ColorValue(GREY) if shared else looks.colour,
    )
    nobody = once().mark_rule(color=GREY, strokeWidth=1.2).encode(y=alt.YDatum(0))
    line, points = _line(series, looks, x, y, [*map(tip, columns)], clip=True)
    # Where there is one threshold there is no line, so its point shows.
    points = points.mark_circle(size=60, opacity=int(table["threshold"].n_unique() == 1), aria=False, clip=True)
    chart = base(table.sort("threshold", maintain_order=True).with_columns(step=pl.int_range(pl.len())))
    return layered(chart, policy("none", nobody), policy("all", everyone), policy("by the score", line), points)
