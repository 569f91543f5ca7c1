"""Predictions that are too many to hold give the results of those that are held. The limits are lowered to get there."""

import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import polareval as pe
from polareval._record import _counting
from polareval._thresholds import _sorted_runs
from polareval.experiment import findings_of
from polareval.spec import Spec, checked
from polareval.spec._running import run_data
from tests.learners import scored_rows

FRAME = scored_rows(6000).with_columns(
    pl.col("close").round(1), pl.when(pl.col("id") % 50 > 0).then("region").name.keep(), w=pl.col("id") % 4 * 0.5
)
MODELS = ["good", "close"]
METRICS = ["roc_auc", "average_precision", "f_score", "mcc", "log_loss", pe.metrics.get("recall", threshold=0.3)]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setenv("POLAREVAL_MAX_HELD", "1000")
    monkeypatch.setattr(_counting, "BATCH_ROWS", 2500)
    monkeypatch.setattr(_counting, "_BINS", 64)
    monkeypatch.setattr(_sorted_runs, "_RANGE_ROWS", 300)


def both(frame=FRAME, truth="y", models=MODELS, **options):
    return [pe.Results.from_predictions(rows, truth, models, **options) for rows in (frame.lazy(), frame)]


def widths(table):
    return (table["upper"] - table["lower"]).to_numpy()


@pytest.mark.parametrize("options", [{}, {"weight": "w", "group": "g"}])
def test_estimates_are_exact_and_intervals_agree(options):
    streamed, held = both(metrics=METRICS, by="region", keep="id", **options)
    assert_frame_equal(streamed.scores, held.scores, rel_tol=1e-12, abs_tol=0)
    assert_frame_equal(streamed.predictions, held.predictions)
    assert streamed.summary()["rows"].equals(held.summary()["rows"])
    assert widths(streamed.summary()) == pytest.approx(widths(held.summary()), rel=0.06)
    assert widths(streamed.compare()) == pytest.approx(widths(held.compare()), rel=0.06)
    assert streamed.select().model == streamed.ranking()["model"][0] == held.select().model
    assert streamed.winners_curse()["corrected"].item() == pytest.approx(
        held.winners_curse()["corrected"].item(), abs=0.003
    )


def assert_as_held(streamed, held, by=None):
    assert findings_of(streamed).record.counts is not None
    ours, theirs = streamed.summary(by), held.summary(by)
    assert_frame_equal(ours.drop("lower", "upper"), theirs.drop("lower", "upper"), rel_tol=1e-9)
    # Groups that share a block count as one trial, so where Wilson's interval counts them it can be wider.
    most = 1.1 if findings_of(held).record.groups is None else 1.4
    assert 0.9 < np.nanmin(widths(ours) / widths(theirs)) <= np.nanmax(widths(ours) / widths(theirs)) < most
    assert_frame_equal(streamed.scores, held.scores, rel_tol=1e-9)
    assert_frame_equal(streamed.fits, held.fits)
    assert_frame_equal(streamed.predictions, held.predictions, check_row_order=False)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"group": "g"}])
def test_slices_are_exact_also_where_their_scores_lie_apart(options):
    frame = FRAME.with_columns(pl.col(MODELS) / 2 + pl.col("id") % 2 / 2, odd=pl.col("id") % 2)
    streamed, held = both(frame, metrics=[*METRICS, "gini"], by=["odd", "region"], **options)
    for by in ("odd", "region"):
        assert_as_held(streamed, held, by)
    if not options:
        want = [sk.roc_auc_score(own["y"], own["good"]) for own in frame.partition_by("odd")]
        assert streamed.summary("odd", metrics="roc_auc").filter(model="good")["estimate"].to_list() == pytest.approx(
            want
        )


