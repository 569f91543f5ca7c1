"""One declaration makes a metric work everywhere, and a tuned route equals its formula."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polareval as pe
from polareval._core.columns import ratio
from polareval._core.random import Stream
from polareval._measuring._metric import DECLARED
from polareval._measuring._registry import BUILTINS, builtin
from polareval._measuring.forms.expressions import on_counts, on_means, on_thresholds
from polareval._measuring.forms.forms import OnCounts, OnMeans, OnThresholds
from tests.resampling import drawn_counts, on_counts_of

RNG = np.random.default_rng(0)
Y = RNG.random(120) < 0.4
FRAME = pl.DataFrame({"y": Y, "a": RNG.random(120) * 0.7 + 0.3 * Y, "b": RNG.random(120), "w": RNG.random(120)})
FRAME = FRAME.with_columns(pl.col("a", "b").round(1), part=pl.int_range(120) % 2)
SLOW = {
    "trial_npv": lambda y, s: np.mean(~y[s < 0.5]),
    "trial_ks": lambda y, s: max(abs(np.mean(s[y] >= cut) - np.mean(s[~y] >= cut)) for cut in set(s)),
    "trial_norm": lambda y, s: np.mean(np.abs(y - s) ** 3) ** 0.5,
}


def largest_gap(sweep):
    return ratio(
        (sweep.tp * sweep.negatives - sweep.fp * sweep.positives).abs().max(), sweep.positives * sweep.negatives
    )


def miss(rows, power, positive=None):
    return [(rows.is_positive("truth", positive).cast(pl.Float64) - rows["score"].float()).abs() ** power]


@pytest.fixture(autouse=True)
def trials():
    @builtin("label", (0, 1), OnCounts(lambda c: ratio(c.tn, c.tn + c.fn), trials="predicted_negatives"))
    def trial_npv(truth, prediction, *, positive=None, threshold=None, weight=None, missing="raise"):
        return on_counts(trial_npv, truth, prediction, positive, threshold, weight, missing)

    @builtin("score", (0, 1), OnThresholds(largest_gap, trials="classes"))
    def trial_ks(truth, score, *, positive=None, weight=None, missing="raise"):
        return on_thresholds(trial_ks, truth, score, positive, weight, missing)

    @builtin("probability", (0, math.inf), OnMeans(miss, pl.Expr.sqrt), higher_is_better=False)
    def trial_norm(truth, score, *, power=3, positive=None, weight=None, missing="raise"):
        return on_means(trial_norm, truth, score, weight, missing, positive=positive, power=power)

    yield
    for name in SLOW:
        del BUILTINS[name], DECLARED[name]


def slow(name, frame, model):
    return SLOW[name](frame["y"].to_numpy(), frame[model].to_numpy())


def slow_resamples(name, model):
    counts = drawn_counts(Stream.of(0, "resample"), 120, range(50)).astype(int)
    return np.array([slow(name, FRAME[np.repeat(np.arange(120), times)], model) for times in counts.T])


@pytest.mark.parametrize("name", SLOW)
def test_a_declared_metric_has_values_intervals_and_tests(name):
    metric = pe.metrics.get(name, threshold=0.5) if name == "trial_npv" else pe.metrics.get(name)
    assert FRAME.select(metric("y", "a")).item() == pytest.approx(slow(name, FRAME, "a"))
    a, b = slow_resamples(name, "a"), slow_resamples(name, "b")
    pair = pe.compare.bootstrap(FRAME, "y", ["a", "b"], metric=metric, resamples=50)
    difference, error = slow(name, FRAME, "a") - slow(name, FRAME, "b"), math.sqrt(120 / 119) * np.std(a - b, ddof=1)
    assert pair["difference"].item() == pytest.approx(difference)
    if name != "trial_ks":  # which, without an influence, also allows for its bias
        assert pair["statistic"].item() == pytest.approx(difference / error)
    assert 0 < pair["statistic"].item() / (difference / error) <= 1 + 1e-9


@pytest.mark.parametrize("name", SLOW)
def test_a_declared_metric_works_in_results_and_slices(name):
    results = pe.Results.from_predictions(FRAME, "y", ["a", "b"], metrics=name, by="part")
    for row in results.summary(by="part").iter_rows(named=True):
        assert row["estimate"] == pytest.approx(slow(name, FRAME.filter(part=row["part"]), row["model"]))
        assert row["lower"] < row["estimate"] < row["upper"]
    pair = results.compare().row(0, named=True)
    assert pair["test"] == ("bootstrap" if name == "trial_ks" else "paired_t")
    assert pair["difference"] == pytest.approx(slow(name, FRAME, pair["a"]) - slow(name, FRAME, pair["b"]))


def test_a_declared_label_metric_chooses_a_threshold_and_counts_its_own_trials():
    scores = FRAME["b"].to_numpy()
    values = {cut: np.mean(~Y[scores < cut]) for cut in [math.inf, *sorted(set(scores))[:0:-1]]}
    best = pe.curves.best_threshold(FRAME, "y", "b", metric="trial_npv")
    assert best.select("threshold", "value").row(0) == pytest.approx(max(values.items(), key=lambda item: item[1]))
    flawless = pe.intervals.bootstrap(FRAME, "y", "y", metric="trial_npv")
    negatives = int((~Y).sum())
    assert flawless["lower"].item() == pytest.approx(
        stats.binomtest(negatives, negatives).proportion_ci(method="wilson").low
    )


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "break_even", "gini", "ks"])
def test_a_tuned_route_equals_its_formula(name, weight, monkeypatch):
    metric = pe.metrics.get(name)
    # Groups of a few rows have ties, and some have one class.
    frame = FRAME.with_columns(few=pl.int_range(120) // 3)
    table = frame.head(8).select(truth="y", **{"0": "a"}, weight=weight or pl.lit(1.0))

    def numbers():
        value = metric("y", "a", weight=weight)
        wholes = [
            part.select(value).item() for part in (frame, frame.filter("y"), frame.filter(y=False), frame.clear())
        ]
        groups = frame.group_by("few", maintain_order=True).agg(value)[name]
        resampled = on_counts_of(table, metric, np.arange(8), drawn_counts(Stream(0), 8, range(60)))
        return np.array([*wholes, *groups, *resampled], dtype=float)

    tuned = numbers()
    monkeypatch.setitem(DECLARED, name, replace(DECLARED[name], form=replace(metric.form, tuned=None)))
    assert numbers() == pytest.approx(tuned, abs=1e-12, nan_ok=True)
