"""What a reader without statistics sees: the verdict's words, one way to print a figure, and a page of one's own."""

import io
import re
from pathlib import Path

import altair as alt
import numpy as np
import openpyxl
import polars as pl
import pytest
from pypdf import PdfReader
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import roc_auc_score

import polareval as pe
from polareval._drawing import PALETTE
from tests.report.test_control import show
from tests.report.test_page import section
from tests.report.test_slices import cells

RNG = np.random.default_rng(0)
FRAUD = RNG.random(20_000) < 0.004
MODELS = [f"m{n:02}" for n in range(12)]
RARE = pl.DataFrame(
    {name: 1 / (1 + np.exp(6 - RNG.normal(size=20_000) - FRAUD * (1 + n / 6))) * 0.5 for n, name in enumerate(MODELS)}
).with_columns(status=pl.Series(np.where(FRAUD, "fraud", "fine")))
SIZE = RNG.normal(size=4_000)
HOUSES = pl.DataFrame({"size": SIZE, "price": np.exp(7 + SIZE / 2 + RNG.normal(size=4_000) / 5)})


def drawn(browser, results, folder, **options):
    page = show(browser, results.report(folder / "report.html", **options))
    page.wait_for_function("[...document.querySelectorAll('.chart')].every((chart) => 'drawn' in chart.dataset)")
    return page


def data_of(part):
    return pl.DataFrame(
        part.locator("figure script").first.evaluate("own => JSON.parse(own.textContent).datasets.rows")
    )


@pytest.fixture(scope="module")
def rare(browser, tmp_path_factory):
    return drawn(
        browser, pe.Results.from_predictions(RARE, "status", MODELS, positive="fraud"), tmp_path_factory.mktemp("rare")
    )


@pytest.fixture(scope="module")
def houses():
    return pe.evaluate(HOUSES, "price", {"line": LinearRegression(), "damped": Ridge(2_000)}, split=3, final_test=0.2)


@pytest.mark.parametrize("models", [MODELS, MODELS[-2:], MODELS[::11], MODELS[:1]], ids=len)
@pytest.mark.parametrize("champion", [None, 0, -1])
def test_the_verdict_is_four_short_sentences_that_name_each_model_once(models, champion):
    options = {"positive": "fraud", "metrics": "roc_auc", "champion": None if champion is None else models[champion]}
    reason = pe.Results.from_predictions(RARE.head(8_000), "status", models, **options).select().reason
    sentences, named = reason.split(". "), re.findall(r"m\d\d", reason)
    assert len(sentences) <= 4 and max(map(len, sentences)) < 130 and len(named) == len(set(named)) > 0
    assert not re.search("alpha|DeLong|roc_auc|statistic", reason) and (len(models) > 1 or "win" not in reason)


def test_metrics_and_classes_go_by_plain_words(rare):
    text = rare.locator("main").inner_text()
    assert (
        "how often one of the 'fraud' rows is ranked above one of the 'fine' rows; higher is better. A blind guess scores 0.5"
        in text
    )
    assert f"A blind guess scores {FRAUD.mean():.3f}" in text
    assert not re.search(r"\b(positives|negatives)\b", text)
    assert "DeLong" in rare.locator("#what-was-run").inner_text() and text.count("DeLong") == rare.locator(
        "#what-was-run"
    ).inner_text().count("DeLong")


def test_each_section_opens_with_its_finding_or_takes_one_line(rare):
    assert set(
        rare.locator("section:not(.question, .left-out) > h3 + *").evaluate_all("all => all.map(own => own.className)")
    ) == {"found"}
    assert rare.locator(".left-out > :not(h3, p)").count() == 0


def test_a_winner_that_flags_nothing_is_on_the_first_screen(rare):
    first = rare.locator("header").inner_text()
    assert f"flags none of the {FRAUD.sum()} 'fraud' rows" in first and "no warning" not in first


def test_a_rare_class_fills_the_calibration_bins_evenly(rare):
    bins = data_of(section(rare, "Calibration")).filter(model="m11")
    assert bins["count"].max() <= 0.11 * len(RARE)
    assert bins["observed"].dot(bins["count"]) == pytest.approx(FRAUD.sum())


