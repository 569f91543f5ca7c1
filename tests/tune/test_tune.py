import json
import pickle
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polareval as pe
from polareval import split
from polareval.tune import Threshold, Tuned, grid, span
from tests.learners import Column, Spy, scored_rows

FRAME = scored_rows()
SMALL = FRAME.select("y", "good", "poor", fold=pl.col("id") % 3)


@dataclass(frozen=True)
class Knobs(Column):
    a: float = 0
    b: float = 0
    c: float = 0


def test_span_and_a_full_grid():
    values = span(0, 0.2, 0.05)
    assert values == [0, 0.05, 0.1, 0.15, 0.2]
    assert [type(value) for value in span(5, 1, -2)] == [int] * 3
    trials = Tuned(Knobs("good"), dict.fromkeys("abc", values), split=split.KFold(2)).fit(FRAME, "y").trials
    assert trials.columns == ["a", "b", "c", "metric", "estimate", "lower", "upper", "folds"]
    assert len(trials) == trials.n_unique(["a", "b", "c"]) == 125


def test_equals_grid_search():
    values = {"n_neighbors": [1, 5, 25], "metric": ["euclidean", "cosine"]}
    ours = Tuned(KNeighborsClassifier(), values, split=split.Predefined("fold")).fit(SMALL, "y")
    theirs = GridSearchCV(KNeighborsClassifier(), values, scoring="roc_auc", cv=PredefinedSplit(SMALL["fold"]))
    pairs = SMALL.group_by("fold").agg(pl.col("y").sum() * (1 - pl.col("y")).sum()).sort("fold")["y"]
    theirs.fit(SMALL["good", "poor"].to_numpy(), SMALL["y"])
    assert ours.params == theirs.best_params_
    folds = [theirs.cv_results_[f"split{number}_test_score"] for number in range(len(pairs))]
    assert sorted(ours.trials["estimate"]) == pytest.approx(sorted(np.average(folds, axis=0, weights=pairs)))
    shares = pickle.loads(pickle.dumps(ours)).predict(SMALL)["proba"].struct.unnest().to_numpy()
    assert shares == pytest.approx(theirs.predict_proba(SMALL["good", "poor"].to_numpy()))


def test_names_and_paths():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    assert [m[-1].tol for m in grid(pipeline, tol=[2, 3]).values()] == [2, 3]
    assert not grid(pipeline, **{"standardscaler.with_mean": [False]})["standardscaler.with_mean=False"][0].with_mean
    wrapped = Threshold(pe.models.Sklearn(LogisticRegression()))
    assert grid(wrapped, tol=[2])["tol=2"].learner.estimator.tol == 2
    assert grid(wrapped, **{"learner.tol": [2]})["learner.tol=2"].learner.estimator.tol == 2
    assert pipeline[-1].tol == 1e-4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Tuned(LogisticRegression(), {"max_itre": [1]}), "Did you mean 'max_iter'.*'solver'"),
        (lambda: grid(Knobs("good"), d=[1]), "Choose from 'name', 'a', 'b' and 'c'"),
        (lambda: Tuned(LogisticRegression(), {"tol": 1}), "list of values"),
        (lambda: Tuned(LogisticRegression(), {}), "empty"),
        (lambda: span(0, 1, -0.1), "does not lead"),
        (lambda: Threshold(LogisticRegression(), metric="roc_auc"), "cannot choose a threshold"),
        (lambda: Threshold(Column("good")).fit(FRAME, "region"), "positive class is unknown"),
    ],
)
def test_errors(build, message):
    with pytest.raises(pe.InputError, match=message):
        build()


def test_threshold_is_best_for_the_metric_and_evaluate_keeps_it():
    metric = pe.metrics.get("cost", false_negative=5)
    model = Threshold(Column("good"), metric=metric).fit(FRAME, "y")
    y, score = FRAME["y"].to_numpy(), FRAME["good"].to_numpy()
    assert model.threshold == min(
        sorted(score)[::-1], key=lambda cut: (5 * y * (score < cut) + (1 - y) * (score >= cut)).sum()
    )
    assert model.predict(FRAME)["prediction"].to_list() == (score >= model.threshold).tolist()
    results = pe.evaluate(FRAME, "y", {"m": Threshold(Column("good"), metric=metric)}, split=split.Holdout())
    cut = json.loads(results.fits["params"].item())["threshold"]
    trained = FRAME.filter(~pl.col("id").is_in(results.predictions["row"].implode()))
    assert cut == pe.curves.best_threshold(trained, "y", "good", metric=metric)["threshold"].item() != model.threshold
    assert results.predictions.select((pl.col("prediction") == (pl.col("score") >= cut)).all()).item()


