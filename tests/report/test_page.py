"""The page as a reader meets it: on a desk, on a phone, in the dark and on paper."""

import io
import re
import unicodedata

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader

import polareval as pe
from polareval.experiment import with_findings
from tests.learners import Broken, Column, scored_rows
from tests.report.test_report import opened

NAMES = [f"gradient_boosting_with_tuned_depth_{'and_rate_' * (i % 3)}run_{i:02}" for i in range(12)]
QUESTIONS = ["Verdict", "Trust", "Ranking", "Where to cut", "Probabilities", "Where it fails", "Why", "What was run"]
ALL_FIT = "[...document.querySelectorAll('.chart svg')].every(svg => svg.width.baseVal.value < innerWidth * 1.2)"
CUT_OFF = """() => {
  const outside = (part, whole) => {
    const [a, b] = [part, whole].map((each) => each.getBoundingClientRect());
    return a.width && (a.left < b.left - 1 || a.right > Math.min(b.right, innerWidth) + 1);
  };
  const parts = [...document.querySelectorAll("main td, main svg text, dd")];
  const shown = parts.filter((part) => getComputedStyle(part).opacity > 0);
  return shown.filter((part) => outside(part, part.closest("svg, .table, main"))).map((part) => part.textContent);
}"""
COLOURS = """() => [...document.querySelectorAll("h1, p, td, nav a, .role-axis text, .role-legend text, .mark-rule.role-mark *")]
  .filter((part) => !part.closest(".matrix"))
  .map((part) => getComputedStyle(part)[{ text: "fill", line: "stroke" }[part.tagName] ?? "color"])"""

GREYS = """async (bytes) => {
  const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
  const canvas = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
  canvas.drawImage(picture, 0, 0);
  return [...canvas.getImageData(0, 0, picture.width, picture.height).data].filter((_, i) => i % 4 === 1);
}"""


@pytest.fixture(scope="module")
def results():
    """Twelve long names. The winner is listed in the middle, the last model fails, and a column leaks."""
    frame, rng = scored_rows(300).select("y", "region"), np.random.default_rng(1)
    sign = 2 * frame["y"].to_numpy() - 1
    skills = [0.1, 0.5, 0.2, 0.9, 0.3, 1.2, 0.15, 1.1, 0.4, 0.25, 0.6]
    scores = {f"s{i}": 1 / (1 + np.exp(-rng.normal(size=300) - skill * sign)) for i, skill in enumerate(skills)}
    frame = frame.with_columns(**scores, answer=pl.col("y") * 2, w=rng.random(300) * 9)
    models = {name: Column(score) for name, score in zip(NAMES, scores, strict=False)} | {NAMES[-1]: Broken()}
    options = {"split": pe.split.KFold(3), "metrics": ["roc_auc", "log_loss"], "weight": "w", "by": "region"}
    with pytest.warns(pe.PolarevalWarning):
        run = pe.evaluate(frame, "y", models, importance={"scores": list(scores)}, **options)
    return with_findings(run, margin=0.05)


@pytest.fixture(scope="module")
def loaded_page(browser, results, tmp_path_factory):
    return opened(browser, results.report(tmp_path_factory.mktemp("page") / "report.html"), 1280)


@pytest.fixture
def page(loaded_page):
    yield loaded_page
    loaded_page.set_viewport_size({"width": 1280, "height": 900})
    loaded_page.emulate_media(color_scheme="light")


def section(page, title):
    return page.locator("section:not(.question)", has=page.get_by_role("heading", name=title, exact=True))


def cells(table):
    return table.evaluate("table => [...table.tBodies[0].rows].map(row => [...row.cells].map(c => c.textContent))")


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", text)]


def test_the_contents_lead_to_the_questions_in_order(page):
    links = page.locator("nav a")
    assert links.all_inner_texts() == QUESTIONS
    tops = [page.locator(link.get_attribute("href")).bounding_box()["y"] for link in links.all()]
    assert tops == sorted(set(tops))
    assert page.locator(".question:not(:has(section))").count() == 0
    assert "learning_curve = true" in section(page, "Learning curve").inner_text()


def test_a_leak_stands_above_the_verdict(page):
    leak = page.locator(".leaks")
    assert "'answer'" in leak.inner_text()
    assert leak.bounding_box()["y"] < page.locator("h1").bounding_box()["y"]
    assert page.locator(".warnings li").count() == 1  # the failed model, and not the leak again


def test_the_page_has_titles_and_no_addresses(page, results):
    text = page.locator("main").inner_text()
    assert "in ROC AUC" in text
    assert not re.search("roc_auc|log_loss|0x[0-9a-f]{6}", text)
    assert (
        results.select().reason.replace(". ", " ", 1).split()
        == " ".join(page.locator("h1, .reason").all_inner_texts()).split()
    )


def test_the_ranking_is_best_first_with_whole_names(page, results):
    rows, ranking = cells(section(page, "Ranking by ROC AUC").locator("table")), results.ranking()
    assert [row[0] for row in rows] == ranking["model"].to_list()
    assert rows[-1][:3] == [NAMES[-1], "failed", "n/a"]
    for row, want in zip(rows[:-1], ranking.select("estimate", "lower", "upper").rows(), strict=False):
        assert numbers(row[2]) == pytest.approx(want, abs=0.005)


