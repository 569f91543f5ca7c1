"""Charts of where a model fails, what it relies on, and what more rows would bring."""

from collections.abc import Collection
from typing import Any

import altair as alt
import polars as pl

from polareval._core.frames import Frame
from polareval._core.options import check_whole
from polareval._display import alike
from polareval._drawing import (
    INK,
    MUTED,
    PLOT,
    Looks,
    RowAxis,
    base,
    checked,
    having,
    layered,
    numbers_axis,
    per_metric,
    shortened,
    tip,
    titled,
    wrapped,
)
from polareval.charts._estimates import ESTIMATES, estimate_title, with_interval, zero_line

_LINE = 13  # pixels of a line of a slice's condition


def weak_slices(frame: Frame) -> alt.LayerChart:
    """How much higher each weak slice's loss is than that of the other rows, with its interval.

    Arguments:
        frame: What `Results.weak_slices` or `diagnose.weak_slices` returns.

    Returns:
        An Altair chart. Without any slice, it says so.

    Examples:
        >>> import polareval as pe
        >>> found = {"slice": "age > 70", "rows": 80, "loss": 0.9, "rest": 0.4, "lower": 0.3, "upper": 0.7}
        >>> pe.charts.weak_slices(pl.DataFrame({**found, "p_adjusted": 0.001})).data["note"].to_list()
        ['0.900 against 0.400, 80 rows']
    """
    columns = ("slice", "rows", "loss", "rest", "lower", "upper", "p_adjusted")
    table = checked(frame, columns, "weak_slices").select(columns)
    if table.is_empty():
        words = alt.Chart().mark_text(color=MUTED).encode(text=alt.Text("note:N"))
        return layered(base(pl.DataFrame({"note": ["No weak slice was confirmed."]})), words, height=40)
    figures = table.select("rows", "loss", "rest").rows()
    notes = [f"{' against '.join(alike(losses, 3))}, {rows:,} rows" for rows, *losses in figures]
    short = shortened(table["slice"], 3 * PLOT)
    lines = [wrapped(short[condition], PLOT) for condition in table["slice"]]
    labels = pl.Series(["\n".join(label) for label in lines])
    table = table.with_columns(excess=pl.col("loss") - pl.col("rest"), note=pl.Series(notes), label=labels)
    # The words stand above each interval, where they leave it the whole width.
    order = alt.Scale(domain=table["slice"].to_list())
    step = _LINE * max(map(len, lines)) + 40
    rows = alt.Chart().encode(
        y=alt.Y("slice:N", scale=order, axis=None, bandPosition=1 - 12 / step),
        tooltip=[tip("slice", kind="N"), *map(tip, columns[1:])],
    )
    lift = alt.ExprRef(f"-13 - {_LINE} * length(split(datum.label, '\\n'))")
    names = rows.mark_text(align="left", dy=lift, lineBreak="\n", lineHeight=_LINE, color=INK)
    marks = rows.encode(color=Looks(None).colour)
    layers = with_interval(marks, table, "x", "excess", "Loss above that of the other rows", zero=True)
    for layer in layers:
        layer.encoding.x["axis"].grid = False
    return layered(
        base(table),
        zero_line(),
        *layers,
        names.encode(x=alt.value(14), text=alt.Text("label:N")),
        rows.mark_text(align="left", dy=-13, color=MUTED, fontSize=10).encode(x=alt.value(14), text=alt.Text("note:N")),
        height=alt.Step(step),
    )


