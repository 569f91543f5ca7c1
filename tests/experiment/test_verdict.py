"""The variance of the rows, ranks, margins, the rows needed and the winner's curse."""

import json
import math

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import roc_auc_score

import polareval as pe
from tests.learners import Broken, Column, scored_rows

FRAME = scored_rows(400).with_columns(w=1 + pl.col("id") % 3)
MODELS = {name: Column(name) for name in ("poor", "close", "good")}
RIGHT = {name: ((FRAME[name] >= 0.5) == (FRAME["y"] == 1)).to_numpy() * 1.0 for name in MODELS}
SCHEMES = {
    "folds": {"split": pe.split.KFold(5)},
    "rows": {"split": pe.split.KFold(5, repeats=2), "variance": "rows"},
    "hold-out": {"split": pe.split.Holdout(0.5)},
}


def run(metrics="accuracy", models=MODELS, **options):
    return pe.evaluate(FRAME, "y", models, metrics=metrics, **options)


def error_of(pair):
    return pair["difference"] / pair["statistic"]


@pytest.mark.parametrize("split", [pe.split.KFold(10), pe.split.KFold(5, repeats=3), pe.split.KFold(4, group="g")])
def test_the_variance_is_that_of_the_rows_or_groups_and_twice_that_in_one_round(split):
    """These models learn nothing, so a row's part in the difference is the same in every repeat."""
    gaps = (RIGHT["poor"] - RIGHT["close"]).reshape(-1, 5 if split.group else 1).mean(axis=1)
    factor = 2 if split.repeats == 1 else 1
    assert error_of(run(split=split).compare().row(0, named=True)) == pytest.approx(math.sqrt(factor) * stats.sem(gaps))


def test_leave_one_out_is_doubled_and_one_hold_out_is_not():
    def pair(variance, **options):
        results = pe.Results.from_predictions(
            FRAME, "y", ["poor", "good"], metrics="f_score", variance=variance, **options
        )
        return results.compare().row(0, named=True)

    assert error_of(pair("rows", fold="id")) == pytest.approx(math.sqrt(2) * error_of(pair("rows")))
    assert pair("rows") == pair("folds")


def test_rows_serve_weights_slices_any_metric_and_loaded_results(tmp_path):
    own = pe.Metric("gap", lambda y, s, weight: ((y - s).abs() * weight).sum() / weight.sum(), needs="score")
    metrics = ["ks", "mcc", "log_loss", pe.metrics.get("f_score", average="macro")]
    results = run(metrics, split=pe.split.KFold(3, group="g"), variance="rows", weight="w", by="region")
    loaded = pe.load(results.save(tmp_path))
    table = loaded.summary("region", metrics=[*metrics, own])
    assert table.select(
        (pl.col("lower") < pl.col("estimate")).all() & (pl.col("estimate") < pl.col("upper")).all()
    ).item()
    assert set(table["method"]) == {"cluster-robust delta method (pooled folds)", "paired bootstrap (pooled folds)"}
    assert_frame_equal(loaded.compare(by="region"), results.compare(by="region"))


@pytest.mark.parametrize("options", SCHEMES.values(), ids=SCHEMES)
@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_the_ranking_agrees_with_compare(options, metric):
    with pytest.warns(pe.PolarevalWarning, match="out of cheese"):
        results = run(metric, {**MODELS, "twin": Column("poor"), "broken": Broken()}, **options)
    table, pair = results.ranking(resamples=4000), results.compare().filter(a="close", b="good").row(0, named=True)
    assert table.columns == ["model", "estimate", "lower", "upper", "rank", "rank_lower", "rank_upper", "p_best"]
    assert table["model"][0] == results.select().model
    assert table.select("rank", "rank_lower", "rank_upper").rows() == [
        (1, 1, 2),
        (2, 1, 2),
        (3, 3, 4),
        (3, 3, 4),
        (None,) * 3,
    ]
    assert table["p_best"][:2].to_list() == pytest.approx([1 - pair["p_value"] / 2, pair["p_value"] / 2], abs=0.03)


def test_ties_share_the_wins():
    table = run(
        models={"a": Column("good"), "b": Column("good"), "c": Column("poor")}, split=pe.split.KFold(5)
    ).ranking()
    assert table["p_best"].to_list() == pytest.approx([0.5, 0.5, 0], abs=0.01)


@pytest.mark.parametrize("options", SCHEMES.values(), ids=SCHEMES)
def test_against_turns_its_pairs_and_adjusts_over_them_alone(options):
    turned = run(**options).compare(against="poor")
    direct = run(models=dict(reversed(MODELS.items())), **options).compare().filter(b="poor").reverse()
    assert_frame_equal(turned[:, :8], direct[:, :8])
    assert turned["p_adjusted"].min() == pytest.approx(2 * turned["p_value"].min())


