"""Keeping markup in a user's text from ending the script element that Altair writes a chart into."""

import json
import re
from typing import Any

import altair as alt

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


def safe(chart: alt.LayerChart) -> alt.LayerChart:
    """The chart itself, unless its text holds markup: then a subclass that escapes it in HTML."""
    if _MARKUP.search(json.dumps(chart.to_dict(validate=False))):
        object.__setattr__(chart, "__class__", _LayerChart)
    return chart
