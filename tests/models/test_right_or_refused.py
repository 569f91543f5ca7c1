"""Learners and metrics that users bring give the right number, or are refused."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss, mean_absolute_error, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import polareval as pe
from polareval.balance import Oversample, Smote, Undersample
from polareval.models import Baseline, Pipeline, Sklearn
from polareval.tune import Calibrated, Threshold, Tuned

RNG = np.random.default_rng(0)
X = RNG.normal(size=300)
FRAME = pl.DataFrame({"x": X, "y": RNG.logistic(size=300) < 2 * X - 1})
LINE = pl.DataFrame({"x": X, "y": X + RNG.normal(size=300)})
NOISE = pl.DataFrame(RNG.normal(size=(150, 3))).with_columns(y=pl.Series(RNG.random(150) < 0.4))
THREE = pe.split.KFold(3)
SEARCH = Tuned(LogisticRegression(), {"C": [1e-6, 1]}, split=THREE)


def chosen(results):
    return {json.loads(text)["C"] for text in results.fits["params"]}


@pytest.mark.parametrize("learner", [SEARCH, Pipeline([pe.models.Scale()], SEARCH), Threshold(SEARCH, split=THREE)])
def test_a_search_tunes_by_the_run_s_first_metric(learner):
    assert chosen(pe.evaluate(FRAME, "y", {"m": learner}, metrics=["log_loss", "roc_auc"], split=THREE)) == {1}


def test_a_search_follows_a_metric_that_reads_a_carried_column():
    loss = pe.Metric("loss", lambda y, p: ((y - p).abs() * pl.col("amount")).mean(), needs="probability")
    frame = FRAME.with_columns(amount=pl.Series(RNG.uniform(1, 9, 300)))
    assert chosen(pe.evaluate(frame, "y", {"m": SEARCH}, metrics=loss, keep="amount", split=THREE)) == {1}


def test_a_search_under_calibration_or_a_code_book_takes_a_metric_that_it_can_compute():
    margins = Calibrated(Tuned(LinearSVC(), {"C": [0.1, 1]}, split=THREE), split=THREE)
    assert pe.evaluate(FRAME, "y", {"m": margins}, metrics="log_loss", split=THREE).summary()["estimate"][0] < 0.55
    frame = FRAME.with_columns(y=np.digitize(X, [-0.5, 0.5]))
    results = pe.evaluate(frame, "y", {"m": pe.multiclass.OneVsOne(SEARCH)}, metrics="f_score_macro", split=THREE)
    assert results.summary()["estimate"][0] > 0.9


def test_a_checkpoint_does_not_serve_a_search_by_another_metric(tmp_path):
    options = {"split": THREE, "checkpoint": tmp_path}
    assert chosen(pe.evaluate(FRAME, "y", {"m": SEARCH}, metrics=["roc_auc", "log_loss"], **options)) == {1e-6}
    with pytest.warns(pe.PolarevalWarning, match="not used"):
        assert chosen(pe.evaluate(FRAME, "y", {"m": SEARCH}, metrics=["log_loss", "roc_auc"], **options)) == {1}


@pytest.mark.parametrize(
    ("function", "needs", "higher"),
    [
        (mean_absolute_error, "value", False),
        (r2_score, "value", True),
        (log_loss, "probability", False),
        (roc_auc_score, "score", True),
        (lambda y, guess: (y != guess).mean(), "label", False),
    ],
)
def test_a_metric_s_direction_is_found_by_trial_and_a_wrong_one_is_refused(function, needs, higher):
    frame, good = (LINE, LinearRegression()) if needs == "value" else (FRAME, LogisticRegression())
    options = {"split": THREE, "kind": "regression" if needs == "value" else None}
    models = {"bad": Baseline(), "good": good}
    results = pe.evaluate(frame, "y", models, metrics=pe.Metric.from_function("own", function, needs=needs), **options)
    assert (results.select().model, results.metrics[0].higher_is_better) == ("good", higher)
    wrong = pe.Metric.from_function("own", function, needs=needs, higher_is_better=not higher)
    with pytest.raises(pe.InputError, match=f"higher_is_better={higher}"):
        pe.evaluate(frame, "y", models, metrics=wrong, **options)


def test_a_threshold_minimises_a_loss_of_unstated_direction():
    def errors(truth, prediction, weight):
        return ((truth != prediction) * weight).sum()

    best = [
        pe.curves.best_threshold(FRAME, "y", "x", metric=m) for m in (pe.Metric("e", errors, needs="label"), "accuracy")
    ]
    assert best[0]["threshold"].item() == best[1]["threshold"].item()


def test_a_gap_between_groups_keeps_its_stated_direction():
    def gap(_, flagged):
        return (flagged.filter(pl.col("high")).mean() - flagged.filter(~pl.col("high")).mean()).abs()

    metric = pe.Metric("gap", gap, needs="label", higher_is_better=False)
    frame = FRAME.with_columns(high=pl.col("x") > 0, guess=pl.col("x") > 0)
    assert pe.Results.from_predictions(frame, "y", "guess", metrics=metric, keep="high").summary()["estimate"][0] == 1


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(), KNeighborsClassifier(1)])
def test_the_optimism_correction_refuses_a_model_that_memorises(learner):
    with pytest.raises(pe.InputError, match=r"memorises.*\.632\+"):
        pe.evaluate(NOISE, "y", {"m": learner}, metrics="brier", split=pe.split.Bootstrap(10, estimator="optimism"))


def test_a_metric_that_is_perfect_on_any_training_rows_raises_no_false_alarm():
    def slope(y, p):
        return np.cov(y, p)[0, 1] / np.var(p, ddof=1)

    metrics = ["roc_auc", pe.Metric.from_function("slope", slope, needs="probability")]
    scheme = pe.split.Bootstrap(5, estimator="optimism")
    assert not pe.evaluate(FRAME, "y", {"m": LogisticRegression()}, metrics=metrics, split=scheme).warnings


NEIGHBOURS = {"n_neighbors": [1, 9]}


@pytest.mark.parametrize(
    "learner",
    [
        Pipeline([Oversample()], Tuned(KNeighborsClassifier(), NEIGHBOURS)),
        Pipeline([Smote()], GridSearchCV(KNeighborsClassifier(), NEIGHBOURS)),
        Sklearn(make_sampling_pipeline(RandomOverSampler(), GridSearchCV(KNeighborsClassifier(), NEIGHBOURS))),
        Pipeline([Undersample()], Calibrated(KNeighborsClassifier())),
        Pipeline([Undersample()], Threshold(KNeighborsClassifier())),
    ],
)
def test_balancing_ahead_of_folds_is_refused(learner):
    with pytest.raises(pe.InputError, match="Put the step inside"):
        learner.fit(NOISE, "y")


def test_the_default_tree_s_probabilities_beat_the_baseline_s():
    models = {"tree": pe.tree.DecisionTree(), "baseline": Baseline()}
    results = pe.evaluate(pe.datasets.penguins().drop_nulls("sex"), "sex", models, positive="male", metrics="log_loss")
    assert results.select().tied == ["tree"]


@pytest.mark.parametrize("estimator", [IsolationForest(), make_pipeline(StandardScaler(), KMeans(2))])
def test_an_estimator_that_ignores_the_target_is_refused(estimator):
    with pytest.raises(pe.InputError, match=r"outlier_detector|clusterer"):
        pe.evaluate(FRAME, "y", {"m": estimator})


def test_weights_that_an_inner_score_would_ignore_are_refused():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    for estimator in (GridSearchCV(pipeline, {"logisticregression__C": [1, 2]}), CalibratedClassifierCV(pipeline)):
        with pytest.raises(pe.InputError, match="cannot weigh"):
            Sklearn(estimator).fit(FRAME.with_columns(w=1.0), pe.Task("y", weight="w"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_huge_margins_keep_their_order():
    frame, estimator = FRAME.with_columns(pl.col("x") * 1e4), SGDClassifier(loss="squared_hinge", random_state=0)
    scores = Sklearn(estimator).fit(frame, "y").predict(frame)["proba"].struct.field("true")
    margins = estimator.fit(X[:, None] * 1e4, frame["y"]).decision_function(X[:, None] * 1e4)
    assert abs(margins).max() > 1e16
    assert roc_auc_score(frame["y"], scores) == pytest.approx(roc_auc_score(frame["y"], margins))


@pytest.mark.parametrize("step", [timedelta(milliseconds=1), timedelta(seconds=1), timedelta(hours=1)])
def test_a_tree_tells_close_times_apart(step):
    frame = pl.DataFrame({"at": [datetime(2024, 5, 1) + i * step for i in range(200)], "y": np.arange(200) // 20 % 2})
    assert Sklearn(DecisionTreeClassifier()).fit(frame, "y").predict(frame)["prediction"].equals(frame["y"])


def test_many_whole_numbers_are_not_taken_for_classes_unasked():
    frame = LINE.with_columns(y=pl.int_range(300) % 51)
    for run in (pe.evaluate, pe.learning_curve):
        with pytest.raises(pe.InputError, match=r"51 different whole numbers.*kind="):
            run(frame, "y", {"m": Baseline()})
    results = pe.evaluate(frame, "y", {"m": Baseline()}, kind="classification", split=THREE, metrics="accuracy")
    assert results.summary()["estimate"][0] < 0.03


class Remote(ClassifierMixin, BaseEstimator):
    def __init__(self, api_key=None, options=None, max_tokens=5, fails=False):
        self.api_key, self.options, self.max_tokens, self.fails = api_key, options, max_tokens, fails

    def fit(self, X, y):
        if self.fails:
            raise ValueError(f"{self.api_key} is not valid")
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0] > 0


def test_secrets_reach_no_file(tmp_path):
    options = {"Authorization": "Bearer hunter2b", "url": "https://me:hunter2c@127.0.0.1/"}
    models = {"a": Pipeline([], Remote("hunter2a", options, 77)), "b": Remote("hunter2d", fails=True)}
    with pytest.warns(pe.PolarevalWarning, match=r"\*\*\* is not valid"):
        results = pe.evaluate(FRAME, "y", models, split=THREE, metrics="accuracy")
    manifest = (results.save(tmp_path) / "manifest.json").read_text()
    assert "max_tokens=77" in manifest
    assert "hunter2" not in manifest + str(results.fits["error"].to_list())
