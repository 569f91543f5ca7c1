import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import polareval as pe
from polareval.balance import Oversample, Reweight, Smote
from polareval.models import Impute, Pipeline, Scale
from tests.learners import Spy, scored_rows

PENGUINS = pe.datasets.penguins()


def test_equals_a_sklearn_pipeline():
    frame = PENGUINS.drop("island", "sex")
    train, test = frame[::2], frame[1::2]
    ours = Pipeline([Impute(), Scale(), PCA(3)], LogisticRegression()).fit(train, "species")
    theirs = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), PCA(3), LogisticRegression())
    theirs.fit(train.drop("species").to_numpy(), train["species"])
    scored = pickle.loads(pickle.dumps(ours)).predict(test)
    assert scored.drop("prediction", "proba").equals(test)
    assert scored["proba"].struct.unnest().to_numpy() == pytest.approx(
        theirs.predict_proba(test.drop("species").to_numpy())
    )


@pytest.mark.parametrize("step", [StandardScaler(), OneHotEncoder(handle_unknown="ignore"), Scale()])
def test_text_and_a_category_never_seen(step):
    frame = PENGUINS.cast({"sex": pl.Enum(["female", "male"])})
    model = Pipeline([Impute(categorical="category", indicator=True), step], LogisticRegression()).fit(frame, "species")
    scored = model.predict(frame.with_columns(island=pl.lit("Atlantis"), year=None))
    assert scored["proba"].equals(model.predict(frame.with_columns(island=pl.lit("Mu"), year=2008))["proba"])
    assert not scored["proba"].equals(model.predict(frame.with_columns(year=2008))["proba"])


def test_indicators_and_empty_features():
    with pytest.warns(pe.PolarevalWarning, match="'void' has no known value"):
        step = Impute(indicator=True).fit(PENGUINS.with_columns(void=None), "species")
    prepared = step.transform(PENGUINS.with_columns(void=1))
    assert prepared["sex_missing"].equals(PENGUINS["sex"].is_null())
    assert not {"void", "year_missing"} & set(prepared.columns)
    assert prepared.null_count().sum_horizontal().item() == 0


@given(st.integers(0, 99))
def test_no_test_row_influences_anything_fitted(seed):
    frame = scored_rows(60, seed).with_columns(
        pl.when(pl.col("id") % 7 > 0).then("good").alias("good"), test=pl.col("id") >= 45
    )
    changed = frame.with_columns(pl.when(pl.col("id") > 45).then(1e6).otherwise(pl.col("good", "poor")).name.keep())
    models = {"m": Pipeline([Impute("mean"), Scale(), Smote(k=2)], LogisticRegression())}
    runs = (
        pe.evaluate(f, "y", models, split=pe.split.Predefined("test"), metrics="accuracy") for f in (frame, changed)
    )
    assert len({run.predictions.filter(row=45)["score"].item() for run in runs}) == 1


def test_smote_inside_the_folds_finds_nothing_in_noise():
    inside, leaky, knn = [], [], KNeighborsClassifier(1)
    for seed in range(3):
        frame = pl.DataFrame(np.random.default_rng(seed).normal(size=(200, 5))).with_columns(y=np.arange(200) < 20)
        inside.append(pe.evaluate(frame, "y", {"m": Pipeline([Smote()], knn)}).summary()["estimate"][0])
        leaky.append(pe.evaluate(frame.pipe(Smote(), "y"), "y", {"m": knn}).summary()["estimate"][0])
    assert np.mean(inside) == pytest.approx(0.5, abs=0.08)
    assert np.mean(leaky) > 0.8


def test_balancing_weights_reach_the_fit_and_not_the_score():
    frame = pl.DataFrame({"y": [0, 0, 0, 1] * 10, "x": 1})
    results = pe.evaluate(frame, "y", {"m": Pipeline([Reweight({1: 9})], pe.models.Baseline())}, metrics="accuracy")
    assert "weight" not in results.predictions
    assert results.predictions["score"].unique().to_list() == [0.75]
    assert results.summary()["estimate"].item() == 0.25
    with pytest.raises(pe.InputError, match=r"takes no sample_weight.*resampling"):
        Pipeline([Reweight()], KNeighborsClassifier()).fit(frame, "y")


def test_oversampling_ahead_of_a_learner_s_own_split_warns():
    with pytest.warns(pe.PolarevalWarning, match=r"Tuned\(Pipeline\(\[Oversample"):
        Pipeline([Oversample()], pe.tree.DecisionTree(pruning="post")).fit(scored_rows(), "y")


def test_steps_can_be_tuned():
    grid = {"steps.0.numeric": ["mean"], "steps.smote.k": [2, 3], "tol": [0.5]}
    model = pe.tune.Tuned(Pipeline([Impute(), Scale(), Smote()], LogisticRegression()), grid).fit(PENGUINS, "species")
    assert model.trials["steps.smote.k"].to_list() == [2, 3]
    assert model.model.model.estimator.tol == 0.5


def test_weighting_ahead_of_an_inner_score_warns():
    with pytest.warns(pe.PolarevalWarning, match="wrong class balance"):
        Pipeline([Reweight()], pe.tune.Tuned(Spy("good"), {"knob": [1]})).fit(scored_rows(), "y")


def test_a_weight_that_is_also_a_feature_stays_a_weight():
    frame, task = scored_rows(), pe.Task("y", weight="g", features=["g", "good"])
    for step in (Scale(), StandardScaler()):
        model = Pipeline([step], pe.models.Baseline()).fit(frame, task)
        assert model.predict(frame)["proba"][0]["1"] == pytest.approx(np.average(frame["y"], weights=frame["g"]))


def test_scale_takes_rounding_for_no_spread_and_survives_huge_values():
    frame = pl.DataFrame({"same": [0.3, 0.1 + 0.2] * 2, "huge": [1e200, 3e200] * 2, "zero": 0.0, "y": [0, 1] * 2})
    scaled = Scale().fit(frame, "y").transform(frame)
    assert scaled.drop("y").to_numpy() == pytest.approx(np.array([[0, -1, 0], [0, 1, 0]] * 2))
