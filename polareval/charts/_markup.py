"""Keeping markup in a user's text from ending the script element that Altair writes a chart into."""

import json
import re
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

_MARKUP = re.compile("<[/!]")


class _Escaping(json.JSONEncoder):
    def encode(self, o: Any) -> str:
        return super().encode(o).replace("<", "\\u003c")


def _escaping(options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "json_kwds": {"cls": _Escaping, **(options.get("json_kwds") or {})}}


class _Escaped:
    def save(self, *arguments: Any, **options: Any) -> Any:
        return super().save(*arguments, **_escaping(options))  # type: ignore[misc]

    def to_html(self, *arguments: Any, **options: Any) -> Any:
        return super().to_html(*arguments, **_escaping(options))  # type: ignore[misc]

    def _repr_mimebundle_(self, *arguments: Any, **options: Any) -> Any:
        with alt.renderers.enable(alt.renderers.active, **_escaping(alt.renderers.options)):
            return super()._repr_mimebundle_(*arguments, **options)  # type: ignore[misc]


class _FacetChart(_Escaped, alt.FacetChart):
    pass


class _LayerChart(_Escaped, alt.LayerChart):
    def facet(self, *arguments: Any, **options: Any) -> Any:
        chart = super().facet(*arguments, **options)
        object.__setattr__(chart, "__class__", _FacetChart)
        return chart


def _holds_markup(part: object) -> bool:
    if isinstance(part, str):
        return bool(_MARKUP.search(part))
    if isinstance(part, pl.DataFrame):
        texts = part.select(cs.string(include_categorical=True) | cs.enum())
        found = (column.cast(pl.String).str.contains(_MARKUP.pattern).any() for column in texts)
        return _holds_markup(part.columns) or any(found)
    if isinstance(part, alt.SchemaBase):
        return _holds_markup(part._args) or _holds_markup(part._kwds)
    if isinstance(part, dict):
        return any(_holds_markup(value) for value in part.values() if value is not alt.Undefined)
    return isinstance(part, list | tuple) and any(map(_holds_markup, part))


def safe(chart: alt.LayerChart) -> alt.LayerChart:
    """The chart itself, unless its text holds markup: then a subclass that escapes it in HTML."""
    if _holds_markup(chart):
        object.__setattr__(chart, "__class__", _LayerChart)
    return chart
