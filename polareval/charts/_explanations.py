"""Charts of where a model fails, what it relies on, and what more rows would bring."""

import textwrap
from collections.abc import Collection
from typing import Any

import altair as alt
import polars as pl

from polareval._core.frames import Frame
from polareval._core.options import check_whole
from polareval.charts._data import GREY, PALETTE, ROW, base, checked, colour, layered, once, rows_axis, tip
from polareval.charts._estimates import ESTIMATES, with_interval

_LINE = 44  # characters of a condition on one line


def _zero() -> Any:
    return once().mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.XDatum(0))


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
        ['0.9 against 0.4, 80 rows']
    """
    columns = ("slice", "rows", "loss", "rest", "lower", "upper", "p_adjusted")
    table = checked(frame, columns, "weak_slices").select(columns)
    if table.is_empty():
        words = alt.Chart().mark_text(color="#55606E").encode(text=alt.Text("note:N"))
        return layered(base(pl.DataFrame({"note": ["No weak slice was confirmed."]})), words, height=40)
    figures = table.select("rows", pl.col("loss", "rest").round_sig_figs(3)).rows()
    notes = [f"{loss:,.9g} against {rest:,.9g}, {rows:,} rows" for rows, loss, rest in figures]
    labels = [textwrap.fill(condition, _LINE, max_lines=3, placeholder=" …") for condition in table["slice"]]
    table = table.with_columns(excess=pl.col("loss") - pl.col("rest"), note=pl.Series(notes), label=pl.Series(labels))
    rows = alt.Chart().encode(
        y=rows_axis("slice", table, None).axis(None), tooltip=[tip("slice", kind="N"), *map(tip, columns[1:])]
    )
    lift = alt.ExprRef("-6 * (length(split(datum.label, '\\n')) - 1)")
    names = rows.mark_text(align="right", dx=-8, dy=lift, lineBreak="\n", lineHeight=12)
    marks = rows.encode(color=alt.ColorValue(PALETTE[0]))
    return layered(
        base(table),
        _zero(),
        *with_interval(marks, "x", "excess", "Loss above that of the other rows", zero=True),
        names.encode(x=alt.value(0), text=alt.Text("label:N")),
        rows.mark_text(align="left", dx=8, color="#55606E").encode(x=alt.value("width"), text=alt.Text("note:N")),
        width=280,
        height=alt.Step(40),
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
    marks = alt.Chart().encode(
        y=rows_axis("feature", table, title).axis(
            labelLimit=260, maxExtent=280, titlePadding=10, tickBand="extent", grid=True
        ),
        yOffset=alt.YOffset("model:N", scale=alt.Scale(paddingOuter=0.6)),
        color=colour("model", "Model", [*table["model"], *(palette or ())]),
        tooltip=[tip("model", kind="N"), tip("feature", kind="N"), *map(tip, ESTIMATES)],
    )
    layers = with_interval(marks, "x", "estimate", "Worsening of the metric when shuffled", zero=True)
    step = alt.Step(max(ROW["step"], 9 * (models + 1)), **{"for": "position"})
    return layered(base(table), _zero(), *layers, height=step)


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
    title = metrics[0] if len(metrics) == 1 else "Estimate"
    marks = alt.Chart().encode(
        x=alt.X(
            "train_rows:Q",
            title="Training rows",
            scale=alt.Scale(zero=False, padding=12, nice=False),
            axis=alt.Axis(tickCount=5),
        ),
        color=colour("model", "Model", [*table["model"], *(palette or ())]),
        tooltip=[tip("model", kind="N"), tip("train_rows", format=",.0f"), *map(tip, (*ESTIMATES, "train_estimate"))],
    )
    rule, point = with_interval(marks, "y", "estimate", title)
    sides = alt.Scale(domain=["test rows", "training rows"], range=[[1, 0], [4, 3]])
    lines = (
        marks.transform_calculate(**{"test rows": "datum.estimate", "training rows": "datum.train_estimate"})
        .transform_fold(["test rows", "training rows"], as_=["side", "value"])
        .mark_line(strokeWidth=1.5)
        .encode(
            y=alt.Y("value:Q", title=title),
            strokeDash=alt.StrokeDash("side:N", title="Measured on", scale=sides, legend=alt.Legend(orient="bottom")),
        )
    )
    chart = layered(base(table), rule, point, lines, height=240)
    if len(metrics) <= 1:
        return chart
    facet = alt.Facet("metric:N", title=None, sort=metrics, header=alt.Header(labelFontWeight="bold", labelFontSize=12))
    return chart.facet(facet, columns=2).resolve_scale(y="independent")