def importance(frame: Frame, *, limit: int = 20, palette: Collection[str] | None = None) -> alt.LayerChart:
    """How much each model's metric worsens when a feature is shuffled, the most important feature first.

    Arguments:
        frame: What `Results.importance` returns.
        limit: The most features to draw, chosen by their highest estimate in any model.
        palette: Every model's name, to keep colours the same in charts that lack some.

    Returns:
        An Altair chart. Its axis says how many features were left out.

    Examples:
        >>> import polareval as pe
        >>> table = pl.DataFrame({"model": "tree", "feature": ["age", "dose"], "estimate": [0.1, 0.3]})
        >>> table = table.with_columns(lower=pl.col("estimate") - 0.05, upper=pl.col("estimate") + 0.05)
        >>> pe.charts.importance(table).data["feature"].to_list()
        ['dose', 'age']
    """
    check_whole("limit", limit, 1)
    columns = ("model", "feature", *ESTIMATES)
    table = checked(frame, columns, "Results.importance").select(columns)
    table = table.sort(pl.col("estimate").fill_nan(None), descending=True, nulls_last=True, maintain_order=True)
    features, models = table["feature"].unique(maintain_order=True), table["model"].n_unique()
    table = table.filter(pl.col("feature").is_in(features.head(limit).implode()))
    title = "Feature" if len(features) <= limit else f"Feature (top {limit} of {len(features):,})"
    rows, drawn = RowAxis.of(table, "feature"), having(table, "model", "estimate")
    looks = Looks.of("model", "Model", table["model"], palette, listed=drawn, plot=rows.plot)
    marks = alt.Chart().encode(
        y=rows.y(title, tickBand="extent", grid=True),
        yOffset=alt.YOffset("model:N", scale=alt.Scale(paddingOuter=0.6)),
        color=looks.colour,
        tooltip=[tip("model", kind="N"), tip("feature", kind="N"), *map(tip, ESTIMATES)],
    )
    heading = titled("Worsening of the metric when shuffled", rows.plot)
    rule, point = with_interval(marks, table, "x", "estimate", heading, zero=True)
    step = alt.Step(max(rows.step, 9 * (models + 1)), **{"for": "position"})
    return layered(base(table), zero_line(), rule, point.encode(**looks.shape), height=step)


def learning_curve(frame: Frame, *, palette: Collection[str] | None = None) -> Any:
    """Each model's estimate and interval over the number of training rows, and dashed, its score on those rows.

    Arguments:
        frame: What `learning_curve` returns.
        palette: Every model's name, to keep colours the same in charts that lack some.

    Returns:
        An Altair chart, with a panel per metric.

    Examples:
        >>> import polareval as pe
        >>> sizes = pl.DataFrame({"model": "tree", "share": [0.5, 1.0], "train_rows": [50, 100], "metric": "accuracy"})
        >>> table = sizes.with_columns(estimate=0.8, lower=0.7, upper=0.9, train_estimate=0.95)
        >>> pe.charts.learning_curve(table).data.height
        2
    """
    columns = ("model", "share", "train_rows", "metric", *ESTIMATES, "train_estimate")
    table = checked(frame, columns, "learning_curve").select(columns)
    metrics = table["metric"].unique(maintain_order=True).to_list()
    title = titled(estimate_title(metrics), PLOT)
    looks = Looks.of("model", "Model", table["model"], palette, listed=having(table, "model", "estimate"))
    marks = alt.Chart().encode(
        x=alt.X(
            "train_rows:Q",
            title="Training rows",
            scale=alt.Scale(zero=False, padding=12, nice=False),
            axis=numbers_axis(table["train_rows"]),
        ),
        color=looks.colour,
        tooltip=[tip("model", kind="N"), tip("train_rows", format=",.0f"), *map(tip, (*ESTIMATES, "train_estimate"))],
    )
    rule, point = with_interval(marks, table, "y", "estimate", title)
    sides = alt.Scale(domain=["test rows", "training rows"], range=[[1, 0], [4, 3]])
    lines = (
        marks.transform_calculate(**{"test rows": "datum.estimate", "training rows": "datum.train_estimate"})
        .transform_fold(["test rows", "training rows"], as_=["side", "value"])
        .mark_line(strokeWidth=1.5)
        .encode(
            y=alt.Y("value:Q", title=title),
            strokeDash=alt.StrokeDash("side:N", title="Measured on", scale=sides, legend=alt.Legend(orient="top")),
        )
    )
    return per_metric(layered(base(table), rule, point.encode(**looks.shape), lines, height=240), metrics, "y")
