from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import polareval as pe
from benchmarks.leaks import noise_frame, plants, problems
from polareval._diagnosis.leak_checks.checks import leaks, run_checks
from polareval._diagnosis.leak_checks.skill import result_checks
from tests.learners import Column, scored_rows

ROW = pl.int_range(pl.len())


def noise(rows=400, kind="classification", seed=0):
    rng = np.random.default_rng(seed)
    y = rng.gamma(2, size=rows) if kind == "regression" else (rng.random(rows) < 0.35).astype(int)
    return pl.DataFrame({"y": y, "a": rng.normal(size=rows), "b": rng.normal(size=rows)})


def found(frame, **options):
    return leaks(frame, "y", **options).filter(severity="leak").select("check", "column").rows()


def with_final(frame, final):
    return run_checks(frame, pe.Task("y").resolved(frame), pe.split.KFold(), final).select("check", "severity").rows()


def test_nothing_found_is_an_empty_frame_of_text():
    table = leaks(noise(), "y")
    assert table.is_empty()
    assert table.schema == dict.fromkeys(["check", "severity", "column", "detail"], pl.String)


@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_each_planted_leak_is_found_once_and_named(kind):
    for plant, check, frame in plants(noise(kind=kind), kind, np.random.default_rng(0)):
        assert found(frame, kind=kind) == [(check, None if check == "duplicates" else "leak")], plant


def test_a_finding_gives_the_column_the_evidence_and_the_fix():
    frame = noise().with_columns(pl.col("y").alias("^x$"))
    (detail,) = leaks(frame, "y")["detail"]
    assert all(part in detail for part in ("column '^x$'", "400 rows", "drop", "keep='^x$'"))
    assert found(frame, features=["a", "b"]) == []
    assert found(frame.to_pandas()) == found(frame.lazy()) == [("target_copy", "^x$")]


def test_the_published_data_sets_raise_no_leak(reference):
    for name, kind, frame in problems(reference):
        assert found(frame, kind=kind) == [], (name, kind)


def test_a_class_that_is_easy_to_tell_from_the_rest_is_no_leak():
    penguins = pe.datasets.penguins()
    for positive in penguins["species"].unique():
        task = pe.Task("species", positive=positive).resolved(penguins)
        assert run_checks(penguins, task, pe.split.KFold(), None).is_empty()


@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_chance_is_no_evidence_on_tiny_or_wide_frames(kind):
    rng = np.random.default_rng(0)
    for rows in (1, 2, 3, 10, 12, 15, 20, 30, 60):
        assert found(noise_frame(rows, kind, rng), kind=kind) == []
    flags = pl.DataFrame(rng.integers(2, size=(10, 2_000))).with_columns(y=pl.col("column_0")).drop("column_0")
    assert found(flags, kind=kind) == []


def test_an_honest_cause_that_separates_the_classes_is_a_note():
    frame = noise().with_columns(y=pl.col("a") > 0)
    assert leaks(frame, "y").select("check", "severity", "column").rows() == [("target_copy", "note", "a")]
    paid = noise().with_columns(paid=pl.col("y") * pl.col("a").exp())
    assert found(paid) == [("target_copy", "paid")]


def test_strong_measurements_are_neither_ids_nor_entities():
    frame = noise(2_000).with_columns(y=pl.col("a") + pl.col("b") / 3 > 0)
    assert found(frame.with_columns(fine=(pl.col("a") * 1e8).cast(int), coarse=(pl.col("a") * 30).cast(int))) == []
    assert found(noise(kind="regression").with_columns(y=pl.col("a") + pl.col("b") / 10), kind="regression") == []


def test_any_type_of_column_is_read_or_passed_over():
    values = [None, float("nan"), float("inf"), [1], {"*": 1}, b"x", Decimal("1.5"), time(1), timedelta(1), "", True]
    odd = [pl.Series(f"c{i}", [value, None] * 200) for i, value in enumerate(values)]
    odd += [pl.Series("*", [[1, 2]] * 400, pl.Array(pl.Int8, 2)), pl.Series("value", ["a", "b"] * 200, pl.Categorical)]
    odd += [pl.Series("day", [None] * 400, pl.Date), pl.Series("row", [None] * 400, pl.String)]
    thing = pl.Series("thing", [object()] * 400, pl.Object)
    for kind in ("classification", "regression"):
        frame = noise(kind=kind)
        for column in [*odd, thing]:
            assert found(pl.DataFrame([frame["y"], column]), kind=kind) == [], column.dtype
        assert found(frame.hstack([*odd, thing]), kind=kind) == found(frame.select("y"), kind=kind) == []
        assert found(pl.concat([frame.hstack(odd)] * 2), kind=kind) == [("duplicates", None)]


@pytest.mark.parametrize("dtype", [pl.Boolean, pl.Float32, pl.String, pl.Categorical, pl.Date, pl.Decimal(5, 0)])
def test_a_copy_is_found_for_any_type_of_label(dtype):
    labels = pl.col("y").cast(pl.String if dtype == pl.Categorical else pl.Int64).cast(dtype)
    assert found(noise().with_columns(y=labels, c=labels)) == [("target_copy", "c")]


