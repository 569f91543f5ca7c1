"""The laws of estimates and verdicts, over schemes, metrics and routes."""

import os
import warnings
from contextlib import contextmanager
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import special, stats

import polareval as pe
from polareval import split
from tests.learners import Column

get, outside = pe.metrics.get, pe.Results.from_predictions
quick = settings(max_examples=12, deadline=None)
SEEDS = st.integers(0, 2**32 - 1)
SCHEMES = st.sampled_from(
    [
        split.KFold(2),
        split.KFold(7),
        split.KFold(4, repeats=2),
        split.KFold(5, stratify=False),
        split.KFold(3, group="g"),
        split.Holdout(),
        split.Holdout(repeats=3),
        split.Bootstrap(4),
        split.TimeOrdered(3, order_by="id"),
        split.LeaveOneOut(group="g"),
    ]
)
METRICS = st.sampled_from(
    ["roc_auc", "average_precision", "accuracy", "balanced_accuracy", "f_score", "log_loss", "ks"]
)
ROUTES = st.sampled_from(["held", "weights", "groups", "folds", "streamed", "items", "items with holes"])
RANKING = ["roc_auc", "gini", "average_precision", "ks", "lift", get("recall_at", specificity=0.8)]


@contextmanager
def quietly():
    with warnings.catch_warnings(action="ignore", category=pe.PolarevalWarning):
        yield


def rows(seed, size=90, skills=(1.5, 1.1, 0.6, 0.0)):
    rng = np.random.default_rng(seed)
    y = (rng.random(size) < rng.uniform(0.3, 0.5)).astype(int)
    scores = {f"m{n}": special.expit(rng.normal(size=size) + skill * (y - 0.5)) for n, skill in enumerate(skills)}
    known = {"id": np.arange(size), "g": rng.integers(0, 9, size), "w": rng.uniform(0.5, 2, size)}
    return pl.DataFrame({"y": y, **scores, **known, "fold": rng.integers(0, 4, size)})


def by_route(route, frame, metric):
    models = [name for name in frame.columns if name.startswith("m")]
    if route.startswith("items"):
        graded = frame.unpivot(models, index=["id", "y"], variable_name="model")
        graded = graded.with_columns(right=(pl.col("value") >= 0.5) == (pl.col("y") == 1))
        graded = graded if route == "items" else graded.filter(pl.int_range(pl.len()) % 7 > 0)
        return pe.Results.from_scores(graded, "right", model="model", item="id")
    options = {"weights": {"weight": "w"}, "groups": {"group": "g"}, "folds": {"fold": "fold"}}.get(route, {})
    with mock.patch.dict(os.environ, POLAREVAL_MAX_HELD="0"), quietly():
        return outside(frame.lazy() if route == "streamed" else frame, "y", models, metrics=metric, **options)


def by_scheme(scheme, frame, metrics, **more):
    models = {name: Column(name) for name in frame.columns if name.startswith("m")} | more
    with quietly():
        return pe.evaluate(frame, "y", models, split=scheme, metrics=metrics, checks=False)


RESULTS = st.one_of(
    st.builds(by_route, ROUTES, st.builds(rows, SEEDS), METRICS),
    st.builds(by_scheme, SCHEMES, st.builds(rows, SEEDS), METRICS),
)


@settings(quick, max_examples=25)
@given(SEEDS, SCHEMES, st.integers(40, 90))
def test_a_constant_model_scores_chance_and_a_perfect_one_perfectly(seed, scheme, size):
    frame = rows(seed, size, ()).with_columns(m=pl.col("y") * 1.0)
    chance = {"roc_auc": 0.5, "gini": 0, "ks": 0, "balanced_accuracy": 0.5, "kappa": 0, "youden": 0}
    results = by_scheme(scheme, frame, [*chance, "average_precision", "f_score"], prior=pe.models.Baseline())
    summary = results.summary().drop_nulls("estimate")
    assert summary.filter(model="m")["estimate"].to_list() == pytest.approx([1] * 8)
    assert dict(
        summary.filter(pl.col("metric").is_in(chance), model="prior")["metric", "estimate"].rows()
    ) == pytest.approx(chance)


@quick
@given(st.integers(3, 12), st.integers(3, 12))
def test_the_baseline_scores_chance_under_leave_one_out(positives, negatives):
    frame = pl.DataFrame({"y": [1] * positives + [0] * negatives})
    results = by_scheme(split.LeaveOneOut(), frame, ["balanced_accuracy", "accuracy"], prior=pe.models.Baseline())
    assert results.summary()["estimate"].to_list() == pytest.approx([0.5, max(positives, negatives) / len(frame)])


@quick
@given(SEEDS, st.integers(2, 12), st.sampled_from([None, "w"]))
def test_the_cut_into_folds_does_not_change_a_fixed_models_estimate(seed, folds, weight):
    frame = rows(seed, 300, (1.5,))
    cut = np.random.default_rng(seed + 1).choice(folds, 300, p=np.arange(1, folds + 1) / sum(range(folds + 1)))
    metrics = ["roc_auc", "average_precision", "ece", "f_score", "mcc", "log_loss", get("precision_at", k=20)]
    whole, parted = (
        outside(frame, "y", "m0", metrics=metrics, weight=weight, fold=fold).summary()
        for fold in (None, pl.lit(pl.Series(cut)))
    )
    assert parted["estimate"][1:].to_list() == pytest.approx(whole["estimate"][1:].to_list())
    assert whole["lower"][0] < parted["estimate"][0] < whole["upper"][0]


