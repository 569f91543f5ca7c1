import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

import polareval as pe

SCHEME = pe.split.Bootstrap(5, estimator="optimism")


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 90))
    return pl.DataFrame({"x": x, "y": x + noise, "w": random.uniform(1, 3, 90), "g": np.arange(90) // 3})


def test_it_matches_rms(reference):
    answer = json.loads((reference / "methods.json").read_text())["optimism"]["diabetes"]["values"]["seed_1"]
    results = pe.evaluate(
        pl.read_csv(reference / "weka_diabetes.csv").select("plas", "mass", "age", "class"),
        "class",
        {"logistic": LogisticRegression(solver="newton-cholesky")},
        split=pe.split.Bootstrap(100, estimator="optimism", stratify=False),
        metrics=["roc_auc", "brier"],
        positive="tested_positive",
    )
    # The two seeds of 2,000 resamples differ by 0.0008 and 0.00036, and 100 resamples vary 4.5 times as much.
    auc, brier = results.summary()["estimate"]
    assert auc == pytest.approx(answer["auc_corrected"], abs=0.0036)
    assert brier == pytest.approx(answer["brier_corrected"], abs=0.0016)
    assert "optimism, approximate" in results.summary()["method"][0]


def test_weights_groups_and_slices_follow_the_definition(frame, tmp_path):
    scheme = pe.split.Bootstrap(5, estimator="optimism", group="g")
    options = {"split": scheme, "kind": "regression", "metrics": "mse", "weight": "w", "keep": "high"}
    frame = frame.with_columns(high=pl.col("x") > 0)
    x, y, w, high = frame.select("x").to_numpy(), *(frame[name].to_numpy() for name in ("y", "w", "high"))
    drawn = scheme.assign(frame, pe.Task("y", kind="regression", weight="w")).sort("row")

    def expected(part):
        def errors(draws):
            squares = (y - LinearRegression().fit(x, y, w * draws).predict(x)) ** 2
            return np.average(squares, weights=w * draws * part), np.average(squares, weights=w * part)

        pairs = [errors(drawn.filter(repeat=repeat)["train"].to_numpy()) for repeat in range(5)]
        return errors(1)[0] - np.mean([own - whole for own, whole in pairs])

    for _ in range(2):
        results = pe.evaluate(frame, "y", {"line": LinearRegression()}, checkpoint=tmp_path / "fits", **options)
        assert results.summary()["estimate"].item() == pytest.approx(expected(1))
    loaded = pe.load(results.save(tmp_path / "saved"))
    assert loaded.summary("high")["estimate"].to_list() == pytest.approx([expected(~high), expected(high)])


def test_workers_searches_and_combined_runs_agree(frame):
    models = {"line": LinearRegression(), "tuned": pe.tune.Tuned(Ridge(), {"alpha": [1, 1e4]}, split=SCHEME)}
    whole = pe.evaluate(frame, "y", models, split=SCHEME, kind="regression", jobs=2)
    runs = [pe.evaluate(frame, "y", {name: model}, split=SCHEME, kind="regression") for name, model in models.items()]
    assert_frame_equal(pe.combine(runs).summary(), whole.summary())
    assert {json.loads(text)["alpha"] for text in whole.fits["params"].drop_nulls()} == {1}


def test_a_model_that_memorises_is_refused(frame):
    with pytest.raises(pe.InputError, match=r"memorises.*\.632\+"):
        pe.evaluate(frame, "y", {"tree": DecisionTreeRegressor()}, split=SCHEME, kind="regression")
