"""The threshold control and the sections beside it, in a browser."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polareval as pe

COUNTS = ["tp", "fp", "fn", "tn"]
WALK = """() => {
  const slider = document.querySelector(".control input");
  return Array.from({ length: Number(slider.max) + 1 }, (_, step) => {
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    const cells = [...document.querySelectorAll(".control .marked [data-column]")];
    return Object.fromEntries(cells.map((cell) => [cell.dataset.column, Number(cell.textContent.replaceAll(",", ""))]));
  });
}"""


def fraud(rows=20_000):
    rng = np.random.default_rng(1)
    truth = rng.random(rows) < 0.004
    raw = rng.normal(size=rows) + 2 * truth
    points = (600 + 40 * (raw + rng.normal(size=rows))).round()
    return pl.DataFrame(
        {"y": truth, "risk": 1 / (1 + np.exp(7.5 - 2 * raw)), "points": points, "w": rng.lognormal(size=rows)}
    )


FRAUD = fraud()


def show(browser, path):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.on("pageerror", lambda error: pytest.fail(error.message))
    page.goto(path.as_uri())
    return page


def section(page, title):
    return page.locator("section:not(.question)").filter(has=page.get_by_role("heading", name=title, exact=True))


def state(page):
    """The threshold and counts in the table, once the slider, the matrix and the chart's marker agree with them."""
    row = {
        cell.get_attribute("data-column"): cell.inner_text()
        for cell in page.locator(".control .marked [data-column]").all()
    }
    slider = page.get_by_role("slider", name="Threshold")
    assert page.locator(".control output").inner_text() == row["threshold"]
    assert slider.get_attribute("aria-valuetext") == "{threshold}: precision {precision}, recall {recall}".format(**row)
    assert [page.locator(f"[data-count={name}]").inner_text() for name in COUNTS] == [row[name] for name in COUNTS]
    assert (
        page.locator(".control option:checked").text_content() == page.locator(".control .marked td").first.inner_text()
    )
    steps = page.evaluate("dataAfter(document.querySelector('.control')).models")[
        int(page.locator("select").input_value())
    ]
    assert steps["steps"][int(slider.input_value())][0] == row["threshold"]
    page.evaluate("async () => { window.plot = await views.get(document.querySelector('.control .chart')); }")
    page.wait_for_function(
        """(cut) => {
          const line = document.querySelector(".control .marker_marks line");
          return line && Math.abs(line.transform.baseVal[0].matrix.e - plot.scale("x")(cut)) < 0.01;
        }""",
        arg=float(row["threshold"]),
    )
    return row


def walked(page, model):
    page.get_by_label("Model", exact=True).select_option(label=model)
    return pl.DataFrame(page.evaluate(WALK), strict=False, infer_schema_length=None)


def sweep(model, steps, **options):
    return pe.curves.sweep(FRAUD, "y", model, thresholds=steps["threshold"], **options).reverse()


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    results = pe.Results.from_predictions(FRAUD, "y", ["points", "risk"])
    return show(browser, results.report(tmp_path_factory.mktemp("control") / "report.html"))


@pytest.mark.parametrize("model", ["risk", "points"])
def test_steps_follow_each_models_scores(page, model):
    steps = walked(page, model)
    assert len(steps) > 100
    assert steps[COUNTS].rows() == sweep(model, steps)[COUNTS].rows()
    if model == "risk":
        assert steps["tp"].diff().min() == -1
    assert float(state(page)["threshold"]) == steps["threshold"][-1]


def test_keyboard_reload_and_back(page, browser):
    url, page = page.url, browser.new_page()  # the shared page remembers where other tests left its slider
    page.goto(url)
    best = pe.curves.best_threshold(FRAUD, "y", "risk")
    assert int(state(page)["tp"]) == best["tp"].item()
    for leave in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        page.locator("select").focus()
        for key in ("ArrowDown", "Tab", "Home"):
            page.keyboard.press(key)
        assert (state(page)["recall"], state(page)["tn"]) == ("1.000", "0")
        page.keyboard.press("ArrowRight")
        assert state(page)["tn"] != "0"
        chosen = state(page)
        leave()
        assert state(page) == chosen
        page.evaluate("sessionStorage.clear()")
        page.reload()


