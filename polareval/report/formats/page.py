"""The parts of a page, and their rendering as one offline HTML file."""

import functools
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from polareval._core.warn import warn
from polareval._display import bundle
from polareval._drawing import plain_spec
from polareval.report._tables import Table


@dataclass(frozen=True)
class Figure:
    """The page fits the chart to its width and colours it for the reader's scheme."""

    caption: str
    chart: Any
    wide: bool = False
    foreign: bool = False  # a chart of the user's, which keeps its own size and colours

    @property
    def spec(self) -> dict[str, Any]:
        return (
            {"background": "white", **self.chart.to_dict(), "usermeta": {"fixed": True}}
            if self.foreign
            else plain_spec(self.chart)
        )


@dataclass(frozen=True)
class Widget:
    """A part with markup and behaviour of its own, in the templates `name.html`, `name.css` and `name.js`.

    The first is rendered with `data`, and may import the macros of `parts.html`. The others are included once.
    """

    name: str
    data: Any


@dataclass(frozen=True)
class Section:
    """`text` says how to read it, and `found` what it shows for this run."""

    title: str
    text: str = ""
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    widget: Widget | None = None
    found: str = ""
    warnings: Sequence[str] = ()
    absent: bool = False
    terms: Sequence[str] = ()  # explained, a line each
    parts: Sequence[str | Figure | Table] = ()  # the user's, in their order

    @classmethod
    def left_out(cls, title: str, why: str) -> "Section":
        """`why` also says how to get it, if there is a way."""
        return cls.one_line(title, f"Left out. {why}")

    @classmethod
    def one_line(cls, title: str, text: str) -> "Section":
        return cls(title, text, absent=True)


@dataclass(frozen=True)
class Question:
    """What a reader asks, and the sections that answer it. `label` stands for it in the contents bar."""

    label: str
    title: str
    sections: Sequence[Section]

    @property
    def anchor(self) -> str:
        return self.label.lower().replace(" ", "-")


@dataclass(frozen=True)
class Card:
    """One answer in large type, under the headline."""

    label: str
    value: str
    note: str
    aside: str = ""
    alarming: bool = False


@dataclass(frozen=True)
class FirstScreen:
    """The first screen."""

    headline: str
    reason: str
    warnings: Sequence[str] = ()  # other than the leaks
    leaks: Sequence[str] = ()
    cards: Sequence[Card] = ()
    sections: Sequence[Section] = ()
    remarks: Sequence[str] = ()  # a gate's reason, and what else must be seen at once
    notes: Sequence[str] = ()  # the user's paragraphs
    meaning: str = ""  # of the first metric


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("polareval.report", "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def page(title: str, scope: str, verdict: FirstScreen, questions: Sequence[Question], back: str | None = None) -> str:
    """`back` is the address of a page that this one belongs to."""
    try:
        vega = bundle()
    except subprocess.CalledProcessError as error:
        warn(
            f"the report has no charts, because vl-convert stopped with code {error.returncode}. "
            "If an address-space limit (ulimit -v) is set, lift it and write the report again."
        )
        vega = None
    widgets = sorted({each.widget.name for question in questions for each in question.sections if each.widget})
    template = _templates().get_template("report.html")
    return template.render(
        title=title, scope=scope, verdict=verdict, questions=questions, widgets=widgets, vega=vega, back=back
    )


def fragment(verdict: FirstScreen, tables: Sequence[Table]) -> str:
    return _templates().get_template("notebook.html").render(verdict=verdict, tables=tables)
