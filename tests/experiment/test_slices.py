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


def auc_within_folds(rows, truth, score):
    mixed = [own for own in rows.partition_by("fold") if own[truth].n_unique() == 2]
    pairs = [own[truth].sum() * (1 - own[truth]).sum() for own in mixed]
    return np.average([roc_auc_score(own[truth], own[score]) for own in mixed], weights=pairs)


def test_a_slices_auc_counts_the_pairs_within_its_folds(tmp_path):
    live = outside(FRAME, "y", ["a", "b"], metrics="roc_auc", fold="fold", by="part")
    for results in (live, pe.load(live.save(tmp_path))):
        table = results.summary("part").filter(model="a")
        assert table["estimate"].to_list() == pytest.approx([auc_within_folds(own, "y", "a") for own in (LARGE, SMALL)])
        assert table["folds", "rows"].rows() == [(10, 200), (10, 18)]
        alone = outside(LARGE, "y", ["a", "b"], metrics="roc_auc", fold="fold")
        assert results.compare(by="part")["p_value"][0] == pytest.approx(alone.compare()["p_value"].item())


def test_a_slice_by_the_prediction_has_other_rows_for_each_model():
    results = outside(FRAME, "y", ["a", "b"], metrics="accuracy", fold="fold")
    table = results.summary(pl.col("score") >= 0.5).filter(pl.col("score"))
    assert table["estimate"].to_list() == pytest.approx(
        [FRAME.filter(pl.col(name) >= 0.5)["y"].mean() for name in "ab"]
    )
    with pytest.raises(pe.InputError, match="differs between models"):
        results.compare(by="prediction")


@pytest.mark.parametrize("split", [pe.split.KFold(10, repeats=3), pe.split.Bootstrap(20, seed=1)])
def test_a_pooled_row_counts_once_however_often_it_is_tested(split):
    models = {"m": GaussianNB(), "prior": pe.models.Baseline()}
    results = pe.evaluate(FRAME["y", "a", "part"], "y", models, split=split, metrics="roc_auc", keep="part")
    small = results.summary("part").filter(pl.col("part").is_null()).row(0, named=True)
    rows = results.predictions.filter(pl.col("part").is_null(), model="m")
    assert rows.group_by("repeat", "fold").agg(pl.col("truth").n_unique())["truth"].min() == 1
    repeats = [own for own in rows.partition_by("repeat") if own.n_unique(["fold", "truth"]) > own["fold"].n_unique()]
    assert small["estimate"] == pytest.approx(np.mean([auc_within_folds(own, "truth", "score") for own in repeats]))
    assert small["upper"] - small["lower"] > 0.4
    assert small["rows"] == 18
    assert "pooled" in results.compare(by="part")["test"][1]


def test_rows_counts_the_rows_used():
    with pytest.warns(pe.PolarevalWarning, match="Rows left out: 10"):
        results = outside(
            LARGE.filter((pl.col("fold") > 0) | (pl.col("y") == 0)),
            "y",
            "a",
            fold="fold",
            metrics="roc_auc",
            variance="folds",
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
                assert row["estimate"] == pytest.approx(
                    np.mean(
                        [metrics[row["metric"]](*own["truth", "prediction"]) for own in rows.partition_by("repeat")]
                    )
                )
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
    assert results.summary()["estimate"].item() == pytest.approx(2 / 3)
    assert results.summary(pooled=False)["estimate"].item() == pytest.approx((4 + 2 / 3) / 5)
