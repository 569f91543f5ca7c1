"""Splits that would test rows that were trained on."""

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import PredefinedSplit

import polareval as pe

ROWS = pl.DataFrame({"id": range(100), "y": np.arange(100) % 2, "p": np.linspace(0, 1, 100)})
DRAWS = [
    lambda **key: pe.split.holdout(0.5, **key),
    lambda **key: pe.split.kfold(2, stratify="y", **key),
    lambda **key: pe.split.partition({"a": 0.5, "b": 0.5}, **key),
    pe.split.bootstrap,
]


@pytest.mark.parametrize("draw", DRAWS)
def test_a_draw_by_position_refuses_the_same_rows_in_another_order(draw):
    def query(**key):
        orders = iter([ROWS, ROWS, ROWS.reverse()])
        return pl.defer(lambda: next(orders), schema=ROWS.schema).with_columns(side=draw(**key))

    unkeyed, keyed = query(), query(key="id")
    assert unkeyed.collect().equals(unkeyed.collect())
    with pytest.raises(pe.InputError, match=r"another order.*key="):
        unkeyed.collect()
    first, _, last = (keyed.collect().sort("id") for _ in range(3))
    assert first.equals(last)


def test_the_two_sides_of_a_lazy_group_by_never_overlap():
    rows = pl.LazyFrame({"id": np.arange(20_000) % 2_000, "x": np.arange(20_000) / 7})
    query = rows.group_by("id").mean().with_columns(pe.split.holdout(0.5))
    try:
        test, train = (set(query.filter(test=side).collect()["id"]) for side in (True, False))
    except pe.InputError as error:
        assert "key=" in str(error)
    else:
        assert not test & train


def test_groups_of_a_window_are_not_taken_for_one_another():
    rows = pl.DataFrame({"site": ["a"] * 4 + ["b"] * 4, "y": [0, 0, 1, 1, 1, 0, 1, 0]})
    assert rows.select(pe.split.holdout(0.5).over("site"))["test"].sum() == 4


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_minus_one_is_never_tested(dtype):
    folds = np.repeat([-1, 0], [80, 20])
    drawn = pe.split.Predefined("fold").assign(ROWS.with_columns(fold=pl.Series(folds).cast(dtype)), "y")
    [(train, test)] = PredefinedSplit(folds).split()
    assert drawn.filter("test")["row"].to_list() == list(test)
    assert drawn.filter(train=1)["row"].to_list() == list(train)


@pytest.mark.parametrize("values", [[True, False], [-1, 0], ["train", "test"]])
def test_a_column_that_marks_a_test_set_holds_no_folds(values):
    frame = ROWS.with_columns(fold=pl.Series(values).gather(np.arange(100) // 50))
    with pytest.raises(pe.InputError, match=r"marks (a test set|rows that were trained on)"):
        pe.Results.from_predictions(frame, "y", "p", fold="fold")


def test_rows_named_train_are_not_tested_as_a_fold():
    frame = ROWS.with_columns(part=pl.Series(["train"] * 80 + ["test"] * 20))
    with pytest.raises(pe.InputError, match="train_only='train'"):
        pe.split.Predefined("part").assign(frame, "y")
    with pytest.raises(pe.InputError, match="no row"):
        pe.split.Predefined("part", train_only="Train").assign(frame, "y")
