"""Charts of estimates with their intervals."""

import math
from collections.abc import Collection
from typing import Any

import altair as alt
import polars as pl

from polareval._core.columns import Column, col, name_of
from polareval._core.frames import Frame, require
from polareval.charts._data import (
    GREY,
    PALETTE,
    ROW,
    Series,
    base,
    checked,
    colour,
    layered,
    once,
    rows_axis,
    text,
    tip,
)
from polareval.errors import InputError

ESTIMATES = ("estimate", "lower", "upper")


def with_interval(marks: alt.Chart, axis: str, centre: str, title: str, zero: bool = False) -> list[Any]:
    """A rule from `lower` to `upper` and a point at `centre`, along `axis`."""
    channel, end = (alt.X, alt.X2) if axis == "x" else (alt.Y, alt.Y2)
    scale = alt.Scale(zero=zero, padding=8, nice=False)

    def at(field: str) -> dict[str, Any]:
        return {axis: channel(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(tickCount=5))}

    return [
        marks.mark_rule(strokeWidth=2).encode(**at("lower"), **{f"{axis}2": end("upper:Q")}),
        marks.mark_circle(size=70, opacity=1).encode(**at(centre)),
    ]


def _along(table: pl.DataFrame, title: str) -> tuple[pl.DataFrame, Any, bool]:
    """The column `along` as an axis, and whether it is a quantity. With a null among its values it is a list of names."""
    values = table["along"]
    if values.dtype.is_numeric() and not values.has_nulls():
        # Values such as 0.01, 0.1, 1, 10 are meant on a logarithmic scale.
        wide = (values > 0).all() and values.max() >= 100 * values.min()  # type: ignore[operator]
        scale = alt.Scale(type="log" if wide else "linear", zero=False, padding=12, nice=False)
        ticks = values.unique().sort().to_list() if values.n_unique() <= 8 else alt.Undefined
        return table, alt.X("along:Q", title=title, scale=scale, axis=alt.Axis(values=ticks, format=".6~g")), True
    table = table.with_columns(text(pl.col("along")))
    crowded = sum(map(len, table["along"].unique())) > 36
    return table, rows_axis("along", table, title, alt.X, labelAngle=-40 if crowded else 0), False


def _over_axis(
    table: pl.DataFrame, x_title: str, y_title: str, field: str, color: Any, tips: list[Any]
) -> alt.LayerChart:
    table, x, quantity = _along(table, x_title)
    marks = alt.Chart().encode(x=x, color=color, tooltip=[tip("along", x_title, "N"), *tips, *map(tip, ESTIMATES)])
    if not quantity:
        marks = marks.encode(xOffset=alt.XOffset(f"{field}:N", scale=alt.Scale(paddingOuter=1)))
    layers = with_interval(marks, "y", "estimate", y_title)
    if quantity:
        layers.insert(0, marks.mark_line(strokeWidth=1.5).encode(y=layers[1].encoding.y))
    return layered(base(table), *layers, height=240)


def summary(frame: Frame, *, x: Column | None = None, palette: Collection[str] | None = None) -> Any:
    """Each model's estimate and interval, in a panel per metric. `x` draws them over a slice column."""
    columns = ("model", "metric", *ESTIMATES)
    frame = checked(frame, columns, "Results.summary")
    require(frame.columns, x=x)
    others = [name for name in frame.columns[: frame.columns.index("model")] if x is None or name != name_of(x)]
    series = Series.of(frame, others, columns, "Results.summary")
    table = series.table.with_columns(name=pl.concat_str("series", "model", separator=": ") if others else "model")
    metrics = table["metric"].unique(maintain_order=True).to_list()
    title, names = metrics[0] if len(metrics) == 1 else "Estimate", [*table["model"], *(palette or ())]
    tips = [tip("model", kind="N"), *series.tips(), tip("metric", kind="N")]
    if x is None:
        color = colour("model", "Model", names, legend=False)
        marks = alt.Chart().encode(
            y=rows_axis("name", table, "Model"), color=color, tooltip=[*tips, *map(tip, ESTIMATES)]
        )
        chart = layered(base(table), *with_interval(marks, "x", "estimate", title), height=ROW)
    else:
        table = table.with_columns(along=frame.select(col(x)).to_series())
        chart = _over_axis(
            table, name_of(x), title, "name", colour("name", "Model", table["name"] if others else names), tips
        )
    if len(metrics) == 1:
        return chart
    facet = alt.Facet("metric:N", title=None, sort=metrics, header=alt.Header(labelFontWeight="bold", labelFontSize=12))
    panels = chart.facet(facet, columns=2)
    return panels.resolve_scale(x="independent") if x is None else panels.resolve_scale(y="independent")