def test_a_shuffle_of_the_top_scores_is_no_difference():
    rng = np.random.default_rng(0)
    y = rng.random(60_000) < 0.002
    a = rng.normal(size=len(y)) + 3 * y
    b, top = a.copy(), np.argsort(-a)[:40]
    b[top] = rng.permutation(a[top])
    streamed, held = both(pl.DataFrame({"y": y, "a": a, "b": b}), models=["a", "b"])
    for metric in ("roc_auc", "average_precision"):
        assert streamed.compare(metric)["statistic"].item() == pytest.approx(
            held.compare(metric)["statistic"].item(), rel=0.1
        )


def test_perfect_and_constant_scores_have_the_bounds_of_held_rows():
    streamed, held = both(FRAME.with_columns(good=pl.col("y") * 0.9, close=0.2), metrics=["roc_auc", "recall"])
    assert_frame_equal(streamed.summary(), held.summary())
    assert streamed.summary()["lower"].null_count() == 0


def test_a_slice_far_from_the_others_has_its_r2():
    frame = FRAME.with_columns(pl.col("good", "close") + 1e7 * (pl.col("id") % 10 == 0), far=pl.col("id") % 10 == 0)
    streamed, held = both(frame, "good", "close", kind="regression", by="far")
    want = [sk.r2_score(own["good"], own["close"]) for own in frame.sort("far").partition_by("far")]
    assert streamed.summary("far", metrics="r2")["estimate"].to_list() == pytest.approx(want)
    assert_as_held(streamed, held, "far")


@pytest.mark.parametrize("options", [{}, {"weight": "w", "group": "g"}])
def test_predictions_with_folds_stream(options):
    fold = pl.format("part {}", pl.col("g") % 3)
    assert_as_held(*both(metrics=["f_score", "log_loss", "accuracy"], fold=fold, by="region", **options), "region")


@pytest.mark.parametrize("dtype", [pl.String, pl.Int64, pl.Categorical])
def test_many_classes_and_predicted_labels_stream(dtype, tmp_path):
    label = (pl.col("y") + pl.col("id") % 2).cast(pl.String)
    frame = FRAME.with_columns(y=label, guess=(pl.col("close") * 2.9).cast(int).cast(pl.String)).cast(
        {"y": dtype, "guess": dtype}
    )
    shares = pe.metrics.proba({0: (1 - pl.col("good")) / 1.25, 1: pl.lit(0.2), 2: pl.col("good") / 1.25})
    metrics = ["balanced_accuracy", "accuracy", "mcc", pe.metrics.get("f_score", average="macro"), "brier"]
    with pytest.warns(pe.PolarevalWarning, match="gives labels"):
        streamed, held = both(frame, models={"labels": "guess", "shares": shares}, metrics=metrics, by="region")
    assert_as_held(streamed, held, "region")
    assert streamed.compare("accuracy")["p_value"].item() == pytest.approx(held.compare("accuracy")["p_value"].item())
    assert "does worst where y is" in pe.load(streamed.save(tmp_path)).report(tmp_path / "report.html").read_text(
        encoding="utf-8"
    )


def test_the_positive_class_0_with_predicted_labels(cli, tmp_path):
    frame = FRAME.select("y", guess=(pl.col("good") >= 0.5).cast(int))
    frame.write_parquet(tmp_path / "rows.parquet")
    assert cli("score", "rows.parquet", "--truth=y", "--score=guess", "--positive=0", "--metric=recall", "--out=out")[
        ::2
    ] == (0, "")
    assert pe.load(tmp_path / "out").summary()["estimate"].item() == pytest.approx(sk.recall_score(*frame, pos_label=0))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (pl.when(pl.col("id") != 5001).then("g").alias("g"), {"group": "g"}, "group column 'g' holds null"),
        (
            pl.when(pl.col("id") != 5001).then(pl.col("id") % 2).alias("f"),
            {"fold": "f"},
            "fold column 'f' .* null or NaN",
        ),
        (
            ((pl.col("g") + (pl.col("id") == 5001)) % 2).alias("f"),
            {"fold": "f", "group": "g"},
            "one group .'g'. on both sides",
        ),
        (pl.when(id=5001).then(-1).otherwise("w").alias("w"), {"weight": "w"}, "not negative"),
    ],
)
@pytest.mark.parametrize("lazy", [True, False])
def test_the_same_rows_are_refused(change, options, message, lazy, monkeypatch):
    monkeypatch.setattr("polareval._record._streamed._SAMPLED", 100)
    frame = FRAME.with_columns(change)
    with pytest.raises(pe.InputError, match=message):
        pe.Results.from_predictions(frame.lazy() if lazy else frame, "y", MODELS, metrics="accuracy", **options)


