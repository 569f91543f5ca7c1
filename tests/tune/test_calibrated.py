import json
import pickle
from dataclasses import dataclass
from itertools import pairwise

import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn.calibration import CalibratedClassifierCV, _sigmoid_calibration
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import polareval as pe
from polareval.tune import Calibrated, Threshold
from tests.learners import Column, Spy, scored_rows

METHODS = ["sigmoid", "isotonic"]
FRAME = scored_rows()
ROWS = FRAME.select("y", "good", "poor", fold=pl.col("id") % 3, w=1.0 + pl.col("id") % 4)
X, Y = ROWS["good", "poor"].to_numpy(), ROWS["y"].to_numpy()
FOLDS, THEIR_FOLDS = pe.split.Predefined("fold"), PredefinedSplit(ROWS["fold"])


def shares(model, frame):
    return model.predict(frame)["proba"].struct.unnest().to_numpy()


@pytest.mark.parametrize(("method", "key"), [("sigmoid", "platt_on_logit"), ("isotonic", "isotonic")])
@pytest.mark.parametrize("name", ["two_class", "hpc_VF", "diabetes_plas"])
def test_the_maps_equal_the_reference(reference, name, method, key):
    case = json.loads((reference / "methods.json").read_text(encoding="utf-8"))["recalibration"][name]
    columns, values = case["columns"], case["values"]
    score = 1 / (1 + (5 - 0.04 * pl.col("plas")).exp()) if name == "diabetes_plas" else pl.col(columns["score"])
    truth = (pl.col(columns["truth"]) == columns["positive"]).cast(pl.Int64)
    rows = pl.read_csv(reference / case["file"], infer_schema_length=None).select(y=truth, p=score)
    model = Calibrated(Column("p"), method=method).fit(rows, "y")
    assert shares(model, pl.DataFrame({"p": values["grid"]}))[:, 1] == pytest.approx(values[key]["at_grid"], abs=1e-6)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("estimator", "method"),
    [(RidgeClassifier(), "sigmoid"), (RidgeClassifier(), "isotonic"), (GaussianNB(), "isotonic")],
)
def test_two_classes_equal_scikit_learn(estimator, method, weight):
    theirs = CalibratedClassifierCV(estimator, method=method, cv=THEIR_FOLDS, ensemble=False)
    theirs.fit(X, Y, sample_weight=None if weight is None else ROWS[weight].to_numpy())
    task = pe.Task("y", features=["good", "poor"], weight=weight)
    model = Calibrated(pe.models.Pipeline([], estimator), method=method, split=FOLDS).fit(ROWS, task)
    assert model.has_probabilities
    assert shares(model, ROWS) == pytest.approx(theirs.predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("positive", [None, "no", "yes"])
def test_the_sigmoid_is_fitted_on_the_logit_of_out_of_fold_scores(positive):
    held = cross_val_predict(GaussianNB(), X, Y, cv=THEIR_FOLDS, method="predict_proba")[:, 1]
    a, b = _sigmoid_calibration(logit(held), Y)
    want = expit(-a * logit(GaussianNB().fit(X, Y).predict_proba(X)[:, 1]) - b)
    rows = ROWS.drop("w").with_columns(pl.col("y").replace_strict({0: "no", 1: "yes"}))
    model = Calibrated(GaussianNB(), split=FOLDS).fit(rows, pe.Task("y", positive=positive))
    assert shares(model, rows)[:, 1] == pytest.approx(want, abs=1e-6)


@pytest.mark.parametrize("positive", [None, 2])
def test_three_classes_equal_scikit_learn(positive):
    rows = ROWS.drop("w").with_columns(y=pl.col("y") + (FRAME["close"] > 0.7))
    theirs = CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=THEIR_FOLDS, ensemble=False).fit(X, rows["y"])
    model = Calibrated(GaussianNB(), method="isotonic", split=FOLDS).fit(rows, pe.Task("y", positive=positive))
    assert shares(model, rows) == pytest.approx(theirs.predict_proba(X), abs=1e-9)


def test_neither_repeats_nor_small_weights_change_the_map():
    want = shares(Calibrated(Column("good")).fit(ROWS, "y"), ROWS)
    repeated = Calibrated(Column("good"), split=pe.split.KFold(3, repeats=2)).fit(ROWS, "y")
    light = Calibrated(Column("good")).fit(ROWS, pe.Task("y", weight=pl.col("w") * 0 + 0.001))
    assert shares(repeated, ROWS) == pytest.approx(want, abs=1e-7)
    assert shares(light, ROWS) == pytest.approx(want, abs=1e-7)


def inner_folds(task):
    Spy.seen.clear()
    Calibrated(Spy("good")).fit(FRAME, task)
    ids = [set(ids) for _, ids, _ in Spy.seen[1:]]
    kinds = [kind for kind, _, _ in Spy.seen[1:]]
    return [(ids[i], ids[i + 1]) for i, kind in enumerate(kinds) if kind == "fit"]


