import pickle
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polareval as pe
from polareval._running._fingerprint import fingerprint
from polareval._running._race import shown_worse
from polareval.errors import InputError
from polareval.spec._between import Between
from polareval.split import Bootstrap, Holdout, KFold, TimeOrdered
from polareval.tune import Tuned
from polareval.tune._sampling import sampled
from tests.learners import Column, scored_rows

FRAME = scored_rows(600).with_columns(w=1 + pl.col("id") % 3, fold=pl.col("id") % 6)
NAMES = {"name": ["poor", "good", "close"]}


@dataclass(frozen=True)
class Fragile(Column):
    def predict(self, frame):
        if self.name == "y_copy" and 5 in frame["id"]:
            raise RuntimeError("out of cheese")
        return super().predict(frame)


def test_draws_follow_their_distributions_and_keep_their_types():
    space = {"a": stats.loguniform(0.01, 10), "b": stats.randint(2, 5), "c": ["x", None], "d": Between(1, 4, log=True)}
    drawn = pl.DataFrame(sampled(space, 1000, 0))
    assert stats.kstest(drawn["a"], space["a"].cdf).pvalue > 0.01
    assert drawn.dtypes == [pl.Float64, pl.Int64, pl.String, pl.Int64]
    assert set(drawn["b"]) == {2, 3, 4}
    assert stats.chisquare(np.bincount(drawn["d"])[1:], 1000 * np.diff(np.log(range(1, 6))) / np.log(5)).pvalue > 0.01


def test_draws_are_distinct_and_a_small_space_is_tried_whole():
    assert pl.DataFrame(sampled(dict.fromkeys("abcdef", range(10**9)), 50, 0)).n_unique() == 50
    assert pl.DataFrame(sampled({"a": range(5), "b": [1, 2, 2]}, 9, 0)).n_unique() == 9
    assert sampled({"a": [3, 1, 3]}, 9, 0) == [{"a": 3}, {"a": 1}]
    assert sampled({"a": stats.randint(1, 3)}, 9, 0) == [{"a": 1}, {"a": 2}]


def test_the_seed_alone_decides_the_draws():
    tuned = Tuned(pe.tree.DecisionTree(), {"max_depth": stats.randint(1, 99)}, candidates=4)
    before = fingerprint(tuned)
    tuned.grid["max_depth"].rvs()
    copy = pickle.loads(pickle.dumps(tuned))
    assert fingerprint(copy) == before
    assert sampled(copy.grid, 4, 0) == sampled(tuned.grid, 4, 0) != sampled(tuned.grid, 4, 1)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (stats.uniform(), {}, "candidates=20"),
        (stats.loguniform(0, 1), {"candidates": 2}, "finite number"),
        (stats.loguniform, {"candidates": 2}, "cannot be drawn"),
        ([1], {"candidates": 0}, "at least 1"),
        ([1], {"race": "yes"}, "True or False"),
    ],
)
def test_a_search_that_cannot_run_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        Tuned(Column("good"), {"name": values}, **options)


def test_the_drop_is_a_t_test_against_the_leader_in_a_model_of_settings_and_folds():
    merits = np.random.default_rng(0).normal(size=(40, 4))
    best = merits.mean(axis=1).argmax()
    design = np.hstack([np.delete(np.eye(40), best, 1).repeat(4, axis=0), np.tile(np.eye(4), (40, 1))])
    effects, squares, rank, _ = np.linalg.lstsq(design, merits.ravel())
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / (160 - rank))
    p = stats.t.cdf(effects / errors, 160 - rank)[:39]
    assert shown_worse(merits, 0).tolist() == np.insert(p < 0.1, best, False).tolist()
    assert not shown_worse(np.ones((3, 5)), 0).any()


@pytest.mark.parametrize(
    ("split", "options"),
    [
        (KFold(6, group="g"), {"metric": "roc_auc"}),
        (KFold(3, repeats=2), {"metric": "brier", "rule": "one_se"}),
        (TimeOrdered(6, order_by="id"), {"metric": "brier"}),
        (Bootstrap(repeats=6), {"metric": pe.metrics.get("cost", false_negative="w")}),
    ],
)
def test_a_race_drops_the_poor_and_keeps_the_grids_numbers_for_the_rest(split, options):
    task = pe.Task("y", weight="w")
    full, raced = (Tuned(Column("good"), NAMES, split=split, race=r, **options).fit(FRAME, task) for r in (False, True))
    assert full.trials["folds"].to_list() == [6, 6, 6]
    assert 2 <= raced.trials["folds"][0] < 6
    assert raced.chosen == full.chosen
    finished = raced.trials["folds"] == 6
    assert raced.trials.filter(finished)["estimate"].to_list() == pytest.approx(
        full.trials.filter(finished)["estimate"]
    )


def test_a_dropped_setting_cannot_win_by_its_easy_folds():
    miss = pl.when(pl.col("fold") < 3).then(0.1).otherwise(0.6)
    frame = FRAME.with_columns(good=(pl.col("y") - miss).abs(), poor=(pl.col("y") - 0.2).abs())
    options = {"metric": "brier", "split": pe.split.Predefined("fold"), "race": True}
    model = Tuned(Column("good"), {"name": ["poor", "good"]}, **options).fit(frame, "y")
    assert model.trials["estimate"].to_list() == pytest.approx([0.04, 0.185])
    assert (model.trials["folds"].to_list(), model.chosen) == ([2, 6], {"name": "good"})
    assert pe.charts.tuning(model.trials).data["_end"].to_list() == ["dropped early", "all folds"]


def test_those_that_lost_to_a_leader_that_fails_are_back_in():
    options = {"metric": "brier", "split": pe.split.Predefined("fold"), "race": True}
    tuned = Tuned(Fragile("good"), {"name": ["y_copy", "poor", "good", "absent"]}, **options)
    with pytest.warns(UserWarning, match="failed in 1 of"):
        model = tuned.fit(FRAME.with_columns(y_copy=pl.col("y") * 1.0), "y")
    assert model.chosen == {"name": "good"}
    assert model.trials["folds"].to_list()[2:] == [6, 1]
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        Tuned(Column("good"), {"name": ["absent", "gone"]}, **options).fit(FRAME, "y")


def test_one_hold_out_cannot_be_raced():
    with pytest.warns(UserWarning, match="no candidate is dropped"):
        model = Tuned(Column("good"), NAMES, split=Holdout(0.3), race=True).fit(FRAME, "y")
    assert model.trials["folds"].to_list() == [1, 1, 1]