def test_a_sorted_table_keeps_each_models_counts(page):
    page.locator(".control").get_by_role("button", name="Model").click()
    page.get_by_label("Model", exact=True).select_option(label="points")
    page.get_by_role("slider").fill("60")
    row = state(page)
    assert int(row["tp"]) == FRAUD.filter(pl.col("points") >= float(row["threshold"]))["y"].sum()


def test_a_probability_beside_points_is_still_checked(page):
    expected = pe.intervals.calibration(FRAUD, "y", "risk").rows_by_key("metric", unique=True)
    [row] = section(page, "Calibration").locator("tbody tr").all()
    model, *cells = row.locator("td").all_inner_texts()
    assert model == "risk"
    for cell, name in zip(cells, ["observed_over_expected", "intercept", "slope"], strict=True):
        assert [float(text) for text in re.findall(r"-?[\d.]+", cell)] == pytest.approx(expected[name], abs=0.005)
    page.wait_for_function("[...document.querySelectorAll('.chart')].every((chart) => 'drawn' in chart.dataset)")
    for title in ("Calibration", "Decision curve"):
        labels = section(page, title).locator(".role-legend-label").all_text_contents()
        assert "risk" in labels
        assert "points" not in labels
        assert "for scores outside 0 to 1: 'points'" in section(page, title).inner_text()


def test_weighted_counts_are_rounded(browser, tmp_path):
    page = show(
        browser,
        pe.Results.from_predictions(FRAUD, "y", ["risk", "points"], weight="w", threshold=700).report(
            tmp_path / "r.html"
        ),
    )
    assert all(re.fullmatch(r"[\d,]+\.\d", text) for name, text in state(page).items() if name in COUNTS)
    steps = walked(page, "risk")
    assert steps["threshold"].max() < 1  # the threshold of 700 is for the points
    assert "700" in page.locator(".control [data-column=threshold]").all_inner_texts()
    np.testing.assert_allclose(steps[COUNTS].to_numpy(), sweep("risk", steps, weight="w")[COUNTS].to_numpy(), atol=0.05)


def test_streamed_counts_are_exact(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("POLAREVAL_MAX_HELD", "1000")
    results = pe.Results.from_predictions(FRAUD.lazy(), "y", ["risk", "points"])
    page = show(browser, results.report(tmp_path / "report.html"))
    assert "bins" in section(page, "Threshold").inner_text()
    for model in results.models:
        steps = walked(page, model)
        assert len(steps) > 50
        assert steps[COUNTS].rows() == sweep(model, steps)[COUNTS].rows()
    ratio = FRAUD["y"].sum() / FRAUD["risk"].sum()
    assert float(section(page, "Calibration").locator("td.number").inner_text()) == pytest.approx(ratio, abs=0.01)


def test_a_tuned_threshold_is_stated(browser, cli, tmp_path):
    assert cli("run", Path(__file__).parents[2] / "specs" / "tuning.toml", "--out", "out")[0] == 0
    results = pe.load(tmp_path / "out")
    cuts = [json.loads(text)["threshold"] for text in results.fits.filter(model="discriminant")["params"]]
    text = section(show(browser, results.report(tmp_path / "again.html")), "Threshold").inner_text()
    low, high = re.search(
        r"discriminant predicted 'malignant' at its own threshold, between (\S+) and (\S+)", text
    ).groups()
    assert [float(low), float(high)] == pytest.approx([min(cuts), max(cuts)], rel=0.005)
    assert "neighbours predicted 'malignant' at a score of 0.5 or more" in text
    final, rows = float(re.search(r"Cut at ([\d.]+), the final model's threshold", text)[1]), results.final.predictions
    assert 0.5 != final == pytest.approx(results.final.threshold, rel=0.02)
    assert ((rows["score"] >= results.final.threshold) == (rows["prediction"] == "malignant")).all()
