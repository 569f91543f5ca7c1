"""A chart's data: safe field names, and no more points than a screen can show.

Give `encode` channel objects, such as `alt.Y2("upper:Q")`. For each string or dict Altair indexes its whole schema anew.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs
from altair.utils import update_nested
from altair.utils.schemapi import debug_mode

from polareval._core.columns import Columns, as_list, col, name_of
from polareval._core.frames import Frame, require, to_eager
from polareval._core.options import listing
from polareval._drawing._axes import in_panels
from polareval._drawing._looks import PAGE_CONFIG, Looks, on_page
from polareval._drawing._markup import safe
from polareval.errors import InputError

WIDTH, HEIGHT = 360, 300
_ALTAIR_ROWS = 5_000
_CELL = 0.0009  # thinning has two passes, and each moves a curve by at most this
_SAFE = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_TAKEN = ("series", "constructor", "toString", "valueOf", "length")


def text(values: pl.Expr) -> pl.Expr:
    return values.cast(pl.String).fill_null("null")


def checked(frame: Frame, columns: Collection[str], source: str) -> pl.DataFrame:
    table = to_eager(frame)
    if absent := [name for name in columns if name not in table.columns]:
        raise InputError(f"the frame has no column {listing(absent)}. Pass the frame that {source} returns.")
    return table


def having(table: pl.DataFrame, field: str, value: str) -> pl.Series:
    """The names in `field` that have a `value` to draw."""
    return table.filter(pl.col(value).cast(pl.Float64).is_finite())[field].unique()


def base(table: pl.DataFrame) -> alt.Chart:
    """A chart of `table`. JSON has no infinity, so an infinite value becomes null."""
    floats = cs.float()
    table = table.with_columns(
        pl.when(floats.is_finite())
        .then(floats.cast(pl.Float64).round_sig_figs(6 if len(table) > 500 else 12))
        .name.keep()
    )
    return alt.Chart(table)


def layered(chart: alt.Chart, *layers: Any, width: Any = WIDTH, height: Any = HEIGHT) -> alt.LayerChart:
    """Layers over one copy of the data, which is what `facet` needs."""
    for layer in layers:
        # Vega-Lite would otherwise paste titles into an expression, where a backslash breaks it.
        layer.mark = {"type": layer.mark} if isinstance(layer.mark, str) else layer.mark
        layer.mark["description"] = "mark"
    whole = alt.LayerChart(data=chart.data, width=width, height=height)
    whole.layer = list(layers)  # the constructor would copy each layer twice over, to merge parameters that none has
    whole = safe(whole)
    if isinstance(chart.data, pl.DataFrame) and len(chart.data) > _ALTAIR_ROWS:
        whole.data = {"values": chart.data.to_dicts()}  # Altair refuses a long frame, but takes any number of records
    return whole


def unvalidated() -> AbstractContextManager[None]:
    """Within it Altair does not check each part of a chart as it is made, which takes longer than making it."""
    return debug_mode(False)


def plain_spec(chart: Any) -> dict[str, Any]:
    """The Vega-Lite of a chart from `layered`, in the colours of the page around it.

    The chart's own `to_dict` would copy every layer, and hash the rows to name them.
    """
    rows = chart.data.to_dicts() if isinstance(chart.data, pl.DataFrame) else chart.data["values"]
    spec = alt.SchemaBase.to_dict(chart, validate=False, ignore=["data"], context={"top_level": False, "data": None})
    theme = alt.theme.get()
    themed = update_nested(dict(theme()) if theme else {}, {"config": PAGE_CONFIG}, copy=True)
    return {**themed, **on_page(spec), "data": {"name": "rows"}, "datasets": {"rows": rows}}


def once() -> alt.Chart:
    """A layer with one mark, for a guide line."""
    return alt.Chart().transform_aggregate(rows="count()")


def tip(field: str, title: str | None = None, kind: str = "Q", format: str = ".4~g") -> alt.Tooltip:
    # Vega-Lite pastes a tooltip's title into a quoted expression and escapes only the quotes.
    title = (field if title is None else title).replace("\\", "\\\\").replace("\n", " ")
    return alt.Tooltip(f"{field}:{kind}", title=title, **({"format": format} if kind == "Q" else {}))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Series:
    """A frame whose `by` columns have safe names and are joined, as text, in the field `series`."""

    table: pl.DataFrame
    fields: list[str]
    titles: list[str]

    @classmethod
    def of(cls, frame: Frame, by: Columns, columns: Sequence[str], source: str) -> "Series":
        """Without `by`, the columns that come before the result's own are the groups."""
        table = checked(frame, columns, source)
        groups = table.columns[: min(map(table.columns.index, columns))] if by is None else as_list(by)
        require(table.columns, by=groups)
        titles = [name_of(group) for group in groups]
        usable = [_SAFE.fullmatch(title) and title not in (*columns, *_TAKEN) for title in titles]
        fields = [title if usable[i] else f"_by{i}" for i, title in enumerate(titles)]
        values = [text(col(group)).alias(field) for group, field in zip(groups, fields, strict=True)]
        series = pl.concat_str(values, separator=", ") if values else pl.lit("")
        return cls(table.select(*values, *columns, series=series), fields, titles)

    @property
    def title(self) -> str:
        return ", ".join(self.titles)

    def looks(self, drawn: str, palette: Collection[str] | None = None, lines: bool = False) -> Looks:
        """The legend lists the series that have a value in the column `drawn`."""
        if not self.fields:
            return Looks(None)
        names = self.table["series"].unique()
        return Looks.of("series", self.title, names, palette, listed=having(self.table, "series", drawn), lines=lines)

    def panels(self, chart: alt.LayerChart) -> Any:
        """A panel per series, for a chart in which they cannot share one."""
        return in_panels(chart, "series", self.title, self.table["series"].unique().to_list())

    def tips(self) -> list[alt.Tooltip]:
        return [tip(field, title, "N") for field, title in zip(self.fields, self.titles, strict=True)]


def thinned(table: pl.DataFrame, x: pl.Expr, *ys: pl.Expr) -> pl.DataFrame:
    """The points that shape each series, numbered by `step`. `x` is monotone; both axes span about 0 to 1."""
    table = table.with_columns(step=pl.int_range(pl.len()))
    step, column = pl.col("step"), (x / _CELL).floor()
    # Within a narrow column only the ends and the extremes show.
    extremes = [step.min(), step.max(), *(pick for y in ys for pick in (step.min_by(y), step.max_by(y)))]
    kept = table.lazy().group_by("series", column.alias("column")).agg(e.alias(str(i)) for i, e in enumerate(extremes))
    steps = kept.drop("series", "column").unpivot().select(pl.col("value").drop_nulls().unique().sort()).collect()
    table = table[steps.to_series()]
    # Of neighbours in one small square, the first stands for the rest.
    cells = [column, *((y / _CELL).floor() for y in ys)]
    moved = pl.any_horizontal(cell.ne_missing(cell.shift()) for cell in cells)
    return table.filter((moved | (step == step.max()) | (step == step.min())).over("series")).with_columns(
        step=pl.int_range(pl.len())
    )
