"""Charts of estimates with their intervals."""

import math
from collections.abc import Collection
from typing import Any

import altair as alt
import polars as pl

from polareval._core.columns import Column, col, name_of
from polareval._core.frames import Frame, require
from polareval._display import percent
from polareval._drawing import (
    BESIDE,
    FAINT,
    GREY,
    INK,
    MUTED,
    PALETTE,
    PAPER,
    PLOT,
    Looks,
    RowAxis,
    Series,
    base,
    checked,
    columns_axis,
    having,
    layered,
    metric_title,
    numbers_axis,
    once,
    per_metric,
    shades,
    shortened,
    text,
    tip,
    titled,
    width_of,
)
from polareval.errors import InputError

ESTIMATES = ("estimate", "lower", "upper")


def with_interval(
    marks: alt.Chart, table: pl.DataFrame, axis: str, centre: str, title: str | list[str], zero: bool = False
) -> list[Any]:
    """A rule from `lower` to `upper` and a point at `centre`, along `axis`."""
    channel, end = (alt.X, alt.X2) if axis == "x" else (alt.Y, alt.Y2)
    scale, ticks = alt.Scale(zero=zero, padding=8, nice=False), numbers_axis(table.select(centre, "lower", "upper"))
    if axis == "y":
        ticks.labelFlush = False

    def at(field: str) -> dict[str, Any]:
        return {axis: channel(f"{field}:Q", title=title, scale=scale, axis=ticks)}

    return [
        marks.mark_rule(strokeWidth=2).encode(**at("lower"), **{f"{axis}2": end("upper:Q")}),
        marks.mark_point(size=70, filled=True, opacity=1).encode(**at(centre)),
    ]


def zero_line() -> Any:
    return once().mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.XDatum(0))


def estimate_title(metrics: list[str]) -> str:
    return metric_title(metrics[0]) if len(metrics) == 1 else "Estimate"


def _along(table: pl.DataFrame, title: str) -> tuple[pl.DataFrame, Any, bool]:
    """The column `along` as an axis, and whether it is a quantity. With a null among its values it is a list of names."""
    values = table["along"]
    if not values.dtype.is_numeric() or values.has_nulls():
        table = table.with_columns(text(pl.col("along")))
        return table, columns_axis("along", table, title), False
    sizes = values.cast(pl.Float64).abs().to_numpy()
    # Values such as 0.01, 0.1, 1, 10 are meant on a logarithmic scale.
    wide = (values > 0).all() and sizes.max() >= 100 * sizes.min()
    scale = alt.Scale(type="log" if wide else "linear", zero=False, padding=12, nice=False)
    few = values.n_unique() <= 8
    ticks = values.unique().sort().to_list() if few else alt.Undefined
    powers = ((sizes > 0) & (sizes < 1e-5)).any() or (sizes >= 1e8).any()
    axis = numbers_axis(
        values,
        values=ticks,
        tickCount=8 if few else 5,
        format=".3~e" if powers else ",.8~r" if sizes.max() > 1e4 else ",.5~r",
    )
    return table, alt.X("along:Q", title=titled(title, PLOT), scale=scale, axis=axis), True


def _as_slices(values: pl.Series) -> pl.Series:
    """Whole numbers are codes, such as store 101 or month 202401, so they become names."""
    if values.dtype.is_float():
        numbers = values.fill_nan(None)
        if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all():
            values = numbers.cast(pl.Int64)
    return values.cast(pl.String) if values.dtype.is_integer() else values


