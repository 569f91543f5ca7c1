import json

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import polareval as pe
from polareval.balance import BalancedEnsemble, Oversample, Reweight, Smote, Undersample
from polareval.errors import InputError
from polareval.models import Columns, Pipeline, Scale, Sklearn

RANDOM = np.random.default_rng(0)
X, TOWN = RANDOM.normal(size=400), RANDOM.integers(6, size=400)
AMOUNT = X + TOWN % 2 + RANDOM.normal(size=400)
ROWS = pl.DataFrame(
    {
        "x": X,
        "town: [a]": [None if town == 5 else f"t{town}" for town in TOWN],
        "id": np.arange(400),
        "w": RANDOM.uniform(0.5, 2, 400),
        "amount": AMOUNT,
        "late": np.where(AMOUNT > 1.3, "yes", "no"),
    }
)
FEATURES = ["x", "town: [a]"]
QUIET = {"verbose": -1, "n_jobs": 1}
MAKERS = {
    "lightgbm": (LGBMClassifier, LGBMRegressor, QUIET),
    "xgboost": (XGBClassifier, XGBRegressor, {"n_jobs": 1}),
    "histogram": (HistGradientBoostingClassifier, HistGradientBoostingRegressor, {}),
}


def as_pandas(rows):
    known = [f"t{i}" for i in range(5)]
    towns = [town if town in known else None for town in rows["town: [a]"]]
    return pd.DataFrame({"x": rows["x"].to_numpy(), "town": pd.Categorical(towns, categories=known)})


@pytest.mark.parametrize("library", MAKERS)
@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_a_booster_gives_what_it_gives_when_called_directly(library, kind):
    regression = kind == "regression"
    make, options = MAKERS[library][regression], {**MAKERS[library][2], "random_state": 0}
    task = pe.Task("amount" if regression else "late", features=FEATURES, weight="w", order_by="id", kind=kind)
    model = Sklearn(make(**options), encode="category", validation=0.25).fit(ROWS, task)
    y, w, x = AMOUNT if regression else (AMOUNT > 1.3).astype(int), ROWS["w"].to_numpy(writable=True), as_pandas(ROWS)
    train = {"X": x[:300], "y": y[:300], "sample_weight": w[:300]}
    if library == "lightgbm":
        direct = make(**options, early_stopping_round=10)
        rounds = direct.fit(**train, eval_X=x[300:], eval_y=y[300:], eval_sample_weight=[w[300:]]).best_iteration_
    elif library == "xgboost":
        direct = make(**options, early_stopping_rounds=10, enable_categorical=True)
        direct.fit(**train, eval_set=[(x[300:], y[300:])], sample_weight_eval_set=[w[300:]], verbose=False)
        rounds = direct.best_iteration + 1
    else:
        direct = make(**options, early_stopping=True)
        rounds = direct.fit(**train, X_val=x[300:], y_val=y[300:], sample_weight_val=w[300:]).n_iter_
    new = pl.concat([ROWS[:50], ROWS[:10].with_columns(pl.lit("unseen").alias("town: [a]"))])
    found = model.predict(new)
    assert model.params == {"rounds": rounds}
    assert rounds < 100
    if regression:
        np.testing.assert_allclose(found["prediction"], direct.predict(as_pandas(new)))
    else:
        np.testing.assert_allclose(found["proba"].struct["yes"], direct.predict_proba(as_pandas(new))[:, 1])


@pytest.fixture
def fits(monkeypatch):
    """The rows and arguments of each fit."""
    seen, fit = [], HistGradientBoostingClassifier.fit

    def spy(self, X, y, sample_weight=None, **held):
        seen.append({"X": X, "y": y, **held})
        return fit(self, X, y, sample_weight, **held)

    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", spy)
    return seen


STOPPING = Sklearn(HistGradientBoostingClassifier(max_iter=2, early_stopping=True), encode="category", validation=0.25)


@pytest.mark.parametrize(
    "learner",
    [
        *(Pipeline([step], STOPPING) for step in (Oversample(), Smote(), Undersample(), Reweight())),
        BalancedEnsemble(STOPPING),
        Pipeline([Reweight()], Pipeline([Oversample()], pe.multiclass.OneVsRest(STOPPING))),
    ],
)
def test_validation_rows_are_not_balanced(learner, fits):
    model = learner.fit(ROWS, pe.Task("late", features=["id", "x"], positive="yes", weight="w", order_by="id"))
    assert model.params["rounds"] in (2, [2] * len(fits))
    for fit in fits:
        assert fit["X"][:, 0].max() < 300
        np.testing.assert_array_equal(fit["X_val"], ROWS[300:].select("id", "x").to_numpy())
        np.testing.assert_array_equal(fit["y_val"], AMOUNT[300:] > 1.3)
        np.testing.assert_array_equal(fit["sample_weight_val"], ROWS["w"][300:])


@pytest.mark.parametrize("step", [Scale(), StandardScaler()])
def test_validation_rows_pass_through_later_steps(step, fits):
    learner = Pipeline([Reweight({"yes": 2, "no": 2}), Columns(["x"]), step], STOPPING)
    learner.fit(ROWS, pe.Task("late", features=FEATURES, order_by="id"))
    np.testing.assert_allclose(fits[0]["X_val"][:, 0], (X[300:] - X[:300].mean()) / X[:300].std())
    assert fits[0]["sample_weight_val"] is None