@quick
@given(SEEDS, st.sampled_from([200, 1000, 5000]), st.floats(-3, 3), st.floats(0.2, 5), st.integers(1, 3))
def test_a_model_does_not_lose_to_itself_when_some_folds_are_stretched(seed, size, shift, stretch, folds):
    frame = rows(seed, size, (1.5,)).with_columns(pl.col("m0").log())
    frame = frame.with_columns(m1=pl.when(pl.col("fold") < folds).then(pl.col("m0") * stretch + shift).otherwise("m0"))
    results = outside(frame, "y", ["m0", "m1"], metrics=RANKING, fold="fold")
    assert all(len(results.select(metric).tied) == 2 for metric in results.metrics)
    assert results.compare("roc_auc")["difference"].item() == 0


@settings(quick, max_examples=40)
@given(RESULTS, st.sampled_from([0.5, 0.8, 0.95, 0.99]))
def test_intervals_ties_and_ranks_agree_with_the_tests(results, level):
    pairs = results.compare(level=level)
    for p, suffix in (("p_value", ""), ("p_adjusted", "_adjusted")):
        excludes = (pl.col(f"lower{suffix}") > 0) | (pl.col(f"upper{suffix}") < 0)
        assert pairs.select((excludes == (pl.col(p) < 1 - level)).all()).item()
    assert pairs["lower_adjusted"].count() == pairs["p_value"].count() > 0
    selection, ranking = results.select(alpha=1 - level), results.ranking(level=level)
    shown = pairs.filter(pl.col("p_adjusted") < 1 - level)
    beaten = {*shown.filter(a=selection.model)["b"], *shown.filter(b=selection.model)["a"]}
    assert set(selection.tied) == set(results.models) - beaten
    assert beaten <= set(ranking.filter(pl.col("rank_lower") > 1)["model"])
    estimates = dict(results.summary()["model", "estimate"].rows())
    assert pairs["difference"].to_list() == pytest.approx(
        [estimates[a] - estimates[b] for a, b in pairs["a", "b"].rows()]
    )
    assert dict(ranking["model", "estimate"].rows()) == estimates


@quick
@given(
    SEEDS, st.sampled_from(["held", "streamed", "items"]), st.sampled_from(["accuracy", "recall"]), st.integers(10, 200)
)
def test_right_or_wrong_outcomes_get_the_exact_test(seed, route, metric, size):
    frame = rows(seed, size, (2, 0.5))
    assume(frame["y"].n_unique() == 2)
    results = by_route(route, frame, metric)
    counted = frame.filter(y=1) if metric == "recall" and route != "items" else frame
    a, b = ((counted[name] >= 0.5) == (counted["y"] == 1) for name in ("m0", "m1"))
    wins, losses = (a & ~b).sum(), (b & ~a).sum()
    want = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    assert results.compare()["p_value"].item() == pytest.approx(want)
    wilson = stats.binomtest(a.sum(), len(a)).proportion_ci(method="wilson")
    assert results.summary()["lower", "upper"].row(0) == pytest.approx(tuple(wilson))


@quick
@given(SEEDS, st.sampled_from([None, pl.lit(3.0)]))
def test_two_aucs_keep_delongs_p_value(seed, weight):
    frame = rows(seed, skills=(1.5, 0.7)).with_columns(pl.col("m1").round(1))
    y = frame["y"].to_numpy() == 1
    a, b = (np.sign(np.subtract.outer(score[y], score[~y])) / 2 for score in frame["m0", "m1"].to_numpy().T)
    error = np.hypot(stats.sem((a - b).mean(axis=0)), stats.sem((a - b).mean(axis=1)))
    pair = outside(frame, "y", ["m0", "m1"], metrics="roc_auc", weight=weight).compare()
    assert pair["p_value"].item() == pytest.approx(2 * stats.norm.sf(abs((a - b).mean()) / error))


@settings(quick, max_examples=30)
@given(SEEDS, ROUTES, METRICS)
def test_only_a_certain_value_has_an_interval_of_no_width(seed, route, metric):
    frame = rows(seed, skills=(1,)).with_columns(m1=pl.col("y") * 1.0, m2=0.3, m3=1.0 - pl.col("y"))
    results = by_route(route, frame, metric)
    narrow = results.summary().filter(pl.col("upper") - pl.col("lower") < 1e-6)
    certain = metric in ("roc_auc", "ks") and not route.startswith("items")
    assert narrow["model"].to_list() == ["m2"] * certain
    assert results.compare().filter(pl.col("upper") - pl.col("lower") < 1e-6).is_empty()


class FailsWithout(Column):
    """It fails where the row 0 is not among those that it is trained on."""

    def fit(self, frame, task):
        if 0 not in frame["id"] or frame["id"].max() < 50:
            raise RuntimeError("out of cheese")
        return self


@quick
@given(SEEDS, SCHEMES, METRICS, st.booleans())
def test_a_model_with_a_failed_fit_has_no_estimates(seed, scheme, metric, pooled):
    with quietly():
        models = {"fails": FailsWithout("m0"), "works": Column("m1")}
        results = pe.evaluate(rows(seed), "y", models, split=scheme, metrics=metric, checks=False, keep=pl.col("w") > 1)
    assume(results.fits["error"].count())
    tables = [results.summary(by, pooled=pooled) for by in (None, "w")] + [results.ranking()]
    for table in tables:
        assert set(table.filter(model="fails")["estimate", "lower", "upper"].rows()) == {(None, None, None)}
    assert results.compare(pooled=pooled)["difference", "lower", "p_value"].row(0) == (None, None, None)
    assert results.rows_needed(0.1)["rows"].item() is None