def test_a_split_that_keeps_copies_together_silences_them():
    frame = pl.concat([noise().with_columns(case=ROW)] * 2)
    assert found(frame.drop("case")) == found(frame.with_columns(case=ROW).reverse()) == [("duplicates", None)]
    assert found(frame, split=pe.split.KFold(group="case")) == []
    assert found(frame.with_columns(pl.col("case") % 5), split=pe.split.Predefined("case")) == []


def test_copies_of_nested_features_are_found():
    frame = noise().select("y", first=pl.concat_list("a"), second=pl.struct("b"))
    assert found(pl.concat([frame, frame])) == [("duplicates", None)]


def test_rows_that_are_equal_by_chance_are_no_leak():
    frame = noise(3_000).select(a=(pl.col("a") * 10).round(), b=pl.col("b") > 0)
    assert found(frame.with_columns(y=(pl.col("a") > 0) ^ pl.col("b"))) == []


def test_a_group_silences_an_entity_and_the_row_numbers_within_it():
    patients = noise(150).with_columns(patient=pl.format("p{}", ROW))
    visits = patients[np.arange(900) // 6].with_columns(noise(900, seed=1).drop("y"))
    assert found(visits) == [("shared_entity", "patient")]
    assert "group='patient'" in leaks(visits, "y")["detail"].item()
    assert found(visits.with_row_index(), split=pe.split.KFold(group="patient")) == []


def test_time_order_silences_drift():
    frame = noise().with_columns(day=date(2020, 1, 1) + pl.duration(days=ROW), y=pl.col("a") + ROW / 200 > 1)
    assert found(frame) == [("time_ignored", "day")]
    ordered = pe.split.TimeOrdered(order_by="day")
    assert found(frame.with_row_index(), split=ordered, features=["a", "day", "index"]) == []
    assert found(frame.with_columns(late=ROW >= 300), split=pe.split.Predefined("late")) == []


def test_a_final_test_from_the_past_or_of_copies():
    frame = noise().with_columns(day=date(2020, 1, 1) + pl.duration(days=ROW))
    assert with_final(frame[:300], frame[300:]) == []
    assert with_final(frame[100:], frame[:100]) == [("time_ignored", "leak")]
    assert with_final(frame[:300], frame[250:]) == [("duplicates", "leak")]


def test_a_sample_of_many_rows_keeps_a_rare_class_and_small_entities_in_view():
    frame = noise(60_000)
    assert found(frame.with_columns(y=pl.col("a") > 1, shop=ROW % 100)) == []
    assert found(frame.with_columns(y=ROW < 30, c=ROW >= 30)) == [("target_copy", "c")]
    assert found(frame.with_columns(y=pl.col("y").gather(ROW // 2), pair=ROW // 2)) == [("shared_entity", "pair")]


def test_a_class_too_small_for_the_folds_is_a_note():
    frame = noise().with_columns(y=ROW % 60 == 0)
    assert leaks(frame, "y").select("check", "severity", "column").rows() == [("few_positives", "note", "y")]
    assert leaks(frame, "y", split=pe.split.KFold(5)).is_empty()


def test_a_continuous_target_needs_its_kind():
    with pytest.raises(pe.InputError, match="kind='regression'"):
        leaks(noise(kind="regression"), "y")


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy", "log_loss"])
def test_a_winner_must_beat_the_prior(metric):
    frame = scored_rows()
    for name, checks in (("good", []), ("poor", ["no_skill"])):
        results = pe.evaluate(frame, "y", {"m": Column(name)}, metrics=metric)
        assert result_checks(results._findings)["check"].to_list() == checks


@pytest.mark.parametrize(
    ("target", "options"),
    [("species", {}), ("species", {"positive": "Gentoo"}), ("year", {"kind": "regression", "weight": pl.col("year")})],
)
def test_the_baseline_has_no_skill(target, options):
    results = pe.evaluate(pe.datasets.penguins(), target, {"m": pe.models.Baseline()}, **options)
    assert result_checks(results._findings)["check"].to_list() == ["no_skill"]


@pytest.mark.parametrize("split", [pe.split.KFold(5), pe.split.Holdout(0.5)])
def test_a_small_but_steady_gain_on_the_prior_is_skill(split):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    frame = pl.DataFrame({"x": x, "y": 0.3 * x + rng.standard_t(3, 2000)})
    models = {"line": LinearRegression(), "prior": pe.models.Baseline()}
    results = pe.evaluate(frame, "y", models, kind="regression", metrics="rmse", split=split)
    assert results.summary()["upper"][0] > frame["y"].std()
    assert (results.select().tied, results.checks.is_empty()) == (["line"], True)
    if isinstance(split, pe.split.Holdout):  # where the gain is clear by any prior
        assert pe.evaluate(frame, "y", {"line": LinearRegression()}, kind="regression", split=split).checks.is_empty()


@pytest.mark.parametrize("blank", ["", " ", None])
def test_text_that_is_blank_for_one_class_is_a_leak(blank):
    y = np.arange(200) % 2
    frame = pl.DataFrame({"y": y, "reason": [f"note {i % 37}" if own else blank for i, own in enumerate(y)]})
    assert ("target_copy", "leak", "reason") in pe.diagnose.leaks(frame, "y").drop("detail").rows()
