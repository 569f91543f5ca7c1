"""Resamples or folds that all agree prove nothing."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polareval as pe
from tests.metrics.test_laws import every_metric

outside = pe.Results.from_predictions
PERFECT = pl.DataFrame({"y": [1] * 12 + [0] * 72}).with_columns(
    s=pl.col("y") * 0.8 + 0.1,
    twin=pl.col("y") * 0.6 + 0.2,
    flat=0.4,
    fold=pl.int_range(84) % 4,
    g=pl.int_range(84) // 3,
)


def wilson(hits, trials, level=0.95):
    return pytest.approx(tuple(stats.binomtest(hits, trials).proportion_ci(level, "wilson")))


def bounds(table):
    return table.select("lower", "upper").row(0)


@pytest.mark.parametrize(
    ("name", "hits", "trials"),
    [
        ("precision", 12, 12),
        ("recall", 12, 12),
        ("specificity", 72, 72),
        ("false_positive_rate", 0, 72),
        ("accuracy", 84, 84),
        ("balanced_accuracy", 12, 12),
    ],
)
def test_a_share_gets_wilsons_interval_on_its_own_rows(name, hits, trials):
    for options in ({}, {"weight": pl.lit(0.1)}):
        alone = pe.intervals.bootstrap(PERFECT, "y", "s", metric=name, threshold=0.5, level=0.9, **options)
        assert bounds(alone) == wilson(hits, trials, 0.9)
        for fold in (None, "fold"):
            table = outside(PERFECT, "y", "s", metrics=name, fold=fold, **options).summary()
            assert bounds(table) == wilson(hits, trials)
            assert "Wilson" in table["method"].item()


@pytest.mark.parametrize(("score", "hits"), [(pl.col("s"), 12), (1 - pl.col("s"), 0)])
def test_an_auc_without_variance(score, hits):
    for interval in (pe.intervals.delong, pe.intervals.bootstrap):
        assert bounds(interval(PERFECT, "y", score)) == wilson(hits, 12)
    for fold in (None, "fold"):
        assert bounds(outside(PERFECT, "y", {"m": score}, metrics="roc_auc", fold=fold).summary()) == wilson(hits, 12)


def test_groups_count_once_and_unequal_weights_count_less():
    assert bounds(pe.intervals.bootstrap(PERFECT, "y", "s", group="g")) == wilson(4, 4)
    assert bounds(outside(PERFECT, "y", "s", metrics="specificity", group="g").summary()) == wilson(24, 24)
    weight = pl.when(pl.int_range(84) < 3).then(3.0).otherwise(1.0)  # 18² / 36 = 9
    assert bounds(pe.intervals.bootstrap(PERFECT, "y", "s", weight=weight)) == wilson(9, 9)


def test_many_rows():
    table = outside(pl.concat([PERFECT] * 600), "y", "s", metrics="precision").summary()
    assert bounds(table) == wilson(7200, 7200)
    assert table["method"].item().endswith("no spread, so Wilson interval")


def test_repeats_add_no_rows():
    split, models = pe.split.KFold(3, repeats=2), {"m": pe.tree.DecisionTree()}
    results = pe.evaluate(PERFECT["y", "s"], "y", models, split=split, metrics="recall", checks=False)
    assert bounds(results.summary()) == wilson(12, 12)


def test_only_the_slice_without_width_changes():
    noisy = PERFECT.with_columns(s=pl.Series(np.random.default_rng(0).random(84)))
    table = pe.intervals.delong(pl.concat([noisy.with_columns(k=1), PERFECT.with_columns(k=None)]), "y", "s", by="k")
    assert bounds(table) == bounds(pe.intervals.delong(noisy, "y", "s"))
    assert bounds(table[1]) == wilson(12, 12)


@every_metric
def test_no_metric_is_certain_of_perfect_predictions(metric, columns):
    label = pl.int_range(60) % 3
    frame = pl.select(label.alias("class"), guess=label, y=label == 1, p=label == 1, s=(label == 1) * 1.0).with_columns(
        pe.metrics.proba({k: (label == k) * 1.0 for k in range(3)}), rate=label + 1
    )
    columns = ("rate", "rate") if "rate" in columns else columns
    _, estimate, lower, upper = pe.intervals.bootstrap(frame, *columns, metric=metric, resamples=20).row(0)
    no_share = metric.builtin in ("ece", "ndcg", "reciprocal_rank", "smape") or (
        "recall" in metric.options and metric.builtin == "precision_at"
    )
    if metric.builtin in ("lift", "net_benefit"):  # the share of positives varies between resamples
        assert lower < estimate < upper
    elif np.isfinite(metric.bounds).all() and not no_share:
        assert metric.bounds[0] <= lower <= estimate <= upper <= metric.bounds[1]
        assert upper - lower > 0.05
    else:
        assert (lower, upper) == (None, None)


def test_a_metric_that_is_no_share_gets_no_bounds():
    own = pe.Metric("own", lambda truth, label: (truth == label).mean(), needs="label", bounds=(0, 1))
    table = outside(PERFECT, "y", "s", metrics=["log_loss", own], fold="fold").summary()
    assert table.select("lower", "upper").rows() == [(None, None)] * 2
    assert table["method"].str.ends_with("; no spread, so no interval").all()


@pytest.mark.parametrize(
    "compare",
    [
        lambda models: pe.compare.delong(PERFECT, "y", models),
        lambda models: pe.compare.bootstrap(PERFECT, "y", models, weight=pl.lit(0.1)),
        lambda models: outside(PERFECT, "y", models, metrics="roc_auc").compare(),
        lambda models: outside(PERFECT, "y", models, metrics="roc_auc", fold="fold").compare(),
    ],
)
def test_a_difference_without_spread(compare):
    unseen = stats.binomtest(0, 12).proportion_ci(method="wilson").high
    same, apart, _ = compare(["s", "twin", "flat"]).rows(named=True)
    assert (same["lower"], same["upper"], same["p_value"]) == pytest.approx((-unseen, unseen, 1))
    assert 0 < apart["lower"] < apart["difference"] < apart["upper"] < 1
    assert apart["p_value"] == pytest.approx(stats.chisquare([6, 0]).pvalue)  # McNemar's score test of 6 in 12
    assert "Wilson" in apart["test"]


def test_scores_alone_get_the_sign_test():
    folds = pl.DataFrame({"a": np.arange(10) / 10 + 0.01, "b": np.arange(10) / 10, "c": -1})
    table = pe.compare.corrected_t(folds, ["a", "b"], test_train_ratio=0.1)
    assert table.select("lower", "upper", "p_value").row(0) == (None, None, stats.binomtest(10, 10).pvalue)
    assert bounds(pe.compare.five_by_two(folds, ["a", "b"])) == (None, None)
    assert bounds(pe.compare.wilcoxon(folds, ["a", "b"])) == (None, None)
    by_chi2 = stats.friedmanchisquare(*folds.head(2)).pvalue
    assert pe.compare.friedman(folds.head(2), folds.columns)["p_value"].to_list() == pytest.approx([by_chi2] * 2)


@pytest.mark.parametrize("rows", [200, 4000])
def test_wilcoxon_on_tied_scores_points_to_the_right_test(rows):
    frame = pl.select(a=pl.repeat(1, rows), b=(pl.int_range(rows) % 7 > 0) * 1)
    with pytest.warns(pe.PolarevalWarning, match="corrected_t"):
        assert bounds(pe.compare.wilcoxon(frame * 5, ["a", "b"])) == (None, None)
    with pytest.raises(pe.InputError, match="mcnemar"):
        pe.compare.wilcoxon(frame, ["a", "b"])
    advised = pe.compare.mcnemar(frame, pl.lit(1), ["a", "b"])
    assert advised["difference"].item() == pytest.approx(1 - frame["b"].mean())
