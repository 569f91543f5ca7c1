"""Charts as a browser draws them in the narrowest container, on a dark page."""

import itertools
import random
import re

import polars as pl
import pytest

import polareval as pe
from polareval import charts, curves
from polareval._drawing._data import plain_spec, unvalidated
from polareval._drawing._labels import shortened, width_of
from tests.charts.samples import AT_THE_END, BOUNDS, IN_THE_MIDDLE, confusions, estimates, every_chart, scores
from tests.charts.test_charts import drawn

WIDTH = 330
PAPER = (18, 18, 18)  # Chromium's Canvas in the dark scheme
DRAW = """async ([spec, width]) => {
  document.documentElement.style = "color-scheme: dark; color: #eee; background: #14181d";
  document.body.innerHTML = `<div style="display: block; width: ${width}px"></div>`;
  await vegaEmbed(document.body.firstChild, spec, {renderer: "svg", actions: false});
  const frame = document.body.firstChild.getBoundingClientRect();
  const seen = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.getAttribute("opacity") !== "0");
  const texts = seen("svg text").map((e) => {
    const {left, right, top, bottom} = e.getBoundingClientRect();
    const axis = e.closest(".role-axis")?.getAttribute("aria-label")[0] ?? "";
    return {text: e.textContent, role: axis + e.parentNode.getAttribute("class").match(/role-(\\S+)/)[1],
            box: [left - frame.left, right - frame.left, top, bottom]};
  });
  const look = (e) => ["d", "fill", "stroke", "stroke-dasharray"].map((name) => e.getAttribute(name)).join();
  const paints = seen("svg text, .role-mark > *, .role-legend-symbol > *").flatMap((e) =>
    (e.tagName === "line" ? ["stroke"] : ["fill", "stroke"]).map((paint) => getComputedStyle(e)[paint]));
  return {texts, looks: seen(".role-legend-symbol > *").map(look), paints: [...new Set(paints)]};
}"""


def fitted(page, chart):
    spec = plain_spec(chart) | {"width": "container", "autosize": {"type": "fit-x", "contains": "padding"}}
    return page.evaluate(DRAW, [spec, WIDTH])


def labels(view, role):
    return [text["text"] for text in view["texts"] if text["role"] == role]


def assert_clear(view, width=WIDTH):
    """No text passes the container's edge or prints over another."""
    assert [text for text in view["texts"] if text["box"][0] < -1 or text["box"][1] > width + 1] == []
    for one, other in itertools.combinations(view["texts"], 2):
        a, b = one["box"], other["box"]
        assert min(a[1], b[1]) - max(a[0], b[0]) < 1 or min(a[3], b[3]) - max(a[2], b[2]) < 3, (one, other)


@pytest.fixture(scope="module", params=[AT_THE_END, IN_THE_MIDDLE], ids=["end", "middle"])
def views(page, request):
    with unvalidated():
        return {kind: fitted(page, chart) for kind, chart in every_chart(request.param).items()}


def test_no_text_is_clipped_or_overprinted(views):
    for view in views.values():
        assert_clear(view)


def test_long_names_keep_the_part_that_differs(views):
    for kind, view in views.items():
        shown = labels(view, "legend-label") + labels(view, "Yaxis-label") + labels(view, "mark")
        shown += labels(view, "Xaxis-label") if kind == "named slices" else []
        numbers = {int(number) for label in shown for number in re.findall(r"(?:v|depth )(\d+)", label)}
        assert len(numbers) == 12, (kind, shown)


def test_twelve_series_have_twelve_looks(views):
    for kind in ("roc", "pr", "gains", "calibration", "net_benefit", "summary by slice", "importance", "tuning"):
        assert len(set(views[kind]["looks"])) == len(views[kind]["looks"]) >= 12, kind


def luminance(colour):
    """As WCAG defines it, for channels above 10."""
    red, green, blue = (((channel / 255 + 0.055) / 1.055) ** 2.4 for channel in colour)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_nothing_is_dark_on_a_dark_page(views):
    for kind, view in views.items():
        colours = {tuple(map(float, re.findall(r"[\d.]+", paint)[:3])) for paint in view["paints"] if "rgb(" in paint}
        contrasts = [(luminance(colour) + 0.05) / (luminance((20, 24, 29)) + 0.05) for colour in colours - {PAPER}]
        assert min(contrasts) >= 3, kind


def test_a_chart_on_its_own_has_fixed_colours():
    assert "currentColor" not in charts.confusion_matrix(confusions(["a", "b"])).to_json()


