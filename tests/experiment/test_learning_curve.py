from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsClassifier

import polareval as pe
from polareval.errors import InputError
from polareval.experiment import learning_curve

ROW = pl.int_range(pl.len())
FRAME = pl.DataFrame({"x": np.random.default_rng(0).normal(size=200)}).with_columns(id=ROW, g=ROW // 4, y=ROW % 5 == 0)
SEEN = []


class Spy:
    def fit(self, frame, task):
        SEEN.append(frame)
        return pe.models.Baseline().fit(frame, task)


def training_sets(split):
    """Per fold, the rows that each share was fitted on."""
    SEEN.clear()
    curve = learning_curve(FRAME, "y", {"m": Spy()}, shares=[1, 0.2, 0.5], split=split, metrics="accuracy")
    folds = [SEEN[i : i + 3] for i in range(0, len(SEEN), 3)]
    assert curve["train_rows"].to_list() == [round(np.mean([len(fold[i]) for fold in folds])) for i in range(3)]
    assert all(set(small["id"]) < set(large["id"]) for fold in folds for small, large in pairwise(fold))
    return folds


def test_strata_keep_their_proportions():
    for fold in training_sets(pe.split.KFold(2)):
        assert [(len(rows), rows["y"].sum()) for rows in fold] == [(20, 4), (50, 10), (100, 20)]


def test_groups_stay_whole():
    for fold in training_sets(pe.split.KFold(2, group="g")):
        assert all(len(rows) == 4 * rows["g"].n_unique() for rows in fold)


def test_a_time_order_takes_the_latest_rows():
    for fold in training_sets(pe.split.TimeOrdered(2, order_by="g")):
        assert all(rows.equals(fold[-1].filter(pl.col("g") >= rows["g"].min())) for rows in fold)


@pytest.mark.parametrize(
    "options",
    [
        {"split": pe.split.KFold(3), "final_test": 0.2},
        {"split": pe.split.KFold(3, group="g"), "variance": "rows"},
        {"split": pe.split.Holdout()},
        {"split": pe.split.Bootstrap(repeats=3)},
    ],
)
def test_the_whole_share_is_evaluate(options):
    arguments = FRAME, "y", {"nearest": KNeighborsClassifier(1)}
    options = {"metrics": ["roc_auc", "accuracy"], "features": ["x"], **options}
    curve, columns = learning_curve(*arguments, shares=[0.5, 1], **options), ["metric", "estimate", "lower", "upper"]
    expected = pe.evaluate(*arguments, **options).summary()
    assert_frame_equal(curve.filter(share=1).select(columns), expected.select(columns), check_exact=True)
    assert curve["train_estimate"].to_list() == [1] * 4  # a row is its own nearest neighbour


@pytest.mark.parametrize("split", [pe.split.KFold(2), pe.split.Holdout()])
def test_a_failed_share_is_null(split):
    with pytest.warns(UserWarning, match=r"'k at share 0.02' failed in .* so it has no estimate"):
        curve = learning_curve(
            FRAME, "y", {"k": KNeighborsClassifier()}, shares=[0.02, 1], split=split, metrics="brier"
        )
    assert curve["estimate"].is_null().to_list() == [True, False]


def test_a_checkpoint_resumes_and_workers_agree(tmp_path):
    arguments, options = (FRAME, "y", {"m": pe.tree.DecisionTree()}), {"split": pe.split.KFold(2), "shares": [0.5, 1]}
    first = learning_curve(*arguments, **options, checkpoint=tmp_path, jobs=2)
    assert_frame_equal(first, learning_curve(*arguments, **options, checkpoint=tmp_path))
    assert_frame_equal(first, learning_curve(*arguments, **options))
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("shares", [[], [0], [50], 0.5, "half", [float("nan")]])
def test_bad_shares(shares):
    with pytest.raises(InputError, match="above 0 and at most 1"):
        learning_curve(FRAME, "y", {"m": Spy()}, shares=shares)
