from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression

import polareval as pe
from polareval import impute

rng = np.random.default_rng(0)
X = np.where(rng.random((80, 3)) < 0.2, np.nan, rng.integers(0, 9, (80, 3)))
FRAME = pl.DataFrame(X, list("abc")).with_columns(
    g=rng.integers(0, 3, 80), t=rng.permutation(80), train=np.arange(80) < 50
)


def filled(values, expr, dtype=None):
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype)}).select(expr)["x"].to_list()


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(("name", "strategy"), [("mean", "mean"), ("median", "median"), ("mode", "most_frequent")])
def test_equals_simple_imputer(name, strategy, engine):
    fill, theirs = getattr(impute, name), SimpleImputer(strategy=strategy)
    got = FRAME.lazy().select(fill(pl.col("a", "b", "c"), fit_on="train")).collect(engine=engine)
    assert got.columns == list("abc")
    assert got.to_numpy() == pytest.approx(theirs.fit(X[:50]).transform(X))
    step = pe.models.Impute(name).fit(FRAME[:50], pe.Task("g", features=list("abc")))
    assert step.transform(FRAME)["a", "b", "c"].to_numpy() == pytest.approx(theirs.transform(X))
    grouped = FRAME.lazy().with_columns(fill("a", by="g")).collect(engine=engine).filter(g=1)
    assert grouped["a"].to_numpy() == pytest.approx(theirs.fit_transform(X[FRAME["g"] == 1])[:, 0])


def test_a_group_without_a_known_value_gets_the_overall_statistic():
    frame = pl.DataFrame({"x": [1, 3, None, 8, None], "g": list("aaabc")})
    assert frame.select(impute.mean("x", by="g"))["x"].to_list() == [1, 3, 2, 8, 4]


def test_previous_and_adjacent_equal_pandas():
    ordered = FRAME.to_pandas().sort_values("t").groupby("g")["a"]
    before, after = ordered.ffill().sort_index(), ordered.bfill().sort_index()
    got = FRAME.select(
        previous=impute.previous("a", order_by="t", by="g"), adjacent=impute.adjacent("a", order_by="t", by="g")
    )
    assert got["previous"].to_numpy() == pytest.approx(before.to_numpy(), nan_ok=True)
    assert got["adjacent"].to_numpy() == pytest.approx(((before + after) / 2).fillna(before).fillna(after).to_numpy())
    assert FRAME.select(impute.previous("a", order_by="t"))["a"].null_count() <= 2
    assert filled([date(2020, 1, 1), None, date(2020, 1, 5)], impute.adjacent("x"))[1] == date(2020, 1, 3)


def test_regression_equals_sklearn():
    complete = X[:50][~np.isnan(X[:50]).any(axis=1)]
    predictors = np.where(np.isnan(X), complete.mean(axis=0), X)[:, 1:]
    want = np.where(
        np.isnan(X[:, 0]), LinearRegression().fit(complete[:, 1:], complete[:, 0]).predict(predictors), X[:, 0]
    )
    assert FRAME.lazy().select(impute.regression("a", ["b", "c"], fit_on="train")).collect()[
        "a"
    ].to_numpy() == pytest.approx(want)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(list("xyz"))])
def test_mode_and_category(dtype):
    assert {filled([*"zyxzyx", None], impute.mode("x"), dtype)[-1] for _ in range(20)} == {"x"}
    assert filled(["x", None, None], impute.mode("x"), dtype) == ["x"] * 3
    assert filled(["x", None], impute.category("x"), dtype) == ["x", "missing"]


def test_nan_does_not_spoil_the_mean_and_integers_do_not_truncate():
    assert filled([1.0, 3.0, np.nan, None], impute.mean("x")) == [1, 3, 2, 2]
    assert filled([1, 2, None], impute.mean("x")) == filled([1, 2, None], impute.median("x")) == [1, 2, 1.5]


def test_summary_and_dropping():
    frame = pl.DataFrame({"a": [1.0, np.nan, None, None], "b": ["x", "y", None, "z"], "c": 1})
    assert impute.summary(frame).rows() == [("a", 3, 0.75), ("b", 1, 0.25), ("c", 0, 0)]
    assert [len(impute.drop_rows(frame, max_missing=most)) for most in (0, 1, 0.5, 1.0)] == [1, 3, 3, 4]
    assert impute.drop_columns(frame).columns == ["b", "c"]


def test_fractional():
    frame = pl.DataFrame({"colour": [None] + ["red"] * 2 + ["yellow"] * 3 + ["blue"] * 5}).with_row_index()
    spread = impute.fractional(frame.lazy(), "colour").collect()
    assert spread.rows() == [(0, "blue", 0.5), (0, "red", 0.2), (0, "yellow", 0.3), *frame[1:].with_columns(w=1).rows()]
    weighted = impute.fractional(pl.DataFrame({"x": [1, 2, None], "w": [1, 3, 8]}), "x", weight="w")
    assert weighted["weight"].to_list() == weighted["w"].to_list() == [1, 3, 2, 6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *(
            (lambda f, fill=fill: f.select(fill("void")), "no known value")
            for fill in (impute.mean, impute.median, impute.mode, impute.previous)
        ),
        (lambda f: impute.fractional(f, "void"), "no known value"),
        (lambda f: f.select(impute.regression("void", "b")), "0 complete rows"),
        (lambda f: f.select(impute.mean(pl.col("a") / 0)), "infinite"),
        (lambda f: f.select(impute.mean(pl.col("g").cast(pl.String))), "Use mode or category"),
        (lambda f: f.select(impute.mean("a", fit_on="g")), "must be Boolean"),
        (lambda f: f.select(impute.previous("a", order_by="b")), "order_by column 'b' holds null"),
        (lambda f: impute.fractional(f.rename({"t": "weight"}), "a"), "weight='weight'"),
    ],
)
def test_errors(call, message):
    with pytest.raises(pe.InputError, match=message):
        call(FRAME.with_columns(void=np.nan))
