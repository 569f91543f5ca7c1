import pickle
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import polareval as pe
from polareval.models import Baseline, Sklearn
from tests.learners import scored_rows

FRAME = scored_rows().select("y", "good", "poor", w=pl.col("g") % 3)
X, Y = FRAME["good", "poor"].to_numpy(), FRAME["y"].to_numpy()


def test_baseline():
    frame = pl.DataFrame({"y": [2, 2, 1], "w": [1, 1, 6]})
    assert Baseline().fit(frame, pe.Task("y", weight="w")).predict(frame).row(0) == (2, 1, 1, {"1": 0.75, "2": 0.25})
    assert Baseline().fit(frame, pe.Task("y", weight="w", kind="regression")).predict(frame)["prediction"][0] == 1.25


def test_class_ties():
    frame = pl.DataFrame({"y": ["b", "a"]})
    assert Baseline().fit(frame, "y").predict(frame)["prediction"][0] == "a"
    assert Baseline().fit(frame, pe.Task("y", positive="b")).predict(frame)["prediction"][0] == "b"


def test_weights_reach_a_pipeline_and_the_estimator_is_cloned():
    estimator = make_pipeline(StandardScaler(), LogisticRegression())
    model = pickle.loads(pickle.dumps(Sklearn(estimator).fit(FRAME, pe.Task("y", weight="w"))))
    assert not hasattr(estimator[-1], "coef_")
    want = estimator.fit(X, Y, logisticregression__sample_weight=FRAME["w"].to_numpy()).predict_proba(X)
    assert model.predict(FRAME)["proba"].struct.unnest().to_numpy() == pytest.approx(want)


def test_text_is_encoded_from_the_training_rows():
    train = pl.DataFrame({"c": ["b", None, "a"], "d": [date(1970, 1, 2)] * 3, "b": [True, False, None], "y": [0, 1, 0]})
    model = Sklearn(DummyClassifier()).fit(train, "y")
    got = model.inputs(train.with_columns(pl.col("c").replace("b", "new"), pl.col("d").cast(pl.Datetime)))
    assert np.array_equal(got, [[0, 0, 0, 1, 1], [0, 0, 1, 1, 0], [1, 0, 0, 1, np.nan]], equal_nan=True)
    with pytest.raises(pe.InputError, match="'c' is Int32, but was String"):
        model.predict(train.with_columns(c=1))


def test_options_see_the_real_labels():
    frame = pl.DataFrame({"y": [1, 2, 2, 3], "x": [0] * 4})
    assert (
        Sklearn(DummyClassifier(strategy="constant", constant=1)).fit(frame, "y").predict(frame)["prediction"][0] == 1
    )


def test_margins_rank_and_cut_like_the_estimator_but_are_no_probabilities():
    scored = Sklearn(LinearSVC()).fit(FRAME.drop("w"), "y").predict(FRAME)
    svc = LinearSVC().fit(X, Y)
    assert scored["prediction"].to_list() == svc.predict(X).tolist()
    assert scored["proba"].struct["1"].arg_sort().to_list() == svc.decision_function(X).argsort().tolist()
    with pytest.raises(pe.InputError, match="gives no probabilities"):
        pe.evaluate(FRAME, "y", {"svc": LinearSVC()}, metrics=["log_loss"])


def test_an_estimator_keeps_its_own_threshold():
    results = pe.evaluate(FRAME, "y", {"m": FixedThresholdClassifier(LogisticRegression(), threshold=0.2)})
    assert results.predictions.select((pl.col("prediction") == (pl.col("score") >= 0.2)).all()).item()


def test_a_column_transformer_gets_the_frame():
    estimator = make_pipeline(make_column_transformer((StandardScaler(), ["good"])), LogisticRegression())
    assert pe.evaluate(FRAME, "y", {"m": estimator}).summary()["estimate"][0] > 0.85


def test_an_unseeded_estimator_is_repeatable():
    first, second = (Sklearn(RandomForestClassifier(3)).fit(FRAME, "y").predict(FRAME) for _ in range(2))
    assert first.equals(second)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KNeighborsClassifier(), "takes no sample_weight"),
        (LogisticRegression, r"Pass an instance: LogisticRegression\(\)"),
        (StandardScaler(), "is not a learner"),
        (LinearRegression(), "not classes of the target"),
    ],
)
def test_errors(estimator, message):
    with pytest.raises(pe.InputError, match=message):
        pe.evaluate(FRAME, "y", {"m": estimator}, weight="w")
