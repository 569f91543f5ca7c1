"""Charts along time: a model's periods, and a series' forecasts."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import altair as alt
import polars as pl

from polareval._core.columns import col
from polareval._core.frames import Frame, require, to_eager
from polareval._core.options import listing, quoted
from polareval._core.times import dated
from polareval._display import period_names
from polareval._drawing import (
    GREY,
    INK,
    MUTED,
    PALETTE,
    PAPER,
    PLOT,
    Looks,
    base,
    checked,
    layered,
    numbers_axis,
    shades,
    shortened,
    tip,
    titled,
)
from polareval.charts._grids import SHIFTS, shift_of
from polareval.errors import InputError

_HEIGHT, _STRIP, _STRIPS = 200, 16, 8
_STATES = {"no alert": PALETTE[0], "alert": PALETTE[8], "reference": GREY, "not tested": "#B7C4D1"}


def over_time(frame: Frame, drift: Frame | None = None, *, title: str = "Estimate") -> alt.LayerChart:
    """A model's score in each period with its alerts and, in strips below, how far each column has drifted.

    Arguments:
        frame: What `Results.over_time` returns.
        drift: What `Results.drift_over_time` returns. The eight columns that moved most are drawn. None draws no strips.
        title: What the score is called.

    Returns:
        An Altair chart. The dashed line is the score in the reference periods.

    Examples:
        >>> import polareval as pe
        >>> days = pl.date_range(pl.date(2026, 1, 1), pl.date(2026, 2, 28), eager=True)
        >>> rows = pl.DataFrame({"day": days, "sold": range(59), "guess": 2})
        >>> results = pe.Results.from_predictions(rows, "sold", "guess", kind="regression", order_by="day")
        >>> pe.charts.over_time(results.over_time("1mo")).data["period"].to_list()
        ['2026-01', '2026-02']
    """
    table = checked(
        frame, ("period", "rows", "estimate", "lower", "upper", "change", "alert", "note"), "Results.over_time"
    ).sort("period")
    names, note = period_names(table["period"].to_list()), pl.col("note")
    named = pl.col("period").replace_strict(table["period"], names, return_dtype=pl.String)
    state = (
        pl.when("alert")
        .then(pl.lit("alert"))
        .when(note.is_null())
        .then(pl.lit("no alert"))
        .when(note == "reference")
        .then(note)
        .otherwise(pl.lit("not tested"))
    )
    rows = table.select(
        named,
        "rows",
        "estimate",
        "lower",
        "upper",
        note.fill_null(""),
        state=state,
        level=pl.col("estimate") - pl.col("change"),
    )
    strips = pl.DataFrame()
    if drift is not None:
        strips = checked(drift, ("period", "column", "psi"), "Results.drift_over_time")
        moved = (
            strips.group_by("column", maintain_order=True)
            .agg(pl.max("psi"))
            .sort("psi", descending=True, nulls_last=True)["column"]
            .head(_STRIPS)
        )
        top = _HEIGHT + 8 + _STRIP * pl.col("column").replace_strict(moved, range(len(moved)), default=None)
        label = pl.col("column").replace(shortened(moved, 90))
        strips = strips.select(
            named, "column", "psi", label=label, shift=shift_of(pl.col("psi")), top=top, bottom=top + _STRIP - 2
        ).drop_nulls("top")
    below = _STRIP * strips["column"].n_unique() + 8 if len(strips) else 0
    axis = alt.Axis(labelAngle=0, labelOverlap="greedy", labelSeparation=8, offset=below, labelBound=12)
    x = alt.X("period:O", title="Period", scale=alt.Scale(domain=names), axis=axis)
    y = {
        name: alt.Y(
            f"{name}:Q",
            title=titled(title, _HEIGHT),
            scale=alt.Scale(zero=False, padding=8, nice=False),
            axis=numbers_axis(rows.select("estimate", "lower", "upper")),
        )
        for name in ("estimate", "lower", "level")
    }
    scored = alt.Chart().transform_filter("isValid(datum.estimate)")
    marks = scored.encode(x=x, color=shades("state", "Period", _STATES, rows.drop_nulls("estimate")["state"], PLOT))
    tips = [
        tip("period", kind="N"),
        tip("rows", format=","),
        *map(tip, ("estimate", "lower", "upper")),
        tip("note", kind="N"),
    ]
    layers = [
        scored.transform_aggregate(level="mean(level)").mark_rule(color=GREY, strokeDash=[4, 4]).encode(y=y["level"]),
        marks.mark_rule(strokeWidth=2).encode(y=y["lower"], y2=alt.Y2("upper:Q")),
        marks.mark_circle(size=60, opacity=1).encode(y=y["estimate"], tooltip=tips),
    ]
    if len(strips):
        cells = alt.Chart().transform_filter("isValid(datum.shift)")
        fill = shades("shift", "Drift (PSI)", SHIFTS, strips["shift"], PLOT, alt.Fill)
        tips = [tip("period", kind="N"), tip("column", kind="N"), tip("psi")]
        labels = cells.transform_aggregate(rows="count()", groupby=["label", "top"]).mark_text(
            align="right", baseline="top", dx=-6, dy=2, fontSize=10, color=MUTED
        )
        upper, lower = (alt.value(alt.ExprRef(f"datum.{side}")) for side in ("top", "bottom"))
        layers.append(
            cells.mark_rect(stroke=PAPER, strokeWidth=0.5).encode(x=x, y=upper, y2=lower, fill=fill, tooltip=tips)
        )
        layers.append(labels.encode(x=alt.value(0), y=upper, text=alt.Text("label:N")))
    return layered(base(pl.concat([rows, strips], how="diagonal")), *layers, height=_HEIGHT)


def _apart(rows: pl.DataFrame) -> pl.DataFrame:
    """The forecasts from the latest cutoffs that do not overlap."""
    kept: list[Any] = []
    for cutoff, last in rows.group_by("cutoff").agg(pl.max("time")).sort("cutoff", descending=True).rows():
        if not kept or last <= kept[-1]:
            kept.append(cutoff)
    return rows.filter(pl.col("cutoff").is_in(kept))


def forecast(
    backtest: Frame,
    history: Frame | None = None,
    *,
    of: object = None,
    models: Sequence[str] | None = None,
    truth: str = "y",
    series: str | None = "unique_id",
    time: str = "ds",
    cutoff: str = "cutoff",
    palette: Collection[str] | None = None,
) -> alt.LayerChart:
    """One series' history and truth, with each model's forecasts and their bounds.

    Arguments:
        backtest: A table as `Results.from_forecasts` takes it. Of forecasts that overlap, some are left out.
        history: The series' past values. None draws the backtest's times alone.
        of: The name of the series. None takes the first.
        models: The columns of forecasts. None takes all numbers without another role.
        truth: The column of true values, in both frames.
        series: The column that names the series. None, or a frame without it, is one series.
        time: The time that is forecast: dates or numbers.
        cutoff: The last time that a forecast had seen.
        palette: Every model's name, to keep colours the same in charts that lack some.

    Returns:
        An Altair chart. The truth is the dark line, and each level of bounds is a band.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"cutoff": 1, "ds": [2, 3], "y": [4, 6], "naive": [5, 5]})
        >>> pe.charts.forecast(rows).data["value"].to_list()
        [4.0, 6.0, 5.0, 5.0]
    """
    frames = [
        to_eager(frame, [truth, time, cutoff, series or ""]) for frame in (backtest, history) if frame is not None
    ]
    require(frames[0].columns, truth=truth, time=time, cutoff=cutoff, models=models)
    if series is not None and series in frames[0].columns:
        of = frames[0][series][0] if of is None else of
        if not (frames[0][series].cast(pl.String) == str(of)).any():
            raise InputError(
                f"the backtest has no series {quoted(of)}. Choose from {listing(frames[0][series].unique().sort())}."
            )
        frames = [
            frame.filter(col(series).cast(pl.String) == str(of)) if series in frame else frame for frame in frames
        ]
    is_date = not frames[0][time].dtype.is_numeric()

    def when(frame: pl.DataFrame, name: str) -> pl.Expr:
        if not is_date:
            return col(name).cast(pl.Float64)
        return (
            dated(col(name), frame[name].head(1), f"column {name!r}")
            .cast(pl.Datetime("ms"))
            .dt.epoch("ms")
            .cast(pl.Float64)
        )

    bounds = [found for name in frames[0].columns if (found := re.fullmatch(r"(.+)-lo-([\d.]+)", name))]
    roles = (truth, series, time, cutoff, "step")
    names = models or [
        name
        for name, dtype in frames[0].schema.items()
        if dtype.is_numeric() and name not in roles and not re.search(r"-(lo|hi)-[\d.]+$", name)
    ]
    actual = pl.concat(frame.select(time=when(frame, time), value=col(truth).cast(pl.Float64)) for frame in frames)
    keys = {"time": when(frames[0], time), "cutoff": when(frames[0], cutoff)}
    parts = [frames[0].select(**keys, model=pl.lit(name), value=col(name).cast(pl.Float64)) for name in names]
    parts += [
        frames[0].select(
            **keys,
            model=pl.lit(found[1]),
            level=pl.lit(found[2]),
            lower=col(found[0]),
            upper=col(f"{found[1]}-hi-{found[2]}"),
        )
        for found in bounds
        if found[1] in names
    ]
    forecasts = _apart(pl.concat(parts, how="diagonal_relaxed"))
    actual = actual.unique("time", keep="first").filter(pl.col("time") <= forecasts["time"].max()).sort("time")
    table = pl.concat([actual, forecasts], how="diagonal_relaxed").cast({"time": pl.Int64 if is_date else pl.Float64})
    scale = alt.Scale(type="utc") if is_date else alt.Scale(zero=False, nice=False)
    x = alt.X(
        f"time:{'T' if is_date else 'Q'}",
        title=titled(time, PLOT),
        scale=scale,
        axis=alt.Axis(tickCount=5, labelOverlap="greedy", labelFlush=True),
    )
    y = {
        name: alt.Y(
            f"{name}:Q",
            title=titled(truth, _HEIGHT),
            scale=alt.Scale(zero=False),
            axis=numbers_axis(table["value"]),
            stack=None,
        )
        for name in ("value", "lower")
    }
    looks, run = Looks.of("model", "Model", names, palette, listed=names, lines=True), alt.Detail("cutoff:N")
    marks = (
        alt.Chart()
        .transform_filter("isValid(datum.model) && isValid(datum.value)")
        .encode(x=x, y=y["value"], color=looks.colour)
    )
    layers = [
        alt.Chart()
        .transform_filter("!isValid(datum.model)")
        .mark_line(color=INK, strokeWidth=1.25)
        .encode(x=x, y=y["value"]),
        marks.mark_line(strokeWidth=2).encode(detail=run, **looks.dash),
        marks.mark_circle(size=14, opacity=1).encode(tooltip=[tip("model", kind="N"), tip("value")]),
    ]
    if "level" in table:
        band = alt.Chart().transform_filter("isValid(datum.level)").mark_area(opacity=0.15)
        layers.insert(
            0,
            band.encode(
                x=x, y=y["lower"], y2=alt.Y2("upper:Q"), color=looks.colour, detail=[run, alt.Detail("level:N")]
            ),
        )
    return layered(base(table), *layers, height=_HEIGHT)