def test_the_inner_folds_respect_groups_and_time():
    grouped, ordered = inner_folds(pe.Task("y", group="g")), inner_folds(pe.Task("y", order_by="id"))
    assert len(grouped) == len(ordered) == 5
    assert all({i // 5 for i in train}.isdisjoint(i // 5 for i in test) for train, test in grouped)
    assert all(max(train) < min(test) for train, test in ordered)


def test_bootstrap_copies_stay_on_one_side():
    Spy.seen.clear()
    pe.evaluate(FRAME, "y", {"m": Calibrated(Spy("good"))}, split=pe.split.Bootstrap(repeats=2), metrics="brier")
    steps = [(kind, set(ids)) for kind, ids, _ in Spy.seen]
    pairs = [(a, b) for (first, a), (second, b) in pairwise(steps) if (first, second) == ("fit", "predict")]
    assert len(pairs) == 10
    assert all(train.isdisjoint(test) for train, test in pairs)


def test_perfect_separation_gives_platts_targets():
    rows = pl.DataFrame({"y": [0] * 18 + [1] * 8}).with_columns(p=pl.col("y") * 1.0)
    model = Calibrated(Column("p")).fit(rows, "y")
    assert shares(model, pl.DataFrame({"p": [0.0, 1.0]}))[:, 1] == pytest.approx([1 / 20, 9 / 10], abs=1e-6)


def test_scores_of_0_and_1_do_not_flatten_the_others():
    levels = {0.0: 2, 0.25: 25, 0.75: 75, 1.0: 98}
    rows = pl.DataFrame([{"p": p, "y": int(i < hits)} for p, hits in levels.items() for i in range(100)])
    got = shares(Calibrated(Column("p")).fit(rows, "y"), pl.DataFrame({"p": list(levels)}))[:, 1]
    assert got == pytest.approx([0.02, 0.25, 0.75, 0.98], abs=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_score_becomes_the_prior(method):
    rows = ROWS.with_columns(good=0.9)
    got = shares(Calibrated(Column("good"), method=method).fit(rows, "y"), rows)[:, 1]
    assert got == pytest.approx(Y.mean(), abs=0.002)


@dataclass(frozen=True)
class Margins(Column):
    has_probabilities = False

    def predict(self, frame):
        margin = 50 * (pl.col(self.name) - 0.5)
        return frame.with_columns(prediction=(margin > 0).cast(pl.Int64), proba=pl.struct(**{"1": margin}))


def test_unbounded_scores_are_calibrated_and_cut_as_they_are():
    margins = 50 * (X[:, 0] - 0.5)
    a, b = _sigmoid_calibration(margins, Y)
    model = Calibrated(Margins("good")).fit(ROWS, "y")
    assert shares(model, ROWS)[:, 1] == pytest.approx(expit(-a * margins - b), abs=1e-6)
    cut = Threshold(Margins("good"), metric="precision").fit(ROWS, "y")
    assert cut.threshold == pytest.approx(margins.max())
    assert cut.with_threshold(-3).predict(ROWS)["prediction"].to_list() == (margins >= -3).tolist()


@pytest.mark.parametrize("group", [None, "pair"])
def test_a_class_of_one_row_or_group_is_not_calibrated(group):
    rare = 1 if group is None else 2
    rows = FRAME.select("good", y=(pl.col("id") < rare).cast(pl.Int64), pair=pl.col("id") // 2)
    task = pe.Task("y", features=["good"], group=group)
    with pytest.warns(UserWarning, match="left as they are"):
        model = Calibrated(LogisticRegression()).fit(rows, task)
    assert shares(model, rows) == pytest.approx(shares(model.model, rows))
    with pytest.warns(UserWarning, match="share of the training rows"):
        model = Calibrated(RidgeClassifier()).fit(rows, task)
    assert shares(model, rows)[:, 1] == pytest.approx(rare / 200)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("learner", [LogisticRegression(), RidgeClassifier(), pe.tree.DecisionTree()])
def test_a_rare_third_class_stays_rare(learner, method):
    rows = FRAME.select("good", y=pl.when(pl.col("id") == 0).then(2).otherwise("y"))
    with pytest.warns(UserWarning, match="scores of 2 are"):
        got = shares(Calibrated(learner, method=method).fit(rows, "y"), rows)
    assert got.sum(axis=1) == pytest.approx(1)
    assert got[:, 2].mean() < 0.02


def test_calibration_undoes_the_shift_of_balancing():
    rows = FRAME.filter((pl.col("y") == 0) | (pl.col("id") % 4 == 0)).select("y", "good")
    balanced = pe.models.Pipeline([pe.balance.Reweight()], LogisticRegression())
    assert shares(balanced.fit(rows, "y"), rows)[:, 1].mean() > rows["y"].mean() + 0.15
    model = pickle.loads(pickle.dumps(Calibrated(balanced).fit(rows, "y")))
    assert shares(model, rows)[:, 1].mean() == pytest.approx(rows["y"].mean(), abs=0.02)
    assert model.predict(rows.clear()).is_empty()


def test_what_cannot_be_calibrated_says_so():
    with pytest.raises(pe.InputError, match=r"pe\.tune\.Calibrated"):
        pe.evaluate(ROWS, "y", {"m": RidgeClassifier()}, metrics="brier")
    with pytest.raises(pe.InputError, match="isotonic"):
        Calibrated(GaussianNB(), method="platt")
    with pytest.raises(pe.InputError, match="needs classes"):
        Calibrated(pe.models.Baseline()).fit(ROWS, pe.Task("good", kind="regression"))
    with pytest.warns(UserWarning, match=r"Threshold\(Calibrated"):
        assert (
            Calibrated(Threshold(Column("good"), split=FOLDS), split=pe.split.KFold(2)).fit(ROWS, "y").threshold == 0.5
        )
