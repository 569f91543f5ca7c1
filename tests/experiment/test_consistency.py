"""Options mean the same in every part of a run."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import polareval as pe
from tests.learners import Spy, scored_rows

outside = pe.Results.from_predictions
LINE = pl.DataFrame({"x": np.arange(100) / 100, "y": [0] * 50 + [1] * 50})


def test_the_threshold_reaches_tuning_the_final_model_and_refit():
    steps = pl.DataFrame({"x": [0.0] * 30 + [1.0] * 30, "y": [0] * 30 + [1] * 30})
    tuned = pe.tune.Tuned(GaussianNB(), {"var_smoothing": [1000, 0.01]}, metric="f_score")
    assert (
        pe.evaluate(steps, "y", {"m": tuned}, threshold=0.8, metrics="f_score", checks=False)
        .summary()["estimate"]
        .item()
        == 1
    )
    results = pe.evaluate(LINE, "y", {"m": LogisticRegression()}, threshold=0.7, final_test=0.3)
    scored = results.final.predictions
    assert results.final.model.predict(LINE[scored["row"]])["prediction"].equals(scored["prediction"])
    refitted = results.refit(LINE).predict(LINE)
    assert refitted["prediction"].sum() == (refitted["proba"].struct["1"] >= 0.7).sum() < 50


def test_the_gap_reaches_tuning_and_the_final_test():
    Spy.seen.clear()
    models = {"m": pe.tune.Tuned(Spy("good"), {"knob": [1]}, metric="accuracy")}
    pe.evaluate(scored_rows(), "y", models, split=pe.split.TimeOrdered(2, order_by="id", gap=3), final_test=0.2)
    assert {
        min(test) - max(train) for (_, train, _), (_, test, _) in zip(Spy.seen[::2], Spy.seen[1::2], strict=True)
    } == {4}


def test_against_the_rest_a_model_keeps_its_own_negative_label():
    frame = pl.DataFrame({"x": [0] * 20 + [1] * 40 + [2] * 30, "y": list("*" * 20 + "b" * 40 + "c" * 30)})
    for positive in ("c", None):
        predictions = pe.evaluate(
            frame, "y", {"m": pe.tree.DecisionTree()}, positive=positive, checks=False
        ).predictions
        assert predictions["prediction"].equals(predictions["truth"])


@pytest.mark.parametrize(
    ("labels", "dtype", "positive"), [([1, 2], pl.Float64, 1), ([0, 1], pl.Boolean, 0), ([0, 1, 2], pl.Float64, None)]
)
def test_predicted_labels_are_not_taken_for_scores(labels, dtype, positive):
    frame = pl.DataFrame({"y": labels * 3}).with_columns(p=pl.col("y").cast(dtype))
    assert outside(frame, "y", ["p"], positive=positive, metrics="accuracy").summary()["estimate"].item() == 1


def test_a_third_class_counts_even_if_truth_lacks_it():
    frame = pl.DataFrame({"y": [0, 1], "a": [0.6, 0.2], "b": [0.2, 0.45], "c": [0.2, 0.35]})
    results = outside(frame, "y", {"m": pe.metrics.proba({0: "a", 1: "b", 2: "c"})}, metrics=["accuracy", "log_loss"])
    assert results.summary()["estimate"].to_list() == pytest.approx([1, -np.log([0.6, 0.45]).mean()])


def test_scores_keep_their_digits():
    assert (
        outside(pl.DataFrame({"y": [0, 1, 0, 1], "s": 2**60 + np.arange(4)}), "y", "s").summary()["estimate"][0] == 0.75
    )


def test_any_type_can_slice_a_bootstrap():
    frame = scored_rows(80).to_pandas().assign(t=lambda f: pd.to_datetime(1_700_000_000_123_456_789 + f["id"] // 40))
    for by in ("t", pl.struct("region", "t")):
        table = outside(frame, "y", ["good"], metrics="brier", keep=["t", "region"]).summary(by)
        assert table["estimate"].count() == len(table) > 1


def test_missing_targets_can_be_dropped_and_kept_expressions_are_no_features():
    Spy.seen.clear()
    frame = scored_rows().with_columns(pl.col("y").shift())
    with pytest.warns(pe.PolarevalWarning, match="leaves out 1 of 200 rows"):
        results = pe.evaluate(
            frame,
            "y",
            {"m": Spy("good")},
            missing="drop",
            keep=pl.col("poor").round(),
            split=pe.split.KFold(np.int64(3)),
        )
    assert sorted(results.predictions["row"]) == list(range(1, 200))
    assert "poor" not in Spy.seen[0][2].features


def test_two_rows_prove_nothing():
    frame = pl.DataFrame({"y": [1, 0], "a": [1, 0], "b": [0, 1]})
    assert pe.compare.bootstrap(frame, "y", ["a", "b"], metric="accuracy")["p_value"].item() == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: outside(LINE, "y", "x", metrics=pe.Metric("m", lambda t, p: t == p, needs="label")),
            "a value per row",
        ),
        (lambda: outside(LINE, "y", {"m": pl.col("y") * 1.0}, positive=0), "could be labels or scores"),
        (lambda: pe.evaluate(LINE, "y", {"m": LogisticRegression()}, threshold=0), "margin of 0"),
        (
            lambda: pe.curves.best_threshold(LINE, "y", "x", positive=1, metric=pe.metrics.get("mcc", positive=0)),
            "one positive",
        ),
        (lambda: pe.models.Baseline().fit(LINE, pl.last()), "Name the column"),
        (lambda: pe.curves.roc(pd.DataFrame({"y": [1, "a"]}), "y", "y"), "one type"),
    ],
)
def test_errors(call, message):
    with pytest.raises(pe.InputError, match=message):
        call()
