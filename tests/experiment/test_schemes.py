"""Each scheme gets the interval and the test that fit it."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier

import polareval as pe
from polareval import split
from tests.learners import Broken, Column, Spy, scored_rows
from tests.storage.test_storage import assert_same

FRAME = scored_rows()
NAMES = ["poor", "close", "good"]
MODELS = {name: Column(name) for name in NAMES}
NUMBERS = ["difference", "lower", "upper", "p_value"]


@pytest.mark.parametrize(
    ("scheme", "options", "method", "test"),
    [
        (split.Holdout(repeats=3), {}, "delta method (pooled folds)", "paired_t (pooled folds)"),
        (split.Holdout(repeats=3), {"variance": "folds"}, "corrected t", "corrected_t"),
        (split.Bootstrap(5, group="g"), {}, "cluster-robust delta method (pooled folds)", "cluster_t (pooled folds)"),
        (
            split.Bootstrap(5, estimator=".632+"),
            {"variance": "folds"},
            "corrected t (.632+, approximate)",
            "corrected_t (.632+, approximate)",
        ),
        (
            split.TimeOrdered(order_by="id"),
            {},
            "delta method, allowing for time order (pooled folds, approximate)",
            "time_t (pooled folds, approximate)",
        ),
        (split.Holdout(), {}, "DeLong", "delong"),
        (split.Holdout(), {"metrics": "accuracy"}, "Wilson interval, McNemar test", "mcnemar"),
        (split.Holdout(), {"metrics": "ks"}, "paired bootstrap", "bootstrap"),
        (split.Holdout(), {"weight": "g"}, "delta method", "paired_t"),
        (split.Holdout(group="g"), {}, "cluster-robust delta method", "cluster_t"),
        (split.LeaveOneOut(group="g"), {}, "cluster-robust delta method (pooled folds)", "cluster_t (pooled folds)"),
    ],
)
def test_method_slices_and_storage(tmp_path, scheme, options, method, test):
    frame = FRAME.with_columns(pl.when(pl.col("id") % 3 > 0).then("region").alias("region"))
    with pytest.warns(pe.PolarevalWarning, match="'broken' failed"):
        results = pe.evaluate(
            frame, "y", {"broken": Broken(), **MODELS}, split=scheme, by="region", final_test=0.2, **options
        )
    assert results.summary().filter(model="good")["method"][0] == method
    assert results.compare()["test"].to_list() == [test] * 6
    assert results.compare()["p_value"].is_null().to_list() == [True] * 3 + [False] * 3
    assert results.select().model == results.final.name != "poor"
    sliced = results.summary("region")
    assert sliced["region"].unique(maintain_order=True).to_list() == ["n", "s", None]
    assert len(results.compare(by="region")) == 18
    loaded = pe.load(results.save(tmp_path))
    assert_same(loaded, results)
    assert_frame_equal(loaded.summary("region"), sliced)
    assert_frame_equal(loaded.final.summary, results.final.summary)
    assert_frame_equal(loaded.final.predictions, results.final.predictions)


def test_one_test_set_uses_the_frame_verbs():
    results = pe.Results.from_predictions(FRAME, "y", NAMES, metrics=["roc_auc", "error_rate", "brier"], by="region")
    assert_frame_equal(results.compare()[:, :9], pe.compare.delong(FRAME, "y", NAMES))
    assert_frame_equal(results.compare(by="region")[:, :10], pe.compare.delong(FRAME, "y", NAMES, by="region"))
    assert_frame_equal(results.compare("ks")[:, :9], pe.compare.bootstrap(FRAME, "y", NAMES, metric="ks"))
    mcnemar = pe.compare.mcnemar(FRAME, "y", NAMES, threshold=0.5)
    assert_frame_equal(
        results.compare("error_rate").select(-pl.col("difference"), "p_value"), mcnemar["difference", "p_value"]
    )
    wrong = int(((FRAME["poor"] >= 0.5) != (FRAME["y"] == 1)).sum())
    wilson = stats.binomtest(wrong, 200).proportion_ci(method="wilson")
    assert results.summary().select("lower", "upper").row(1) == pytest.approx(tuple(wilson))


def test_many_rows_have_the_standard_error_of_their_mean():
    frame = scored_rows(60_000)
    results = pe.Results.from_predictions(frame, "y", NAMES, metrics="brier")
    lower, upper = results.summary().select("lower", "upper").row(0)
    assert upper - lower == pytest.approx(2 * 1.96 * stats.sem((frame["y"] - frame["poor"]) ** 2), rel=0.001)


def test_bootstrap_ratio_is_out_of_bag_over_distinct_rows():
    scheme = split.Bootstrap(8)
    results, table = pe.evaluate(FRAME, "y", MODELS, split=scheme), scheme.assign(FRAME, "y")
    folds = results.scores.filter(metric="roc_auc").pivot("model", index="repeat", values="value")
    want = pe.compare.corrected_t(folds, NAMES, test_train_ratio=table["test"].sum() / (table["train"] > 0).sum())
    assert_frame_equal(results.compare(pooled=False)[:, :9], want)


@pytest.mark.parametrize("labels", [[0, 1] * 6, [0] * 5 + [1, 0] + [1] * 5])
def test_632(labels):
    frame = pl.DataFrame({"x": range(12), "y": labels})
    out_of_bag, plain, plus = (
        pe.evaluate(
            frame, "y", {"m": KNeighborsClassifier(1)}, split=split.Bootstrap(20, estimator=name), metrics="accuracy"
        )
        .summary()["estimate"]
        .item()
        for name in ("out_of_bag", ".632", ".632+")
    )
    # One neighbour makes no error on its training rows, and half are wrong without information.
    error = 1 - out_of_bag
    overfitting = min(error, 0.5) / 0.5
    assert 1 - plain == pytest.approx(0.632 * error)
    assert 1 - plus == pytest.approx(
        0.632 * error + min(error, 0.5) * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
    )
    assert 0 <= plus <= 1


def test_leave_one_out_pools_its_predictions():
    frame = pl.DataFrame({"y": [0, 0, 0, 1, 1, 1]}).with_columns(x=pl.col("y") * 1.0)
    models = {"perfect": Column("x"), "baseline": pe.models.Baseline()}
    summary = pe.evaluate(frame, "y", models, split=split.LeaveOneOut()).summary()
    assert summary.filter(model="perfect", metric="f_score")["estimate"].item() == 1
    assert "roc_auc" not in summary["metric"]


def test_one_standard_error_rule_takes_the_first_listed():
    means = {"far": 0.5, "near": 0.79, "best": 0.8}
    frame = pl.DataFrame(
        {"fold": range(4), **{name: mean + np.array([-0.02, 0.02] * 2) for name, mean in means.items()}}
    )
    frame = frame.join(pl.DataFrame({"y": [0, 1]}), how="cross")
    metric = pe.Metric("mean", lambda truth, score: score.mean(), needs="score")
    results = pe.Results.from_predictions(frame, "y", list(means), fold="fold", metrics=metric)
    assert results.select().model == "best"
    assert results.select(rule="one_se").model == "near"
    assert "Choose near: it is the first listed" in results.select(rule="one_se").reason


@pytest.mark.parametrize(
    ("scheme", "final_test"),
    [(split.KFold(3, group="g"), 0.25), (split.TimeOrdered(3, order_by="id"), 0.25), (split.Bootstrap(2), "last")],
)
def test_no_final_row_is_seen_before_the_last_step(scheme, final_test):
    Spy.seen.clear()
    models = {"tuned": pe.tune.Tuned(Spy("good"), {"knob": [1, 2]}, metric="accuracy"), "poor": Spy("poor")}
    results = pe.evaluate(
        FRAME.with_columns(last=pl.col("id") >= 150), "y", models, split=scheme, final_test=final_test
    )
    final = set(results.final.predictions["row"])
    *before, (step, rows, _) = Spy.seen
    assert (step, set(rows), len(final)) == ("predict", final, 50)
    assert not final & {row for _, rows, _ in before for row in rows}
    assert set(before[-1][1]) == set(range(200)) - final
    assert final == set(range(150, 200)) or not {row // 5 for row in final} & {row // 5 for row in before[-1][1]}
    assert results.final.summary["rows"][0] == 50
    assert "optimistic" not in results.select().reason


def test_table():
    results = {name: pe.evaluate(scored_rows(seed=seed), "y", MODELS) for seed, name in enumerate("xyz")}
    table = pe.table(results, "accuracy")
    assert table.columns == ["dataset", *NAMES]
    assert table.row(1) == ("y", *results["y"].summary().filter(metric="accuracy")["estimate"])
