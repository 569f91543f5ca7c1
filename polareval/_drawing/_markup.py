"""Keeping markup in a user's text from ending the script element that Altair writes a chart into.

A chart that writes the page escapes its JSON. Inside a chart of Altair's own it cannot, so it hands up a spec without markup.
"""

import json
import re
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

from polareval._drawing._labels import literal

_MARKUP = re.compile("<(?=[/!])")


class _Escaping(json.JSONEncoder):
    def encode(self, o: Any) -> str:
        return super().encode(o).replace("<", "\\u003c")


def _escaping(options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "json_kwds": {"cls": _Escaping, **(options.get("json_kwds") or {})}}


def _holds_markup(part: object) -> bool:
    if isinstance(part, str):
        return bool(_MARKUP.search(part))
    if isinstance(part, pl.DataFrame):
        texts = part.select(cs.string(include_categorical=True) | cs.enum())
        found = (column.cast(pl.String).str.contains("<[/!]").any() for column in texts)
        return _holds_markup(part.columns) or any(found)
    if isinstance(part, alt.SchemaBase):
        return _holds_markup(part._args) or _holds_markup(part._kwds)
    if isinstance(part, dict):
        return any(_holds_markup(value) for value in part.values() if value is not alt.Undefined)
    return isinstance(part, list | tuple) and any(map(_holds_markup, part))


def _inert(part: Any, *path: str) -> Any:
    """A part of a spec that draws the same, and holds no markup. `path` has the keys that lead to it."""
    if not _holds_markup(part):
        return part
    if isinstance(part, dict):
        return {key: _inert(value, *path, key) for key, value in part.items()}
    if isinstance(part, str):
        return _MARKUP.sub("<\N{WORD JOINER}", part)  # a title can be no expression, so it gets a letter of no width
    if path[-2:] == ("data", "values"):
        return literal(part)  # Vega reads rows from JSON text too
    if path[-2:] == ("scale", "domain"):
        return [{"expr": literal(name)} if _holds_markup(name) else name for name in part]
    if path[-1] == "values":
        return {"expr": literal(part)}
    return [_inert(value, *path) for value in part]


class _Escaped:
    def save(self, *arguments: Any, **options: Any) -> Any:
        return super().save(*arguments, **_escaping(options))  # type: ignore[misc]

    def to_html(self, *arguments: Any, **options: Any) -> Any:
        return super().to_html(*arguments, **_escaping(options))  # type: ignore[misc]

    def _repr_mimebundle_(self, *arguments: Any, **options: Any) -> Any:
        with alt.renderers.enable(alt.renderers.active, **_escaping(alt.renderers.options)):
            return super()._repr_mimebundle_(*arguments, **options)  # type: ignore[misc]

    def to_dict(self, *arguments: Any, context: dict[str, Any] | None = None, **options: Any) -> Any:
        context = context or {}
        spec = super().to_dict(*arguments, context={**context, "escaped": True}, **options)  # type: ignore[misc]
        if context.get("top_level", True) or context.get("escaped"):
            return spec
        # Altair gathers the rows of all parts here, also those that a facet or a join took from this chart.
        datasets = context.get("datasets", {})
        datasets.update({name: _inert(rows, "data", "values") for name, rows in datasets.items()})
        return _inert(spec)

    def facet(self, *arguments: Any, **options: Any) -> Any:
        return _escaped(super().facet(*arguments, **options))  # type: ignore[misc]

    def repeat(self, *arguments: Any, **options: Any) -> Any:
        return _escaped(super().repeat(*arguments, **options))  # type: ignore[misc]

    def __or__(self, other: Any) -> Any:
        return _escaped(super().__or__(other))  # type: ignore[misc]

    def __and__(self, other: Any) -> Any:
        return _escaped(super().__and__(other))  # type: ignore[misc]


class _LayerChart(_Escaped, alt.LayerChart): ...


class _FacetChart(_Escaped, alt.FacetChart): ...


class _RepeatChart(_Escaped, alt.RepeatChart): ...


class _HConcatChart(_Escaped, alt.HConcatChart): ...


class _VConcatChart(_Escaped, alt.VConcatChart): ...


_ESCAPED = {kind.__bases__[1]: kind for kind in _Escaped.__subclasses__()}


def _escaped(chart: Any) -> Any:
    object.__setattr__(chart, "__class__", _ESCAPED.get(type(chart), type(chart)))
    return chart


def safe(chart: alt.LayerChart) -> alt.LayerChart:
    """The chart itself, unless its text holds markup: then a subclass that escapes it in HTML."""
    return _escaped(chart) if _holds_markup(chart) else chart
