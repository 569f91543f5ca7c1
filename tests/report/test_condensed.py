import numpy as np
import polars as pl
import pytest
from sklearn.metrics import precision_recall_curve, roc_curve

import polareval as pe
from polareval.report._condensed import condensed
from polareval.report._light import visible

CUTS = [i / 100 for i in range(101)]


def scores(kind, rows=60_000):
    rng = np.random.default_rng(0)
    truth = rng.random(rows) < (0.001 if kind == "rare" else 0.2)
    score = 1 / (1 + np.exp(-rng.normal(size=rows) - truth))
    if kind == "tied":
        score = np.where(rng.random(rows) < 0.5, score.round(1), score)
    if kind == "single precision":
        score = score.round(4).astype(np.float32)
    weight = rng.lognormal(size=rows, sigma=2) if kind == "weighted" else np.ones(rows)
    return pl.DataFrame({"truth": truth, "score": score, "weight": weight})


@pytest.fixture(scope="module", params=["plain", "rare", "tied", "single precision", "weighted"])
def pair(request):
    rows = scores(request.param)
    return rows, condensed(rows, "score", True, "weight" if request.param == "weighted" else None, CUTS)


def test_tables_are_those_of_all_rows(pair):
    rows, few = pair
    assert len(few) < len(rows) / 3
    for curve, options in [(pe.curves.sweep, {"thresholds": CUTS}), (pe.curves.gains, {}), (pe.curves.net_benefit, {})]:
        ours, whole = (curve(table, "truth", "score", weight="weight", **options) for table in (few, rows))
        np.testing.assert_allclose(ours.to_numpy(), whole.to_numpy(), rtol=1e-9, atol=1e-7)
    ours, whole = (table.select(pe.metrics.break_even("truth", "score", weight="weight")) for table in (few, rows))
    assert ours.item() == pytest.approx(whole.item(), abs=1e-12)


def test_each_point_of_a_curve_is_within_a_cell_of_the_next_that_is_kept(pair):
    def points(table):
        truth, score, weight = table.select("truth", "score", "weight")
        fpr, tpr, cuts = roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
        precision = precision_recall_curve(truth, score, sample_weight=weight)[0][-2::-1]
        return cuts[1:], np.column_stack([fpr[1:], tpr[1:], precision])

    (cuts, whole), (kept, ours) = map(points, pair)
    np.testing.assert_allclose(ours, whole[np.searchsorted(-cuts, -kept)], atol=1e-9)
    assert np.abs(whole - ours[np.searchsorted(-kept, -cuts)]).max() <= 1 / 2_000 + 1e-9


@pytest.mark.parametrize("truth", [True, False])
def test_one_class_keeps_its_weight(truth):
    rows = scores("plain", 5_000).with_columns(truth=truth)
    assert condensed(rows, "score", True, None).group_by("truth").agg(pl.sum("weight")).rows() == [(truth, 5_000)]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["0", "1"]), pl.Int8, pl.Float32, pl.Boolean])
@pytest.mark.parametrize("count", [0, 50])
def test_the_positive_class_is_found_in_any_type_of_truth(dtype, count):
    rows = scores("tied", 50)
    labels = rows["truth"].cast(pl.Int8)
    labels = labels.cast(dtype) if dtype == pl.Boolean or dtype.is_numeric() else labels.cast(pl.String).cast(dtype)
    few = condensed(rows.with_columns(labels).head(count), "score", labels.filter(rows["truth"])[0], None)
    assert sorted(few.rows()) == sorted(rows.head(count).group_by("truth", "score").len().rows())


def test_a_curve_on_the_page_is_within_a_pixel_and_keeps_its_break_even_point(pair):
    whole = pe.curves.pr(pair[1], "truth", "score", weight="weight").select(pl.lit("a").alias("model"), pl.all())
    few = visible(whole, "model", "recall", "precision")
    before = few[np.searchsorted(-few["threshold"].to_numpy(), -whole["threshold"].to_numpy(), "right") - 1]
    assert np.abs((whole["recall", "precision"] - before["recall", "precision"]).to_numpy()).max() <= 1 / 400
    ours, expected = (pe.charts.pr(curve).data["break_even"].max() for curve in (few, whole))
    assert ours == pytest.approx(expected, abs=1e-6)
