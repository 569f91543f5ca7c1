"""pandas and Arrow input keeps its meaning."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import LogisticRegression

import polareval as pe
from polareval._core.frames import to_polars

THREE = pe.split.KFold(3)
BASELINE = {"m": pe.models.Baseline()}
PANDAS_AND_ARROW = pytest.mark.parametrize("form", [lambda frame: frame, pa.table], ids=["pandas", "arrow"])


class Spy:
    """A baseline that reports its features."""

    def fit(self, frame, task):
        assert list(task.features) == self.expected
        return pe.models.Baseline().fit(frame, task)

    def __init__(self, *expected):
        self.expected = list(expected)


def shuffled_noise():
    random = np.random.default_rng(0)
    return pd.DataFrame({"x": random.normal(size=60), "y": [0] * 30 + [1] * 30}).sample(frac=1, random_state=0)


def estimates(frame, model, **options):
    return pe.evaluate(frame, "y", {"m": model}, split=THREE, checks=False, **options).summary()["estimate"].to_list()


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Float16, pl.UInt8, pl.UInt64, pl.Decimal(5, 2)], ids=str)
def test_zero_and_one_in_any_type_equal_integers(dtype, tmp_path):
    whole = pl.from_pandas(shuffled_noise())
    models = {
        "plain": LogisticRegression(),
        "cut": pe.tune.Threshold(LogisticRegression(), split=pe.split.KFold(2)),
        "tree": pe.tree.DecisionTree(),
    }
    expected = pe.evaluate(whole, "y", models, split=THREE)
    frame = whole.with_columns(pl.col("y").cast(dtype))
    loaded = pe.load(pe.evaluate(frame, "y", models, split=THREE).save(tmp_path / "saved"))
    assert loaded.predictions["prediction"].dtype == dtype
    assert loaded.summary(level=0.9).equals(expected.summary(level=0.9))
    scored = [pe.Results.from_predictions(f, "y", {"s": "x", "l": "y"}, threshold=0) for f in (frame, whole)]
    assert scored[0].summary().equals(scored[1].summary())


@pytest.mark.parametrize("dtype", ["float64", "Int64", "Float32", "boolean", "category", object, "Sparse[int]"])
def test_pandas_types_of_a_binary_target(dtype):
    frame = shuffled_noise()
    assert estimates(frame.astype({"y": dtype}), LogisticRegression()) == estimates(frame, LogisticRegression())


def test_a_missing_label_is_dropped_and_counted():
    frame = shuffled_noise()
    holed = frame.assign(y=frame["y"].where(frame.index > 4))
    with pytest.warns(pe.PolarevalWarning, match="leaves out 5 of 60 rows") as caught:
        results = pe.evaluate(holed, "y", {"m": LogisticRegression()}, split=THREE, missing="drop")
    assert results.warnings == [str(caught[0].message)]
    assert results.summary()["estimate"].to_list() == estimates(frame[frame.index > 4], LogisticRegression())


@pytest.mark.parametrize("read", [pq.read_table, pl.read_parquet, pl.scan_parquet])
@pytest.mark.parametrize("levels", [1, 2])
def test_a_saved_index_is_no_feature(read, levels, tmp_path):
    frame = shuffled_noise()
    frame.set_index([frame.index] * levels).to_parquet(tmp_path / "rows.parquet")
    with pytest.warns(pe.PolarevalWarning, match="__index_level_0__.* saved row index"):
        assert estimates(read(tmp_path / "rows.parquet"), Spy("x"))[0] == 0.5


def test_a_saved_index_with_a_name_is_no_feature_unless_asked_for():
    table = pa.table(shuffled_noise().rename_axis("id"))
    with pytest.warns(pe.PolarevalWarning, match="'id' holds a saved row index"):
        assert estimates(table, Spy("x"))[0] == 0.5
    with pytest.warns(pe.PolarevalWarning, match="'id' holds a saved row index"):
        assert list(pe.models.Sklearn(LogisticRegression()).fit(table, "y").features) == ["x"]
    assert estimates(table, Spy("id"), features=["id"])[0] == 0.5


@PANDAS_AND_ARROW
def test_a_named_index_can_steer_the_split(form):
    frame = shuffled_noise().assign(who=np.arange(60) // 3)
    for scheme in (pe.split.KFold(3, group="who"), pe.split.TimeOrdered(2, order_by="who")):
        given = form(frame.set_index("who"))
        results = [pe.evaluate(f, "y", {"m": Spy("x")}, split=scheme) for f in (frame, given)]
        assert results[0].predictions.equals(results[1].predictions)
        assert scheme.assign(given, "y").equals(scheme.assign(frame, "y"))


def coded():
    code = pd.Series([10, 20, 30] * 20)
    return pd.DataFrame({"code": code.astype("category"), "y": code == 20})


@PANDAS_AND_ARROW
def test_categories_that_are_numbers_are_learnt_as_categories(form):
    frame = form(coded())
    scaled = pe.models.Pipeline([pe.models.Impute(), pe.models.Scale()], LogisticRegression())
    for learner in (pe.models.Sklearn(LogisticRegression()), scaled, pe.tree.DecisionTree()):
        results = pe.evaluate(frame, "y", {"m": learner}, split=THREE, metrics="accuracy", checks=False)
        assert results.summary()["estimate"].item() == 1
        for model in (results.refit(frame), learner.fit(frame, "y")):
            assert model.predict(frame)["prediction"].to_list() == coded()["y"].to_list()
            assert model.predict(pl.DataFrame({"code": [20.0, 30.0]}))["prediction"].to_list() == [True, False]


def test_parquet_keeps_that_numbers_are_categories(tmp_path):
    coded().to_parquet(tmp_path / "rows.parquet")
    assert estimates(pq.read_table(tmp_path / "rows.parquet"), LogisticRegression(), metrics="accuracy") == [1]


def test_a_target_of_categories_that_are_numbers_keeps_them():
    results = pe.evaluate(coded(), "code", BASELINE, split=THREE, positive=20)
    assert results.predictions["truth"].unique().sort().to_list() == [10, 20, 30]


@PANDAS_AND_ARROW
def test_bins_are_an_enum_in_their_order(form):
    bins = pd.cut(np.tile([1, 5, 50], 20), [0, 2, 10, 100])
    frame = form(pd.DataFrame({"y": bins, "x": bins}))
    results = pe.evaluate(
        frame, "y", {"m": LogisticRegression()}, split=THREE, by="x", positive=bins.categories[1], checks=False
    )
    assert results.predictions["truth"].dtype == pl.Enum(["(0, 2]", "(2, 10]", "(10, 100]"])
    assert results.summary(metrics="accuracy")["estimate"].item() == 1


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True),
        pd.cut([0.5, 99, 7.25], [-np.inf, 1, 7.5], right=False),
        pd.qcut([1, 2, 30], 2),
        pd.cut(pd.date_range("2024-01-01", periods=3), 2),
    ],
)
def test_ordered_categories_are_spelt_and_ordered_as_in_pandas(values):
    column = to_polars(pd.DataFrame({"c": values}))["c"]
    assert column.dtype == pl.Enum([str(category) for category in values.categories])
    assert column.to_physical().fill_null(255).to_list() == [code % 256 for code in values.codes.tolist()]


@PANDAS_AND_ARROW
def test_polars_types_survive_the_round_trip(form):
    frame = pl.DataFrame(
        {"e": ["b", "a"], "c": ["b", "a"], "^x$": [1.5, None], "*": [True, None]},
        schema_overrides={"e": pl.Enum(["z", "b", "a"]), "c": pl.Categorical},
    )
    for given in (form(frame.to_pandas()), frame.to_arrow()):
        assert to_polars(given).schema == frame.schema
        assert to_polars(given).rows() == frame.rows()


@PANDAS_AND_ARROW
def test_periods_and_zones_are_times(form):
    months = pd.PeriodIndex(["2024-01", None], freq="M")
    frame = to_polars(form(pd.DataFrame({"month": months, "at": pd.to_datetime(["2024-01-01 09:00+05:30"] * 2)})))
    assert frame["month"].to_list() == [datetime(2024, 1, 1), None]
    assert frame["at"][0].replace(tzinfo=None) == datetime(2024, 1, 1) + timedelta(hours=3.5)


def test_names_that_are_not_text_are_spelt_as_text():
    frame = shuffled_noise().set_axis([0, 1], axis=1)
    assert pe.evaluate(frame, "1", {"m": Spy("0")}, split=THREE).summary()["estimate"][0] == 0.5
    with pytest.raises(pe.InputError, match="A name is text: '1'"):
        pe.evaluate(frame, 1, BASELINE)
    with pytest.raises(pe.InputError, match=r"two columns .* named '1'"):
        to_polars(frame.set_axis([1, "1"], axis=1))
    with pytest.raises(pe.InputError, match="column 'z' of the pandas frame"):
        to_polars(frame.assign(z=1j))
