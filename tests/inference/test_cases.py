"""Inputs on which an estimate, an interval or a verdict is easily wrong."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

import polareval as pe
from tests.learners import Column, scored_rows

outside, BASELINE = pe.Results.from_predictions, {"prior": pe.models.Baseline()}


def items(**scores):
    rows = [
        (model, item, score) for model, own in scores.items() for item, score in enumerate(own) if score is not None
    ]
    return pe.Results.from_scores(
        pl.DataFrame(rows, ["model", "item", "score"], orient="row"), "score", model="model", item="item"
    )


def estimates(results, by=None, **options):
    return results.summary(by, **options)["estimate"].to_list()


def test_equal_nearest_neighbours_are_seldom_called_different():
    from benchmarks.calibration.panel import trial

    for scheme in ("5-fold x 3", "leave-one-out, accuracy"):
        assert np.mean([trial("5 nearest neighbours", scheme, seed)[1][0] for seed in range(80)]) <= 0.075


def test_among_many_models_of_noise_a_win_is_seldom_claimed():
    noise = (np.random.default_rng(seed).normal(size=(30, 200)) for seed in range(60))
    verdicts = [items(**{f"m{n}": own for n, own in enumerate(scores)}).select().reason for scores in noise]
    assert sum("29 other models are too close to call" not in verdict for verdict in verdicts) <= 4


@pytest.mark.parametrize(("sizes", "chance"), [((196, 4), 0.5), ((60, 60, 3, 2), 0.25), ((15, 15), 0.5)])
@pytest.mark.parametrize("split", [None, pe.split.Bootstrap(20)])
def test_the_baseline_scores_chance_with_rare_classes(sizes, chance, split):
    frame = pl.DataFrame({"y": np.repeat(np.arange(len(sizes)), sizes)})
    results = pe.evaluate(frame, "y", BASELINE, split=split, metrics=["balanced_accuracy", "roc_auc"])
    assert estimates(results) == pytest.approx([chance, 0.5])


def test_groups_of_one_class_get_fewer_folds_unless_k_is_given():
    frame = scored_rows(120).with_columns(g=pl.col("id") // 10, y=(pl.col("id") < 40).cast(int))
    results = pe.evaluate(frame, "y", {"m": Column("good")}, split=pe.split.KFold(group="g"), checks=False)
    assert results.predictions.group_by("fold").agg(pl.col("truth").n_unique())["truth"].to_list() == [2] * 4
    assert pe.split.KFold(group="g").assign(frame, "y")["fold"].n_unique() == 4
    with pytest.warns(pe.PolarevalWarning, match="folds with no other class"):
        results = pe.evaluate(
            frame, "y", {"m": Column("good")}, split=pe.split.KFold(6, group="g", stratify=False, seed=1), checks=False
        )
    assert results.fits["fold"].n_unique() == 6


def test_r2_on_thirty_rows_is_that_of_all_the_predictions():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.normal(size=30)}).with_columns(y=pl.col("x") + 0.7 * rng.normal(size=30))
    results = pe.evaluate(frame, "y", {"line": LinearRegression()}, kind="regression", metrics="r2")
    assert estimates(results) == pytest.approx([sk.r2_score(*results.predictions["truth", "prediction"])])
    assert estimates(results, pooled=False) == pytest.approx([results.scores["value"].mean()])


def test_a_search_whose_folds_score_on_other_scales_is_ranked_within_them(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.normal(size=400), "z": rng.normal(size=400)})
    frame = frame.with_columns(y=pl.col("x") + rng.normal(size=400) > 1)
    models = {
        "plain": LogisticRegression(),
        "tuned": pe.tune.Tuned(LogisticRegression(), {"C": [1e-3, 1, 100]}, metric="roc_auc"),
    }
    results = pe.evaluate(frame, "y", models, metrics="average_precision")
    plain, tuned = estimates(results)
    assert sk.average_precision_score(*results.predictions.filter(model="tuned")["truth", "score"]) < plain - 0.04
    assert tuned == pytest.approx(plain, abs=0.015)
    assert ["ranked within each fold" in method for method in results.summary()["method"]] == [False, True]
    assert "on another scale in each round" in results.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_small_folds_do_not_outvote_a_large_one():
    frame = pl.DataFrame({"fold": np.repeat(range(4), [1000, 10, 10, 10]), "y": np.arange(1030) % 2})
    frame = frame.with_columns(guess=pl.when(fold=0).then(1 - pl.col("y")).otherwise("y"))
    assert estimates(outside(frame, "y", "guess", fold="fold", metrics="accuracy")) == pytest.approx([30 / 1030])


def test_metrics_that_small_samples_bias_are_taken_on_all_the_rows():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"p": rng.random(500), "noise": rng.random(500), "fold": np.arange(500) % 10})
    frame = frame.with_columns(y=pl.col("p") > rng.random(500))
    ece, _, _, ks = estimates(outside(frame, "y", ["p", "noise"], fold="fold", metrics=["ece", "ks"]))
    bins = frame.group_by((pl.col("p") * 10).floor().alias("bin")).agg((pl.col("y") - pl.col("p")).sum().abs())
    assert ece == pytest.approx(bins["y"].sum() / 500)
    assert ks == pytest.approx(stats.ks_2samp(*(part["noise"] for part in frame.partition_by("y"))).statistic)


def test_a_small_slice_has_the_r2_of_its_rows():
    frame = scored_rows(200).with_columns(part=pl.col("id") // 40, fold=pl.col("id") % 10)
    results = outside(frame, "good", "close", kind="regression", metrics="r2", fold="fold", by="part")
    assert estimates(results, "part") == pytest.approx(
        [sk.r2_score(*own["good", "close"]) for own in frame.partition_by("part")]
    )


def test_under_leave_one_out_noise_does_not_beat_the_baseline_and_rows_are_not_ranked():
    frame = pl.DataFrame({"y": [0, 1] * 15, "x": np.random.default_rng(0).normal(size=30)})
    models, split = {**BASELINE, "logistic": LogisticRegression()}, pe.split.LeaveOneOut()
    results = pe.evaluate(frame, "y", models, split=split)
    assert estimates(results)[:2] == [0.5, 0.5]
    assert "prior" in results.select().tied
    assert set(results.fits["train_rows", "test_rows"].rows()) == {(29, 1)}
    for ask in (
        lambda: pe.evaluate(frame, "y", models, split=split, metrics="roc_auc"),
        lambda: results.summary(metrics="average_precision"),
        lambda: outside(frame.with_row_index(), "y", "x", fold="index", metrics="ks"),
    ):
        with pytest.raises(pe.InputError, match="no fold tests two classes"):
            ask()


def test_items_of_0_or_1_get_the_exact_test():
    assert items(a=[1] * 60 + [0] * 40, b=[1] * 56 + [0] * 44).compare()["p_value"].item() == 0.125


@pytest.mark.parametrize(("trails", "tied"), [((2.15, 20), ["best"]), ((2.4, 1.8), ["best", "a", "b"])])
def test_ties_and_ranks_come_from_the_same_tests(trails, tied):
    wobbles = np.tile([1.0, -1.0], 100), np.tile([1.0, 1.0, -1.0, -1.0], 50)
    a, b = (own - t * stats.sem(own) for own, t in zip(wobbles, trails, strict=True))
    results = items(best=np.zeros(200), a=a, b=b)
    assert results.select().tied == tied
    assert set(results.ranking().filter(rank_lower=1)["model"]) == set(tied)


def test_mcnemars_interval_agrees_with_its_test():
    for wins, losses in ((20, 9), (21, 9), (6, 0), (5, 0), (0, 0), (0, 200)):
        right = np.arange(200)
        frame = pl.DataFrame(
            {"y": 1, "a": (right >= losses) * 1, "b": ((right < losses) | (right >= wins + losses)) * 1}
        )
        difference, lower, upper, p = pe.compare.mcnemar(frame, "y", ["a", "b"])[
            "difference", "lower", "upper", "p_value"
        ].row(0)
        assert p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1)
        assert -1 <= lower <= difference <= upper <= 1
        assert (lower > 0 or upper < 0) == (p < 0.05)


def test_wilcoxon_refuses_right_and_wrong_answers():
    with pytest.raises(pe.InputError, match="mcnemar"):
        pe.compare.wilcoxon(pl.DataFrame({"a": [1] * 100, "b": [1] * 70 + [0] * 30}), ["a", "b"])


def test_a_model_that_skips_hard_items_has_one_estimate():
    ease = np.random.default_rng(0).normal(size=(3, 200)) * [[1], [0.1], [0.1]]
    picky = [own if easy > 0 else None for own, easy in zip(ease[0] + ease[1], ease[0], strict=True)]
    results = items(strong=ease[0] + 0.5, weak=ease[0] + ease[2] + 0.3, picky=picky)
    summary = results.summary()
    assert summary["estimate"].to_list() == pytest.approx(ease[0].mean() + np.array([0.5, 0.3, 0]), abs=0.03)
    assert summary["plain_mean"][2] == pytest.approx(np.mean([own for own in picky if own is not None]))
    assert_frame_equal(results.ranking()["model", "estimate", "lower"], summary["model", "estimate", "lower"])
    assert results.compare()["difference"][1] == pytest.approx(summary["estimate"][0] - summary["estimate"][2])


def test_models_that_share_no_item_are_compared_through_a_third():
    noise = np.random.default_rng(0).normal(size=(2, 100))
    results = items(a=[*noise[0, :50] + 1, *[None] * 50], b=noise[1], c=[*[None] * 50, *noise[0, 50:] - 2])
    pair = results.compare().filter(a="a", b="c").row(0, named=True)
    gaps = (noise[0] - noise[1]).reshape(2, 50)
    assert pair["difference"] == pytest.approx(3 + gaps[0].mean() - gaps[1].mean())
    assert pair["difference"] / pair["statistic"] == pytest.approx(np.hypot(*stats.sem(gaps, axis=1)), rel=0.02)
    assert "c" not in results.select().tied


def test_an_adjusted_mean_stays_one_that_the_model_could_have():
    rng = np.random.default_rng(0)
    scores = {name: [None] * 3200 for name in "abcd"}
    for item in range(3200):
        first = item % 3  # a chain, in which each model mostly beats the next
        won = rng.random() < 0.9
        scores["abcd"[first]][item], scores["abcd"[first + 1]][item] = int(won), 1 - won
    summary = items(**scores).summary()
    for name, estimate in summary["model", "estimate"].rows():
        assert scores[name].count(1) / 3200 <= estimate <= 1 - scores[name].count(0) / 3200
    assert summary["estimate"].is_sorted(descending=True)


def test_a_constant_score_has_an_auc_of_one_half_for_certain():
    summary = outside(scored_rows().with_columns(s=0.3), "y", "s", metrics="roc_auc").summary()
    assert summary["estimate", "lower", "upper"].row(0) == (0.5, 0.5, 0.5)


def test_one_false_alarm_hardly_changes_an_interval():
    frame = pl.select(
        y=pl.int_range(40_000) < 160, never=0.1, once=pl.when(pl.int_range(40_000) == 999).then(0.9).otherwise(0.1)
    )
    never, once = outside(frame, "y", ["never", "once"], metrics="balanced_accuracy").summary()["lower", "upper"].rows()
    assert never == pytest.approx(once, abs=1e-4)
    assert never[1] == pytest.approx(0.5 + stats.binomtest(0, 160).proportion_ci(method="wilson").high / 2)


class FailsMostly(Column):
    def fit(self, frame, task):
        if 0 in frame["id"]:
            raise RuntimeError("out of cheese")
        return self


def test_a_model_that_fails_in_most_folds_shows_no_figure(tmp_path):
    with pytest.warns(pe.PolarevalWarning, match="failed in 4 of 5"):
        results = pe.evaluate(
            scored_rows(), "y", {"fails": FailsMostly("good"), "poor": Column("poor")}, split=pe.split.KFold(5)
        )
    for own in (results, pe.load(results.save(tmp_path))):
        assert own.summary().filter(model="fails")["estimate"].null_count() == 5


@pytest.mark.parametrize("groups", [2, 3, 5])
def test_an_auc_of_few_groups_covers(groups):
    hits = []
    for seed in range(100):
        rng, group = np.random.default_rng(seed), np.arange(40 * groups) // 40
        y = rng.random(len(group)) < 0.5
        frame = pl.DataFrame(
            {"y": y, "s": rng.normal(size=len(y)) + y * (1 + 0.5 * rng.normal(size=groups)[group]), "g": group}
        )
        lower, upper = outside(frame, "y", "s", metrics="roc_auc", group="g").summary()["lower", "upper"].row(0)
        hits.append(lower is None or lower <= stats.norm.cdf(1 / np.sqrt(2.25)) <= upper)
    assert sum(hits) >= 92


def calibrated(seed, rows=300, stretch=1):
    rng = np.random.default_rng(seed)
    logit = rng.normal(size=rows) * 1.5
    return pl.DataFrame(
        {"y": rng.random(rows) < special.expit(logit), "p": special.expit(stretch * logit), "noise": rng.random(rows)}
    )


@pytest.mark.parametrize(("metric", "score"), [("ece", "p"), ("ks", "noise")])
def test_the_bootstrap_of_a_distance_covers_zero(metric, score):
    lowers = [
        pe.intervals.bootstrap(calibrated(seed), "y", score, metric=metric, resamples=100)["lower"].item()
        for seed in range(50)
    ]
    assert lowers.count(0) >= 46


def test_a_row_counts_once_in_the_calibration_curve():
    def widths(frame, **options):
        curve = pe.curves.calibration(frame, "truth", "score", bins=3, level=0.95, **options)
        return (curve.lazy().collect().select(pl.col("upper") - pl.col("lower"))).to_series().to_list()

    once, often = (
        pe.evaluate(scored_rows(), "y", {"m": Column("good")}, split=pe.split.KFold(3, repeats=repeats)).predictions
        for repeats in (1, 5)
    )
    assert widths(often) == widths(often.lazy()) == pytest.approx(widths(once))
    assert widths(often.select("truth", "score", patient="row"), group="patient") == pytest.approx(widths(once))
    for verb in (pe.intervals.delong, pe.intervals.bootstrap):
        assert verb(often, "truth", "score").row(0)[1:] == pytest.approx(
            verb(once, "truth", "score").row(0)[1:], abs=0.003
        )


def test_the_calibration_intercept_covers_where_the_slope_is_off():
    tables = (pe.intervals.calibration(calibrated(seed, stretch=2), "y", "p") for seed in range(100))
    assert sum(table["lower"][0] <= 0 <= table["upper"][0] for table in tables) >= 92  # by symmetry, the truth is 0


def test_many_models_on_few_rows():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.random((2000, 200)))
    results = outside(frame.with_columns(y=rng.random(2000) < 0.3), "y", frame.columns, metrics=["roc_auc", "accuracy"])
    pair = results.compare().filter(a="column_7", b="column_150")
    want = pe.compare.delong(
        results.predictions.pivot("model", index=["row", "truth"], values="score"), "truth", ["column_7", "column_150"]
    )
    assert pair["p_value"].item() == pytest.approx(want["p_value"].item())
    assert len(results.compare("accuracy")) == 19_900
