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


def assert_alike(own, builtin):
    """The same estimates, and about the same intervals by the bootstrap as by the influence."""
    assert own["estimate"].to_list() == pytest.approx(builtin["estimate"].to_list())
    assert (own["upper"] - own["lower"]).to_list() == pytest.approx(
        (builtin["upper"] - builtin["lower"]).to_list(), rel=0.2
    )


@pytest.mark.parametrize("name", TWINS)
def test_a_function_on_arrays_equals_its_native_twin(name):
    frame = FRAME.with_columns(y=pl.when(pl.col("y") == 1).then(pl.lit("a")).otherwise(pl.lit("z")))
    own = replace(pe.Metric.from_function("own", TWINS[name][0], needs=TWINS[name][1]), bounds=(0, 1))
    own = replace(own, higher_is_better=name != "brier")
    options = {"positive": "a", "weight": "w", "fold": pl.col("id") % 3, "by": "region"}
    results = pe.Results.from_predictions(frame, "y", ["good", "poor"], metrics=[own, name], **options)
    assert_frame_equal(*(results.summary("region", metrics=each, pooled=False).drop("metric") for each in (own, name)))
    if name != "roc_auc":  # which only as a built-in is known to count pairs, and so counts them within folds
        assert_alike(*(results.summary("region", metrics=each) for each in (own, name)))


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
    both = (
        pe.intervals.bootstrap(FRAME, "y", "good", metric=m, threshold=0.5, resamples=200)
        for m in (replace(f1, bounds=(0, 1)), "f_score")
    )
    assert_alike(*both)


def test_a_function_that_cannot_serve():
    with pytest.raises(pe.InputError, match="sample_weight="):
        FRAME.select(pe.Metric.from_function("own", sk.max_error, needs="value")("id", "amount", weight="w"))
    with pytest.raises(pe.InputError, match="metric 'own' returns 4 values"):
        FRAME.select(pe.Metric.from_function("own", sk.confusion_matrix, needs="label")("y", "y"))


def test_options_from_the_command_line(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("polareval.spec._output.write_report", lambda results, path, folder: path)
    FRAME.write_csv(tmp_path / "scored.csv")
    command = ["score", "scored.csv", "--truth", "y", "--score", "good", "--out", "out"]
    wanted = ["cost:false_negative=amount, false_positive=20", "f_score:beta=2", "f_score:beta=0.5,alias=half"]
    assert cli(*command, *(f"--metric={metric}" for metric in wanted))[0] == 0
    got = dict(pe.load(tmp_path / "out").summary().select("metric", "estimate").rows())
    f = {beta: sk.fbeta_score(FRAME["y"], FRAME["good"] >= 0.5, beta=beta) for beta in (2, 0.5)}
    assert got == pytest.approx({"cost": slow_cost(FRAME, 0.5), "f_score:beta=2": f[2], "half": f[0.5]})
    code, _, errors = cli(*command, "--metric", "f_score:2")
    assert (code, "NAME:OPTION=VALUE" in errors) == (2, True)


def profit(signed):
    def formula(truth, prediction, positive):
        hits, offers = ((prediction == positive) & (truth == positive)).sum(), (prediction == positive).sum()
        return (100 * (hits.cast(pl.Int64) if signed else hits) - 60 * offers) / truth.len()

    return pe.Metric("profit", formula, needs="label")


def test_a_subtraction_that_wraps_around_is_refused():
    with pytest.raises(pe.InputError, match=r"'profit' subtracts unsigned integers.*cast\(pl.Int64\)"):
        pe.evaluate(FRAME, "y", MODELS, metrics=profit(signed=False))
    offered = FRAME.filter(pl.col("poor") >= 0.5)
    results = pe.Results.from_predictions(FRAME, "y", "poor", metrics=profit(signed=True))
    assert results.summary()["estimate"].item() == pytest.approx((100 * offered["y"].sum() - 60 * len(offered)) / 200)


def test_a_subtraction_that_stays_above_zero_passes():
    wrong = pe.Metric("wrong", lambda y, guess: y.len() - (y == guess).sum(), needs="label", higher_is_better=False)
    results = pe.Results.from_predictions(FRAME, "y", "good", metrics=wrong)
    assert results.summary()["estimate"].item() == ((FRAME["good"] >= 0.5) != (FRAME["y"] == 1)).sum()


@pytest.mark.parametrize(
    ("function", "needs", "higher", "target", "options"),
    [
        (sk.log_loss, "probability", False, "y", {}),
        (sk.log_loss, "probability", False, "w", {}),
        (sk.zero_one_loss, "label", False, "region", {"positive": "n"}),
        (sk.roc_auc_score, "score", True, "y", {}),
        (sk.mean_absolute_error, "value", False, "amount", {"kind": "regression"}),
    ],
)
def test_a_metric_that_points_the_wrong_way_is_pointed_out(function, needs, higher, target, options):
    def run(higher_is_better):
        metric = pe.Metric.from_function("own", function, needs=needs, higher_is_better=higher_is_better)
        pe.evaluate(
            FRAME[target, "good"].sort(target),
            target,
            {"m": pe.models.Baseline()},
            metrics=metric,
            checks=False,
            **options,
        )

    run(higher)
    with pytest.raises(pe.InputError, match=f"the worst model would win. Give it higher_is_better={higher}"):
        run(not higher)


@pytest.mark.parametrize("function", [sk.f1_score, lambda y, guess: 0.5])
def test_a_function_on_arrays_is_sent_to_from_function(function):
    with pytest.raises(pe.InputError, match=r"metric 'own' .*pe\.Metric\.from_function"):
        pe.evaluate(FRAME, "y", MODELS, metrics=pe.Metric("own", function, needs="label"))


def missed(column):
    def formula(truth, prediction):
        return ((truth > prediction) * pl.col(column)).mean()

    return pe.Metric("missed", formula, needs="label", higher_is_better=False, bounds=(0, np.inf))


@pytest.mark.parametrize("options", [{"variance": "rows"}, {"split": pe.split.Holdout()}, {"final_test": 0.2}])
def test_a_metric_of_ones_own_reads_a_carried_column(options, tmp_path):
    same = pe.metrics.get("cost", false_negative="amount", false_positive=0, name="missed")
    own, builtin = (
        pe.evaluate(FRAME, "y", MODELS, metrics=metric, keep="amount", by="region", **options)
        for metric in (missed("amount"), same)
    )
    for by in (None, "region"):
        assert own.summary(by)["estimate"].to_list() == pytest.approx(builtin.summary(by)["estimate"].to_list())
    errors = (each.compare().select(pl.col("difference") / pl.col("statistic")).item() for each in (own, builtin))
    assert next(errors) == pytest.approx(next(errors), rel=0.45)  # the bootstrap of folds always doubles the variance
    assert "missed" in own.report(tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_bootstrap_reads_the_column_too_unless_resampling_uses_its_name():
    frame = FRAME.with_columns(guess=(pl.col("good") >= 0.5).cast(int), group="amount", zero=0)
    frame = frame.with_columns(price=(pl.col("y") > pl.col("guess")) * pl.col("amount"))
    ours = pe.intervals.bootstrap(frame, "y", "guess", metric=missed("amount"))
    plain = pe.Metric("mean", lambda truth, _: truth.mean(), needs="value", bounds=missed("amount").bounds)
    assert ours.row(0)[-3:] == pytest.approx(pe.intervals.bootstrap(frame, "price", "zero", metric=plain).row(0)[-3:])
    with pytest.raises(pe.InputError, match=r"reads the column 'group'.*Rename"):
        pe.intervals.bootstrap(frame, "y", "guess", metric=missed("group"))
