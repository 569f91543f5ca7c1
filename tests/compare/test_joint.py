import json

import polars as pl
import pytest

import polareval as pe

MARKERS = ["plas", "mass", "age"]


@pytest.fixture
def diabetes(reference):
    return pl.read_csv(reference / "weka_diabetes.csv")


def joint(frame, models, **options):
    return pe.compare.delong_joint(frame, "class", models, positive="tested_positive", **options)


@pytest.mark.parametrize("copies", [[], ["plas"], [pl.col("age").log(), "mass"]])
def test_it_matches_proc_whatever_models_are_repeated(diabetes, reference, copies):
    answer = json.loads((reference / "methods.json").read_text())["delong_joint"]["diabetes"]["values"]
    expected = ("delong_joint", pytest.approx(answer["chi2"]), pytest.approx(answer["p"]))
    assert joint(diabetes, [*copies, *MARKERS]).rows() == [expected]


def test_models_without_spread(diabetes):
    assert joint(diabetes, ["age"] * 3).row(0)[1:] == (0, 1)
    frame = diabetes.with_columns(perfect=(pl.col("class") == "tested_positive") * 1.0, flat=0.5)
    assert joint(frame, ["perfect", "flat", "age"]).row(0)[1:] == (None, None)


def test_two_models_give_the_pairwise_test_in_each_slice(diabetes):
    frame = diabetes.with_columns(pl.col("mass").replace(0, None))
    options = {"by": "preg", "missing": "drop"}
    ours = joint(frame, ["plas", "mass"], **options)
    pairs = pe.compare.delong(frame, "class", ["plas", "mass"], positive="tested_positive", **options)
    assert ours["preg"].equals(pairs["preg"])
    assert ours["p_value"].head(12).to_list() == pytest.approx(pairs["p_value"].head(12).to_list())
    assert ours["p_value"][-1] is None
