from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import TimeSeriesSplit

import polareval as pe
from polareval import split

FRAME = pl.DataFrame({"y": [0, 0, 1] * 11, "g": np.arange(33) // 3, "t": np.arange(33), "f": np.arange(33) // 11 + 1})
TRAIN, TEST = pl.col("train") > 0, pl.col("test")


@pytest.mark.parametrize(
    ("scheme", "folds"),
    [
        (split.KFold(3, repeats=2, group="g"), 6),
        (split.Holdout(repeats=3, group="g"), 3),
        (split.Bootstrap(4, group="g"), 4),
        (split.LeaveOneOut(group="g"), 11),
        (split.TimeOrdered(3, order_by="t", group="g"), 3),
    ],
)
def test_no_group_is_on_both_sides(scheme, folds):
    table = scheme.assign(FRAME, "y")
    assert table.columns == ["repeat", "fold", "row", "train", "test"]
    assert len(table) == 33 * folds
    sides = table.group_by("repeat", "fold", pl.col("row") // 3).agg(both=TRAIN.any() & TEST.any())
    assert not sides["both"].any()


def test_repeats_differ_and_the_first_is_the_expression():
    tested = split.KFold(3, repeats=2, seed=5).assign(FRAME, "y").filter(TEST).sort("row")
    first, second = (tested.filter(repeat=r)["fold"] for r in (0, 1))
    assert first.equals(FRAME.select(split.kfold(3, stratify="y", seed=5)).to_series())
    assert not first.equals(second)


def test_bootstrap_tests_the_rows_out_of_bag():
    table = split.Bootstrap(3).assign(FRAME, "y")
    assert table.group_by("repeat").agg(pl.col("train").sum())["train"].to_list() == [33] * 3
    assert table.select((TRAIN != TEST).all()).item()


@pytest.mark.parametrize("gap", [0, 2])
def test_time_ordered_equals_sklearn(gap):
    days = FRAME.with_columns(day=pl.lit(date(2024, 1, 1)) + pl.duration(days="t"))
    for scheme in (
        split.TimeOrdered(4, order_by="t", gap=gap),
        split.TimeOrdered(4, order_by="day", gap=timedelta(gap)),
    ):
        table = scheme.assign(days.reverse(), "y").with_columns(t=32 - pl.col("row")).sort("t")
        for fold, (train, test) in enumerate(TimeSeriesSplit(4, gap=gap).split(FRAME["t"].to_numpy())):
            assert table.filter(TRAIN, fold=fold)["t"].to_list() == train.tolist()
            assert table.filter(TEST, fold=fold)["t"].to_list() == test.tolist()


def test_equal_times_stay_together():
    table = split.TimeOrdered(3, order_by="g").assign(FRAME, "y").with_columns(time=pl.col("row") // 3)
    assert table.select(
        (pl.col("time").filter(TRAIN).max() < pl.col("time").filter(TEST).min()).over("fold").all()
    ).item()


def test_predefined_keeps_its_numbers():
    assert split.Predefined("f").assign(FRAME, "y").filter(TEST)["fold"].equals(FRAME["f"])
    assert split.Predefined(pl.col("f") == 3).assign(FRAME, "y").filter(TEST)["row"].to_list() == list(range(22, 33))


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        (split.Predefined("f", group="g"), "on both sides"),
        (split.Predefined("fold"), "'fold' is not in the frame"),
        (split.TimeOrdered(3, order_by=pl.format("{}/1/2024", "t")), "does not sort in time order"),
        (split.TimeOrdered(3, order_by="f"), "at least 4 distinct times"),
        (split.TimeOrdered(3, order_by="t", gap=20), "without training rows"),
    ],
)
def test_errors(scheme, message):
    with pytest.raises(pe.InputError, match=message):
        scheme.assign(FRAME, "y")
