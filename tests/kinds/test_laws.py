"""What holds for every kind of task. A new kind adds its example to `RESULTS`."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe
from polareval._kinds._choosing import KINDS
from polareval.experiment import findings_of
from polareval.report import as_json

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, 240))
ROWS = pl.DataFrame({"part": ["a", "b"] * 120, "id": range(240)}).with_columns(
    good=X + 0.3 * NOISE, poor=0.1 * X + NOISE
)


def three(values):
    return pe.metrics.proba({label: -((values - centre) ** 2) for label, centre in enumerate((-1, 0, 1))})


def two_classes(rows):
    return pe.Results.from_predictions(
        rows.with_columns(y=pl.lit(X > 0).gather("id")), "y", ["poor", "good"], by="part"
    )


def many_classes(rows):
    rows = rows.with_columns(y=pl.lit(np.digitize(X, [-0.5, 0.5])).gather("id"))
    return pe.Results.from_predictions(rows, "y", {name: three(pl.col(name)) for name in ("poor", "good")}, by="part")


def regression(rows):
    rows = rows.with_columns(y=pl.lit(X).gather("id"))
    return pe.Results.from_predictions(rows, "y", ["poor", "good"], kind="regression", by="part")


def items(rows):
    long = rows.with_columns(-(pl.col("poor", "good") - pl.lit(X).gather("id")).abs()).unpivot(
        ["poor", "good"], index=["id", "part"]
    )
    return pe.Results.from_scores(long, "value", model="variable", item="id", by="part")


def battles(rows):
    error = (pl.col("poor", "good") - pl.lit(X).gather("id")).abs()
    votes = rows.with_columns(error).with_columns(
        winner=pl.when(pl.col("good") < pl.col("poor")).then(pl.lit("good")).otherwise(pl.lit("poor"))
    )
    return pe.Results.from_battles(votes.with_columns(model_a=pl.lit("poor"), model_b=pl.lit("good")), by="part")


def forecasts(rows):
    rows = rows.with_columns(y=pl.lit(X).gather("id"), ds=2, cutoff=1)
    return pe.Results.from_forecasts(rows, series="id", by="part", models=["poor", "good"])


RESULTS = {"two classes": two_classes, "many classes": many_classes, "regression": regression, "items": items}
RESULTS |= {"battles": battles, "forecasts": forecasts}


@pytest.fixture(params=KINDS)
def make(request):
    assert findings_of(RESULTS[request.param](ROWS)).record.problem.name == request.param
    return RESULTS[request.param]


def test_saved_results_give_the_same_answers(make, tmp_path):
    results = make(ROWS)
    loaded = pe.load(results.save(tmp_path))
    for ask in (
        lambda r: r.summary(),
        lambda r: r.summary("part", level=0.8),
        lambda r: r.compare(),
        lambda r: r.ranking(),
    ):
        assert_frame_equal(ask(loaded), ask(results))
    assert loaded.select() == results.select()


def test_a_slice_has_the_estimate_of_its_own_rows(make):
    sliced, alone = make(ROWS).summary("part").filter(part="a"), make(ROWS.filter(part="a")).summary()
    assert sliced["estimate"].to_list() == pytest.approx(alone["estimate"].to_list())


def test_the_verdict_agrees_with_the_comparison_and_the_ranking(make):
    results = make(ROWS)
    assert (results.select().model, results.select().tied) == ("good", ["good"])
    assert results.compare()["p_adjusted"].item() < 0.05
    assert results.ranking().select("model", "rank_lower", "rank_upper").rows() == [("good", 1, 1), ("poor", 2, 2)]


@pytest.mark.parametrize("suffix", ["html", "md", "xlsx"])
def test_every_report_is_written_and_json_has_the_same_figures(make, tmp_path, suffix):
    results = make(ROWS)
    path = results.report(tmp_path / f"report.{suffix}")
    assert path.stat().st_size > 100 and (suffix == "xlsx" or "good" in path.read_text(encoding="utf-8"))
    assert all(
        repr(value) in json.dumps(json.loads(as_json(findings_of(results)))) for value in results.summary()["estimate"]
    )
