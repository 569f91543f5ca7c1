"""Columns that are worked on together get the answers that each would get alone."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.impute import SimpleImputer
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polareval as pe

STEPS = [
    pe.models.Scale(),
    pe.models.Impute(),
    pe.models.Impute("mean", "category", indicator=True),
    pe.models.Impute("mode"),
    pe.models.Impute(3),
]


def gappy(rows, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(rng.normal(size=columns), rng.uniform(0.5, 5, columns), (rows, columns))
    y = (x[:, 0] + rng.normal(size=rows) > x[:, 0].mean()).astype(int)
    x[rng.random(x.shape) < 0.1] = np.nan
    return x, y


@pytest.mark.parametrize("shape", [(150, 700), (100_001, 2)])
@pytest.mark.parametrize("strategy", ["median", "mean"])
def test_steps_agree_with_scikit_learn_on_wide_and_tall_frames(shape, strategy):
    x, y = gappy(*shape)
    frame = pl.DataFrame(x, nan_to_null=True).with_columns(y=y)
    for ours, theirs in [(pe.models.Impute(strategy), SimpleImputer(strategy=strategy)), (STEPS[0], StandardScaler())]:
        found = ours.fit(frame, "y").transform(frame[:40]).drop("y").to_numpy()
        np.testing.assert_allclose(found, theirs.fit(x).transform(x[:40]), rtol=0, atol=1e-10)


def test_a_wide_pandas_frame_gives_the_predictions_of_scikit_learn():
    x, y = gappy(60, 650)
    frame = pl.DataFrame(x).with_columns(y=y).with_columns(pe.split.kfold(3, stratify="y"))
    ours = pe.models.Pipeline([pe.models.Impute(), pe.models.Scale()], GaussianNB())
    theirs = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), GaussianNB())
    results = pe.evaluate(frame.to_pandas(), "y", {"m": ours}, split=pe.split.Predefined("fold"))
    expected = cross_val_predict(theirs, x, y, cv=PredefinedSplit(frame["fold"]), method="predict_proba")
    np.testing.assert_allclose(results.predictions.sort("row")["score"], expected[:, 1], rtol=0, atol=1e-9)


def mixed():
    whole = [pl.Series([1, None, 4, 4, 9]), pl.Series([7, 7, None, 0, 2])]
    text = [pl.Series(["a", None, "b", "b", "c"]), pl.Series([None, "c", "c", "a", None])]
    numeric = [pl.Float64, pl.Float32, pl.Int8, pl.Boolean, pl.Date, pl.Datetime("ns"), pl.Duration("ms")]
    columns = [values.cast(dtype) for dtype in numeric for values in whole]
    columns += [values.cast(dtype) for dtype in (pl.String, pl.Categorical, pl.Enum(list("cba"))) for values in text]
    names = ["*", "^x.*$", "", *(f"x{i}" for i in range(3, len(columns)))]
    return pl.DataFrame(dict(zip(names, columns, strict=True))).with_columns(y=pl.Series([0, 1, 0, 1, 1]))


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_a_column_is_prepared_alike_alone_and_among_others(step):
    frame = mixed()
    fitted = step.fit(frame, "y")
    together = fitted.transform(frame)
    assert fitted.transform(frame.clear()).schema == together.schema
    for name in frame.columns[:-1]:
        alone = step.fit(frame[[name, "y"]], "y").transform(frame[[name]])
        numbered = [str(place) for place in range(alone.width)]
        among = together[alone.columns]
        alone.columns = among.columns = numbered
        assert_frame_equal(among, alone, check_exact=True)


def test_each_column_of_a_type_gets_its_own_fill():
    filled = pe.models.Impute().fit(mixed(), "y").transform(mixed())
    assert (filled["*"][1], filled["^x.*$"][2]) == (4, 4.5)
    assert (filled["x8"][1], filled["x9"][2]) == (dt.datetime(1970, 1, 5), dt.datetime(1970, 1, 5, 12))
    assert (filled["x18"][1], filled["x19"][0]) == ("b", "c")


def test_a_class_and_a_feature_may_have_an_empty_name():
    frame = pl.DataFrame({"": [1.0, None, 3.0, 7.0, 8.0, 9.0], "y": ["", "", "", "b", "b", "b"]})
    learner = pe.models.Pipeline([pe.models.Impute("mode"), pe.models.Scale()], GaussianNB())
    predicted = learner.fit(frame, "y").predict(frame)
    assert predicted["prediction"].equals(frame["y"])
    assert [field.name for field in predicted["proba"].dtype.fields] == ["", "b"]