def _over_axis(
    table: pl.DataFrame, x_title: str, y_title: str, looks: Looks, tips: list[Any], lines: bool = False
) -> alt.LayerChart:
    table, x, quantity = _along(table, x_title)
    quantity |= lines
    tips = [tip("along", x_title, "N"), *tips, *map(tip, ESTIMATES)]
    marks = alt.Chart().encode(x=x, color=looks.colour, tooltip=tips)
    if looks.field and not quantity:
        marks = marks.encode(xOffset=alt.XOffset(f"{looks.field}:N", scale=alt.Scale(paddingOuter=1)))
    rule, point = with_interval(marks, table, "y", "estimate", titled(y_title, PLOT))
    line = [marks.mark_line(strokeWidth=1.5).encode(y=point.encoding.y)] if quantity else []
    return layered(base(table), *line, *[rule] * bool(table["lower"].count()), point.encode(**looks.shape), height=240)


def summary(
    frame: Frame, *, x: Column | None = None, palette: Collection[str] | None = None, lines: bool = False
) -> Any:
    """Each model's estimate and interval, in a panel per metric.

    Arguments:
        frame: What `Results.summary` returns. Slice columns other than `x` become part of a model's label.
        x: A slice column to draw the estimates over. Text and whole numbers, such as store 101, are labels in the
            frame's order. Other numbers lie on a scale, joined by lines.
        palette: Every model's name, to keep colours the same in charts that lack some.
        lines: Whether to join the estimates also where `x` holds labels.

    Returns:
        An Altair chart, faceted if there are several metrics.

    Examples:
        >>> import polareval as pe
        >>> tumours, markers = pe.datasets.breast_cancer(), ["mean_texture", "worst_radius"]
        >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant", metrics="roc_auc")
        >>> pe.charts.summary(results.summary()).data["model"].to_list()
        ['mean_texture', 'worst_radius']
    """
    columns = ("model", "metric", *ESTIMATES)
    frame = checked(frame, columns, "Results.summary")
    require(frame.columns, x=x)
    others = [name for name in frame.columns[: frame.columns.index("model")] if x is None or name != name_of(x)]
    series = Series.of(frame, others, columns, "Results.summary")
    table = series.table.with_columns(name=pl.concat_str("series", "model", separator=": ") if others else "model")
    metrics = table["metric"].unique(maintain_order=True).to_list()
    title = estimate_title(metrics)
    tips = [tip("model", kind="N"), *series.tips(), tip("metric", kind="N")]
    if x is None:
        rows, looks = RowAxis.of(table, "name", palette), Looks.of("model", "Model", table["model"], palette)
        marks = alt.Chart().encode(y=rows.y("Model"), color=looks.colour, tooltip=[*tips, *map(tip, ESTIMATES)])
        layers = with_interval(marks, table, "x", "estimate", titled(title, rows.plot))
        return per_metric(layered(base(table), *layers, height=alt.Step(rows.step)), metrics, "x")
    values = frame.select(col(x)).to_series()
    table = table.with_columns(along=_as_slices(values))
    drawn = having(table, "name", "estimate")
    looks = Looks.of("name", "Model", table["name"], None if others else palette, listed=drawn)
    return per_metric(_over_axis(table, name_of(x), title, looks, tips, lines), metrics, "y")


