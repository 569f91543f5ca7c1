import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import polareval as pe
from tests.learners import Broken, Column, scored_rows

NASTY = '</script><b>x"得.[0]\\'
FRAME = scored_rows().with_columns(pl.col("region").replace("n", NASTY).alias(NASTY))
CURVES = "ROC and precision-recall curves"
COMMON = {"All metrics", "Data and methods"}


def binary():
    models = {
        NASTY: Column("good"),
        "tuned": pe.tune.Tuned(Column(""), {"name": ["poor", "close"]}),
        "broken": Broken(),
    }
    with pytest.warns(pe.PolarevalWarning):
        return pe.evaluate(FRAME, "y", models, split=pe.split.KFold(3), by=NASTY, final_test=0.2)


def unbounded():
    return pe.Results.from_predictions(
        FRAME, "y", {"a": pl.col("good") * 730 - 55, "b": "poor"}, weight=pl.col("g") + 1
    )


def multiclass():
    models = {"tree": pe.tree.DecisionTree(), "baseline": pe.models.Baseline()}
    return pe.evaluate(pe.datasets.penguins(), "species", models, split=pe.split.KFold(3), by=["sex", "year"])


def regression():
    models = {"linear": LinearRegression(), "mean": pe.models.Baseline()}
    return pe.evaluate(FRAME.select("good", "y"), "good", models, kind="regression")


def opened(browser, path, width):
    """The page, once it is known to be offline, free of errors, fully drawn and no wider than the screen."""
    page, requests, problems = browser.new_page(viewport={"width": width, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.goto(path.as_uri())
    page.wait_for_function(
        "[...document.querySelectorAll('.chart')].every(c => c.matches('[data-drawn]:has(.role-mark > *)'))"
    )
    assert page.locator(".chart").count() >= 2
    assert (requests, problems) == ([path.as_uri()], [])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.parametrize(
    ("run", "sections"),
    [
        (
            binary,
            {
                "Final test",
                CURVES,
                "Threshold",
                "Gains",
                "Calibration",
                "Decision curve",
                f"Slices by {NASTY}",
                "Tuning",
            },
        ),
        (unbounded, {CURVES, "Threshold", "Gains"}),
        (multiclass, {"Classes", CURVES, "Slices by sex", "Slices by year"}),
        (regression, {"Errors"}),
    ],
)
def test_in_a_browser(browser, tmp_path, run, sections):
    results = run()
    path = pe.load(results.save(tmp_path)).report(tmp_path / "report.html")
    opened(browser, path, 375)
    page = opened(browser, path, 1200)
    assert set(page.locator("section:not(.left-out) > h3").all_inner_texts()) >= COMMON | sections
    assert page.locator("h1").inner_text().removeprefix("No clear winner: ").startswith(results.select().model)
    assert page.locator("b").count() == 0
    if run is binary:
        assert "out of cheese" in page.locator(".warnings").inner_text()
        assert NASTY in page.locator("svg text").all_text_contents()
    for place, row in enumerate(page.locator(".control .table tbody tr").all()):
        page.locator(".control select").select_option(index=place)
        page.locator("input[type=range]").fill("20")
        model, cut, *_, tp, fp, fn, tn = row.locator("td").all_inner_texts()
        own, weight = results.predictions.filter(model=model), "weight" if run is unbounded else None
        sweep = pe.curves.sweep(own, "truth", "score", thresholds=float(cut), weight=weight)
        assert [tuple(int(text.replace(",", "")) for text in (tp, fp, fn, tn))] == sweep["tp", "fp", "fn", "tn"].rows()


def test_several_data_sets(browser, cli, tmp_path):
    assert cli("run", Path(__file__).parents[2] / "specs" / "data_sets.toml", "--out", "out")[0] == 0
    first = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    (tmp_path / "out" / "report.html").unlink()
    assert "on average in" in cli("report", "out")[1]
    assert re.sub(r"data-\w+", "", first) == re.sub(
        r"data-\w+", "", (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    )
    assert opened(browser, tmp_path / "out" / "report.html", 375).locator("h2").all_inner_texts() == [
        "Can I trust this run?",
        "How do the models rank?",
        "What happened on each data set?",
        "What was run?",
    ]
    assert pe.load(tmp_path / "out" / "species").models == ["baseline", "tree", "logistic"]


@pytest.mark.parametrize(
    ("split", "drawn"),
    [(pe.split.KFold(2, repeats=2), True), (pe.split.KFold(2, group="g"), False), (pe.split.Holdout(repeats=3), False)],
)
def test_calibration_has_bounds_only_for_independent_rows(split, drawn, tmp_path):
    results = pe.evaluate(FRAME, "y", {"a": Column("good")}, split=split)
    page = results.report(tmp_path / "report.html").read_text(encoding="utf-8")
    section = page.partition("<h3>Calibration</h3>")[2].partition("</section>")[0]
    assert ('"upper"' in section) == ("The bars show" in section) == drawn


def test_notebook():
    html = binary()._repr_html_()
    assert "&lt;/script&gt;&lt;b&gt;x" in html
    assert "<b>" not in html


def test_an_address_space_limit_costs_at_most_the_charts(tmp_path):
    regression().save(tmp_path)
    command = f'ulimit -v 6000000; exec "{sys.executable}" -m polareval report "{tmp_path}"'
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "linear wins" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_command_loads_only_what_it_needs(tmp_path):
    FRAME.select("y", "good", "poor").write_csv(tmp_path / "scores.csv")
    program = """
import sys
import polareval.cli
assert "polars" not in sys.modules
polareval.cli.app("score scores.csv --truth y --score good --score poor".split(), standalone_mode=False)
assert not {"pandas", "scipy.optimize", "scipy.stats", "sklearn", "polareval.tree", "polareval.tune"} & set(sys.modules)
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(pe.__file__).parents[1])}
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path, env=environment, capture_output=True)
