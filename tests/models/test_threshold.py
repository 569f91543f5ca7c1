"""Every fitted classifier says where it cuts, and can cut elsewhere."""

from dataclasses import dataclass

import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

import polareval as pe
from polareval.models import Baseline, Pipeline, Scale, Sklearn
from tests.learners import Centroids, Column, scored_rows

ROWS = scored_rows().select("y", "good", "poor")
NAMED = ROWS.with_columns(pl.col("y").replace_strict({0: "no", 1: "bad"}))
THREE = ROWS.with_columns(y=pl.col("y") + (pl.col("poor") > 0.6))
TREE, TWO = pe.tree.DecisionTree(max_depth=3), pe.split.KFold(2)
LEARNERS = {
    "baseline": Baseline(),
    "tree": TREE,
    "estimator": Sklearn(LogisticRegression()),
    "margins": Sklearn(RidgeClassifier()),
    "pipeline": Pipeline([Scale()], LogisticRegression()),
    "tuned": pe.tune.Tuned(TREE, {"max_depth": [2, 3]}, split=TWO),
    "calibrated": pe.tune.Calibrated(RidgeClassifier(), split=TWO),
    "ensemble": pe.balance.BalancedEnsemble(LogisticRegression()),
    "ovr": pe.multiclass.OneVsRest(LogisticRegression()),
    "ovo": pe.multiclass.OneVsOne(TREE),
}


def assert_cuts_at(model, threshold, rows, field):
    out = model.predict(rows)
    assert model.threshold == pytest.approx(threshold)
    assert (out["prediction"].cast(pl.String) == field).to_list() == (out["proba"].struct[field] >= threshold).to_list()


@pytest.mark.parametrize("name", LEARNERS)
def test_a_refitted_model_cuts_where_the_run_did(name):
    results = pe.evaluate(NAMED, "y", {"m": LEARNERS[name]}, positive="bad", threshold=0.3, split=TWO, final_test=0.2)
    model = results.refit(NAMED)
    moved = model.with_threshold(0.7)
    assert_cuts_at(results.final.model, 0.3, NAMED, "bad")
    assert_cuts_at(moved, 0.7, NAMED, "bad")
    assert_cuts_at(model, 0.3, NAMED, "bad")
    assert type(moved) is type(model)
    assert moved.predict(NAMED)["proba"].equals(model.predict(NAMED)["proba"])


@pytest.mark.parametrize(("dtype", "field"), [(pl.Int8, "1"), (pl.Boolean, "true")])
@pytest.mark.parametrize("name", LEARNERS)
def test_the_positive_class_of_0_and_1_goes_unsaid(name, dtype, field):
    rows = ROWS.cast({"y": dtype})
    model = LEARNERS[name].fit(rows, "y")
    assert model.threshold == 0.5
    assert_cuts_at(model.with_threshold(0.3), 0.3, rows, field)


def test_a_tie_goes_to_the_first_class_until_a_threshold_is_set():
    rows = pl.DataFrame({"y": [0, 1]})
    model = Baseline().fit(rows, "y")
    assert model.predict(rows)["prediction"][0] == 0
    assert model.with_threshold(0.5).predict(rows)["prediction"][0] == 1


@dataclass(frozen=True)
class Ready:
    model: object

    def fit(self, frame, task):
        return self.model


def test_a_moved_cut_survives_saving_and_holds_in_a_run(tmp_path):
    tree = pe.tree.load(TREE.fit(ROWS, "y").with_threshold(0.9).save(tmp_path / "tree.json"))
    assert_cuts_at(tree, 0.9, ROWS, "1")
    predictions = pe.evaluate(ROWS, "y", {"m": Ready(tree)}, split=TWO).predictions
    assert predictions["prediction"].to_list() == (predictions["score"] >= 0.9).to_list()
    assert predictions["score"].is_between(0.5, 0.89).any()


@pytest.mark.parametrize(
    ("estimator", "threshold"),
    [
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.2), 0.2),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="no"), 0.8),
        (FixedThresholdClassifier(RidgeClassifier(), threshold=-1.0), 0.25),
        (FixedThresholdClassifier(RidgeClassifier()), 0.5),
        (TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=[0.35, 0.99]), 0.65),  # it cuts "no"
    ],
)
def test_an_estimators_own_cut_is_given_on_the_scale_of_proba(estimator, threshold):
    model = Sklearn(estimator).fit(NAMED, pe.Task("y", positive="bad", threshold=0.4))
    assert_cuts_at(model, threshold, NAMED, "bad")
    assert_cuts_at(model.with_threshold(0.6), 0.6, NAMED, "bad")


@dataclass(frozen=True)
class OwnCut(Column):
    threshold = 0.5


def test_a_users_model_keeps_its_cut_in_a_run_and_can_be_cut_again_in_a_wrapper():
    learner = Pipeline([], OwnCut("good"))
    predictions = pe.evaluate(ROWS, "y", {"m": learner}, threshold=0.3, split=TWO).predictions
    assert predictions["prediction"].to_list() == (predictions["score"] >= 0.5).to_list()
    assert_cuts_at(learner.fit(ROWS, "y").with_threshold(0.2).with_threshold(0.8), 0.8, ROWS, "1")


def test_a_chosen_cut_can_be_moved():
    model = pe.tune.Threshold(TREE, split=TWO).fit(ROWS, "y").with_threshold(0.9)
    assert_cuts_at(model, 0.9, ROWS, "1")
    assert model.params == {"threshold": 0.9}


def test_one_of_three_classes_has_a_cut():
    assert_cuts_at(TREE.fit(THREE, pe.Task("y", positive=2)).with_threshold(0.1), 0.1, THREE, "2")


@pytest.mark.parametrize(
    ("learner", "rows", "task", "reason"),
    [
        (Baseline(), ROWS, pe.Task("good", kind="regression"), "regression"),
        (TREE, NAMED, "y", "positive="),
        (LEARNERS["pipeline"], THREE, "y", "positive="),
        (TREE, ROWS.filter(y=1), "y", "one class"),
        (Sklearn(Centroids()), ROWS, "y", "labels and no scores"),
        (LEARNERS["margins"], THREE, pe.Task("y", positive=2), "widest margin"),
        (LEARNERS["ovr"], THREE, pe.Task("y", positive=2), "decoding"),
    ],
)
def test_a_model_without_a_cut_says_why(learner, rows, task, reason):
    model = learner.fit(rows, task)
    assert model.threshold is None
    with pytest.raises(pe.InputError, match=reason):
        model.with_threshold(0.3)


@pytest.mark.parametrize("threshold", [-0.1, 30, float("nan"), "0.3", None, True])
def test_a_threshold_lies_among_the_scores(threshold):
    with pytest.raises(pe.InputError, match="from 0 to 1"):
        Baseline().fit(ROWS, "y").with_threshold(threshold)


@pytest.mark.parametrize("learner", [pe.models.Baseline(), pe.tree.DecisionTree(), LogisticRegression()])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Boolean])
def test_a_tasks_threshold_needs_no_positive_on_a_binary_target(learner, dtype):
    rows = pl.DataFrame({"x": [1.0] * 8, "late": pl.Series([1, 0, 0, 0] * 2).cast(dtype)})
    model = pe.models.Pipeline([], learner).fit(rows, pe.Task("late", threshold=0.2))
    assert model.threshold == 0.2
    assert model.predict(rows)["prediction"].cast(pl.Int64).to_list() == [1] * 8  # a share of 0.25 reaches 0.2
