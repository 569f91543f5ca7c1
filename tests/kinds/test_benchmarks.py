"""Tasks, repeats, judges and votes, against outside answers."""

import json
import math

import numpy as np
import polars as pl
import pytest

import polareval as pe
from polareval.experiment import findings_of

POINTS = 400 / math.log(10)


def figures(results):
    """Each model's estimate and standard error."""
    table = findings_of(results).statistics.estimates(results.metrics[0])
    return {name: own for name, *own in table.select("model", "estimate", "standard_error").rows()}


def difference(results, a, b):
    value, statistic = results.compare(against=b).filter(a=a).select("difference", "statistic").row(0)
    return value, value / statistic


def scored(rows, score="score", **options):
    return pe.Results.from_scores(rows, score, model="model", item="item", **options)


@pytest.fixture
def read(reference):
    return lambda name: pl.read_csv(reference / "kinds" / f"{name}.csv")


def test_the_macro_average_has_fixed_tasks(read, answers):
    rows, expected = read("macro_cruxeval"), answers["benchmarks.macro_stratified"]
    results = scored(rows.with_columns(pl.col("item").rank("dense").over("task")), task="task")
    for name, own in expected["models"].items():
        assert figures(results)[name] == pytest.approx([own["macro"], own["se"]])
    for pair, own in expected["differences"].items():
        assert difference(results, *pair.split(" minus ")) == pytest.approx((own["macro"], own["se"]))
    assert "macro average" in str(results) and results.summary("task")["rows"].unique().sort().to_list() == [200, 600]
    micro = figures(scored(rows, task="task", average="micro"))
    for name, own in answers["benchmarks.lm_eval_group"].items():
        assert micro[name] == pytest.approx([own["micro"], own["pooled_se"]], rel=2e-3)


def test_weights_and_lacking_items_within_tasks():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"model": ["a"] * 40 + ["b"] * 40, "item": [*range(40)] * 2, "score": rng.random(80)})
    rows = rows.with_columns(task=pl.col("item") < 10, weight=pl.col("item") % 3)
    means = (
        rows.group_by("model", "task")
        .agg(pl.col("score").dot("weight") / pl.sum("weight"))
        .group_by("model")
        .mean()
        .sort("model")
    )
    assert scored(rows, task="task", weight="weight").summary()["estimate"].to_list() == pytest.approx(
        means["score"].to_list()
    )
    lacking = scored(rows[2:], task="task")
    assert lacking.summary()["estimate"][0] == pytest.approx(
        lacking.summary("task").filter(model="a")["estimate"].mean()
    )
    with pytest.warns(pe.PolarevalWarning, match="'a' has no score in True"):
        assert scored(rows[10:], task="task").summary()["estimate"].is_null().to_list() == [True, False]


def test_repeats_are_refused_by_the_column_that_tells_them_apart(read, cli, tmp_path):
    rows = read("passk_cruxeval").filter(pl.col("item") < 9)
    with pytest.raises(pe.InputError, match=r"'task'.* apart"):
        scored(rows, "correct")
    rows.write_csv(tmp_path / "rows.csv")
    code, _, errors = cli("rank", "rows.csv", "--score", "correct", "--model", "model", "--item", "item")
    assert code == 2 and "'task'" in errors and "--repeats" in errors


@pytest.mark.parametrize("rule", ["mean", "pass@2", "pass^2", "pass@5"])
def test_pass_at_k(read, answers, rule):
    counts = read("passk_cruxeval").filter(task="input")
    rows = (
        counts.with_columns(sample=pl.int_ranges("n"))
        .explode("sample")
        .with_columns(score=pl.col("sample") < pl.col("correct"))
    )
    for name, (value, error) in figures(scored(rows, repeats=rule)).items():
        own, key = answers["benchmarks.pass_at_k"][f"{name}/input"], rule.replace("mean", "pass@1")
        assert (value, error) == pytest.approx((own[key], own.get(f"{key}_se", error)))
    for bad, message in (("pass@11", "needs 11 samples"), ("best", "not known")):
        with pytest.raises(pe.InputError, match=message):
            scored(rows.head(100), repeats=bad)


