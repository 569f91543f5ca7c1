"""Small inputs on which metrics commonly go wrong."""

import polars as pl
import pytest

import polareval as pe
from polareval import metrics as m

BASE = pl.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.7, 0.6, 0.3, 0.1]})
NAN = float("nan")


def value(frame, expr):
    return pl.DataFrame(frame).select(expr).item()


def test_base(run):
    assert run(BASE, m.roc_auc("y", "s")) == pytest.approx(5 / 6)
    assert run(BASE, m.average_precision("y", "s")) == pytest.approx(5 / 6)
    assert run(BASE, m.f_score("y", "s", threshold=0.5)) == pytest.approx(0.8)
    assert run(BASE, m.mcc("y", "s", threshold=0.5)) == pytest.approx(2 / 3)


@pytest.mark.parametrize("step", [1, -1])
def test_ties_do_not_depend_on_row_order(step):
    frame = BASE.with_columns(s=pl.Series([0.8, 0.8, 0.6, 0.6, 0.2]))[::step]
    assert value(frame, m.roc_auc("y", "s")) == pytest.approx(2 / 3)
    assert value(frame, m.average_precision("y", "s")) == pytest.approx(1 / 2)


def test_a_constant_model_gets_the_base_rate():
    frame = {"y": [1, 0, 0, 0], "s": [0.7] * 4}
    assert value(frame, m.average_precision("y", "s")) == value(frame, m.break_even("y", "s")) == 0.25


def test_the_origin_is_not_break_even():
    assert value({"y": [0, 1, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]}, m.break_even("y", "s")) == 0.5


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["ok", "bad"])])
def test_the_positive_class_is_never_guessed(run, dtype):
    frame = BASE.with_columns(pl.col("y").replace_strict({1: "bad", 0: "ok"}).cast(dtype))
    assert run(frame, m.roc_auc("y", "s", positive="bad")) == pytest.approx(5 / 6)
    with pytest.raises(pe.InputError, match=r"^truth column 'y' holds 'bad' and 'ok'.*Pass positive=[^\n]*$"):
        run(frame, m.roc_auc("y", "s"))


def test_one_and_two_are_not_zero_and_one():
    with pytest.raises(pe.InputError, match="holds 2, so the positive class is unknown"):
        value(BASE.with_columns(pl.col("y").replace(0, 2)), m.roc_auc("y", "s"))


def test_direction_is_not_guessed():
    assert value(BASE, m.roc_auc("y", 1 - pl.col("s"))) == pytest.approx(1 / 6)


def test_f_comes_from_counts():
    assert value({"y": [1, 1, 0, 0], "p": [0, 0, 1, 0]}, m.f_score("y", "p")) == 0


def test_undefined_is_null(run):
    negatives = BASE.with_columns(y=0)
    for metric in (m.roc_auc, m.average_precision, m.break_even):
        assert run(negatives, metric("y", "s")) is None
        assert run(negatives, metric("y", "s", weight="s")) is None
    for metric in (m.mcc, m.kappa, m.precision, m.recall, m.f_score, m.r2):
        assert run(negatives, metric("y", "y")) is None
    assert run(BASE, m.r2(pl.lit(0.1), "s", weight="s")) is None


def test_zero_weight_on_the_top_row():
    frame = pl.DataFrame({"y": [0, 1, 0, 1, 0], "s": [0.95, 0.9, 0.7, 0.6, 0.1], "w": [0, 1, 1, 1, 1]})
    assert value(frame, m.roc_auc("y", "s", weight="w")) == 0.75
    assert value(frame, m.average_precision("y", "s", weight="w")) == pytest.approx(5 / 6)
    assert pe.curves.sweep(frame, "y", "s", weight="w")["threshold"].to_list() == [0.9, 0.7, 0.6, 0.1]


@pytest.mark.parametrize("bad", [-3.0, float("inf"), NAN, None])
def test_unusable_weights(run, bad):
    with pytest.raises(pe.InputError, match="weight column 'w'"):
        run(BASE.with_columns(w=pl.Series([1.0, bad, 1, 1, 1])), m.f_score("y", "s", threshold=0.5, weight="w"))


