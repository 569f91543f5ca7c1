"""A form's influence is the slope of the metric's own expression in each row's weight."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import polareval as pe
from polareval._inference._sample import Sample
from polareval._measuring.forms.expressions import options_of
from tests.metrics.test_laws import every_metric

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "class": RNG.integers(0, 3, 40),
        "guess": RNG.integers(0, 3, 40),
        "s": RNG.integers(1, 9, 40) / 9,
        "weight": RNG.random(40) + 0.1,
    }
).with_columns(
    pe.metrics.proba({0: pl.col("s") / 2, 1: 0.75 - pl.col("s") / 2, 2: pl.lit(0.25)}),
    y=pl.col("class") == 1,
    p=pl.col("guess") == 1,
    rate=pl.col("guess") + 0.5,
)
WITHOUT = {"ks", "break_even", "lift", "recall_at", "precision_at", "specificity_at", "ece", "median_absolute_error"}
WITHOUT |= {"ndcg", "reciprocal_rank", "calibration_slope"}


@every_metric
def test_influence_is_the_slope_in_a_rows_weight(metric, columns):
    table = FRAME.select("weight", truth=columns[0], **{"0": columns[1]}, group=pl.int_range(40))
    sample = Sample(table, 1, None)
    statistic = metric.form.statistic(sample.outputs(metric), options_of(metric, None))
    influence = statistic.influence(sample.units_of(*statistic.strata()).sizes)
    if metric.builtin in WITHOUT or {"max_fpr", "ordinal"} & set(metric.options):
        assert influence is None
        return

    def value(weights):
        return (
            table.with_columns(pl.col("weight") * weights).select(metric("truth", "0", weight="weight")).item()
            or np.nan
        )

    assert influence.values.item() == pytest.approx(value(np.ones(40)), nan_ok=True)
    if not np.isnan(influence.values.item()):
        slopes = [(value(1 + step) - value(1 - step)) / 2e-4 for step in np.eye(40)[::5] * 1e-4]
        assert influence.column(0)[::5] == pytest.approx(slopes, abs=1e-7)


@pytest.mark.parametrize("positives", [2, 10, 24, 25, 70])
@pytest.mark.parametrize(
    "levels", [[-np.inf, -1.5, -0.0, 0.0, 0.25, np.inf], np.arange(9, dtype=np.uint8), np.float32([0.1, 0.2, 0.7])]
)
def test_ties_count_half_whether_the_positives_are_few_or_many(positives, levels):
    rng, y = np.random.default_rng(positives), np.arange(100) < positives
    scores = {name: rng.choice(levels, 100) for name in "ab"}
    signs = [s[y, None] > s[~y] for s in scores.values()], [s[y, None] == s[~y] for s in scores.values()]
    credit = np.array(signs[0]) + np.array(signs[1]) / 2
    gap = credit[0] - credit[1]
    error = np.sqrt(gap.mean(axis=1).var(ddof=1) / positives + gap.mean(axis=0).var(ddof=1) / (100 - positives))
    results = pe.Results.from_predictions(pl.DataFrame({"y": y, **scores}), "y", ["a", "b"], metrics="roc_auc")
    assert results.summary()["estimate"].to_list() == pytest.approx(credit.mean(axis=(1, 2)).tolist())
    assert results.compare()["p_value"].item() == pytest.approx(2 * stats.norm.sf(abs(gap.mean()) / error))


def test_an_auc_under_folds_counts_the_pairs_within_each():
    rng = np.random.default_rng(1)
    frame = pl.DataFrame(
        {"y": rng.random(90) < 0.4, "s": rng.random(90).round(1), "fold": rng.choice(3, 90, p=[0.6, 0.3, 0.1])}
    )
    y, score, fold = (frame[name].to_numpy() for name in frame.columns)
    credit, same = np.sign(np.subtract.outer(score[y], score[~y])) / 2 + 0.5, np.equal.outer(fold[y], fold[~y])
    summary = pe.Results.from_predictions(frame, "y", "s", fold="fold", metrics=["roc_auc", "gini"]).summary()
    assert summary["estimate"].to_list() == pytest.approx([credit[same].mean(), 2 * credit[same].mean() - 1])


def test_a_loss_has_its_interval_on_the_log_scale_with_the_degrees_of_its_influence():
    errors = np.random.default_rng(2).standard_t(5, 50)
    frame, squares = pl.DataFrame({"y": errors, "guess": 0.0}), errors**2
    influence = (squares - squares.mean()) ** 2
    degrees = 2 * influence.sum() ** 2 / ((influence - influence.mean()) ** 2).sum()
    want = np.exp(stats.t.interval(0.95, degrees, np.log(squares.mean()), stats.sem(squares) / squares.mean()))
    summary = pe.Results.from_predictions(frame, "y", "guess", kind="regression", metrics="mse").summary()
    assert 2 < degrees < 49
    assert summary["lower", "upper"].row(0) == pytest.approx(want)


def test_repeats_show_how_much_the_variance_must_grow():
    from sklearn.naive_bayes import GaussianNB

    rng = np.random.default_rng(3)
    x = rng.normal(size=(120, 2))
    frame = pl.DataFrame(x).with_columns(y=rng.random(120) < special.expit(2 * x[:, 0]))
    models = {"bayes": GaussianNB(), "prior": pe.models.Baseline()}
    results = pe.evaluate(frame, "y", models, split=pe.split.KFold(4, repeats=3), metrics="brier")
    losses = results.predictions.sort("model", "repeat", "row").select((pl.col("truth") - pl.col("score")) ** 2)
    gaps = np.subtract(*losses.to_numpy().reshape(2, 3, 120))
    influence = (gaps - gaps.mean(axis=1, keepdims=True)) / 120
    v, w = (influence.mean(axis=0) ** 2).sum(), influence.var(axis=0, ddof=1).sum()
    difference, statistic = results.compare()["difference", "statistic"].row(0)
    assert 0 < 3 * w < v
    assert (difference / statistic) ** 2 == pytest.approx((v + 3 * w) * 120 / 119)


def test_holms_intervals_take_the_level_of_their_step():
    rng = np.random.default_rng(4)
    y = np.arange(400) % 2
    frame = pl.DataFrame(
        {name: rng.normal(size=400) + skill * y for name, skill in zip("abc", (1.5, 0.8, 0.75), strict=True)}
    )
    pairs = (
        pe.Results.from_predictions(frame.with_columns(y=y), "y", frame.columns, metrics="roc_auc")
        .compare()
        .sort("p_value")
    )
    assert (pairs["p_adjusted"] < 0.05).to_list() == [True, True, False]
    widths = (pairs["upper_adjusted"] - pairs["difference"]) * pairs["statistic"] / pairs["difference"]
    assert widths.to_list() == pytest.approx(stats.norm.isf(0.025 / np.array([3, 2, 1])))
