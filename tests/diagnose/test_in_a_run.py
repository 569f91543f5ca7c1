"""The checks and explanations, as `evaluate`, storage and the commands give them."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.naive_bayes import GaussianNB

import polareval as pe

rng = np.random.default_rng(0)
NOISE = pl.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300), "y": rng.random(300) < 0.3})
LEAKY = NOISE.with_columns(pe.balance.class_weights("y"))
OPTIONS = {"split": pe.split.KFold(3), "metrics": "roc_auc"}


def test_a_leak_is_a_warning_and_is_stored(tmp_path):
    with pytest.warns(pe.PolarevalWarning, match="possible leak: .*'weight'"):
        results = pe.evaluate(LEAKY, "y", {"m": GaussianNB()}, **OPTIONS)
    assert results.checks.select("check", "severity", "column").rows() == [("target_copy", "leak", "weight")]
    assert_frame_equal(pe.load(results.save(tmp_path)).checks, results.checks)
    assert len(results.warnings) == 1


def test_the_fix_or_the_switch_silences_it():
    assert pe.evaluate(LEAKY, "y", {"m": GaussianNB()}, checks=False, **OPTIONS).checks.is_empty()
    honest = pe.evaluate(LEAKY, "y", {"m": GaussianNB()}, keep="weight", **OPTIONS)
    assert honest.checks.select("check", "severity").rows() == [("no_skill", "note")]


SPEC = """
metrics = "roc_auc"
importance = { both = ["a", "b"] }
weak_slices = true
learning_curve = [0.5, 1]
[data]
path = "rows.csv"
target = "y"
[split]
k = 3
[models.bayes]
learner = "sklearn.naive_bayes.GaussianNB"
"""


def test_a_spec_prints_and_stores_them(cli, tmp_path):
    LEAKY.write_csv(tmp_path / "rows.csv")
    (tmp_path / "spec.toml").write_text(SPEC)
    code, said, _ = cli("run", "spec.toml", "--out", "out")
    assert (code, "Leak: " in said, "Leak: " in cli("report", "out")[1]) == (0, True, True)
    assert pe.load(tmp_path / "out").importance()["feature"].to_list() == ["both"]
    assert pl.read_parquet(tmp_path / "out" / "learning_curve.parquet")["share"].to_list() == [0.5, 1]
    assert pl.read_parquet(tmp_path / "out" / "weak_slices.parquet").columns[0] == "slice"
    (tmp_path / "spec.toml").write_text("checks = false" + SPEC)
    assert "Leak: " not in cli("run", "spec.toml", "--out", "out")[1]


def test_score_finds_a_weak_slice(cli, tmp_path):
    shop = pl.Series("shop", list("abc") * 100)
    NOISE.with_columns(shop, guess=pl.col("a") + pl.col("b") * pl.when(shop == "c").then(3).otherwise(0.1)).drop(
        "b"
    ).write_csv(tmp_path / "rows.csv")
    code, said, _ = cli(
        "score", "rows.csv", "--truth", "a", "--score", "guess", "--kind", "regression", "--weak-slices"
    )
    assert (code, "= 'c'" in said) == (0, True)