@pytest.mark.parametrize("split", [pe.split.KFold(2, group="g"), pe.split.Bootstrap(2)])
@pytest.mark.parametrize("learner", [STOPPING, Pipeline([Oversample()], STOPPING)])
def test_validation_rows_share_no_group_or_copy_with_the_others(split, learner, fits):
    size = 4 if split.group else 1
    rows = ROWS.select("id", "late", g=pl.col("id") // size)
    results = pe.evaluate(rows, "late", {"m": learner}, features=["id"], positive="yes", split=split)
    for fold, fit in enumerate(fits[:2]):
        trained, stopped = (set(fit[side][:, 0] // size) for side in ("X", "X_val"))
        tested = results.predictions.filter(pl.col("fold") + pl.col("repeat") == fold)["row"] // size
        assert stopped
        assert not trained & stopped
        assert not stopped & set(tested)
    assert [json.loads(params) for params in results.fits["params"]] == [{"rounds": 2}] * 2


@pytest.mark.parametrize("library", MAKERS)
def test_a_class_that_only_validation_rows_have_is_left_out(library):
    rows = ROWS.with_columns(late=pl.when(pl.col("id") > 395).then(pl.lit("other")).otherwise("late"))
    make, _, options = MAKERS[library]
    task = pe.Task("late", features=FEATURES, order_by="id")
    model = Sklearn(make(**options), validation=0.25).fit(rows, task)
    expected = Sklearn(make(**options), validation=0.2424).fit(rows[:396], task)
    assert model.params == expected.params
    assert model.predict(rows)["proba"].struct.fields == ["no", "yes"]


def test_column_options_mean_the_users_features():
    rows = ROWS.with_columns(code=pl.col("id") % 3)
    task = pe.Task("amount", features=["town: [a]", "x", "code"], kind="regression")

    def fit(estimator, **options):
        return Sklearn(estimator, encode="category", **options).fit(rows, task).estimator

    for picks in (["code"], [2], [False, False, True]):
        found = fit(HistGradientBoostingRegressor(max_iter=2, categorical_features=picks, monotonic_cst={"x": 1}))
        assert (list(found.is_categorical_), found.monotonic_cst) == ([True, False, True], [0, 1, 0])
    for found in (
        fit(LGBMRegressor(**QUIET, n_estimators=2, categorical_feature="name:code")),
        fit(LGBMRegressor(**QUIET, n_estimators=2), fit_params={"categorical_feature": ["code"]}),
    ):
        assert [bool(info["values"]) for info in found.booster_.dump_model()["feature_infos"].values()] == [1, 0, 1]
    found = fit(XGBRegressor(n_estimators=2, n_jobs=1, feature_types=["q", "q", "c"], monotone_constraints={"x": 1}))
    assert (found.get_booster().feature_types, found.monotone_constraints) == (["c", "q", "c"], (0, 1, 0))
    with pytest.raises(InputError, match="which is text"):
        fit(LGBMRegressor(monotone_constraints=[1, 0, 0]))


def test_a_patience_of_the_users_is_kept():
    task = pe.Task("late", features=FEATURES)
    callback = {"callbacks": [lightgbm.early_stopping(25, verbose=False)]}
    for learner in (
        Sklearn(LGBMClassifier(**QUIET, early_stopping_rounds=25), validation=0.3),
        Sklearn(LGBMClassifier(**QUIET), validation=0.3, fit_params=callback),
    ):
        model = learner.fit(ROWS, task)
        assert len(model.estimator.evals_result_["valid_0"]["binary_logloss"]) == model.params["rounds"] + 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encode": "category"}, "encode='category' is for .* LinearRegression is none"),
        ({"validation": 0.2}, "validation= is for .* LinearRegression is none"),
        ({"validation": 20}, "strictly between 0 and 1"),
        ({"fit_params": {"eval_set": []}}, "may be test rows"),
        ({"fit_params": {"sample_weight": [1]}}, "a value per row"),
        ({"fit_params": ["verbose"]}, "Pass a dict"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Sklearn(LinearRegression(), **options)


def test_columns_gives_a_model_some_features_and_keeps_the_roles():
    task = pe.Task("amount", features=["id", "x"], weight="w", kind="regression")
    model = Pipeline([Columns("x")], LinearRegression()).fit(ROWS, task)
    expected = LinearRegression().fit(X[:, None], AMOUNT, ROWS["w"].to_numpy()).predict(X[:, None])
    np.testing.assert_allclose(model.predict(ROWS.select("x"))["prediction"], expected)


def test_columns_can_be_tuned():
    learner = pe.tune.Tuned(
        Pipeline([Columns("id")], LinearRegression()), {"steps.columns.names": [["id"], ["x", "w"]]}
    )
    model = learner.fit(ROWS, pe.Task("amount", features=["id", "x", "w"], kind="regression"))
    assert model.params == {"steps.columns.names": ["x", "w"]}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["xx"], "Did you mean 'x'"),
        (["late"], "the target"),
        (["w"], "no feature"),
        ([], "one or more"),
        ([0], "as text"),
    ],
)
def test_columns_refuses_what_is_no_feature(names, message):
    with pytest.raises(InputError, match=message):
        Pipeline([Columns(names)], pe.models.Baseline()).fit(ROWS, pe.Task("late", weight="w"))


def test_a_booster_that_stops_early_can_be_tuned(fits):
    learner = pe.tune.Tuned(Pipeline([Oversample()], STOPPING), {"max_depth": [1, 2]}, split=pe.split.KFold(2))
    model = learner.fit(ROWS, pe.Task("late", features=["id"], positive="yes"))
    assert model.params.keys() == {"max_depth", "rounds"}
    assert [len(fit["X_val"]) for fit in fits] == [50, 50, 50, 50, 100]