def test_the_winner_has_the_first_colour_and_a_solid_line(rare):
    part = section(rare, "ROC and precision-recall curves")
    winner = max(MODELS, key=lambda name: roc_auc_score(FRAUD, RARE[name]))
    assert part.locator(".role-legend-label").first.text_content() == winner
    line = part.locator(".role-legend-symbol path").first
    assert line.get_attribute("stroke") == PALETTE[0] and line.get_attribute("stroke-dasharray") == "1,0"
    assert all("dashed line" in caption for caption in part.locator("figcaption").all_inner_texts())


def test_the_matrix_appears_once_and_the_rates_stay_beside_the_slider(rare):
    assert section(rare, "Classes").locator("figure").count() == 0 and rare.locator(".matrix").count() == 1
    rare.locator("input[type=range]").fill("0")
    slider, recall = (rare.locator(part).bounding_box() for part in ("input[type=range]", "[data-rate=recall]"))
    assert rare.locator("[data-rate=recall]").inner_text() == "1.000" and abs(recall["y"] - slider["y"]) < 60


def test_the_contents_stay_on_a_phone_and_paper_has_no_slider(rare):
    rare.set_viewport_size({"width": 375, "height": 700})
    rare.evaluate("scrollTo(0, 5000)")
    box = rare.locator("nav").bounding_box()
    assert box["y"] == 0 and box["height"] < 50
    assert "slider" not in "".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(rare.pdf(format="A4"))).pages)


def test_classes_have_other_colours_than_models(browser, tmp_path):
    truth = np.arange(300) % 3
    page = drawn(
        browser, pe.Results.from_arrays(truth, RNG.normal(size=(300, 3)) + np.eye(3)[truth], logits=True), tmp_path
    )
    symbols = section(page, "ROC and precision-recall curves").locator(".role-legend-symbol path")
    colours = set(symbols.evaluate_all("all => all.map(own => own.getAttribute('stroke'))"))
    assert len(colours) == 3 and not colours & set(PALETTE[:7])


def test_a_figure_is_printed_in_one_way_and_errors_go_by_range(browser, houses, tmp_path):
    page = drawn(browser, houses, tmp_path)
    quoted = page.locator(".cards .value").first.inner_text()
    assert f"{quoted}, as on the final test" in page.locator(".reason").inner_text()
    assert cells(section(page, "Final test"))[0][1] == quoted
    ranked = cells(section(page, "Ranking by RMSE"))[0][2]
    assert cells(section(page, "All metrics"))[0][1] == ranked and ranked in str(houses)

    rows = houses.predictions.filter(model="line").with_columns(error=pl.col("prediction") - pl.col("truth"))
    name, count, lean, _ = cells(section(page, "Errors"))[-1]
    dear = rows.filter(pl.col("truth") > float(name.removeprefix("over ").replace(",", "")))
    assert (int(count), float(lean.replace(",", ""))) == pytest.approx((len(dear), dear["error"].mean()), abs=0.5)
    assert f"where price is {name}" in section(page, "Errors").locator(".found").inner_text()
    dots = data_of(section(page, "Errors"))
    worst = (dots["prediction"] - dots["truth"]).abs().top_k(10).sort()
    assert len(dots) < 1_600 and worst.to_list() == pytest.approx(
        rows["error"].abs().top_k(10).sort().to_list(), rel=1e-4
    )


def test_under_a_leak_there_is_no_figure_to_quote():
    with pytest.warns(pe.PolarevalWarning, match="possible leak"):
        results = pe.evaluate(
            HOUSES.head(300).with_columns(copy="price"), "price", [LinearRegression(), Ridge()], split=3
        )
    assert "No figure to quote" in results._repr_html_() and "expect" not in results.select().reason


