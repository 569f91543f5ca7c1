"""What the top of the page says. A notebook shows the same, and needs no browser."""

import functools
import html
import json
import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import polareval as pe
from polareval._analysis._data_sets import DataSets
from polareval._display._addresses import without_addresses
from polareval._display._figures import percent
from polareval.experiment import findings_of, with_findings
from polareval.report import write_report
from polareval.report._tables import Table
from tests.learners import Broken, Column, scored_rows

FRAME = scored_rows()
MODELS = {name: Column(name) for name in ("poor", "good", "close")}


def run(models=MODELS, **options):
    return pe.evaluate(FRAME, "y", models, **{"split": pe.split.KFold(3), "metrics": "roc_auc", **options})


def words(markup):
    body = re.sub(r"<(script|style)\b.*?</\1>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def page_words(results, folder, **more):
    return words(results.report(folder / "report.html", **more).read_text(encoding="utf-8"))


def quote(results):
    found = re.search(r"Figure to quote: .*? ([\d.]+) \(([\d.]+).([\d.]+)\)", words(results._repr_html_()))
    return pytest.approx([float(figure) for figure in found.groups()], abs=0.005)


def test_the_figure_to_quote_is_the_final_tests():
    results = run(final_test=0.3)
    assert list(results.final.summary.select("estimate", "lower", "upper").row(0)) == quote(results)
    assert "On 60 rows that were kept aside" in results._repr_html_()


def test_without_a_final_test_it_is_corrected():
    noise = pl.DataFrame(np.random.default_rng(0).random((200, 12))).with_columns(FRAME["y"])
    results = pe.Results.from_predictions(noise, "y", noise.columns[:-1], metrics="roc_auc")
    curse = results.winners_curse()
    assert curse["estimate"].item() - curse["corrected"].item() > 0.02
    assert list(curse.select("corrected", "lower", "upper").row(0)) == quote(results)


def test_one_model(tmp_path):
    results = pe.Results.from_predictions(FRAME, "y", "good", metrics="roc_auc")
    assert quote(results).expected[0] == pytest.approx(roc_auc_score(FRAME["y"], FRAME["good"]), abs=0.005)
    text = page_words(results, tmp_path)
    assert "good scores 0." in text and "winner" not in text
    assert "Model evaluation for y" in text
    assert "optimistic" not in text
    assert "Checks for leaks Left out. The predictions were made elsewhere" in text


def test_no_model_can_win(tmp_path):
    with pytest.warns(pe.PolarevalWarning):
        results = pe.Results.from_predictions(FRAME.with_columns(a=0.1, b=0.2), "y", ["a", "b"], metrics="precision")
    text = page_words(results, tmp_path)
    assert "No model can win" in text
    assert "Precision is undefined" in text
    assert "Figure to quote" not in text


def test_a_loaded_metric_of_ones_own_is_ranked_but_not_corrected(tmp_path):
    own = pe.Metric.from_function("my auc", roc_auc_score, needs="score")
    results = with_findings(run(metrics=own), margin=0.01)
    text = page_words(pe.load(results.save(tmp_path)), tmp_path)
    assert f"No clear winner: {results.select().model} and" in text
    assert "Not corrected for" in text
    assert "Comes first in" not in text


def test_a_margin_says_nothing_of_a_model_that_failed():
    with pytest.warns(pe.PolarevalWarning):
        results = with_findings(run({"good": Column("good"), "poor": Column("poor"), "broken": Broken()}), margin=0.01)
    assert "does not matter, good is better than poor." in words(results._repr_html_())


def test_a_simpler_winner_is_marked_below_the_best(tmp_path):
    best = run().select().model
    other = {"good": "close", "close": "good"}[best]
    results = run({name: Column(name) for name in (other, best)}, rule="one_se", variance="rows")
    assert results.select().model == other
    markup = results._repr_html_()
    assert f"Choose {other}" in markup and re.findall(r'<tr class="marked"><td>(\w+)', markup) == [best, other]


def test_a_long_leaderboard_draws_the_leaders_and_lists_everyone(tmp_path):
    grid = pl.DataFrame({"model": [f"m{i}" for i in range(32)]}).join(pl.DataFrame({"item": range(8)}), how="cross")
    scores = grid.with_columns(points=pl.int_range(pl.len()) // 8 + np.random.default_rng(0).random(len(grid)) / 9)
    text = page_words(pe.Results.from_scores(scores, "points", model="model", item="item"), tmp_path)
    assert "m31 wins" in text
    assert "points, best first (the first 30 of 32)" in text
    assert " m0 32 " in text
    assert "Checks for leaks Left out. They need a model's inputs" in text


def test_tuning_and_the_learning_curve(tmp_path):
    models = {"tuned": pe.tune.Tuned(Column(""), {"name": ["poor", "good"]})}
    curve = pe.learning_curve(FRAME, "y", models, shares=[0.5, 1], split=pe.split.KFold(2), metrics="roc_auc")
    text = page_words(run(models), tmp_path, learning_curve=curve)
    assert "tuned name 3 good (3\N{MULTIPLICATION SIGN})" in text
    assert "From 50 to 100 training rows, the ROC AUC of tuned goes from" in text
    for results, lacking in (
        (run(), "model 'tuned'"),
        (run({"tuned": Column("good")}, metrics="accuracy"), "metric 'roc_auc'"),
    ):
        with pytest.raises(pe.InputError, match=f"has the {lacking}, which these results lack"):
            results.report(tmp_path / "other.md", learning_curve=curve)
    assert not (tmp_path / "other.md").exists()


def test_weak_slices_are_handed_to_the_report(tmp_path):
    sales = pl.DataFrame({"shop": list("abcd") * 50, "sold": range(200)})
    sales = sales.with_columns(guess=pl.col("sold") + pl.when(shop="c").then(9.0).otherwise(0.5))
    results = pe.Results.from_predictions(sales, "sold", "guess", kind="regression")
    weak = results.weak_slices(sales, features=["shop"])
    assert """errs most clearly where "shop" = 'c', with a loss of 81""" in page_words(
        results, tmp_path, weak_slices=weak
    )
    assert "Weak slices Left out" in page_words(results, tmp_path)
    for wrong in (True, sales):
        with pytest.raises(pe.InputError, match=r"the table that Results\.weak_slices returns"):
            results.report(tmp_path / "report.md", weak_slices=wrong)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (words, "words"),
        (lambda: 0, "<lambda>"),
        (Broken(), "Broken"),
        (functools.partial(words, 1), "functools.partial(words, 1)"),
        (Broken().fit, "<bound method Broken.fit of Broken>"),
        (np.random.default_rng(0), "Generator(PCG64)"),
        ([].append, "<built-in method append of list object>"),
    ],
)
def test_no_address_is_left(value, text):
    assert without_addresses(repr(value)) == text