def test_a_judge_is_corrected_by_the_trusted_scores(read, answers, tmp_path):
    rows = read("judge_hanna").with_columns(people=pl.when(trusted=1).then("human"))
    results = scored(rows, "judge", trusted="people")
    for name, value, lower, upper in (
        pe.load(results.save(tmp_path)).summary(level=0.9500001).select("model", "estimate", "lower", "upper").rows()
    ):
        own = answers["benchmarks.ppi_mean"][name]
        assert value == pytest.approx(own["estimate"])
        assert 1 < (upper - lower) / (own["ci95"][1] - own["ci95"][0]) < 1.2  # by the t distribution on 30 items
    for pair, own in answers["benchmarks.ppi_difference"].items():
        value, error = difference(results, *pair.split(" minus "))
        assert value == pytest.approx(own["estimate"], abs=error / 4)
    bias = rows.group_by("model", maintain_order=True).agg((pl.col("judge") - pl.col("people")).mean())["judge"]
    assert results.details["judge"]["bias"].to_list() == pytest.approx(bias.to_list())
    assert "The judge" in results.report(tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_useless_judge_costs_nothing_and_a_biased_one_changes_no_winner():
    rng = np.random.default_rng(0)
    people = np.concatenate([rng.normal(0.5, 1, 2_000), rng.normal(0, 1, 2_000)])
    rows = pl.DataFrame({"model": ["good"] * 2_000 + ["liked"] * 2_000, "item": [*range(2_000)] * 2, "all": people})
    rows = rows.with_columns(people=pl.when(pl.col("item") < 100).then("all"), noise=rng.normal(size=4_000))
    rows = rows.with_columns(biased=pl.col("all") + 0.3 * pl.col("noise") + 2 * (pl.col("model") == "liked"))
    alone, useless, biased = (
        figures(results)["good"][1]
        for results in (
            scored(rows.drop_nulls(), "people"),
            *(scored(rows, name, trusted="people") for name in ("noise", "biased")),
        )
    )
    assert useless <= 1.01 * alone and biased < alone / 2
    assert scored(rows, "biased").select().model == "liked" and scored(
        rows, "biased", trusted="people"
    ).select().tied == ["good"]


def test_ratings_and_their_errors(read, answers):
    votes, expected = read("battles_llmfao"), answers["battles.bradley_terry"]
    results = pe.Results.from_battles(votes)
    for name, (rating, error) in figures(results).items():
        assert rating == pytest.approx(1000 + POINTS * expected["strength"][name])
        assert error == pytest.approx(POINTS * expected["se_sandwich"][name], rel=0.01)
    for own in expected["differences"]:
        assert difference(results, own["a"], own["b"]) == pytest.approx(
            (POINTS * own["difference"], POINTS * own["se_sandwich"]), rel=0.01
        )
    for group, own in answers["battles.bradley_terry_clustered"].items():
        for name, (_, error) in figures(pe.Results.from_battles(votes, group=group)).items():
            assert 1 <= error / (POINTS * own["se"][name]) < 1.1  # with the factor for few clusters
    advantage = results.details["first_position"]["advantage"].item()
    assert advantage == pytest.approx(POINTS * answers["battles.bradley_terry_position"]["advantage"])


def battles(*votes):
    return pl.DataFrame([vote.split() for vote in votes], ["model_a", "model_b", "winner"], orient="row")


def test_models_without_a_finite_rating_are_named():
    linked = ["x y x", "x y y", "y z tie", "z x z", "z x Model_B"]
    with pytest.warns(pe.PolarevalWarning) as caught:
        results = pe.Results.from_battles(battles(*linked, "best x best", "p q p", "p q q"))
    assert "'best' never lost" in str(caught[0].message) and "'p' and 'q'" in str(caught[1].message)
    assert (
        results.summary()
        .drop_nulls("estimate")
        .equals(pe.Results.from_battles(battles(*linked)).summary().with_columns(rows=pl.Series([5, 3, 3])))
    )
    assert "could not be ranked" in results.select().reason


@pytest.mark.parametrize(
    ("vote", "message"),
    [
        ("x y draw", "holds 'draw'"),
        ("x y z", "holds 'z'"),
        ("x x tie", "both sides"),
        ("x y x", "no model can be rated"),
    ],
)
def test_bad_votes(vote, message):
    with pytest.raises(pe.InputError, match=message):
        pe.Results.from_battles(battles(vote))


def test_votes_from_a_file(reference, answers, cli):
    code, output, _ = cli(
        "rank", reference / "kinds" / "battles_llmfao.csv", "--battles", "--group", "prompt", "--json"
    )
    strengths = answers["battles.bradley_terry"]["strength"]
    assert code == 0 and json.loads(output)["winner"] == max(strengths, key=strengths.get)


def test_parts_of_a_path_are_columns(cli, tmp_path):
    for model, right in (("small", 1), ("large", 3)):
        (tmp_path / "runs" / model).mkdir(parents=True)
        for task, size in (("add_up", 4), ("take", 8)):
            pl.DataFrame({"id": range(size), "ok": np.arange(size) < right}).write_ndjson(
                tmp_path / "runs" / model / f"{task}.jsonl"
            )
    flags = ["--score", "ok", "--model", "model", "--item", "id", "--task", "task", "--out", "out"]
    assert cli("rank", "runs/{model}/{task}.jsonl", *flags)[0] == 0
    assert pe.load(tmp_path / "out").summary().select("model", "estimate").rows() == [
        ("large", 9 / 16),
        ("small", 3 / 16),
    ]
    assert "several ways" in cli("rank", "runs/*/{model}{task}.jsonl", *flags)[2]


@pytest.mark.parametrize("top", [1, 100])
def test_an_adjusted_mean_stays_within_the_scores_that_occur(top):
    scores = {"a": [0] * 10 + [top] * 10, "b": [0] * 9 + [top] * 11, "c": [top] * 10}
    rows = pl.concat(
        pl.DataFrame({"model": name, "item": range(len(own)), "score": own}) for name, own in scores.items()
    )
    assert scored(rows).summary()["estimate"].to_list() == pytest.approx([top * 0.5, top * 0.55, top])


def test_beside_an_unbeaten_model_no_other_is_said_to_win():
    votes = pl.DataFrame(
        [("x", "y", "x")] * 30 + [("x", "y", "y")] * 10 + [("z", "x", "z")] * 40,
        ["model_a", "model_b", "winner"],
        orient="row",
    )
    with pytest.warns(pe.PolarevalWarning, match="'z' never lost"):
        reason = pe.Results.from_battles(votes).select().reason
    assert reason.startswith("x is the best of the 2 models that could be ranked.") and "warnings on z" in reason
