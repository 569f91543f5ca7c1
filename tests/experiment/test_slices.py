"""Which rows a slice's estimate rests on."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, roc_auc_score, root_mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import polareval as pe
from tests.learners import Broken

outside = pe.Results.from_predictions
RANDOM = np.random.default_rng(1)
FRAME = pl.select(row=pl.int_range(218)).select(
    y=pl.when(pl.col("row") < 200).then(pl.col("row") // 10 % 2).otherwise(pl.col("row") % 3 == 0).cast(pl.Int64),
    fold=pl.col("row") % 10,
    part=pl.when(pl.col("row") < 200).then(pl.lit("large")),
)
FRAME = FRAME.with_columns((pl.col("y") * 0.3 + RANDOM.random(218) * 0.7).alias(name) for name in "ab")
SMALL, LARGE = FRAME.tail(18), FRAME.head(200)


def test_a_slice_is_pooled_only_if_a_fold_of_it_is_undefined(tmp_path):
    live = outside(FRAME, "y", ["a", "b"], metrics=["roc_auc", "brier"], fold="fold", by="part")
    for results in (live, pe.load(live.save(tmp_path))):
        table = results.summary("part").filter(model="a")
        large, small = table.filter(metric="roc_auc").rows(named=True)
        folds = [roc_auc_score(part["y"], part["a"]) for part in LARGE.partition_by("fold")]
        assert (large["estimate"], large["method"], large["rows"]) == (
            pytest.approx(np.mean(folds)),
            "corrected t",
            200,
        )
        assert small["estimate"] == pytest.approx(roc_auc_score(SMALL["y"], SMALL["a"]))
        assert (small["lower"], small["upper"]) == pytest.approx(pe.intervals.delong(SMALL, "y", "a").row(0)[2:])
        assert (small["method"], small["folds"], small["rows"]) == ("DeLong (pooled folds, approximate)", 10, 18)
        assert set(table.filter(metric="brier")["method"]) == {"corrected t"}
        pairs = results.compare(by="part")
        assert pairs["test"].to_list() == ["corrected_t", "delong (pooled folds, approximate)"]
        assert pairs["p_value"][1] == pytest.approx(pe.compare.delong(SMALL, "y", ["a", "b"])["p_value"].item())


@pytest.mark.parametrize("split", [pe.split.KFold(10, repeats=3), pe.split.Bootstrap(20, seed=1)])
def test_a_pooled_row_counts_once_however_often_it_is_tested(split):
    models = {"m": GaussianNB(), "prior": pe.models.Baseline()}
    results = pe.evaluate(FRAME["y", "a", "part"], "y", models, split=split, metrics="roc_auc", keep="part")
    small = results.summary("part").filter(pl.col("part").is_null()).row(0, named=True)
    rows = results.predictions.filter(pl.col("part").is_null(), model="m")
    assert rows.group_by("repeat", "fold").agg(pl.col("truth").n_unique())["truth"].min() == 1
    assert small["estimate"] == pytest.approx(roc_auc_score(rows["truth"], rows["score"]))
    assert (small["lower"], small["upper"]) == pytest.approx(
        pe.intervals.bootstrap(rows, "truth", "score", group="row", seed=split.seed).row(0)[2:]
    )
    assert small["rows"] == 18
    assert "pooled" in results.compare(by="part")["test"][1]


def test_rows_counts_the_rows_used():
    with pytest.warns(pe.PolarevalWarning, match="Rows left out: 10"):
        results = outside(
            LARGE.filter((pl.col("fold") > 0) | (pl.col("y") == 0)), "y", "a", fold="fold", metrics="roc_auc"
        )
    assert results.summary().select("folds", "rows").row(0) == (9, 180)
    for fold in (None, "fold"):
        results = outside(FRAME, "y", "a", fold=fold, weight=pl.col("part").is_not_null() * 2)
        assert set(results.summary()["rows"]) == {200}


def test_a_slice_of_one_class_has_no_estimate():
    table = outside(FRAME, "y", "a", metrics="roc_auc", fold="fold").summary("truth")
    assert table.select("estimate", "rows").rows() == [(None, 112), (None, 106)]


def test_a_column_that_was_not_carried():
    results = outside(FRAME, "y", ["a", "b"])
    for ask in (results.summary, results.compare):
        with pytest.raises(pe.InputError, match=r"'part' was not carried.*by= or keep="):
            ask(by="part")


@pytest.mark.parametrize("repeats", [1, 2])
def test_pooled_takes_the_rows_of_all_folds_together(repeats, tmp_path):
    models = {"broken": Broken(), "line": LinearRegression(), "mean": pe.models.Baseline()}
    split, metrics = pe.split.KFold(5, repeats=repeats), {"r2": r2_score, "rmse": root_mean_squared_error}
    with pytest.warns(pe.PolarevalWarning, match="out of cheese"):
        live = pe.evaluate(
            FRAME["a", "b", "part"], "a", models, kind="regression", split=split, keep="part", metrics=[*metrics]
        )
    plain = live.summary("part")
    for results in (live, pe.load(live.save(tmp_path))):
        for by in ([], ["part"]):
            table = results.summary(by, pooled=True)
            assert table.filter(model="broken")["estimate"].null_count() == len(table) / 3
            for row in table.filter(pl.col("model") != "broken").iter_rows(named=True):
                rows = live.predictions.filter(pl.col(name).eq_missing(row[name]) for name in ["model", *by])
                assert row["estimate"] == pytest.approx(metrics[row["metric"]](rows["truth"], rows["prediction"]))
                assert (row["folds"] <= 5 * repeats, row["rows"]) == (True, rows["row"].n_unique())
                assert "pooled folds" in row["method"]
        pairs = results.compare(by="part", pooled=True).filter(a="line")
        line, mean = (table.filter(metric="r2", model=name)["estimate"] for name in ("line", "mean"))
        assert pairs["difference"].to_list() == pytest.approx((line - mean).to_list())
        assert results.summary("part").equals(plain)


def test_pooling_counts_a_class_that_most_folds_lack():
    rows = pl.DataFrame({"y": ["a", "b"] * 20 + ["rare"], "x": [0, 1] * 20 + [-1]})
    results = pe.evaluate(
        rows, "y", {"m": KNeighborsClassifier(3)}, split=pe.split.KFold(5), metrics="balanced_accuracy"
    )
    assert results.summary()["estimate"].item() == pytest.approx((4 + 2 / 3) / 5)
    assert results.summary(pooled=True)["estimate"].item() == pytest.approx(2 / 3)
    assert "pooled=True" in results.checks.filter(check="few_positives")["detail"].item()
