"""Axes and panels whose labels neither overprint nor reach past the edge, down to the narrowest container."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import altair as alt
import polars as pl

from polareval import metrics
from polareval._drawing._labels import (
    BESIDE,
    LINE,
    NARROWEST,
    Lines,
    in_lines,
    lookup,
    relabelled,
    shortened,
    titled,
    widest,
    width_of,
    wrapped,
)
from polareval.errors import InputError

PLOT = NARROWEST - 52  # what an axis of numbers leaves of the narrowest container
_ROW = 24


def metric_title(name: str) -> str:
    """A built-in metric's title. Any other name stays as it is."""
    try:
        title = metrics.get(name).title
    except InputError:
        return name
    return f"{title} a cut-off" if title.endswith(" at") else title  # a frame does not say at which


def numbers_axis(values: pl.DataFrame | pl.Series, /, **options: Any) -> alt.Axis:
    """An axis in one notation: decimals or, if the values are tiny or vast, powers of ten."""
    sizes = pl.concat(pl.DataFrame(values).cast(pl.Float64).get_columns()).abs()
    largest: Any = sizes.filter(sizes.is_finite()).max() or 1
    notation = {} if 1e-4 <= largest < 1e8 else {"format": "~e"}
    # A label near an end turns inward, and one that would still pass the end is left out.
    half_width = 14 if 1e-2 <= largest < 1e4 else 30
    inside = {"labelFlush": half_width, "labelBound": 6, "labelOverlap": "greedy", "labelSeparation": 6}
    return alt.Axis(**{"tickCount": 5, **notation, **inside, **options})


def _names(channel: Any, field: str, title: Any, lines: Lines, centred: bool, **options: Any) -> Any:
    # Vega puts a label's first line at the tick, and the others after it.
    lifts = {name: -LINE * (len(label) - 1) / 2 for name, label in lines.items() if len(label) > 1}
    if lifts and centred:
        options["labelOffset"] = alt.ExprRef(lookup(lifts, "0"))
    axis = alt.Axis(labelLimit=0, labelLineHeight=LINE, **relabelled(lines), **options)
    return channel(f"{field}:N", title=title, scale=alt.Scale(domain=list(lines)), axis=axis)


@dataclass(frozen=True)
class RowAxis:
    """Names down the side of a chart, in the order of the frame, and the room that they leave."""

    field: str
    lines: Lines

    @classmethod
    def of(cls, table: pl.DataFrame, field: str, others: Iterable[str] | None = None) -> "RowAxis":
        """The labels also differ from those of `others`, which are not drawn."""
        names = table[field].unique(maintain_order=True).to_list()
        lines = in_lines(map(str, [*names, *(() if others is None else others)]))
        return cls(field, {name: lines[str(name)] for name in names})

    @property
    def plot(self) -> float:
        """The plot's width in the narrowest container."""
        return NARROWEST - 28 - widest(self.lines)

    @property
    def step(self) -> int:
        return max(_ROW, 8 + LINE * max(map(len, self.lines.values()), default=1))

    def y(self, title: str | None, **options: Any) -> Any:
        return _names(alt.Y, self.field, title, self.lines, True, **options)


def columns_axis(field: str, table: pl.DataFrame, title: str, plot: float = PLOT) -> Any:
    """Names along the bottom, in the order of the frame: level if each fits its column, and else upright."""
    names = table[field].unique(maintain_order=True).to_list()
    column, heading = plot / max(len(names), 1) - 4, titled(title, plot)
    labels = shortened(names)
    level = {name: wrapped(labels[name], column) for name in names}
    whole_words = all(width_of(word) <= column for label in labels.values() for word in label.split())
    if whole_words and all(len(label) <= 3 for label in level.values()):
        return _names(alt.X, field, heading, level, False, labelAngle=0)
    if all(width_of(name) <= 1.5 * LINE for name in names):  # upright, these would take as much room
        short = {name: [name] for name in names}
        return _names(alt.X, field, heading, short, False, labelAngle=0, labelOverlap="greedy", labelSeparation=3)
    labels = labels if column >= 3 * LINE else shortened(names, BESIDE)
    upright = {name: wrapped(labels[name], BESIDE) if column >= 3 * LINE else [labels[name]] for name in names}
    return _names(alt.X, field, heading, upright, True, labelAngle=-90, labelBaseline="middle", labelOverlap="greedy")


def in_panels(chart: alt.LayerChart, field: str, title: str | None, names: Collection[str]) -> Any:
    """A panel for each of the names, if there are several."""
    if len(names) <= 1:
        return chart
    labels = relabelled({name: [label] for name, label in shortened(names).items()})
    return chart.facet(alt.Facet(f"{field}:N", title=title, header=alt.Header(**labels)), columns=2)


def per_metric(chart: alt.LayerChart, names: list[str], free: Literal["x", "y"]) -> Any:
    """A panel per metric, if there are several, each with its own scale along the axis `free`."""
    if len(names) <= 1:
        return chart
    titles = {name: metric_title(name) for name in names}
    short = shortened(titles.values())
    labels = relabelled({name: [short[title]] for name, title in titles.items()})
    header = alt.Header(labelFontWeight="bold", labelFontSize=12, **labels)
    panels = chart.facet(alt.Facet("metric:N", title=None, sort=names, header=header), columns=2)
    return panels.resolve_scale(x="independent") if free == "x" else panels.resolve_scale(y="independent")
