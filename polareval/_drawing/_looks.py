"""Colours, dashes and shapes that tell series apart, on white and on a dark page, and the legend that names them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import altair as alt

from polareval._drawing._axes import PLOT
from polareval._drawing._labels import LINE, in_lines, relabelled, widest

INK, MUTED, PAPER = "#1D2530", "#55606E", "#FFFFFF"  # a page swaps these for its own; the rest suit either scheme
GREY, FAINT = "#8A8F98", "rgba(138, 143, 152, 0.15)"
# The first seven are Okabe and Ito's, made for colour-blind readers. Beyond them a dash or a shape helps.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", INK]
PALETTE += ["#999933", "#C2305F", "#8466E0", "#96683C", "#888888"]
_PLAIN = 7
_DASHES = [[1, 0], [7, 3], [2, 2], [8, 3, 2, 3], [12, 5]]
_SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down"]
_SYMBOL = 30  # pixels of a legend's entry beside its label

_ON_PAGE = {INK: "currentColor", MUTED: "currentColor", PAPER: "Canvas"}
_GUIDE = {"labelColor": "currentColor", "titleColor": "currentColor"}
PAGE_CONFIG = {
    "background": "transparent",
    "axis": {**_GUIDE, "domainColor": GREY, "tickColor": GREY, "gridColor": GREY, "gridOpacity": 0.25},
    "legend": {**_GUIDE, "symbolBaseStrokeColor": GREY},
    "header": _GUIDE,
    "title": {"color": "currentColor", "subtitleColor": "currentColor"},
    "view": {"stroke": GREY, "strokeOpacity": 0.25},
}


def on_page(part: Any) -> Any:
    """A spec that takes its ink and paper from the page around it.

    A chart on its own cannot: a dark notebook would give it pale ink, on the white background that it brings along.
    """
    if isinstance(part, dict):
        return {key: value if key in ("domain", "values", "title") else on_page(value) for key, value in part.items()}
    if isinstance(part, list):
        return [on_page(value) for value in part]
    return _ON_PAGE.get(part, part) if isinstance(part, str) else part


def legend(drawn: Iterable[str], domain: Collection[str], plot: float = PLOT, **options: Any) -> alt.Legend:
    """A legend of what is drawn, in as many columns as fit under a plot of that width."""
    lines, present = in_lines(domain, plot - _SYMBOL), set(drawn)
    shown = {name: lines[name] for name in domain if name in present}
    if len(shown) < len(domain):
        options["values"] = list(shown)
    if any(len(label) > 1 for label in shown.values()):
        options |= {"rowPadding": LINE // 2, "labelBaseline": "top", "symbolOffset": 0}
    columns = max(1, min(4, int(plot // (widest(shown) + _SYMBOL))))
    whole = {"labelLimit": 0, "symbolLimit": 0, "titleLimit": plot, **relabelled(shown)}
    return alt.Legend(**{"orient": "bottom", "columns": columns, **whole, **options})


def shades(
    field: str,
    title: str | None,
    colours: Mapping[str, str],
    drawn: Iterable[str],
    plot: float,
    channel: Any = alt.Color,
) -> Any:
    """Colours with fixed meanings."""
    present, domain = set(drawn), list(colours)
    # Joined charts pool their domains but not their legends' lists, so the domain is cut where that keeps the colours.
    while len(domain) > 1 and domain[-1] not in present:
        domain.pop()
    scale = alt.Scale(domain=domain, range=list(colours.values()))
    return channel(f"{field}:N", title=title, scale=scale, legend=legend(present, domain, plot))


class Ranked(list[str]):
    """A palette whose names get the looks in its own order, and not in sorted order."""

    colours = PALETTE


class OfClasses(Ranked):
    """Colours that no leading model has."""

    colours = ["#8466E0", "#96683C", "#C2305F", "#999933", "#5F7F7F", "#E88AB0", "#4B3F8F"] * 2


@dataclass(frozen=True)
class Looks:
    """A look per series. They go by sorted name, so a model has the same one in every chart of the same `names`."""

    field: str | None  # None for a lone series
    title: str | None = None
    names: Collection[str] = ()
    key: alt.Legend | None = None

    @classmethod
    def of(
        cls,
        field: str,
        title: str,
        names: Iterable[str],
        palette: Iterable[str] | None,
        *,
        listed: Iterable[str] | None = None,
        plot: float = PLOT,
        lines: bool = False,
    ) -> "Looks":
        """The legend has the names in `listed`. Without them there is none. For `lines` it shows strokes."""
        domain = sorted({*names, *(() if palette is None else palette)})
        if isinstance(palette, Ranked):
            domain = palette.__class__(dict.fromkeys([*palette, *domain]))
        if listed is None:
            return cls(field, title, domain)
        strokes = {"symbolType": "stroke", "symbolSize": 300, "symbolStrokeWidth": 3} if lines else {}
        return cls(field, title, domain, legend(listed, domain, plot, symbolOpacity=1, **strokes))

    def _channel(self, channel: Any, looks: list[Any]) -> Any:
        scale = alt.Scale(domain=list(self.names), range=looks)
        return channel(f"{self.field}:N", title=self.title, scale=scale, legend=self.key)

    def _second(self, name: str, channel: Any, looks: list[Any]) -> dict[str, Any]:
        if len(self.names) <= _PLAIN or self.key is None:
            return {}
        return {name: self._channel(channel, [looks[i // _PLAIN % len(looks)] for i in range(len(self.names))])}

    @property
    def colour(self) -> Any:
        return (
            alt.ColorValue(PALETTE[0])
            if self.field is None
            else self._channel(alt.Color, getattr(self.names, "colours", PALETTE))
        )

    @property
    def dash(self) -> dict[str, Any]:
        """What a line needs besides its colour."""
        return self._second("strokeDash", alt.StrokeDash, _DASHES)

    @property
    def shape(self) -> dict[str, Any]:
        """What a point needs besides its colour."""
        return self._second("shape", alt.Shape, _SHAPES)