def ranking(frame: Frame, *, palette: Collection[str] | None = None) -> alt.LayerChart:
    """The models, best first, each with its interval, the ranks that it could have, and how often it is the best.

    Arguments:
        frame: What `Results.ranking` returns.
        palette: Every model's name, to keep colours the same in charts that lack some.

    Returns:
        An Altair chart.

    Examples:
        >>> import polareval as pe
        >>> markers = ["mean_texture", "worst_radius"]
        >>> results = pe.Results.from_predictions(pe.datasets.breast_cancer(), "diagnosis", markers, positive="malignant")
        >>> pe.charts.ranking(results.ranking()).data["ranks"].to_list()
        ['rank 1, best in 100%', 'rank 2']
    """
    columns = ("model", *ESTIMATES, "rank_lower", "rank_upper", "p_best")
    low, high, share = pl.col("rank_lower"), pl.col("rank_upper"), (100 * pl.col("p_best")).round().cast(pl.Int64)
    ranks = pl.when(low == high).then(pl.format("rank {}", low)).otherwise(pl.format("rank {} to {}", low, high))
    best = pl.when(share > 0).then(pl.format(", best in {}%", share)).otherwise(pl.lit(""))
    table = checked(frame, columns, "Results.ranking").select(*columns, ranks=(ranks + best).fill_null("cannot win"))
    names = [*table["model"], *(palette or ())]
    tips = [tip("model", kind="N"), *map(tip, ESTIMATES), tip("ranks", kind="N")]
    rows = alt.Chart().encode(y=rows_axis("model", table, "Model"), tooltip=tips)
    # Colours that repeat would suggest kinship, so many models share one.
    color = (
        colour("model", "Model", names, legend=False) if len(set(names)) <= len(PALETTE) else alt.ColorValue(PALETTE[0])
    )
    notes = rows.mark_text(align="left", dx=8, color="#55606E").encode(x=alt.value("width"), text=alt.Text("ranks:N"))
    return layered(
        base(table), *with_interval(rows.encode(color=color), "x", "estimate", "Estimate"), notes, height=ROW
    )


def differences(frame: Frame, *, alpha: float = 0.05) -> alt.LayerChart:
    """Each pair's difference and interval. A filled point has an adjusted p-value below `alpha`."""
    series = Series.of(frame, None, ("a", "b", "difference", "lower", "upper", "p_adjusted"), "a pairwise test")
    pair, verdicts = (
        pl.concat_str("a", "b", separator=" \N{MINUS SIGN} "),
        [f"adjusted p < {alpha:g}", "not shown to differ"],
    )
    table = series.table.with_columns(
        pair=pl.concat_str("series", pair, separator=": ") if series.fields else pair,
        finding=pl.when(pl.col("p_adjusted") < alpha).then(pl.lit(verdicts[0])).otherwise(pl.lit(verdicts[1])),
    )
    tips = [tip("pair", kind="N"), *map(tip, ("difference", "lower", "upper", "p_adjusted"))]
    marks = alt.Chart().encode(y=rows_axis("pair", table, "Pair"), tooltip=tips)
    rule, point = with_interval(marks, "x", "difference", "Difference", zero=True)
    fill = alt.Fill("finding:N", title=None, scale=alt.Scale(domain=verdicts, range=["#1D2530", "white"]))
    point = point.mark_point(size=60, opacity=1, stroke="#1D2530").encode(fill=fill.legend(orient="bottom", columns=1))
    zero = once().mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.XDatum(0))
    return layered(base(table), zero, rule.mark_rule(strokeWidth=2, color="#1D2530"), point, height=ROW)