def test_a_legend_lists_only_what_is_drawn(page):
    table = estimates(["b", "c", "failed"]).select(pl.lit("north").alias("site"), pl.all())
    table = table.with_columns(pl.when(pl.col("model") != "failed").then(pl.col("estimate", "lower", "upper")))
    roc = curves.roc(scores(["b", "c"]), "y", "score", by="model")
    everyone = fitted(page, charts.roc(curves.roc(scores(["a", "b", "c"]), "y", "score", by="model")))
    some = fitted(page, charts.roc(roc, palette=["a", "b", "c"]))
    assert (labels(some, "legend-label"), some["looks"]) == (["b", "c"], everyone["looks"][1:])
    assert labels(fitted(page, charts.summary(table, x="site", palette=["a"])), "legend-label") == ["b", "c"]
    shifts = pl.DataFrame({"column": ["age"], "psi": 0.3, "ks": 0.1, "p_value": 0.1})
    assert labels(fitted(page, charts.drift(shifts)), "legend-label") == ["over 0.25"]


@pytest.mark.parametrize("classes", [2, 4, 30])
def test_a_confusion_matrix_of_long_classes_and_weighted_counts(page, classes):
    view = fitted(page, charts.confusion_matrix(confusions([f"{IN_THE_MIDDLE[0]} {i}" for i in range(classes)])))
    assert_clear(view)
    assert set(labels(view, "mark")) == ({"773.1", "12.3"} if classes < 30 else set())


@pytest.mark.parametrize("size", [1e-9, 1.3e-3, 0.97, 123_456, 7e7, 3e12])
def test_an_axis_has_one_notation_and_whole_ticks(page, size):
    trials = estimates(["m"] * 3, size).select(pl.Series("rate", [size / 1e4, size / 100, size]), pl.exclude("model"))
    for chart in (charts.summary(estimates(AT_THE_END[:3], size)), charts.tuning(trials)):
        view = fitted(page, chart)
        assert_clear(view)
        ticks = labels(view, "Xaxis-label")
        assert len(ticks) == len(set(ticks)) >= 2
        assert len({"e" in tick for tick in ticks}) == 1


@pytest.mark.parametrize("kind", [pl.Int32, pl.Float64])
def test_whole_numbers_as_slices_are_names(page, kind):
    table = estimates(["m"] * 3).select(pl.Series("month", [202311, 202312, 202401]).cast(kind), pl.all())
    ticks = [text for text in fitted(page, charts.summary(table, x="month"))["texts"] if text["role"] == "Xaxis-label"]
    assert [tick["text"] for tick in ticks] == ["202311", "202312", "202401"]
    first, second, third = (tick["box"][0] for tick in ticks)
    assert third - second == pytest.approx(second - first, abs=1)


def test_built_in_metrics_have_readable_titles():
    table = pl.DataFrame({"model": "m", "metric": ["roc_auc", "log_loss", "my_loss"], "estimate": 0.5})
    table = table.with_columns(**BOUNDS)
    assert {"ROC AUC", "Log loss", "my_loss"} <= drawn(charts.summary(table))[1]
    assert "ROC AUC" in drawn(charts.summary(table[:1]))[1] & drawn(charts.tuning(table[:1]))[1]


def test_joined_code_books_share_a_whole_legend():
    one, other = (charts.codebook(pe.multiclass.codebook(list("abc"), design=design)) for design in ("ovr", "ovo"))
    assert "0 (left out)" in drawn(one & other)[1] - drawn(one)[1]


def test_a_tree_and_panels_tell_long_names_apart():
    one, other = AT_THE_END[:2]
    frame = pl.DataFrame({one: [0, 0, 1, 1] * 3, other: [0, 1, 0, 1] * 3, "y": ["a", "a", "b", "c"] * 3})
    tree = charts.tree(pe.tree.DecisionTree(pruning="none").fit(frame, "y").nodes)
    panels = charts.thresholds(curves.sweep(scores([one, other]), "y", "score", by="model"))
    for chart in (tree, panels):
        assert {text[-3:] for text in drawn(chart)[1]} >= {"v00", "v01"}


def test_a_trees_long_features_and_branches_do_not_overprint(page):
    frame = pl.DataFrame({AT_THE_END[0]: IN_THE_MIDDLE[:2] * 6, "y": ["a", "b"] * 6})
    chart = charts.tree(pe.tree.DecisionTree(pruning="none").fit(frame, "y").nodes)
    view = page.evaluate(DRAW, [plain_spec(chart), 1000])
    assert len(labels(view, "mark")) >= 5
    assert_clear(view, 1000)


def test_labels_differ_and_fit_whatever_the_names():
    draw = random.Random(0)
    for _ in range(50):
        words = draw.sample(["x", "x_", "Deep", "WIDE ", "得分", "0.5,", "…", "aaaaaaaaaaaaaaaaaaaa"], 2)
        names = {"".join(draw.choices(words, k=draw.randint(0, 30))) for _ in range(12)}
        short = shortened(names, 132)
        assert len({short[name] for name in names}) == len(names)
        assert max(width_of(label.split(" #")[0]) for label in short.values()) <= 132
