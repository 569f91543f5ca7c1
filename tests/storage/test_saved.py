"""What each released format stored still opens, whole. These files are never written again."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import polareval as pe

SAVED = Path(__file__).parents[1] / "saved"


def test_results_version_1():
    folder = SAVED / "results-1"
    results = pe.load(folder)
    tables = {
        "predictions": results.predictions,
        "scores": results.scores,
        "fits": results.fits,
        "summary": results.summary(),
    }
    tables |= {"final_summary": results.final.summary, "final_predictions": results.final.predictions}
    for name, table in tables.items():
        assert_frame_equal(table, pl.read_parquet(folder / f"{name}.parquet"))
    assert results.select().model == results.final.name == "good"
    assert results.metrics[1].options == {"beta": 2}
    # Computing afresh needs the weights, the training rows' predictions and the metrics' definitions.
    assert results.summary(level=0.9)["estimate"].to_list() == pytest.approx(results.summary()["estimate"].to_list())
    assert results.summary("region")["region"].unique().sort().to_list() == ["n", "s"]


def test_results_version_2():
    folder = SAVED / "results-2"
    results = pe.load(folder)
    for name, table in {"predictions": results.predictions, "fits": results.fits, "summary": results.summary()}.items():
        assert_frame_equal(table, pl.read_parquet(folder / f"{name}.parquet"))
    # B is 1 below A on the four items that it has, and A's mean over all six is 5.
    assert results.ranking()["estimate"].to_list() == pytest.approx([5, 4])
    assert results.summary("level", level=0.9)["method"][0] == "cluster-robust t"


def test_streamed_results_version_2():
    folder = SAVED / "results-2-streamed"
    results = pe.load(folder)
    for name, table in {"predictions": results.predictions, "fits": results.fits, "summary": results.summary()}.items():
        assert_frame_equal(table, pl.read_parquet(folder / f"{name}.parquet"))
    # In the north one of four pairs is out of order, and one of four labels is wrong. In the south only a label is.
    assert results.summary("site", level=0.9)["estimate"].to_list() == pytest.approx([0.75, 0.75, 1, 0.75])
    with pytest.warns(pe.PolarevalWarning, match="held in memory"):
        assert results.gaps("site").select("test", "difference").row(0) == ("welch_t", -0.25)  # DeLong without groups


@pytest.mark.parametrize("name", ["results-2-counts", "results-3-streamed"])
def test_streamed_results_without_predictions(name):
    """They were scored from `scores.csv`."""
    results, rows = pe.load(SAVED / name), pl.read_csv(SAVED / "scores.csv")
    assert_frame_equal(results.summary(), pl.read_parquet(SAVED / name / "summary.parquet"))
    expected = [
        value
        for _, own in rows.group_by("site", maintain_order=True)
        for y, score in (own["y", model] for model in "ab")
        for value in (sk.roc_auc_score(y, score), sk.accuracy_score(y, score >= 0.5), sk.brier_score_loss(y, score))
    ]
    sliced = results.summary("site", level=0.9).sort("site", "model", maintain_order=True)
    assert sliced["estimate"].to_list() == pytest.approx(expected)
    assert (sliced["lower"] < sliced["upper"]).all(ignore_nulls=False)


def test_results_version_3():
    folder = SAVED / "results-3"
    results, rows = pe.load(folder), pl.read_csv(SAVED / "scores.csv")
    for name, table in {"predictions": results.predictions, "fits": results.fits, "summary": results.summary()}.items():
        assert_frame_equal(table, pl.read_parquet(folder / f"{name}.parquet"))
    assert results.summary(metrics="brier")["estimate"][0] == pytest.approx(sk.brier_score_loss(*rows["y", "a"]))


@pytest.mark.parametrize("folder", sorted(SAVED.glob("results-*")), ids=lambda folder: folder.name)
def test_every_version_gives_its_stored_pairs_and_a_report(folder, tmp_path):
    results, stored = pe.load(folder), pl.read_parquet(folder / "comparisons.parquet")
    if len(results.models) > 1:
        assert results.compare()["p_value"].equals(stored.filter(metric=results.metrics[0].name)["p_value"])
    assert results.select().model in results.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert pe.load(results.save(tmp_path / "again")).summary().equals(results.summary())


def test_tree_version_1():
    tree, penguins = pe.tree.load(SAVED / "tree-1.json"), pe.datasets.penguins()
    assert tree.nodes["feature", "threshold", "weight"].row(0) == ("flipper_length_mm", 206.5, 344)
    assert tree.predict(penguins[[0, 200, 300]])["prediction"].to_list() == ["Adelie", "Gentoo", "Chinstrap"]
    assert len(tree.pruning_log) > 0


def test_tree_version_2():
    rents = pe.tree.load(SAVED / "tree-2-regression.json")
    assert rents.predict(pl.DataFrame({"rooms": [1, 4, None]}))["prediction"].to_list() == [550, 1100, 825]
    assert rents.importance().rows() == [("rooms", 1)]
    smoothed = pe.tree.load(SAVED / "tree-2-smoothed.json")
    assert smoothed.rules()["proba"].struct.field("1").to_list() == [0.5 / 8, 2.5 / 4]
