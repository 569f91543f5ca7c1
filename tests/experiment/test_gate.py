"""A champion, and the gate for its challengers."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

import polareval as pe

RNG = np.random.default_rng(0)
Y = RNG.random(2_000) < 0.4
SHARED = RNG.normal(size=2_000)


def scores(skill):
    return 1 / (1 + np.exp(-(skill * (Y - 0.5) + SHARED + 0.4 * RNG.normal(size=2_000))))


ROWS = pl.DataFrame({"y": Y, "old": scores(1.5), "same": scores(1.55), "better": scores(2.0), "worse": scores(1.0)})
ROWS = ROWS.with_columns(site=pl.Series(["north", "south", "south", "south"] * 500))
ROWS = ROWS.with_columns(uneven=pl.when(site="north").then("worse").otherwise(pl.Series(scores(2.6))))


def run(*models, rows=ROWS, **options):
    return pe.Results.from_predictions(rows, "y", ["old", *models], champion="old", by="site", **options)


def test_the_champion_stays_unless_a_challenger_is_shown_to_be_better():
    kept = run("same", "worse")
    assert kept.summary(metrics="roc_auc")["estimate"].arg_max() == 1
    assert kept.select().model == "old" and kept.select().tied == ["old", "same"]
    assert kept.select().reason.startswith("Keep old")
    assert run("same", "better").select().reason.startswith("Switch to better")


def test_only_the_champions_pairs_are_tested():
    pairs = run("same", "better", "worse").compare()
    assert pairs.select("a", "b").rows() == [("same", "old"), ("better", "old"), ("worse", "old")]
    alone = [pe.compare.delong(ROWS, "y", [name, "old"])["p_value"].item() for name in pairs["a"]]
    assert pairs["p_adjusted"].min() == pytest.approx(3 * min(alone), rel=1e-6)


def test_the_final_test_and_the_refit_are_the_champions(tmp_path):
    models = {"new": GaussianNB(), "in use": pe.models.Given("old")}
    frame = ROWS.select("y", "old", "same").head(300)
    results = pe.evaluate(frame, "y", models, split=3, champion="in use", final_test=0.2, checks=False)
    assert results.final.name == pe.load(results.save(tmp_path)).select().model == "in use"


def test_a_combination_keeps_or_takes_a_champion():
    runs = [pe.Results.from_predictions(ROWS, "y", name) for name in ("same", "old")]
    combined = pe.combine(runs, champion="old")
    assert combined.select().model == "old" and not combined.gate("same")


def test_a_gate_is_the_paired_interval():
    results = pe.Results.from_predictions(
        ROWS.cast({"y": pl.Float64}), "y", ["old", "better"], kind="regression", metrics="mae"
    )
    gaps = abs(ROWS["better"] - Y) - abs(ROWS["old"] - Y)
    expected = stats.ttest_1samp(gaps, 0).confidence_interval(0.9)
    gate = results.gate("better", against="old", level=0.9)
    assert gate.table.columns == ["metric", "difference", "lower", "upper", "passed"]
    assert gate.table.select("lower", "upper").row(0) == pytest.approx(tuple(expected), rel=1e-3)
    assert gate.passed and not results.gate("better", against="old", margin=-expected.high + 1e-3, level=0.9)


def test_too_few_rows_never_pass_and_the_reason_says_how_many_would():
    few = run("same", rows=ROWS.head(40)).gate("same", require="not_worse", margin=0.01)
    assert not few.passed and "for want of rows" in few.reason and "would settle it" in few.reason
    assert run("same").gate("same", require="not_worse", margin=0.02).passed
    assert "shown to be worse" in run("worse").gate("worse", require="not_worse", margin=0.01).reason


@pytest.mark.parametrize(("rows", "passed"), [(10, False), (2_000, True)])
def test_an_unchanged_model_is_not_worse(rows, passed):
    frame = ROWS.head(rows).cast({"y": pl.Float64}).with_columns(copy="old")
    assert run("copy", rows=frame, kind="regression").gate("copy", require="not_worse", margin=0.001).passed == passed


def test_a_slice_or_a_guard_metric_fails_the_gate():
    results = run("uneven", "better")
    assert results.gate("uneven").passed
    gate = results.gate("uneven", require="not_worse", margin=0.02, by="site")
    assert gate.table.select("site", "passed").rows() == [("north", False), ("south", True)]
    assert "site is 'north'" in gate.reason
    timid = run("timid", rows=ROWS.with_columns(timid=pl.col("better") * 0.7))
    gate = timid.gate("timid", metrics=["roc_auc", "recall"], margin={"recall": -0.02})
    assert gate.table["passed"].to_list() == [True, False] and not gate.passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": "not_worse"}, "needs a margin"),
        ({"require": "best"}, "require="),
        ({"against": "same"}, "against itself"),
        ({"against": "olde"}, "Did you mean 'old'"),
        ({"margin": {"recall": 0.1}}, "Add it to metrics"),
        ({"margin": -0.1}, "margin="),
        ({"metrics": "positive_rate"}, "neither better"),
    ],
)
def test_bad_gates(options, message):
    with pytest.raises(pe.InputError, match=message):
        run("same").gate("same", **options)


@pytest.fixture
def score(cli, tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")
    return lambda *flags: cli("score", "rows.csv", "--truth", "y", "--score", "old", *flags)


def test_a_failed_gate_exits_with_3_and_still_writes_everything(score, cli, tmp_path):
    code, output, _ = score(
        "--score", "worse", "--champion", "old", "--require", "better", "--json", "--to", "note.md", "--to", "book.xlsx"
    )
    document = json.loads(output)
    assert code == 3 and document["gate"]["passed"] is False and document["winner"] == "old"
    assert document["differences"][0]["difference"] == pytest.approx(document["gate"]["table"][0]["difference"])
    assert "fails the gate" in (tmp_path / "note.md").read_text(encoding="utf-8")
    assert "fails the gate" in (tmp_path / "results" / "rows" / "report.html").read_text(encoding="utf-8")
    assert cli("report", "results/rows", "--to", "again.md")[0] == 0
    assert cli("report", "results/rows", "--to", "again.md", "--require", "not-worse", "--margin", 0.2)[0] == 0
    assert cli("report", "results/rows", "--to", "again.md", "--require", "better", "--champion", "worse")[0] == 0


def test_a_command_tests_the_best_challenger_and_its_guards(score):
    flags = ["--score", "worse", "--score", "uneven", "--champion", "old", "--require", "better", "--to", "note.md"]
    code, output, _ = score(*flags, "--guard", "recall=0.05")
    assert code == 0 and "uneven passes the gate" in output
    assert score(*flags, "--guard-by", "site")[0] == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--champion", "olde", "--require", "better"], "Did you mean 'old'"),
        (["--champion", "old", "--require", "not-worse"], "--margin"),
        (["--require", "better"], "--champion"),
        (["--require", "stable"], "--every"),
        (["--every", "1mo"], "--order-by"),
        (["--gaps", "site=west"], "no slice 'west'"),
    ],
)
def test_bad_flags_exit_with_2(score, flags, message):
    code, _, errors = score("--score", "same", *flags)
    assert code == 2 and message in errors


def test_gaps_against_a_reference_with_bounds_of_the_ratio():
    rows = ROWS.with_columns(
        site=pl.Series(list("abcd") * 500), old=pl.col("old") * pl.Series([1.0, 1.0, 0.8, 1.0] * 500)
    )
    gaps = run(rows=rows).gaps("site", "positive_rate", reference="b")
    assert gaps.select("a", "b").rows() == [("a", "b"), ("c", "b"), ("d", "b")]
    own, other = (np.sum(rows.filter(site=site)["old"].to_numpy() >= 0.5) for site in "cb")
    expected = stats.contingency.relative_risk(own, 500, other, 500).confidence_interval()
    assert gaps.select("ratio_lower", "ratio_upper").row(1) == pytest.approx(tuple(expected), rel=0.01)
    assert (gaps["ratio_upper"] < 1).to_list() == (gaps["upper"] < 0).to_list()


def test_gaps_and_drift_from_a_spec(cli, tmp_path):
    import openpyxl

    rows = ROWS.with_columns(
        sample=pl.Series(["development", "recent"]).gather(np.arange(2_000) // 1_000),
        age=SHARED + np.arange(2_000) // 1_000,
    )
    rows.write_csv(tmp_path / "rows.csv")
    spec = 'gaps = { site = "south" }\ndrift = { sample = "development" }\n[data]\npath = "rows.csv"\ntarget = "y"\nscores = "uneven"\nkeep = "age"'
    (tmp_path / "spec.toml").write_text(spec)
    assert cli("run", "spec.toml", "--to", "book.xlsx")[0] == 0
    document = json.loads(cli("report", "results/spec", "--json")[1])
    expected = pe.compare.drift(rows.head(1_000), rows.tail(1_000), columns=["uneven", "age"])["psi"]
    drift = {row["column"]: row["psi"] for row in document["drift"]}
    assert [drift["score"], drift["age"]] == pytest.approx(expected.to_list())
    assert document["gaps"][0]["a"] == "north" and document["gaps"][0]["upper"] < 0
    assert {"Gaps", "Drift"} <= set(openpyxl.load_workbook(tmp_path / "book.xlsx").sheetnames)
    assert "Gaps by site" in (tmp_path / "results" / "spec" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("lead", "options", "headline", "advice"),
    [
        (1.0, {"margin": 0.5}, "Do not switch yet", "First see why the gate failed."),
        (1.0, {}, "Switch to new", "Use it"),
        (0.0, {"require": "not_worse", "margin": 0.2}, "You may replace old", "Switch if"),
        (0.0, {"margin": 0.1}, "Keep old", "Nothing"),
    ],
)
def test_the_verdict_never_contradicts_the_gate(lead, options, headline, advice, tmp_path):
    rng = np.random.default_rng(0)
    y, noise = rng.random(1_000) < 0.5, rng.normal(size=1_000)
    rows = pl.DataFrame({"y": y, "old": noise + y, "new": noise + y * (1 + lead)})
    results = pe.Results.from_predictions(rows, "y", ["old", "new"], champion="old")
    text = results.report(tmp_path / "r.md", gate=results.gate("new", **options)).read_text(encoding="utf-8")
    assert f"**{headline}" in text and advice in text