@pytest.mark.parametrize("dtype", [pl.Boolean, pl.Int8, pl.String])
def test_counts_do_not_wrap(dtype):
    frame = pl.DataFrame({"s": range(140_000)}).with_columns(
        y=(pl.col("s") >= 70_000).cast(dtype), w=pl.lit(100, pl.Int8)
    )
    assert value(frame, m.roc_auc("y", "s", positive=frame["y"][-1])) == 1
    assert value(frame, m.mcc("y", "y")) == value(frame, m.mcc("y", "y", weight="w")) == pytest.approx(1)


@pytest.mark.parametrize("hole", [NAN, None])
def test_missing_scores(run, hole):
    frame = BASE.with_columns(s=pl.Series([0.9, hole, 0.6, 0.3, 0.1]))
    for metric in (m.roc_auc("y", "s"), m.accuracy("y", "s", threshold=0.5)):
        with pytest.raises(pe.InputError, match="column 's' holds null or NaN"):
            run(frame, metric)
    assert run(frame, m.roc_auc("y", "s", missing="drop")) == 1


def test_infinite_and_huge_scores_rank_like_any_other():
    assert value(BASE, m.average_precision("y", pl.col("s").replace(0.9, float("inf")))) == pytest.approx(5 / 6)
    assert value({"y": [0, 1], "s": [2**60, 2**60 + 1]}, m.roc_auc("y", "s")) == 1
    assert value({"y": [0, 1], "s": [-0.0, 0.0]}, m.roc_auc("y", "s")) == 0.5


def test_log_loss_with_one_class():
    assert value({"y": [1, 1], "s": [0.8, 0.5]}, m.log_loss("y", "s")) == pytest.approx(0.458145, abs=1e-6)


def test_threshold_beyond_the_scores():
    assert value(BASE, m.confusion("y", "s", threshold=2)) == {"tp": 0, "fp": 0, "fn": 2, "tn": 3}
    assert value(BASE, m.precision("y", "s", threshold=2)) is None


def test_a_score_reaches_its_own_threshold():
    assert value(BASE.cast({"s": pl.Float32}), m.confusion("y", "s", threshold=0.7))["fp"] == 1
    assert value(BASE, m.recall("y", "s", threshold="s")) == 1


def test_scalar_arguments_count_on_every_row(run):
    assert run(BASE, m.accuracy("y", pl.lit(0), weight=pl.lit(2))) == pytest.approx(0.6)
    assert run(BASE, m.roc_auc("y", pl.col("s").mean())) == 0.5


@pytest.mark.parametrize("name", ["a.b", "x[0]", "^s$", "*", "得分 1", "{}"])
def test_any_column_name(name):
    frame = BASE.rename({"s": name}).with_columns(s=0.0)
    assert value(frame, m.roc_auc("y", name)) == pytest.approx(5 / 6)
    assert pe.curves.areas(frame, "y", name, by=name).columns[0] == name


def test_top_k_ties_go_to_the_first_class():
    frame = pl.DataFrame({"y": ["a", "a", "b"], "p": [0.5] * 3})
    assert value(frame, m.top_k_accuracy("y", m.proba({"b": "p", "a": "p"}), 1)) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: m.accuracy("y", "s"), "not a class label. If it is a score, pass threshold="),
        (lambda: m.accuracy("y", "t"), "no label can match"),
        (lambda: m.roc_auc("y", "t"), "must hold numbers"),
        (lambda: m.roc_auc("y", "s", positive="1"), "cannot be a label of truth column 'y'"),
        (lambda: m.brier("y", pl.col("s") * 2), "no probability"),
        (lambda: m.log_loss("t", m.proba({"a": "s", "b": "s"})), "add up to"),
        (lambda: m.roc_auc("t", m.proba({"a": "s", "c": "s"})), "holds 'b', for which .* has no field"),
        (lambda: m.roc_auc("y", "s", average="macro"), "pe.metrics.proba"),
        (lambda: m.mse("y", pl.col("s") / 0), "infinite"),
        (lambda: m.f_score("y", "y", average="marco"), "Did you mean 'macro'"),
        (lambda: m.mae("y", "s", missing="skip"), "missing='skip' is not known"),
        (lambda: m.get("auc"), "Did you mean 'roc_auc'"),
        (lambda: m.get("f_score", betta=2), "Did you mean 'beta'"),
    ],
)
def test_errors_name_the_fix(build, message):
    with pytest.raises(pe.InputError, match=message):
        value(BASE.with_columns(t=pl.Series(list("ababa"))), build())