def test_a_saved_address_is_not_printed(tmp_path):
    manifest = run().save(tmp_path) / "manifest.json"
    saved = json.loads(manifest.read_text(encoding="utf-8"))
    saved["facts"]["learners"]["good"] = "Threshold(metric=<function cost at 0x7f3a5c1e2b60>)"
    manifest.write_text(json.dumps(saved), encoding="utf-8")
    assert "Threshold(metric=cost)" in page_words(pe.load(tmp_path), tmp_path)


def test_a_column_has_one_notation():
    table = Table(["small", "weighted", "tiny"], [(0.0011, 773.1462315, 2e-12), (0.00099, 8.5, None)])
    assert [[cell.text for cell in row] for row in table.cells] == [
        ["0.001100", "773.1", "2.000e-12"],
        ["0.000990", "8.5", "n/a"],
    ]
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_the_page_across_data_sets_shows_ties_and_links_its_parts(tmp_path):
    def part(a, b):
        return findings_of(pe.Results.from_predictions(FRAME, "y", {"a": a, "b": b}, metrics="roc_auc"))

    sets = {"east side": part("good", "poor"), "west": part("poor", "good")}
    markup = write_report(DataSets(sets), tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h1>No clear winner: a and b are too close to call</h1>" in markup
    assert '<a href="east%20side/report.html">east side</a>' in markup
    text = words(
        write_report(
            DataSets({**sets, "north": part("good", "good"), "south": part("good", "poor")}), tmp_path / "report.html"
        ).read_text("utf-8")
    )
    assert "a ranks best on average, but is too close to call against b" in text
    assert "west b none north a b" in text
    assert "roc_auc" not in text


def test_a_page_elsewhere_links_to_the_folder_of_results(tmp_path):
    parts = {name: findings_of(pe.Results.from_predictions(FRAME, "y", ["good", "poor"])) for name in ("a", "b")}
    path = write_report(DataSets(parts), tmp_path / "mail" / "page.html", tmp_path / "my out")
    assert 'href="../my%20out/a/report.html"' in path.read_text(encoding="utf-8")


def test_the_score_to_quote_is_not_taken_for_that_of_a_failed_model():
    with pytest.warns(pe.PolarevalWarning):
        results = run({"good": Column("good"), "broken": Broken()}, final_test=0.3)
    assert results.select().reason.index("as on the final test") < results.select().reason.index("broken")


def test_labels_alone_get_no_threshold_and_no_calibration(tmp_path):
    labels = FRAME.with_columns((pl.col("good", "poor") >= 0.5).cast(float))
    text = page_words(pe.Results.from_predictions(labels, "y", ["good", "poor"], metrics="accuracy"), tmp_path)
    assert text.count("The models give labels, or scores of 0 and 1 alone.") == 2


def test_scores_of_the_other_class_are_said_to_run_the_wrong_way(tmp_path):
    results = pe.Results.from_predictions(FRAME.with_columns(other=1 - pl.col("good")), "y", "other")
    text = page_words(results, tmp_path)
    assert ("run the wrong way" in text, "tune.Calibrated can mend" in text) == (True, False)


def test_shares_of_weighted_rows_go_by_weight(tmp_path):
    rows = pl.DataFrame({"sold": range(20), "w": [1] * 19 + [100], "guess": [*np.arange(19) + 1.0, 26.0]})
    results = pe.Results.from_predictions(rows, "sold", "guess", kind="regression", weight="w", metrics="mae")
    assert "nine rows in ten are within 7.00 of the truth, by weight" in page_words(results, tmp_path)


def test_a_small_slice_is_measured_on_the_rows_of_all_folds(tmp_path):
    rows = FRAME.with_columns(fold=pl.col("id") % 10, shop=pl.when(pl.col("id") < 20).then(9).otherwise(10))
    rows = rows.with_columns(guess=pl.when(shop=9).then("poor").otherwise("close"))
    results = pe.Results.from_predictions(
        rows, "good", "guess", kind="regression", metrics="r2", fold="fold", by="shop"
    )
    expected = min(r2_score(part["good"], part["guess"]) for part in rows.partition_by("shop"))
    found = re.search(r"where shop is '\d+'.*?: its R\S+ is (-?[\d.]+)", page_words(results, tmp_path))
    assert float(found[1]) == pytest.approx(expected, abs=0.05)
    assert results.summary("shop")["estimate"].min() == pytest.approx(expected)
