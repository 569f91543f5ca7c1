"""The boosters' options mean what the user wrote, under any of their names."""

import json

import numpy as np
import polars as pl
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from xgboost import XGBClassifier

import polareval as pe
from polareval.models import Sklearn
from polareval.tune import Tuned

RNG = np.random.default_rng(0)
X, SHOP = RNG.normal(size=300), RNG.choice(list("abcd"), 300)
BAD = RNG.logistic(size=300) < 2 * X + 3 * (SHOP == "b") - 1
FRAME = pl.DataFrame({"shop": SHOP, "x": X, "y": np.where(BAD, "bad", "good")})
TASK = pe.Task("y", positive="bad")
NUMBERS = FRAME.drop("shop")


def lightgbm(**options):
    return LGBMClassifier(**{"n_estimators": 20, "verbose": -1, "n_jobs": 1, **options})


def xgboost(**options):
    return XGBClassifier(**{"n_estimators": 20, "n_jobs": 1, **options})


def catboost(**options):
    return CatBoostClassifier(**{"iterations": 20, "thread_count": 1, **options})


def risk(learner, frame=NUMBERS):
    learner = learner if isinstance(learner, Sklearn | Tuned) else Sklearn(learner)
    return learner.fit(frame, TASK).predict(frame)["proba"].struct.field("bad").to_numpy()


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm(mc=[1]),
        lightgbm(l2_regularization=0.0, monotone_constraint=[1]),
        xgboost(monotone_constraints=(1,)),
        catboost(monotone_constraints=[1]),
        catboost(scale_pos_weight=5),
    ],
)
def test_the_positive_class_is_coded_1_although_it_sorts_first(estimator):
    expected = type(estimator)(**estimator.get_params())
    if isinstance(expected, CatBoostClassifier):
        expected.set_params(verbose=False, allow_writing_files=False)
    assert risk(estimator) == pytest.approx(expected.fit(X[:, None], BAD * 1).predict_proba(X[:, None])[:, 1])


def test_a_stopping_metric_is_the_positive_class_s():
    learner = Sklearn(lightgbm(metric="None"), validation=0.3, fit_params={"eval_metric": "average_precision"})
    coded = NUMBERS.with_columns(y=pl.Series(BAD))
    sorts_first, sorts_last = learner.fit(NUMBERS, TASK), learner.fit(coded, pe.Task("y", positive=True))
    assert list(sorts_first.targets) == [1, 0] and list(sorts_last.targets) == [0, 1]


@pytest.mark.parametrize("weights", [{"good": 1, "bad": 5}, {"bad": 5, "good": 1}, [5, 1]])
def test_catboost_s_class_weights_follow_the_labels(weights):
    assert risk(catboost(class_weights=weights)) == pytest.approx(risk(catboost(scale_pos_weight=5)))


@pytest.mark.parametrize(
    ("estimator", "name", "alias"),
    [
        (lightgbm(min_data_in_leaf=3), "min_child_samples", "min_data_in_leaf"),
        (lightgbm(reg_lambda=2.0), "lambda_l2", "reg_lambda"),
        (xgboost(eta=0.5), "learning_rate", "eta"),
        (xgboost(gamma=1), "min_split_loss", "gamma"),
        (catboost(max_depth=2), "depth", "max_depth"),
    ],
)
def test_a_grid_that_an_alias_would_overrule_is_refused(estimator, name, alias):
    with pytest.raises(pe.InputError, match=f"{alias} set.*alias of {name}"):
        Tuned(estimator, {name: [1, 2]})
    with pytest.raises(pe.InputError, match=f"{alias} set.*alias of {name}"):
        risk(GridSearchCV(estimator, {name: [1, 2]}))


def test_an_alias_is_not_overruled_by_a_default():
    assert risk(lightgbm(l2_regularization=50)) == pytest.approx(risk(lightgbm(reg_lambda=50)))
    drawn = [risk(xgboost(subsample=0.5, **seed)) for seed in ({"seed": 5}, {"random_state": 5}, {})]
    assert drawn[0] == pytest.approx(drawn[1]) and drawn[0] != pytest.approx(drawn[2])


@pytest.mark.parametrize(
    ("make", "name", "values"),
    [(lightgbm, "max_bin", [2, 63]), (xgboost, "eta", [1e-4, 0.3]), (catboost, "depth", [1, 4])],
)
def test_the_library_s_own_options_are_searched_and_a_misspelt_one_is_refused(make, name, values):
    trials = Tuned(make(), {name: values}, metric="log_loss", split=pe.split.KFold(2)).fit(NUMBERS, TASK).trials
    assert trials["estimate"].n_unique() == 2
    with pytest.raises(pe.InputError, match="has no parameter"):
        Tuned(make(), {name + "x": values})


@pytest.mark.parametrize(
    "learner",
    [
        Sklearn(catboost(cat_features=["shop"])),
        Sklearn(catboost(), fit_params={"cat_features": [0]}),
        Sklearn(catboost(), encode="category"),
    ],
)
def test_catboost_takes_text_as_categories(learner, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    rows = FRAME.drop("y").to_pandas()
    own = catboost(cat_features=["shop"], verbose=False, allow_writing_files=False).fit(rows, BAD * 1)
    assert roc_auc_score(BAD, risk(learner, FRAME)) == pytest.approx(
        roc_auc_score(BAD, own.predict_proba(rows)[:, 1]), abs=0.01
    )
    model = learner.fit(FRAME, TASK)
    assert model.estimator.get_cat_feature_indices() == [0]
    assert len(model.predict(FRAME.head(2).with_columns(shop=pl.Series(["new", None])))) == 2
    assert not list(tmp_path.iterdir()) and capfd.readouterr().out == ""


def test_catboost_stops_early_in_a_run_with_weights():
    regressor = CatBoostRegressor(iterations=300, learning_rate=0.5, thread_count=1)
    learner = Sklearn(regressor, encode="category", validation=0.3)
    frame = FRAME.with_columns(w=pl.Series(RNG.uniform(1, 2, 300)))
    results = pe.evaluate(frame, "x", {"cat": learner}, kind="regression", weight="w", split=pe.split.KFold(2))
    assert all(1 <= json.loads(text)["rounds"] < 100 for text in results.fits["params"])


def test_the_rounds_of_a_linear_booster_are_those_that_it_predicts_with():
    model = Sklearn(xgboost(booster="gblinear", n_estimators=200), validation=0.3).fit(NUMBERS, TASK)
    assert model.params["rounds"] == len(model.estimator.evals_result()["validation_0"]["logloss"])
