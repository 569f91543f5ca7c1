import re

import altair as alt
import polars as pl
import pytest

from polareval import charts, curves
from tests.charts.samples import scores

NAME, COLUMN = "</script><b>x", "<!--<script>"
SCORES = scores([NAME, "b"]).rename({"model": COLUMN})
OURS = charts.roc(curves.roc(SCORES, "y", "score", by=COLUMN), palette=["absent"])
THEIRS = alt.Chart(pl.DataFrame({"v": [0.5]})).mark_rule().encode(x="v:Q")
JOINS = {
    "|": lambda: OURS | THEIRS,
    "| reversed": lambda: THEIRS | OURS,
    "& with a title": lambda: (OURS & THEIRS).properties(title=NAME),
    "& reversed": lambda: THEIRS & OURS,
    "+": lambda: OURS + THEIRS,
    "+ reversed": lambda: THEIRS + THEIRS + OURS,
    "facet": lambda: THEIRS | OURS.facet("series"),
    "repeat": lambda: OURS.repeat(column=["fpr"]),
    "hconcat of shared rows": lambda: alt.hconcat(OURS, OURS),
    "vconcat": lambda: alt.vconcat(THEIRS, OURS | THEIRS),
    "concat": lambda: alt.concat(OURS, THEIRS),
    "layer, then facet": lambda: alt.layer(OURS).facet("series:N"),
}


@pytest.mark.parametrize("join", JOINS)
def test_text_stays_text_in_a_joined_chart(page, tmp_path, join):
    chart = JOINS[join]()
    chart.save(tmp_path / "chart.html")
    html = chart.to_html(fullhtml=False)
    for each in (html, (tmp_path / "chart.html").read_text(encoding="utf-8"), chart._repr_mimebundle_()["text/html"]):
        assert NAME not in each
        assert COLUMN not in each
    page.evaluate("document.body.innerHTML = '<div></div>'")
    spec = re.search("var spec = (.*);", html)[1]
    page.evaluate(f"vegaEmbed(document.body.firstChild, {spec}, {{renderer: 'svg'}}).then(() => null)")
    assert page.locator(".role-legend-label text").all_text_contents() == [NAME, "b"]
    assert page.locator(".role-legend-title text").text_content().replace("\N{WORD JOINER}", "") == COLUMN
    assert page.locator(".mark-line path[stroke='#0072B2']").count() >= 1
