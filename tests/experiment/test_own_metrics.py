"""Costs that are columns, functions on arrays, and options from the command line."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk
from sklearn.naive_bayes import GaussianNB

import polareval as pe
from tests.learners import Column, scored_rows

FRAME = scored_rows().with_columns(amount=(pl.col("id") * 37 % 101).cast(float), w=1 + pl.col("id") % 3)
LOSS = pe.metrics.get("cost", false_negative="amount", false_positive=20)
MODELS = {name: Column(name) for name in ("good", "poor")}


def slow_cost(frame, cut, score="good", weight=None):
    y, chosen = frame["y"].to_numpy() == 1, frame[score].to_numpy() >= cut
    prices = np.where(y & ~chosen, frame["amount"], 0) + 20 * (~y & chosen)
    return np.average(prices, weights=None if weight is None else frame[weight])


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_cost_column(run, weight):
    for fee in (20, pl.col("amount") * 0 + 20):
        cost = pe.metrics.cost("y", "good", threshold=0.4, false_negative="amount", false_positive=fee, weight=weight)
        assert run(FRAME, cost) == pytest.approx(slow_cost(FRAME, 0.4, weight=weight))


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_cheapest_threshold_by_a_cost_column(weight):
    frame = FRAME.with_columns(pl.col("good").round(2))
    best = pe.curves.best_threshold(frame, "y", "good", metric=LOSS, by="region", weight=weight)
    for region, threshold, value in best.select("region", "threshold", "value").rows():
        rows = frame.filter(region=region)
        costs = {cut: slow_cost(rows, cut, weight=weight) for cut in [np.inf, *rows["good"]]}
        assert value == pytest.approx(min(costs.values())) == costs[threshold]


def test_resampling_a_cost_column_equals_resampling_each_rows_price():
    price = (
        pl.when(pl.col("y") == 1)
        .then((pl.col("good") < 0.5) * pl.col("amount"))
        .otherwise((pl.col("good") >= 0.5) * 20)
    )
    ours = pe.intervals.bootstrap(FRAME, "y", "good", metric=LOSS, threshold=0.5)
    plain = pe.intervals.bootstrap(FRAME.with_columns(price=price, zero=0), "price", "zero", metric="mae")
    assert_frame_equal(ours.drop("metric"), plain.drop("metric"))


@pytest.mark.parametrize("split", [pe.split.Holdout(), pe.split.KFold(2), pe.split.Bootstrap(2, estimator=".632+")])
def test_a_run_carries_the_cost_column(split, tmp_path):
    results = pe.evaluate(FRAME, "y", MODELS, metrics=LOSS, split=split, by="region", final_test=0.2)
    rows = results.predictions.filter(model="good", repeat=0, fold=0)["row"]
    assert results.scores["value"][0] == pytest.approx(slow_cost(FRAME[rows], 0.5))
    loaded = pe.load(results.save(tmp_path))
    assert_frame_equal(loaded.summary("region"), results.summary("region"))
    assert loaded.select().model == "good"
    results.report(tmp_path / "report.html")


def test_a_search_reads_the_costs_as_they_were_before_any_step():
    frame, folds = FRAME.select("y", "good", "amount"), pe.split.KFold(3)
    tuned = pe.tune.Tuned(Column("good"), {"name": ["good"]}, metric=LOSS, split=folds)
    learner = pe.tune.Threshold(tuned, metric=LOSS, split=folds)

    class Shift:
        def fit(self, frame, task):
            assert "amount" in task.features
            return self

        def transform(self, frame):
            return frame.with_columns(1000 - pl.col("amount"))

    cut = pe.models.Pipeline([Shift()], learner).fit(frame, "y").threshold
    assert slow_cost(frame, cut) == min(slow_cost(frame, each) for each in frame["good"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pe.evaluate(FRAME.drop("amount"), "y", MODELS, metrics=LOSS), "cost column 'amount' is not in"),
        (lambda: pe.evaluate(FRAME.with_columns(amount=-1), "y", MODELS, metrics=LOSS), "finite and not negative"),
        (lambda: pe.evaluate(FRAME, "y", MODELS, split=pe.split.KFold(2)).summary(metrics=LOSS), "not carried"),
    ],
)
def test_cost_columns_that_cannot_be_used(call, message):
    with pytest.raises(pe.InputError, match=message):
        call()


TWINS = {
    "roc_auc": (sk.roc_auc_score, "score"),
    "f_score": (sk.f1_score, "label"),
    "brier": (sk.brier_score_loss, "probability"),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_function_on_arrays_equals_its_native_twin(name):
    frame = FRAME.with_columns(y=pl.when(pl.col("y") == 1).then(pl.lit("a")).otherwise(pl.lit("z")))
    own = replace(pe.Metric.from_function("own", TWINS[name][0], needs=TWINS[name][1]), bounds=(0, 1))
    options = {"positive": "a", "weight": "w", "fold": pl.col("id") % 3, "by": "region"}
    results = pe.Results.from_predictions(frame, "y", ["good", "poor"], metrics=[own, name], **options)
    assert_frame_equal(*(results.summary("region", metrics=each).drop("metric") for each in (own, name)))


def test_a_function_on_arrays_in_every_context(run):
    own = pe.Metric.from_function("own", sk.median_absolute_error, needs="value", higher_is_better=False)
    assert run(FRAME, own("amount", "id")) == sk.median_absolute_error(FRAME["amount"], FRAME["id"])


def test_a_function_on_arrays_for_many_classes_a_threshold_and_an_interval():
    penguins = pe.datasets.penguins().drop_nulls().cast({"species": pl.Enum(["Gentoo", "Adelie", "Chinstrap"])})
    own = pe.Metric.from_function("own", sk.log_loss, needs="probability", higher_is_better=False)
    scores = pe.evaluate(
        penguins, "species", {"m": GaussianNB()}, metrics=[own, "log_loss"], split=pe.split.KFold(2)
    ).scores
    assert scores.filter(metric="own")["value"].to_list() == pytest.approx(scores.filter(metric="log_loss")["value"])
    f1, few = pe.Metric.from_function("f1", sk.f1_score, needs="label"), FRAME.head(30)
    assert_frame_equal(*(pe.curves.best_threshold(few, "y", "good", metric=each) for each in (f1, "f_score")))
    both = (pe.intervals.bootstrap(FRAME, "y", "good", metric=m, threshold=0.5, resamples=20) for m in (f1, "f_score"))
    assert_frame_equal(*(table.drop("metric") for table in both))


def test_a_function_that_cannot_serve():
    with pytest.raises(pe.InputError, match="sample_weight="):
        FRAME.select(pe.Metric.from_function("own", sk.max_error, needs="value")("id", "amount", weight="w"))
    with pytest.raises(pe.InputError, match="metric 'own' returns 4 values"):
        FRAME.select(pe.Metric.from_function("own", sk.confusion_matrix, needs="label")("y", "y"))


def test_options_from_the_command_line(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("polareval.spec._output.write_report", lambda results, path: path)
    FRAME.write_csv(tmp_path / "scored.csv")
    command = ["score", "scored.csv", "--truth", "y", "--score", "good", "--out", "out"]
    wanted = ["cost:false_negative=amount, false_positive=20", "f_score:beta=2", "f_score:beta=0.5,alias=half"]
    assert cli(*command, *(f"--metric={metric}" for metric in wanted))[0] == 0
    got = dict(pe.load(tmp_path / "out").summary().select("metric", "estimate").rows())
    f = {beta: sk.fbeta_score(FRAME["y"], FRAME["good"] >= 0.5, beta=beta) for beta in (2, 0.5)}
    assert got == pytest.approx({"cost": slow_cost(FRAME, 0.5), "f_score:beta=2": f[2], "half": f[0.5]})
    code, _, errors = cli(*command, "--metric", "f_score:2")
    assert (code, "NAME:OPTION=VALUE" in errors) == (2, True)