def test_a_metric_without_influence_is_exact_from_held_rows():
    with pytest.warns(pe.PolarevalWarning, match="'ks' does not stream"):
        assert_frame_equal(*(each.summary("region") for each in both(metrics="ks", by="region")))


@pytest.mark.parametrize("lazy", [True, False])
def test_one_positive_gives_no_interval(lazy):
    frame = pl.select(y=pl.int_range(50_001) == 25_000, s=pl.int_range(50_001) / 50_001)
    results = pe.Results.from_predictions(frame.lazy() if lazy else frame, "y", "s", metrics="average_precision")
    assert results.summary().select("lower", "upper").row(0) == (None, None)


def test_regression_far_from_zero_and_dropped_rows():
    frame = FRAME.select(y=pl.col("good") + 1e6, guess=pl.when(pl.col("id") % 9 > 0).then(pl.col("close") + 1e6))
    with pytest.warns(pe.PolarevalWarning, match="leaves out 667 of 6,000"):
        streamed, held = both(frame, models="guess", kind="regression", missing="drop")
    assert_frame_equal(streamed.scores, held.scores, rel_tol=1e-9)
    assert_frame_equal(streamed.predictions, held.predictions)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_a_saved_folder_opens_without_its_predictions_being_held(format, tmp_path):
    frame = FRAME.with_columns(y=pl.when(y=1).then(pl.lit("bad")).otherwise(pl.lit("ok")))
    streamed = pe.Results.from_predictions(frame.lazy(), "y", MODELS, positive="bad", by="region")
    loaded = pe.load(streamed.save(tmp_path, format=format))
    assert "SCAN" in loaded.scan_predictions().explain()
    assert_frame_equal(loaded.predictions, streamed.predictions)
    assert_frame_equal(loaded.compare("gini", by="region"), streamed.compare("gini", by="region"))
    assert "in about 4,000 bins" in loaded.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_what_cannot_stream_says_so_first(monkeypatch):
    with pytest.warns(pe.PolarevalWarning, match="does not stream with folds, so every row is held"):
        assert_frame_equal(*(each.summary() for each in both(metrics="roc_auc", fold=pl.col("id") % 3)))
    monkeypatch.setattr("polareval._core.memory._available", lambda: 1000)
    with pytest.raises(pe.InputError, match=r"'own' does not stream, so it would take about .* GB"):
        both(metrics=pe.metrics.Metric.from_function("own", sk.roc_auc_score, needs="score"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.when(pl.col("id") != 5001).then("good").alias("good"), "'good' holds null"),
        (pl.when(id=5001).then(2).otherwise("y").alias("y"), "Pass positive="),
        (pl.when(id=5001).then(1.5).otherwise("good").alias("good"), "outside .0, 1."),
    ],
)
def test_one_bad_row_late_in_the_file_is_found(change, message, monkeypatch):
    monkeypatch.setattr("polareval._record._streamed._SAMPLED", 100)
    with pytest.raises(pe.InputError, match=message):
        pe.Results.from_predictions(FRAME.with_columns(change).lazy(), "y", MODELS, metrics=["roc_auc", "accuracy"])


def written(tmp_path, suffix):
    for i, part in enumerate(FRAME.iter_slices(1000)):
        {"csv": part.write_csv, "parquet": part.write_parquet, "arrow": part.write_ipc}[suffix](
            tmp_path / f"{i}.{suffix}"
        )
    return ["score", f"*.{suffix}", "--truth", "Y", "--score", "good", "--score", "close", "--by", "region"]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow"])