def test_beaten_models_lie_on_one_side_of_zero(page, results):
    part, winner = section(page, "Differences from the leader"), results.select().model
    against = results.compare(against=winner, margin=0.05).filter(pl.col("a") != NAMES[-1])
    pairs = (
        results.compare().drop_nulls("difference").select("a", "b", "difference", "lower_adjusted", "upper_adjusted")
    )
    want = {a: rest for a, _, *rest in pairs.filter(b=winner).rows()}
    want |= {b: [-gap, -upper, -lower] for _, b, gap, lower, upper in pairs.filter(a=winner).rows()}
    plain, margins = (cells(table) for table in part.locator("table").all()[:2])
    assert winner == NAMES[5]
    assert {row[0] for row in plain} == set(want)
    for name, difference, finding, _ in plain:
        assert numbers(difference) == pytest.approx(want[name], abs=0.005)
        assert finding == ("too close to call" if name in results.select().tied else "clearly worse")
    assert {row[0] for row in margins if row[-1] == "worse"} == set(against.filter(verdict="b")["a"])
    zero = part.locator(".role-mark [stroke-dasharray]").bounding_box()["x"]
    points = [point.bounding_box() for point in part.locator(".mark-symbol.role-mark path").all()]
    assert len(points) == 10
    assert all(point["x"] + point["width"] / 2 < zero for point in points)


def test_charts_tell_the_models_apart_and_name_only_those_drawn(page):
    labels = section(page, "Ranking by ROC AUC").locator(".role-axis-label text").all_text_contents()
    assert sorted(label[-2:] for label in labels if "grad" in label) == [name[-2:] for name in NAMES[:-1]]
    legends = [figure.locator(".role-legend-label").all_text_contents() for figure in page.locator("figure").all()]
    listed = [[label for label in legend if "grad" in label] for legend in legends]
    assert len(section(page, "Feature importance").locator(".role-legend-label").all()) == 4
    assert all(len(set(names)) == len(names) <= 8 for names in listed)
    assert not any(name.endswith("11") for names in listed for name in names)


def test_a_table_sorts_by_a_click_and_by_the_keyboard(page, results):
    table = section(page, "All metrics").locator("table")
    losses = results.summary(metrics="log_loss").drop_nulls("estimate").sort("estimate")["model"].to_list()
    table.get_by_role("button", name="Log loss").click()
    assert [row[0] for row in cells(table)] == [*losses, NAMES[-1]]
    page.keyboard.press("Enter")
    assert [row[0] for row in cells(table)] == [*reversed(losses), NAMES[-1]]
    assert table.locator("[aria-sort=descending]").all_text_contents() == ["Log loss"]


def test_nothing_is_cut_off_on_a_desk_or_a_phone(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate(CUT_OFF) == []
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(ALL_FIT)
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = false)")


def luminance(colour):
    shares = np.array(re.findall(r"[\d.]+", colour)[:3], dtype=float) / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]


def test_text_and_marks_stand_out_in_the_dark(page):
    page.emulate_media(color_scheme="dark")
    paper, colours = page.evaluate("getComputedStyle(document.body).backgroundColor"), set(page.evaluate(COLOURS))
    assert luminance(paper) < 0.02
    assert [each for each in colours if (luminance(each) + 0.05) / (luminance(paper) + 0.05) < 3] == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_chart_is_legible_when_the_browser_darkens_the_page(page, scheme):
    session = page.context.new_cdp_session(page)
    page.emulate_media(color_scheme=scheme)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    picture = page.locator(".role-axis-title text").first.screenshot()
    session.send("Emulation.setAutoDarkModeOverride", {})
    greys = page.evaluate(GREYS, list(picture))
    assert np.median(greys) < 60
    assert max(greys) > 180


def test_a4_holds_every_figure_with_its_caption(page):
    def squeezed(text):
        return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))

    page.wait_for_function("document.querySelector('.wide svg').width.baseVal.value > 800")
    figures = page.locator("figure").evaluate_all(
        "all => all.map(f => [f.querySelector('figcaption'), ...f.querySelectorAll('.role-axis-title, .role-legend-label')]"
        ".map(part => part.textContent))"
    )
    figures_in_tables = page.locator("td.number").all_text_contents()
    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    texts = [squeezed(sheet.extract_text()) for sheet in sheets]
    whole = "".join(texts)
    assert len(figures_in_tables) > 200  # most of them are folded away on the screen
    assert [text for text in figures_in_tables if squeezed(text) not in whole] == []
    for parts in figures:
        assert any(all(squeezed(part) in text for part in parts) for text in texts), parts
    continued = [text for text in texts if re.search(r"run_\d\dgradient\w+0\.", text)]  # the long table of pairs
    assert len(continued) > 1
    assert all("Adjustedp" in text for text in continued)
    assert page.locator("details[open]").count() == 0

    # A PDF keeps the text that lies past its edge, so the sheet's layout is measured too.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})
    cut_off = page.evaluate(CUT_OFF)
    page.emulate_media(media="screen")
    assert cut_off == []
