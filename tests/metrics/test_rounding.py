"""Rounding is taken neither for signal nor for bad input."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss, r2_score

import polareval as pe
from polareval._core.random import Stream
from tests.resampling import drawn_counts, on_counts_of

WIDTHS = pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32, pl.Float64])
OUTLIER = pl.DataFrame({"y": [1e8, 1, 2, 3], "p": [1e8, 2, 2, 2]}).with_columns(w=1 / pl.col("y") ** 2)


def exact_r2(rows):
    rows = [tuple(map(Fraction, row)) for row in rows]
    mean = sum(w * y for y, _, w in rows) / sum(w for *_, w in rows)
    spread = sum(w * (y - mean) ** 2 for y, _, w in rows)
    return float(1 - sum(w * (y - p) ** 2 for y, p, w in rows) / spread) if spread else None


def test_weighted_r2_with_a_light_outlier(run):
    want = r2_score(OUTLIER["y"], OUTLIER["p"], sample_weight=OUTLIER["w"])
    assert round(want, 3) == 0.274
    for order in list(permutations(range(4)))[::3]:
        assert run(OUTLIER[list(order)], pe.metrics.r2("y", "p", weight="w")) == pytest.approx(want, rel=1e-12)


@given(
    base=st.sampled_from([0.1, 1e9, 1e15]),
    rows=st.lists(
        st.tuples(st.sampled_from([0, 1, 2, 5, 1e8, -1e17]), st.sampled_from([0, 1e-40, 1e-16, 0.3, 1, 1e12])),
        min_size=1,
        max_size=12,
    ),
)
def test_weighted_r2_equals_exact_arithmetic(base, rows):
    rows = [(base + y, base + y + 1, float(w)) for y, w in [*rows, (1, 0.7), (2, 1e-40)]]
    frame = pl.DataFrame([(None, 0.0, 9.0), *rows], ["y", "p", "w"], orient="row")
    got = frame.select(pe.metrics.r2("y", "p", weight="w", missing="drop")).item()
    assert got == pytest.approx(exact_r2(rows), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("weight", [pl.col("w"), pl.lit(1.0), 1 / pl.col("w")])
def test_resampled_r2_equals_exact_arithmetic(weight):
    table = OUTLIER.select(truth="y", **{"0": "p"}, weight=weight)
    counts = drawn_counts(Stream(0), 4, range(60))
    with np.errstate(divide="ignore", invalid="ignore"):
        got = on_counts_of(table, pe.metrics.get("r2"), np.arange(4), counts)
    want = [exact_r2(table.with_columns(pl.col("weight") * times).rows()) for times in counts.T]
    want, lacks_outlier = np.array(want, dtype=float), counts[table["weight"].arg_max()] == 0
    # Without the row that holds nearly all the weight, a resample may have no value. It never has a wrong one.
    given = ~(np.isnan(got) & lacks_outlier)
    assert got[given] == pytest.approx(want[given], nan_ok=True, abs=1e-9)


def test_a_class_with_nearly_all_the_weight():
    frame = pl.DataFrame({"y": list("aabbb"), "p": list("abbba"), "w": [1e17, 1, 1, 1, 1]})
    got = frame.select(pe.metrics.mcc("y", "p", weight="w"), pe.metrics.kappa("y", "p", weight="w"))
    assert got.row(0) == pytest.approx((2 / 3, 2 / 3))


@WIDTHS
@pytest.mark.parametrize("bins", [3, 6, 7, 10, 49, 100])
def test_a_bin_holds_its_upper_edge_and_no_more(dtype, bins):
    edges = pl.Series(np.arange(1, bins + 1) / bins).cast(dtype).to_numpy()
    for scores, first in ((edges, 0), (np.nextafter(edges, edges.dtype.type(2))[:-1], 1)):
        table = pe.curves.calibration(pl.DataFrame({"s": scores}).with_columns(y=1), "y", "s", bins=bins)
        assert table["bin"].sort().to_list() == list(range(first, bins))


@WIDTHS
def test_a_score_reaches_its_own_threshold(dtype):
    cuts = [k / 10 for k in range(9, 0, -1)]
    frame = pl.DataFrame({"s": cuts, "cut": cuts, "y": 1}).cast({"s": dtype})
    assert pe.curves.sweep(frame, "y", "s", thresholds=cuts)["tp"].to_list() == list(range(1, 10))
    assert frame.select(pe.metrics.recall("y", "s", threshold="cut")).item() == 1


@WIDTHS
def test_a_probability_one_step_past_a_bound(dtype):
    one = pl.Series([1.0]).cast(dtype).to_numpy()
    above = np.nextafter(one, 2 * one)
    frame = pl.DataFrame({"y": [1, 0], "s": np.concatenate([above, one - above])})
    assert frame.select(pe.metrics.brier("y", "s")).item() == 0
    assert frame.select(pe.metrics.log_loss("y", "s")).item() == pytest.approx(log_loss([1, 0], [1.0, 0.0]))
    assert pe.curves.calibration(frame, "y", "s").select("bin", "score").rows() == [(9, 1), (0, 0)]
    with pytest.raises(pe.InputError, match="no probability"):
        frame.select(pe.metrics.brier("y", pl.col("s") * 1.01))


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("tpr", "recall"),
        ("mrr", "reciprocal_rank"),
        ("TNR", "specificity"),
        ("f1_score", "f_score"),
        ("acuracy", "accuracy"),
        ("false_negative_rate", None),
    ],
)
def test_a_suggestion_is_the_same_measure(name, meant):
    with pytest.raises(pe.InputError, match=f"not known. Did you mean '{meant}'" if meant else "not known. Choose"):
        pe.metrics.get(name)


def test_weighted_r2_under_a_further_aggregation_in_a_streamed_group():
    r2 = pe.metrics.r2("y", "p", weight="w").first()
    got = OUTLIER.lazy().with_columns(g=1).group_by("g").agg(r2).collect(engine="streaming")["r2"].item()
    assert got == pytest.approx(r2_score(OUTLIER["y"], OUTLIER["p"], sample_weight=OUTLIER["w"]), rel=1e-12)