def test_the_command_streams_files(cli, tmp_path, suffix):
    code, _, errors = cli(*written(tmp_path, suffix), "--no-predictions", "--out", "out")
    assert (code, errors) == (0, "")
    results = pe.load(tmp_path / "out")
    want = [sk.roc_auc_score(FRAME["y"], FRAME[name]) for name in MODELS]
    assert results.summary(metrics="roc_auc")["estimate"].to_list() == pytest.approx(want, abs=1e-12)
    assert results.predictions.is_empty()
    assert cli("report", "out")[0] == 0


def test_a_cluster_gives_the_same_results_when_a_worker_is_killed(cli, cluster, tmp_path, monkeypatch):
    (address, workers), command, add = cluster, written(tmp_path, "parquet"), _counting.Tally.add
    assert cli(*command, "--out", "alone")[0] == 0
    monkeypatch.setattr(_counting.Tally, "add", lambda *tallies: (workers[0].kill(), add(*tallies)))
    assert cli(*command, "--scheduler", address, "--out", "shared")[0] == 0
    assert workers[0].poll() is not None
    alone, shared = (pe.load(tmp_path / name) for name in ("alone", "shared"))
    assert_frame_equal(shared.summary("region"), alone.summary("region"))
    assert_frame_equal(shared.summary(), alone.summary())


@pytest.mark.parametrize(
    "ask",
    [
        lambda results: results.summary(["region", pl.col("id") % 2]),
        lambda results: results.compare(by=pl.col("id") > 99),
        lambda results: results.gaps("region"),
        lambda results: results.summary(metrics="brier").select("model", "estimate"),
        lambda results: results.weak_slices(FRAME, features=["region", "y"]),
    ],
)
def test_a_question_beyond_the_counts_is_answered_from_the_rows(ask, tmp_path):
    streamed, held = both(metrics="roc_auc", by="region", keep="id", group="g")
    with pytest.warns(pe.PolarevalWarning, match="so every row is held in memory"):
        answer = ask(pe.load(streamed.save(tmp_path)))
    assert_frame_equal(answer, ask(held))


def test_predictions_are_not_read_from_a_folder_that_was_saved_over(tmp_path):
    loaded = pe.load(both()[0].save(tmp_path))
    both(models="close")[0].save(tmp_path)
    with pytest.raises((pe.InputError, pl.exceptions.ComputeError), match="Load the folder again"):
        loaded.scan_predictions().head(3).collect()


LABELLED = FRAME.select(
    "good",
    y=pl.when(y=1).then(pl.lit("bad")).otherwise(pl.lit("ok")),
    day=pl.format("2024-01-0{}", pl.col("id") % 3 + 1),
).write_csv()


@pytest.mark.parametrize(
    "text",
    [
        LABELLED,
        LABELLED.replace(",", ";"),
        LABELLED + "0.5, bad ,2024-01-01\n",
        LABELLED + "0.5,BAD,2024-01-01\n",
        LABELLED + "NA,bad,2024-01-01\n",
        LABELLED + ",,\n",
        "Scores\n" + LABELLED,
    ],
    ids=["clean", "semicolons", "spaces", "letter case", "NA", "empty row", "title"],
)
def test_a_large_file_is_read_as_a_small_one_is(text, tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_text(text)
    data = {"path": "rows.csv", "target": "y", "positive": "BAD", "scores": ["good"], "by": ["day"], "missing": "drop"}
    spec = checked(Spec, {"data": data, "metrics": ["recall"]}, "the test")

    def summary():
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            results, _ = run_data(spec, spec.data[0], tmp_path, tmp_path)
        return results.summary("day")["day", "estimate", "rows"], "held in memory" in str([w.message for w in said])

    large, held = summary()
    monkeypatch.delenv("POLAREVAL_MAX_HELD")
    assert_frame_equal(large, summary()[0])
    assert not held
