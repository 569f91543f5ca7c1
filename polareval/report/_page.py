"""The parts of a page, and their rendering as one offline HTML file."""

import functools
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2
import polars as pl

from polareval._core.bundle import bundle
from polareval._core.warn import warn
from polareval.charts import plain_spec


@dataclass(frozen=True)
class Figure:
    caption: str
    chart: Any
    wide: bool = False

    @property
    def spec(self) -> dict[str, Any]:
        spec = plain_spec(self.chart)
        if "width" in spec:
            spec |= {"width": "container", "autosize": {"type": "fit-x", "contains": "padding"}}
        if isinstance(height := spec.get("height"), dict):
            # Vega-Lite warns of a height in steps beside a fitted width, so the steps are counted here.
            rows = next(
                layer["encoding"]["y"]["scale"]["domain"] for layer in spec["layer"] if "y" in layer["encoding"]
            )
            spec["height"] = height["step"] * len(rows)
        return spec


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    fold: str | None = None  # the words on which a long table opens

    @classmethod
    def of(cls, frame: pl.DataFrame, fold: str | None = None) -> "Table":
        return cls(frame.columns, frame.rows(), fold)

    @property
    def numeric(self) -> list[bool]:
        cells = zip(*self.rows, strict=True) if self.rows else [()] * len(self.columns)
        return [all(isinstance(cell, int | float | None) for cell in column) for column in cells]


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    slider: dict[str, Any] | None = None


@dataclass(frozen=True)
class Verdict:
    headline: str
    reason: str
    warnings: Sequence[str] = field(default_factory=list)


def cell(value: object) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, float):
        return (
            f"{value:.4f}"
            if value == 0 or 1e-3 <= abs(value) < 1e3
            else f"{value:,.0f}"
            if 1e3 <= abs(value) < 1e12
            else f"{value:.1e}"
        )
    return f"{value:,}" if isinstance(value, int) and not isinstance(value, bool) else str(value)


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("polareval.report", "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def page(title: str, verdict: Verdict, sections: Sequence[Section]) -> str:
    try:
        vega = bundle()
    except subprocess.CalledProcessError as error:
        warn(
            f"the report has no charts, because vl-convert stopped with code {error.returncode}. "
            "If an address-space limit (ulimit -v) is set, lift it and write the report again."
        )
        vega = None
    return _templates().get_template("report.html").render(title=title, verdict=verdict, sections=sections, vega=vega)


def fragment(verdict: Verdict, tables: Sequence[Table]) -> str:
    return _templates().get_template("notebook.html").render(verdict=verdict, tables=tables)