def test_a_leaderboard_compares_any_two_and_prints_without_blank_sheets(browser, tmp_path):
    rows = pl.DataFrame({"model": [f"m{n}" for n in range(30)]}).join(pl.DataFrame({"item": range(90)}), how="cross")
    rows = rows.with_columns(task=pl.col("item") % 3, score=RNG.normal(size=2_700) + np.arange(2_700) // 90 / 10)
    results = pe.Results.from_scores(rows, "score", model="model", item="item", task="task")
    page = drawn(browser, results, tmp_path)
    for choice, name in zip(page.locator(".pair select").all(), ("m2", "m20"), strict=True):
        choice.select_option(label=name)
    lead = -results.compare().filter(a="m2", b="m20")["difference"].item()
    assert (
        page.locator(".pair output").inner_text().startswith(f"m20 is clearly better than m2: it leads by {lead:.2f}")
    )
    top = [row[0] for row in cells(section(page, "Ranking by score")) if row[-1] == "top group"]
    assert sorted(top) == sorted(results.select().tied) and section(page, "Ranking by score").locator(
        ".mark-rect path"
    ).count() == len(top)
    best = results.summary("task").filter(task=2).sort("estimate").row(-1, named=True)
    every = {row[0]: row[3] for row in cells(section(page, "Slices by task").locator("table").last)}
    assert len(every) == 30 and every[best["model"]] == f"{best['estimate']:.2f} (1)"
    for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages[:-1]:
        heights = []
        sheet.extract_text(
            visitor_text=lambda text, frame, place, *_, own=heights: (
                own.append(place[5] * frame[3] + frame[5]) if re.search("[a-z]", text) else None
            )
        )
        assert min(heights) < 842 / 2  # points from the foot of the sheet


def test_a_data_sets_page_has_its_name_and_a_way_back(cli, tmp_path):
    assert (
        cli("run", Path(__file__).parents[2] / "specs" / "data_sets.toml", "--out", "out", "--title", "Birds")[0] == 0
    )
    own, whole = ((tmp_path / "out" / folder / "report.html").read_text(encoding="utf-8") for folder in ("species", ""))
    assert "<title>species: Birds</title>" in own and 'href="../report.html"' in own
    assert "critical difference: the least gap" in whole


def test_a_page_of_ones_own(browser, tmp_path):
    results, nasty = (
        pe.Results.from_predictions(RARE.head(4_000), "status", MODELS[-2:], positive="fraud"),
        "<b>bold</b> </script> =1+1",
    )
    table = pl.DataFrame({nasty: [nasty], "day": [np.datetime64("2026-01-31").item()], "share": [0.25]})
    chart = alt.Chart(table.drop("day").rename({nasty: "name"})).mark_bar().encode(x="share", y="name")
    options = {
        "title": nasty,
        "notes": f"# {nasty}\n\n1. second",
        "extras": {"Summary": table.to_pandas(), "a/b " + nasty: [nasty, table, chart]},
    }
    page = drawn(browser, results, tmp_path, **options)
    assert page.title() == nasty and page.locator("b").count() == 0
    assert (
        page.locator("#more h3").all_inner_texts() == list(options["extras"])
        and nasty in page.locator("#more svg text").all_text_contents()
    )
    assert cells(page.locator("#more table").last) == [[nasty, "2026-01-31", "0.2500"]]
    book = openpyxl.load_workbook(results.report(tmp_path / "report.xlsx", **options))
    assert {"Gains", "Calibration", "Net benefit", "Summary", "Summary 2", "Notes"} <= set(book.sheetnames)
    assert (book["Summary 2"]["A2"].value, book["Summary 2"]["A2"].data_type) == (nasty, "s")
    text = results.report(tmp_path / "report.md", **options).read_text(encoding="utf-8")
    assert "<b>" not in text and "\n\\# " in text and "\n1\\. second" in text
    with pytest.raises(pe.InputError, match="type int under 'Odd'"):
        results.report(tmp_path / "other.html", extras={"Odd": 3})


def test_markdown_keeps_the_digits_that_an_interval_needs(tmp_path):
    rows = pl.DataFrame({"y": 0.0, "guess": 1e6 + RNG.normal(size=400) / 10})
    text = (
        pe.Results.from_predictions(rows, "y", "guess", kind="regression", metrics="mae")
        .report(tmp_path / "r.md")
        .read_text("utf-8")
    )
    assert len(set(re.search(r"\| (\S+) \((\S+)\N{EN DASH}(\S+)\)", text).groups())) == 3