def critical_difference(frame: Frame, *, palette: Collection[str] | None = None) -> alt.LayerChart:
    """Mean ranks, each with a bar as long as the critical difference. Models whose bars overlap do not differ."""
    pairs = checked(frame, ("a", "b", "rank_a", "rank_b", "critical_difference"), "compare.nemenyi")
    if pairs.columns[0] != "a":
        raise InputError(f"the frame has a test per {pairs.columns[0]!r}. Filter it to one, and drop that column.")
    sides = (pairs.select("critical_difference", model=side, rank=f"rank_{side}") for side in "ab")
    rank, half = pl.col("rank"), pl.col("critical_difference") / 2
    table = pl.concat(sides).unique("model").sort("rank", "model").with_columns(lower=rank - half, upper=rank + half)
    marks = alt.Chart().encode(
        y=rows_axis("model", table, "Model"),
        color=colour("model", "Model", [*table["model"], *(palette or ())], legend=False),
        tooltip=[tip("model", kind="N"), tip("rank"), tip("critical_difference", "critical difference")],
    )
    title = f"Mean rank (critical difference {table['critical_difference'][0]:.2f})"
    rule, point = with_interval(marks, "x", "rank", title)
    return layered(base(table), _edge(title), rule, point, height=ROW)


def _edge(title: str) -> Any:
    """Where the best model's bar ends."""
    line = alt.Chart().transform_aggregate(upper="min(upper)").mark_rule(color=GREY, strokeDash=[4, 4])
    return line.encode(x=alt.X("upper:Q", title=title))


def _scattered(trials: pl.DataFrame, x: str, others: list[str], folds: pl.Series) -> alt.LayerChart:
    """A point per setting. Colour goes to a parameter with few values, and an interval to those that had every fold."""
    dropped = folds < folds.max()
    series, ends = Series.of(trials, others, ESTIMATES, "trials"), ["all folds", "dropped early"]
    table = series.table.with_columns(
        pl.when(~dropped).then(pl.col("lower", "upper")).name.keep(),
        along=trials[x],
        _end=pl.when(dropped).then(pl.lit(ends[1])).otherwise(pl.lit(ends[0])),
    )
    tips = [tip("along", x, "N"), *series.tips(), *map(tip, ESTIMATES)]
    if dropped.any():
        table, tips = table.with_columns(_folds=folds), [*tips, tip("_folds", "folds")]
    titles = dict(zip(series.fields, series.titles, strict=True))
    few = next((field for field in titles if 1 < table[field].n_unique() <= 6), None)
    color = alt.ColorValue(PALETTE[0]) if few is None else colour(few, titles[few], table[few].to_list())
    table, along, quantity = _along(table, x)
    marks = alt.Chart().encode(x=along, color=color, tooltip=tips)
    if not quantity:
        table = table.with_columns(_place=pl.int_range(pl.len()).over("along"))
        marks = marks.encode(xOffset=alt.XOffset("_place:O", scale=alt.Scale(paddingOuter=1)))
    rule, point = with_interval(marks, "y", "estimate", trials["metric"][0])
    point = point.mark_point(size=45, filled=True, opacity=1)
    if dropped.any():
        legend = alt.Legend(orient="bottom", title="Race", symbolFillColor="#55606E")
        point = point.encode(
            shape=alt.Shape("_end:N", scale=alt.Scale(domain=ends, range=["circle", "cross"]), legend=legend),
            opacity=alt.Opacity("_end:N", scale=alt.Scale(domain=ends, range=[1, 0.4]), legend=legend),
        )
    return layered(base(table), rule.mark_rule(strokeWidth=1, opacity=0.5), point, height=240)


def tuning(frame: Frame, *, x: str | None = None) -> alt.LayerChart:
    """The estimate over one parameter, by default the one with the most values; a series per choice of the others.

    Sampled or raced settings are single points. One that a race dropped is a pale cross, at its mean up to then.
    """
    trials = checked(frame, ("metric", *ESTIMATES), "a fitted Tuned's trials")
    parameters = trials.columns[: trials.columns.index("metric")]
    require(parameters, x=x)
    x = x or max(parameters, key=lambda name: trials[name].n_unique())
    others = [name for name in parameters if name != x]
    count = "folds_fitted" if "folds" in parameters else "folds"
    folds = trials.get_column(count, default=pl.zeros(len(trials), eager=True))
    if folds.n_unique() > 1 or len(trials) < math.prod(trials[name].n_unique() for name in parameters):
        return _scattered(trials, x, others, folds)
    series = Series.of(trials, others, ESTIMATES, "trials")
    table = series.table.with_columns(along=trials[x])
    return _over_axis(table, x, trials["metric"][0], "series", series.colour(), series.tips())
