"""A learner or step of the user's own is handled as its author meant, or refused."""

import threading
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

import polareval as pe
from polareval.models import Pipeline
from tests.learners import Column, scored_rows

FRAME = scored_rows().select("y", "good", "poor")
NOISE = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), ["a", "b"]).with_columns(y=np.arange(400) % 2)
FOLDS = pe.split.KFold(3)
GOOD = pl.col("good")


def estimate(frame, learner, metric="roc_auc", **options):
    results = pe.evaluate(frame, "y", {"m": learner}, **{"split": FOLDS, "metrics": metric, **options})
    return results.summary()["estimate"].item()


@dataclass
class Own:
    """A step or learner that learns nothing and applies a function to the frame."""

    change: object

    def fit(self, frame, task):
        return self

    def transform(self, frame):
        return self.change(frame)

    predict = transform


def own_model(proba):
    return Own(lambda frame: frame.with_columns(prediction=(GOOD > 0.5).cast(int), proba=proba))


class Peeking:
    seen: ClassVar[list] = []

    def fit(self, frame, task):
        return self

    def predict(self, frame):
        self.seen.append(frame)
        return pl.DataFrame({"prediction": np.zeros(len(frame), int)})


WRAPPERS = {
    "bare": lambda learner: learner,
    "pipeline": lambda learner: Pipeline([], learner),
    "tuned": lambda learner: pe.tune.Tuned(
        Pipeline([pe.models.Impute()], learner), {"steps.0.numeric": ["mean"]}, split=FOLDS, metric="accuracy"
    ),
    "threshold": lambda learner: pe.tune.Threshold(learner, split=FOLDS),
    "code": pe.multiclass.OneVsRest,
    "ensemble": pe.balance.BalancedEnsemble,
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_rows_to_predict_have_no_answers(wrap):
    Peeking.seen.clear()
    frame = FRAME.with_columns(w=1 + pl.col("y"))
    estimate(frame, wrap(Peeking()), "accuracy", weight="w", final_test=0.2)
    if (model := wrap(Peeking()).fit(frame, pe.Task("y", weight="w"))).__class__ is not Peeking:
        assert model.predict(frame)["y", "w"].equals(frame["y", "w"])
    assert len(Peeking.seen) >= 4
    for rows in Peeking.seen:
        assert rows.schema == frame.schema
        assert rows["y"].count() == rows["w"].count() == 0


def test_the_columns_behind_a_computed_target_are_null_too():
    Peeking.seen.clear()
    target = (pl.col("y") > 0).cast(int).alias("event")
    pe.evaluate(FRAME, target, {"m": Peeking()}, split=FOLDS, metrics="accuracy")
    assert {rows["y"].count() + rows["event"].count() for rows in Peeking.seen} == {0}


def test_a_step_that_reads_the_target_finds_nothing_in_noise():
    step = Own(lambda frame: frame.with_columns(mean=pl.col("y").mean().over(pl.col("a").round(2)).fill_null(0.5)))
    assert estimate(NOISE, Pipeline([step], LogisticRegression())) == pytest.approx(0.5, abs=0.08)


REORDERING = {
    "sort": lambda frame: frame.sort("good"),
    "sort and change one": lambda frame: frame.sort("poor").with_columns(GOOD * 2),
    "through pandas": lambda frame: pl.from_pandas(frame.to_pandas().sort_values("good")),
    "lazy": lambda frame: frame.lazy().reverse(),
}


@pytest.mark.parametrize("change", REORDERING.values(), ids=REORDERING)
def test_a_step_that_reorders_is_put_back_in_order(change):
    assert estimate(FRAME, Pipeline([Own(change)], GaussianNB())) == pytest.approx(estimate(FRAME, GaussianNB()))


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_model_that_reorders_is_put_back_in_order(wrap):
    sorting = Own(lambda frame: Column("good").predict(frame.sort("poor")))
    metrics = ["roc_auc", "accuracy"]
    results = pe.evaluate(FRAME, "y", {"m": wrap(sorting)}, split=pe.split.Holdout(), metrics=metrics)
    tested = FRAME[results.predictions["row"]]
    assert results.scores["value"][0] == pytest.approx(roc_auc_score(tested["y"], tested["good"]))


def test_a_step_that_reorders_and_changes_every_feature_is_refused():
    step = Own(lambda frame: frame.sort("good").with_columns(pl.col("good", "poor") * 2))
    with pytest.raises(pe.InputError, match=r"Own\.transform returns the rows in another order"):
        estimate(FRAME, Pipeline([step], GaussianNB()))


def test_a_model_that_returns_its_outputs_alone_must_not_sort():
    def alone(change):
        return Own(lambda frame: Column("good").predict(change(frame)).select("prediction", "proba"))

    assert estimate(FRAME, alone(lambda frame: frame)) == estimate(FRAME, Column("good"))
    noise = alone(lambda frame: frame.with_columns(good=np.random.default_rng(0).random(len(frame))))
    assert estimate(FRAME, noise) == pytest.approx(0.5, abs=0.15)
    with pytest.raises(pe.InputError, match=r"Own\.predict sorts the rows"):
        estimate(FRAME, alone(lambda frame: frame.sort("poor")))


def test_a_flipped_flag_is_not_taken_for_another_order():
    frame = pl.DataFrame({"flag": [True, True, False, False] * 6}).with_columns(y=pl.col("flag").cast(int))
    model = Pipeline([Own(lambda rows: rows.with_columns(~pl.col("flag")))], LogisticRegression()).fit(frame, "y")
    assert model.model.estimator.coef_[0, 0] < 0
    assert model.predict(frame)["prediction"].to_list() == frame["y"].to_list()


def test_a_step_may_leave_out_training_rows_but_no_others():
    with pytest.raises(pe.InputError, match=r"made \d+ rows of \d+ rows to predict"):
        estimate(FRAME, Pipeline([Own(lambda frame: frame.filter(GOOD > 0.2))], GaussianNB()))
    outliers = Own(lambda frame: frame.filter(pl.col("y").is_null() | (GOOD > 0.1)))
    assert estimate(FRAME, Pipeline([outliers], GaussianNB())) > 0.85


class InPlace:
    """Its fit changes it, as scikit-learn's estimators' does."""

    def __init__(self):
        self.lock, self.rows = threading.Lock(), {}

    def fit(self, frame, task):
        self.rows.update(zip(frame[task.features[0]], frame[task.target], strict=True))
        self.model = pe.models.Sklearn(GaussianNB()).fit(frame, task)
        return self

    def predict(self, frame):
        outputs = self.model.predict(frame)
        known = [
            self.rows.get(x, guess)
            for x, guess in zip(frame[self.model.features[0]], outputs["prediction"], strict=True)
        ]
        return outputs.with_columns(prediction=pl.Series(known)).drop("proba" if self.labels_only else [])

    labels_only = False


def test_each_fit_starts_from_a_fresh_copy():
    three = NOISE.with_columns(y=np.arange(400) % 3).with_columns(pl.col("a") + pl.col("y"))
    learner, wrap = InPlace(), pe.multiclass.OneVsRest
    assert estimate(three, wrap(learner), "accuracy") == estimate(three, wrap(GaussianNB()), "accuracy")
    learner.labels_only = True
    assert estimate(NOISE, learner, "accuracy") == estimate(NOISE, GaussianNB(), "accuracy")
    assert not learner.rows


MALFORMED = {
    "float": (GOOD, "is Float64, but must be a struct with a field per class"),
    "list": (pl.concat_list(1 - GOOD, GOOD), "is List.*a struct with a field per class"),
    "no positive": (pl.struct(**{"0": 1 - GOOD}), "has only the field '0'"),
    "text": (pl.struct(**{"0": pl.lit("a"), "1": GOOD}), "must hold numbers"),
    "infinite": (pl.struct(**{"0": -GOOD / 0, "1": GOOD / 0}), "infinite value"),
    "per cent": (pl.struct(**{"0": 100 - 100 * GOOD, "1": 100 * GOOD}), "no probability.*has_probabilities"),
    "no distribution": (pl.struct(**{"0": GOOD, "1": GOOD}), "adds up to"),
    "other names": (pl.struct(no=1 - GOOD, yes=GOOD), "Name its fields '0' and '1'"),
}


@pytest.mark.parametrize(("proba", "message"), MALFORMED.values(), ids=MALFORMED)
@pytest.mark.parametrize("wrap", ["bare", "threshold", "code", "ensemble"])
def test_a_malformed_proba_fails_the_fit(proba, message, wrap):
    with pytest.raises(pe.InputError, match=message):
        estimate(FRAME, WRAPPERS[wrap](own_model(proba)))


def test_valid_short_cuts_keep_working():
    want = estimate(FRAME, Column("good"))
    assert estimate(FRAME, own_model(pl.struct(**{"1": GOOD}))) == want
    margins = own_model(pl.struct(**{"0": -10 * GOOD, "1": 10 * GOOD}))
    margins.has_probabilities = False
    assert estimate(FRAME, margins) == want


@pytest.mark.parametrize("wrap", ["bare", "code", "ensemble"])
def test_predicted_labels_are_read_in_any_type_and_must_be_classes(wrap):
    want = estimate(FRAME, Column("good"), "accuracy")
    for dtype in (pl.Boolean, pl.Float32, pl.Int8):
        model = Own(lambda frame, dtype=dtype: frame.with_columns(prediction=(GOOD >= 0.5).cast(dtype)))
        assert estimate(FRAME, WRAPPERS[wrap](model), "accuracy") == want
    with pytest.raises(pe.InputError, match="not a class of the target"):
        estimate(FRAME, WRAPPERS[wrap](Own(lambda frame: frame.with_columns(prediction=GOOD))), "accuracy")


def test_a_fit_that_returns_nothing():
    class Forgetful:
        def fit(self, frame, task):
            pass

    with pytest.raises(pe.InputError, match=r"Forgetful\.fit returned NoneType"):
        estimate(FRAME, Forgetful())
