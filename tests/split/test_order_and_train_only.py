import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import PredefinedSplit

import polareval as pe

# Each list is in time order, and the first three are not in the order of their letters.
TIMES = [
    ["2024-01-01T12:00:00+09:00", "2024-01-01T11:00:00+00:00", "2024-01-01T09:00:00-05:00"],
    ["2024-01-01 12:00+0900", "2024-01-01T11:00Z", "2024-01-01 09:00:00.5 -05:00"],
    ["2024-01-01T09:00:00", "2024-01-01 10:00:00", "2024-01-01 10:00:00.25"],
    ["2024/01/01 09:00+01:00", "2024/01/01 10:00+01:00", "2024/01/02 08:00+01:00"],
    ["2023Q4", "2024Q1", "2024Q2"],
]
UNSORTED = [
    ["2024-01-01T12:00:00+09:00", "2024-01-01T11:00:00", "2024-01-01T09:00:00-05:00"],
    ["2024/01/01 12:00+09:00", "2024/01/01 11:00+01:00", "2024/01/01 13:00+01:00"],
    ["2024-01-01 12:30 PM", "2024-01-01 01:30 PM", "2024-01-01 02:30 PM"],
    ["2024-01-01 12:00 JST", "2024-01-01 11:00 UTC", "2024-01-01 09:00 EST"],
    ["2024-Jan-01", "2024-Feb-01", "2024-Mar-01"],
    ["31/12/2023", "01/01/2024", "02/01/2024"],
    ["9", "10", "11"],
]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("times", TIMES)
def test_text_is_ordered_as_instants(times, dtype):
    frame = pl.DataFrame({"t": pl.Series(times, dtype=dtype), "x": [1.0, None, 5.0]})
    sides = pe.split.TimeOrdered(2, order_by="t").assign(frame)
    assert sides["train"].to_list() == [1, 0, 0, 1, 1, 0]
    assert sides["test"].to_list() == [False, True, False, False, False, True]
    filled = frame.reverse().select(a=pe.impute.previous("x", order_by="t"), b=pe.impute.adjacent("x", order_by="t"))
    assert filled.row(1) == (1, 3)


@pytest.mark.parametrize("times", UNSORTED)
def test_text_that_would_sort_wrongly_is_refused(times):
    frame = pl.DataFrame({"t": times, "x": [1.0, None, 5.0]})
    with pytest.raises(pe.InputError, match="does not sort in time order"):
        pe.split.TimeOrdered(2, order_by="t").assign(frame)
    with pytest.raises(pe.InputError, match="does not sort in time order"):
        frame.select(pe.impute.previous("x", order_by="t"))


def test_other_text_orders_a_fill_by_its_letters():
    frame = pl.DataFrame({"t": ["c", "bb", "a"], "x": [5.0, None, 1.0], "g": 0})
    assert frame.select(pe.impute.previous("x", order_by="t", by="g"))["x"].to_list() == [5, 1, 1]


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Float64, pl.String])
@pytest.mark.parametrize("folds", [[-1] * 9 + [0] * 3, [-1, 0, 1, 2] * 3, [-1, -1, 0, 1]])
def test_train_only_equals_scikit_learn(folds, dtype):
    sides = pe.split.Predefined("f", train_only=-1).assign(pl.DataFrame({"f": folds}).cast(dtype))
    ours = [
        (np.flatnonzero(p["train"]).tolist(), np.flatnonzero(p["test"]).tolist()) for p in sides.partition_by("fold")
    ]
    assert ours == [(train.tolist(), test.tolist()) for train, test in PredefinedSplit(folds).split()]


def test_train_only_in_a_run_is_one_hold_out(tmp_path):
    frame = pl.DataFrame({"f": [-1] * 90 + [0] * 30, "y": [0, 1] * 60, "x": range(120)})
    results = pe.evaluate(frame, "y", {"m": pe.models.Baseline()}, split=pe.split.Predefined("f", train_only=-1))
    marked = pe.evaluate(frame, "y", {"m": pe.models.Baseline()}, split=pe.split.Predefined(pl.col("f") == 0))
    assert results.fits.select("train_rows", "test_rows").rows() == [(90, 30)]
    assert pe.load(results.save(tmp_path / "saved")).summary().equals(marked.summary())


def test_train_only_comes_from_a_spec(cli, tmp_path):
    pl.DataFrame({"f": [-1] * 9 + [0] * 4, "y": [0, 1] * 6 + [0], "x": range(13)}).write_csv(tmp_path / "rows.csv")
    (tmp_path / "spec.toml").write_text(
        '[data]\npath = "rows.csv"\ntarget = "y"\n'
        '[split]\nscheme = "predefined"\ncolumn = "f"\ntrain_only = -1\n'
        '[models.prior]\nlearner = "baseline"\n'
    )
    assert cli("run", "spec.toml", "--out", "out")[0] == 0
    assert pe.load(tmp_path / "out").fits.select("train_rows", "test_rows").rows() == [(9, 4)]


def test_without_train_only_minus_one_is_a_fold():
    assert pe.split.Predefined("f", train_only=None).assign(pl.DataFrame({"f": [-1, -1, 0, 1]}))["fold"].n_unique() == 3