def ranking(
    frame: Frame, *, palette: Collection[str] | None = None, top: Collection[str] | None = None
) -> alt.LayerChart:
    """The models, best first, each with its interval, the ranks that it could have, and how often it is the best.

    Arguments:
        frame: What `Results.ranking` returns.
        palette: Every model's name, to keep colours the same in charts that lack some.
        top: The models to shade, if there are three or more in all. None takes those that could be first.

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
    low, high = pl.col("rank_lower"), pl.col("rank_upper")
    table = checked(frame, columns, "Results.ranking")
    share = pl.Series(map(percent, table["p_best"]), dtype=pl.String)
    ranks = pl.when(low == high).then(pl.format("rank {}", low)).otherwise(pl.format("rank {} to {}", low, high))
    best = pl.when(pl.col("p_best") > 0.005).then(", best in " + pl.lit(share)).otherwise(pl.lit(""))
    table = table.select(
        *columns,
        ranks=(ranks + best).fill_null("cannot win"),
        top=(low == 1 if top is None else pl.col("model").is_in(list(top))) & (low.count() > 2),
    )
    rows, looks = RowAxis.of(table, "model", palette), Looks.of("model", "Model", table["model"], palette)
    tips = [tip("model", kind="N"), *map(tip, ESTIMATES), tip("ranks", kind="N")]
    marks = alt.Chart().encode(y=rows.y("Model"), tooltip=tips)
    # Colours that repeat would suggest kinship, so many models share one.
    color = looks.colour if len(looks.names) <= len(PALETTE) else Looks(None).colour
    lift = alt.ExprRef("indexof(datum.ranks, ',') < 0 ? 0 : -5")
    notes = marks.transform_calculate(note="split(replace(datum.ranks, ', ', ', |'), '|')").mark_text(
        align="left", dx=8, dy=lift, color=MUTED, fontSize=10, lineHeight=10
    )
    band = alt.Chart().transform_filter("datum.top").mark_rect(color=FAINT).encode(y=rows.y("Model"))
    return layered(
        base(table),
        *[band] * table["top"].any(),
        *with_interval(marks.encode(color=color), table, "x", "estimate", "Estimate"),
        notes.encode(x=alt.value("width"), text=alt.Text("note:N")),
        height=alt.Step(rows.step + 2),
    )


def _pair_rows(table: pl.DataFrame) -> RowAxis:
    """A pair on one line if all fit, and else a line for its group and for each side."""
    pairs = table.select("pair", "series", text(pl.col("a", "b"))).rows()
    if all(width_of(pair) <= BESIDE for pair, *_ in pairs):
        return RowAxis("pair", {pair: [pair] for pair, *_ in pairs})
    groups = shortened(table["series"], BESIDE)
    sides = shortened((name for _, _, *names in pairs for name in names), BESIDE)
    lines = {}
    for pair, group, a, b in pairs:
        heading = [f"{groups[group]}: "] if group else []
        lines[pair] = [*heading, f"{sides[a]} ", f"\N{MINUS SIGN} {sides[b]}"]
    return RowAxis("pair", lines)


def differences(frame: Frame, *, alpha: float = 0.05) -> alt.LayerChart:
    """Each pair's difference, `a` less `b`, with its interval. The dashed line is no difference.

    Arguments:
        frame: What `Results.compare` or a pairwise test of `compare` returns.
        alpha: A point is filled if its adjusted p-value is below this.

    Returns:
        An Altair chart, with a row per pair in the frame's order.

    Examples:
        >>> import polareval as pe
        >>> tumours, markers = pe.datasets.breast_cancer(), ["mean_texture", "worst_radius"]
        >>> results = pe.Results.from_predictions(tumours, "diagnosis", markers, positive="malignant", metrics="roc_auc")
        >>> pe.charts.differences(results.compare()).data["finding"].to_list()
        ['adjusted p < 0.05']
    """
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
    rows = _pair_rows(table)
    marks = alt.Chart().encode(y=rows.y("Pair"), tooltip=tips)
    rule, point = with_interval(marks, table, "x", "difference", "Difference", zero=True)
    colours, drawn = dict(zip(verdicts, (INK, PAPER), strict=True)), having(table, "finding", "difference")
    fill = shades("finding", None, colours, drawn, rows.plot, alt.Fill)
    point = point.mark_point(size=60, opacity=1, stroke=INK).encode(fill=fill)
    return layered(
        base(table), zero_line(), rule.mark_rule(strokeWidth=2, color=INK), point, height=alt.Step(rows.step)
    )


def critical_difference(frame: Frame, *, palette: Collection[str] | None = None) -> alt.LayerChart:
    """Mean ranks, each with a bar as long as the critical difference. Models whose bars overlap are not shown to differ.

    Arguments:
        frame: What `compare.nemenyi` returns, for one test.
        palette: Every model's name, to keep colours the same in charts that lack some.

    Returns:
        An Altair chart, best first. The dashed line is where the best model's bar ends.

    Examples:
        >>> import polareval as pe
        >>> scores = pl.DataFrame({"stump": [0.6, 0.7, 0.5], "tree": [0.7, 0.8, 0.6], "forest": [0.8, 0.9, 0.7]})
        >>> chart = pe.charts.critical_difference(pe.compare.nemenyi(scores, scores.columns))
        >>> chart.data["model"].to_list()
        ['forest', 'tree', 'stump']
    """
    pairs = checked(frame, ("a", "b", "rank_a", "rank_b", "critical_difference"), "compare.nemenyi")
    if pairs.columns[0] != "a":
        raise InputError(f"the frame has a test per {pairs.columns[0]!r}. Filter it to one, and drop that column.")
    sides = (pairs.select("critical_difference", model=side, rank=f"rank_{side}") for side in "ab")
    rank, half = pl.col("rank"), pl.col("critical_difference") / 2
    table = pl.concat(sides).unique("model").sort("rank", "model").with_columns(lower=rank - half, upper=rank + half)
    rows = RowAxis.of(table, "model", palette)
    marks = alt.Chart().encode(
        y=rows.y("Model"),
        color=Looks.of("model", "Model", table["model"], palette).colour,
        tooltip=[tip("model", kind="N"), tip("rank"), tip("critical_difference", "critical difference")],
    )
    title = titled(f"Mean rank (critical difference {table['critical_difference'][0]:.2f})", rows.plot)
    rule, point = with_interval(marks, table, "x", "rank", title)
    return layered(base(table), _edge(title), rule, point, height=alt.Step(rows.step))


def _edge(title: str | list[str]) -> Any:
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
    looks = Looks(None) if few is None else Looks.of(few, titles[few], table[few], None, listed=table[few])
    table, along, quantity = _along(table, x)
    marks = alt.Chart().encode(x=along, color=looks.colour, tooltip=tips)
    if not quantity:
        table = table.with_columns(_place=pl.int_range(pl.len()).over("along"))
        marks = marks.encode(xOffset=alt.XOffset("_place:O", scale=alt.Scale(paddingOuter=1)))
    rule, point = with_interval(marks, table, "y", "estimate", titled(metric_title(trials["metric"][0]), PLOT))
    point = point.mark_point(size=45, filled=True, opacity=1)
    if dropped.any():
        legend = alt.Legend(orient="top", title="Race", titleOrient="left", symbolFillColor=MUTED)
        point = point.encode(
            shape=alt.Shape("_end:N", scale=alt.Scale(domain=ends, range=["circle", "cross"]), legend=legend),
            opacity=alt.Opacity("_end:N", scale=alt.Scale(domain=ends, range=[1, 0.4]), legend=legend),
        )
    return layered(base(table), rule.mark_rule(strokeWidth=1, opacity=0.5), point, height=240)


def tuning(frame: Frame, *, x: str | None = None) -> alt.LayerChart:
    """The estimate over one parameter, with a series per choice of the others.

    Sampled or raced settings are single points. One that a race dropped is a pale cross, at its mean up to then.

    Arguments:
        frame: The `trials` of a fitted `tune.Tuned`.
        x: The parameter along the axis. By default, the one with the most values.

    Returns:
        An Altair chart. Positive values that span a factor of 100 or more get a logarithmic axis.

    Examples:
        >>> import polareval as pe
        >>> trials = pl.DataFrame({"max_depth": [2, 4, 8], "metric": "roc_auc", "estimate": [0.8, 0.9, 0.85]})
        >>> trials = trials.with_columns(lower=pl.col("estimate") - 0.05, upper=pl.col("estimate") + 0.05)
        >>> pe.charts.tuning(trials).data["along"].to_list()
        [2, 4, 8]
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
    return _over_axis(table, x, metric_title(trials["metric"][0]), series.looks("estimate"), series.tips())
