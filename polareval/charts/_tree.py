"""A tree, from left to right."""

import math

import altair as alt
import polars as pl

from polareval._core.frames import Frame
from polareval._drawing import GREY, INK, MUTED, Looks, base, checked, layered, shortened, text, tip, width_of

_NODES = 300  # drawn, unless max_depth says otherwise
_COLUMN, _LINE = 200, 38


def _placed(nodes: pl.DataFrame, max_depth: int | None) -> pl.DataFrame:
    """The nodes that are drawn, with their `depth` and `place`. Ends take a line each, and a parent lies amid its own."""
    levels = [nodes.filter(pl.col("parent").is_null())]
    while max_depth is None or len(levels) <= max_depth:
        below = (
            levels[-1].select(parent="node").join(nodes, on="parent", maintain_order="left_right").select(nodes.columns)
        )
        if below.is_empty() or (max_depth is None and len(levels) > 1 and sum(map(len, levels)) + len(below) > _NODES):
            break
        levels.append(below)
    sized = [levels[-1].with_columns(lines=1)]
    for level in reversed(levels[:-1]):
        totals = sized[0].group_by(node="parent").agg(pl.col("lines").sum())
        sized.insert(
            0,
            level.join(totals, on="node", how="left", maintain_order="left").with_columns(pl.col("lines").fill_null(1)),
        )
    lines, placed = pl.col("lines"), [sized[0].with_columns(top=0, depth=0)]
    for depth, level in enumerate(sized[1:], 1):
        level = level.join(placed[-1].select("top", parent="node"), on="parent", maintain_order="left")
        placed.append(level.with_columns(pl.col("top") + (lines.cum_sum() - lines).over("parent"), depth=depth))
    return pl.concat(placed).with_columns(place=pl.col("top") + lines / 2)


def _mean_text(means: pl.Series) -> pl.Expr:
    """Four digits, and more where the means agree in their first ones."""
    values = means.to_numpy()
    largest, spread = abs(values).max(), values.max() - values.min()
    digits = min(15, 4 + max(0, int(math.log10(largest / spread)))) if spread else 6
    return pl.col("prediction").round_sig_figs(digits).cast(pl.String).str.strip_suffix(".0")


def _short(nodes: pl.DataFrame, names: pl.Expr) -> pl.Expr:
    """The names, cut to fit between two levels."""
    names = names.cast(pl.String)
    return names.replace(shortened(nodes.select(names).to_series().drop_nulls(), 0.7 * _COLUMN))


def tree(frame: Frame, *, max_depth: int | None = None) -> alt.LayerChart:
    """A fitted tree, from left to right. A leaf shows its prediction and, in brackets, the weight of its rows.

    Arguments:
        frame: The `nodes` of a fitted `tree.DecisionTree`.
        max_depth: The deepest level to draw. By default, the last one that keeps the chart within 300 nodes.

    Returns:
        An Altair chart. "…" after a feature marks nodes that are hidden.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"age": [20, 30, 60, 70], "ill": ["no", "no", "yes", "yes"]})
        >>> fitted = pe.tree.DecisionTree(pruning="none").fit(frame, "ill")
        >>> pe.charts.tree(fitted.nodes).data["label"].to_list()
        ['age', 'no (2)', 'yes (2)']
    """
    columns = ("node", "parent", "branch", "feature", "threshold", "weight", "prediction")
    given = checked(frame, columns, "a fitted tree's nodes")
    regression = "proba" not in given.columns and given["prediction"].dtype.is_float()
    nodes = _placed(given.select(columns), max_depth)
    prediction = _mean_text(nodes["prediction"]) if regression else pl.col("prediction")
    parents = nodes.select(parent="node", origin="place", cut="threshold")
    leaf, hidden = pl.col("feature").is_null(), ~pl.col("node").is_in(nodes["parent"].implode())
    number = pl.col("weight").round(1).cast(pl.String).str.strip_suffix(".0")
    cut = pl.col("cut").round_sig_figs(6).cast(pl.String).str.strip_suffix(".0")
    feature, answer = _short(nodes, pl.col("feature")), _short(nodes, prediction)
    table = nodes.join(parents, on="parent", how="left", maintain_order="left").select(
        "depth", "place", "origin", "weight", "feature",
        prediction=text(prediction),
        elbow=pl.when(pl.col("depth") > 0).then(pl.col("depth") - 1),
        edge=pl.concat_str("branch", cut, separator=" ", ignore_nulls=True),
        short_edge=pl.concat_str(_short(nodes, pl.col("branch")), cut, separator=" ", ignore_nulls=True),
        label=pl.when(leaf).then(pl.format("{} ({})", answer, number)).when(hidden).then(feature + " …").otherwise(feature),
    )  # fmt: skip
    deepest, lines = int(table["depth"].max() or 0), float(nodes["lines"][0])  # type: ignore[arg-type]
    # A feature and the branch after it lie side by side between two levels.
    texts = table.filter(~leaf)["label"], table["short_edge"]
    column = max(_COLUMN, 20 + 1.15 * sum(max(map(width_of, each), default=0) for each in texts))
    across, down = alt.Scale(domain=[-0.05, deepest + 0.8], nice=False), alt.Scale(domain=[lines, 0], nice=False)

    def at(x: str, y: str = "place") -> alt.Chart:
        return alt.Chart().encode(x=alt.X(f"{x}:Q", axis=None, scale=across), y=alt.Y(f"{y}:Q", axis=None, scale=down))

    def named(rows: str, dy: int) -> alt.Chart:
        marks = at("depth").transform_filter(rows).mark_text(align="left", dx=9, dy=dy, fontWeight="bold", color=INK)
        return marks.encode(text="label:N", tooltip=tips)

    tips = [
        tip("edge", "branch", "N"),
        tip("feature", kind="N"),
        tip("prediction", kind="N"),
        tip("weight", format=",.6~r"),
    ]
    if regression:
        table = table.with_columns(mean=nodes["prediction"])
        shades = alt.Scale(range=["#BFD7EA", "#0F67A6"], interpolate="rgb", zero=False)
        color = alt.Color("mean:Q", title="Prediction", scale=shades, legend=alt.Legend(orient="bottom"))
    else:
        color = Looks.of("prediction", "Prediction", table["prediction"], None, listed=table["prediction"]).colour
    return layered(
        base(table),
        at("elbow").mark_rule(color=GREY).encode(y2="origin:Q"),
        at("elbow").mark_rule(color=GREY).encode(x2="depth:Q"),
        at("depth").mark_text(align="right", dx=-10, dy=-7, color=MUTED).encode(text="short_edge:N", tooltip=tips),
        at("depth").mark_circle(size=110, opacity=1).encode(color=color, tooltip=tips),
        named("isValid(datum.feature)", 8),
        named("!isValid(datum.feature)", 0),
        width=round(column * (deepest + 0.85)),
        height=round(_LINE * lines) + 10,
    ).properties(view=alt.ViewBackground(stroke=None))