@pytest.mark.parametrize("inner", [None, split.Holdout(), split.Bootstrap(2)])
@pytest.mark.parametrize("outer", [split.KFold(2, group="g"), split.Bootstrap(2), split.TimeOrdered(2, order_by="id")])
def test_nothing_leaks_across_an_inner_split(outer, inner):
    Spy.seen.clear()
    learner = Threshold(Tuned(Spy("good"), {"knob": [1]}, split=inner, metric="accuracy"), split=split.KFold(2))
    results = pe.evaluate(FRAME, "y", {"m": learner}, split=outer)
    steps, unit = list(Spy.seen), (lambda row: row // 5) if outer.group else int
    for _, tested in (
        results.predictions.group_by("repeat", "fold", maintain_order=True)
        .agg(pl.struct("row"))
        .select("fold", "row")
        .rows()
    ):
        outer_rows = {row["row"] for row in tested}
        while (step := steps.pop(0))[0] == "fit" or set(step[1]) != outer_rows:
            kind, rows, _ = step
            assert not outer_rows & set(rows)
            if kind == "fit":
                trained = rows
            else:
                assert not set(map(unit, trained)) & set(map(unit, rows))
                assert not isinstance(outer, split.TimeOrdered) or max(trained) < min(rows)
    assert not steps


def test_on_noise_the_nested_estimate_is_at_chance():
    rng = np.random.default_rng(0)
    nested, flat = [], []
    for _ in range(10):
        frame = pl.DataFrame(rng.random((150, 50))).with_columns(y=rng.integers(0, 2, 150))
        learner = Tuned(Column(""), {"name": frame.columns[:50]}, split=split.KFold(2))
        nested.append(pe.evaluate(frame, "y", {"m": learner}, split=split.KFold(3)).summary()["estimate"][0])
        flat.append(learner.fit(frame, "y").trials["estimate"].max())
    assert np.mean(nested) == pytest.approx(0.5, abs=0.05)
    assert np.mean(flat) > 0.58


@pytest.mark.parametrize("labels", [["a", "b", "c"], [0, 1, 2]])
@pytest.mark.parametrize("metric", [None, "roc_auc", pe.metrics.get("top_k_accuracy")])
def test_a_class_with_one_row_does_not_break_a_search(labels, metric):
    frame = SMALL.drop("fold").with_columns(y=pl.Series(labels).gather([2, *SMALL["y"][1:]]))
    models = {
        "plain": KNeighborsClassifier(5),
        "tuned": Tuned(KNeighborsClassifier(), {"n_neighbors": [5]}, metric=metric),
    }
    summary = pe.evaluate(frame, "y", models, split=split.KFold(3), metrics="balanced_accuracy").summary()
    assert summary["estimate"].n_unique() == 1
    assert summary["estimate"].count() == 2


def test_one_positive_row_leaves_nothing_to_choose_by():
    frame = SMALL.drop("fold").with_columns(y=pl.int_range(pl.len()) == 0)
    with pytest.warns(pe.PolarevalWarning, match="too few training rows"):
        model = Threshold(Tuned(LogisticRegression(), {"tol": [0.1, 0.2]})).fit(frame, "y")
    assert model.params == {"tol": 0.1, "threshold": 0.5}


def test_candidates_that_print_alike_are_all_tried():
    tuned = Tuned(make_pipeline(KNeighborsClassifier()), {"weights": [TerseWeights(0), TerseWeights(1)]})
    assert tuned.fit(SMALL, "y").trials["estimate"].n_unique() == 2


@dataclass(repr=False)
class TerseWeights:
    power: int

    def __call__(self, distances):
        return (distances + 0.01) ** -self.power

    def __repr__(self):
        return "weights"


def test_an_argument_that_a_candidate_would_lose_is_refused():
    class Hiding:
        def __init__(self, depth=1, rate=1):
            self._depth, self.rate = depth, rate

        def fit(self, frame, task):
            return self

    assert grid(Hiding(), rate=[2])["rate=2"].rate == 2
    with pytest.raises(pe.InputError, match="does not keep its argument 'depth'"):
        grid(Hiding(depth=5), rate=[2])


def test_a_threshold_is_the_best_of_those_that_meet_the_bounds():
    y, score = FRAME["y"].to_numpy(), FRAME["good"].to_numpy()
    allowed = [cut for cut in score if (score[y == 1] >= cut).mean() >= 0.9]
    learner = Threshold(Column("good"), metric="precision", subject_to={"recall": (0.9, None)})
    assert learner.fit(FRAME, "y").threshold == max(allowed, key=lambda cut: (y[score >= cut].mean(), cut))


def test_bounds_that_cannot_be_met_are_an_error():
    learner = Threshold(Column("poor"), subject_to={"recall": (0.99, None), "precision": (0.99, None)})
    with pytest.raises(pe.InputError, match="no threshold meets subject_to"):
        learner.fit(FRAME, "y")
    with pytest.raises(pe.InputError, match="too few training rows"):
        learner.fit(FRAME.with_columns(y=(pl.col("id") == 0).cast(pl.Int64)), "y")
    with pytest.raises(pe.InputError, match="recal"):
        Threshold(Column("poor"), subject_to={"recal": (0.9, None)})