@pytest.mark.parametrize(("runs", "folds"), [(1, 10), (2, 5)])
@pytest.mark.parametrize("margin", [0.005, 0.01])
def test_margins_equal_baycomp(reference, runs, folds, margin):
    entry = json.loads((reference / "methods.json").read_text(encoding="utf-8"))["bayes_correlated_t"][
        "fold_differences"
    ]
    frame, want = (
        pl.DataFrame({"x": 0.0, "y": entry["columns"]["differences"]}),
        entry["values"][f"runs_{runs}_rope_{margin}"],
    )
    for higher, shares in ((True, want), (False, want[::-1])):
        options = {"test_train_ratio": 1 / (folds - 1), "margin": margin, "higher_is_better": higher}
        table = pe.compare.corrected_t(frame, ["x", "y"], **options)
        assert table.select("p_a_better", "p_equivalent", "p_b_better").row(0) == pytest.approx(shares)


@pytest.mark.parametrize("options", SCHEMES.values(), ids=SCHEMES)
def test_a_verdict_follows_the_margin_and_the_metrics_direction(options):
    results = run("error_rate", **options)
    assert results.compare(margin=0.01)["verdict"].to_list() == ["b", "b", "undecided"]
    assert results.compare(margin=0.6)["verdict"].unique().to_list() == ["equivalent"]
    assert results.compare(margin=0.01, against="poor")["verdict"].to_list() == ["a", "a"]


def test_rows_needed_lies_between_procs_two_answers(reference):
    entry = json.loads((reference / "methods.json").read_text(encoding="utf-8"))["power_two_curves"]["diabetes"]
    want, frame = entry["values"]["plas - mass"]["delong"], pl.read_csv(reference / "weka_diabetes.csv")
    results = pe.Results.from_predictions(
        frame, "class", ["plas", "mass"], positive="tested_positive", metrics="roc_auc"
    )
    cases = results.rows_needed(results.compare()["difference"].item())["rows"].item() * 268 / 768
    assert want["ncases"] < cases < want["ncases_if_swapped"]


def test_rows_needed_follows_the_runs_variance():
    results = run(**SCHEMES["rows"])
    error = error_of(results.compare().row(0, named=True))
    want = 400 * (stats.norm.ppf(0.995) + stats.norm.ppf(0.9)) ** 2 * error**2 / 0.02**2
    assert results.rows_needed(0.02, power=0.9, alpha=0.01).row(0) == ("poor", "close", math.ceil(want))


def test_the_winners_curse_equals_a_plain_loop():
    rng = np.random.default_rng(0)
    y, scores = np.arange(200) % 2, rng.random((200, 12))
    frame = pl.DataFrame(scores).with_columns(y=y)
    got = (
        pe.Results.from_predictions(frame, "y", frame.columns[:12], metrics="accuracy")
        .winners_curse()
        .row(0, named=True)
    )
    right, values = (scores >= 0.5) == y[:, None], []
    for _ in range(3000):
        counts = np.bincount(rng.integers(0, 200, 200), minlength=200)
        values.append(right[counts == 0, (counts @ right).argmax()].mean())
    assert got["estimate"] == right.mean(axis=0).max() > got["corrected"] + 0.02
    assert got["corrected"] == pytest.approx(np.mean(values), abs=0.012)
    own = stats.binomtest(round(got["estimate"] * 200), 200).proportion_ci(method="wilson")
    assert (got["lower"], got["upper"]) == pytest.approx(np.array(own) + got["corrected"] - got["estimate"])


@pytest.mark.parametrize("options", SCHEMES.values(), ids=SCHEMES)
def test_a_clear_winner_is_not_corrected(options):
    results = run("roc_auc", {"poor": Column("poor"), "good": Column("good")}, **options)
    model, _, estimate, corrected, lower, upper = results.winners_curse().row(0)
    assert (model, corrected) == ("good", pytest.approx(estimate))
    assert lower < roc_auc_score(FRAME["y"], FRAME["good"]) < upper


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda results: results.compare(against="god"), "Did you mean 'good'"),
        (lambda results: results.compare(margin=-1), "margin=-1"),
        (lambda results: results.rows_needed(0), "difference of 0"),
        (lambda results: run(variance="row"), "Did you mean 'rows'"),
    ],
)
def test_errors(ask, message):
    with pytest.raises(pe.InputError, match=message):
        ask(run(split=pe.split.KFold(2)))


def test_the_command_says_more(cli, tmp_path):
    FRAME.with_columns(fold=pl.col("id") % 4).write_csv(tmp_path / "scored.csv")
    flags = ["--truth", "y", "--score", "poor", "--score", "good", "--metric", "roc_auc", "--fold", "fold"]
    code, said, _ = cli("score", "scored.csv", *flags, "--margin", "0.05", "--out", "out")
    assert code == 0
    for words in ("good wins", "It leads poor by", "a difference under 0.05", "expect it to score"):
        assert words in " ".join(said.split())
        assert words in cli("report", "out")[1]
