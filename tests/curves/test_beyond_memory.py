"""What streams gives the answers of scikit-learn, however the rows fall into batches."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics

import polareval as pe

RNG, N = np.random.default_rng(0), 1500
ROWS = pl.DataFrame(
    {
        "y": RNG.random(N) < 0.3,
        "noise": RNG.normal(size=N),
        "g": RNG.choice(["a", "b", None], N).tolist(),
        "w": RNG.choice([0, 0.3, 1, 2.5], N),
    }
).with_columns(s=pl.col("noise") + pl.col("y"), w=pl.col("w") * pl.when(g="b").then(1e-20).otherwise(1))
S = pl.col("s")
SCORES = {
    "distinct": S,
    "few": S.round(0),
    "constant": S * 0,
    "mostly one": pl.when(S > 1).then(S).otherwise(1.0).cast(pl.Float32),
    "infinite": pl.when(S.abs() > 1).then(S * float("inf")).otherwise(S),
    "large integers": (S * 100).cast(pl.Int64) + 2**62,
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setenv("POLAREVAL_MAX_HELD", "500")
    monkeypatch.setattr("polareval._thresholds._counting._BATCH", 400)
    monkeypatch.setattr("polareval._thresholds._sorted_runs._RANGE_ROWS", 200)
    monkeypatch.setattr("polareval._thresholds._sorted_runs._STEP", 8)


def parts(frame, by):
    return frame.sort(by, nulls_last=True).partition_by(by) if by else [frame]


@pytest.mark.parametrize("shape", SCORES)
@pytest.mark.parametrize(("by", "weight"), [(None, None), ("g", None), (None, "w"), ("g", "w")])
def test_areas_from_disk(shape, by, weight):
    frame = ROWS.with_columns(SCORES[shape].alias("s"))
    want = []
    for part in parts(frame.filter(pl.col("w") > 0) if weight else frame, by):
        given = {"y_true": part["y"], "y_score": part["s"].rank(), "sample_weight": part["w"] if weight else None}
        want.append([metrics.roc_auc_score(**given), metrics.average_precision_score(**given), 0, len(part)])
    for rows in (frame, frame.sort("s"), frame.sort("g", "y")):
        got = pe.curves.areas(rows.lazy(), "y", "s", by=by, weight=weight).collect()
        np.testing.assert_allclose(got.drop(by or []), want, rtol=1e-12)


@pytest.mark.parametrize("rows", [0, 1, 500, N])
@pytest.mark.parametrize("by", [None, "y", ["g", pl.col("noise").round(2)]])
def test_lazy_areas_equal_eager_ones_where_a_class_is_absent(rows, by):
    for frame in (ROWS.head(rows), ROWS.head(rows).with_columns(y=False)):
        lazy = pe.curves.areas(frame.lazy(), "y", "s", by=by)
        assert_frame_equal(lazy.collect(), pe.curves.areas(frame, "y", "s", by=by), rel_tol=1e-12)
        assert lazy.select("rows").sum().collect().item() == rows


def test_areas_check_the_last_batch():
    rows = pl.concat([ROWS, ROWS.head(1).with_columns(s=float("nan"))]).lazy()
    with pytest.raises(pe.InputError, match="score column 's' holds null or NaN"):
        pe.curves.areas(rows, "y", "s").collect()
    assert pe.curves.areas(rows, "y", "s", missing="drop").collect()["rows"].item() == N


@pytest.mark.parametrize(("by", "weight"), [(None, None), ("g", None), (None, "w"), ("g", "w")])
def test_measures(by, weight):
    frame = ROWS.with_columns(a=pl.col("noise").round().cast(pl.Int8), b=S.round().cast(pl.Int64), p=S.clip(0, 1))
    get = pe.metrics.get
    cases = {
        ("a", "b"): [
            ("mcc", metrics.matthews_corrcoef),
            ("r2", metrics.r2_score),
            ("mae", metrics.mean_absolute_error),
            ("kappa", metrics.cohen_kappa_score),
            (get("f_score", average="macro"), partial(metrics.f1_score, average="macro")),
        ],
        ("y", "p"): [
            (get("recall", threshold=0.3), lambda y, p, **w: metrics.recall_score(y, p >= 0.3, **w)),
            ("brier", metrics.brier_score_loss),
            (get("mcc", threshold=0.8), lambda y, p, **w: metrics.matthews_corrcoef(y, p >= 0.8, **w)),
        ],
    }
    for columns, pairs in cases.items():
        want = [
            [f(*part[list(columns)], sample_weight=part["w"] if weight else None) for _, f in pairs]
            for part in parts(frame.filter(pl.col("w") > 0) if weight else frame, by)
        ]
        for rows in (frame, frame.lazy()):
            got = pe.curves.measures(rows, *columns, [metric for metric, _ in pairs], by=by, weight=weight)
            np.testing.assert_allclose(got.lazy().collect().drop(by or []), want, rtol=1e-10)


def test_grouped_r2_keeps_the_digits_of_a_large_truth():
    frame = ROWS.with_columns(a=pl.when(g="a").then(1.0).otherwise(S.round()), b=pl.col("noise").round())
    got = pe.curves.measures(frame, pl.col("a") + 1e15, pl.col("b") + 1e15, "r2", by="g", weight="w")["r2"]
    want = [metrics.r2_score(part["a"], part["b"], sample_weight=part["w"]) for part in parts(frame, "g")[1:]]
    assert got[0] is None
    assert got[1:].to_list() == pytest.approx(want, rel=1e-12)


def test_measures_of_no_rows():
    assert pe.curves.measures(ROWS.clear(), "y", "y", ["mcc", "r2"]).rows() == [(None, None)]
    assert pe.curves.measures(ROWS.clear(), "y", "y", ["mcc", "r2"], by="g").is_empty()


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ("mcc", "prediction column 's' holds .* pass threshold="),
        ("brier", "column 's' holds .* no probability"),
        ("roc_auc", "curves.areas"),
        (["r2", "r2"], "a name of its own"),
    ],
)
def test_what_measures_refuses(chosen, message):
    with pytest.raises(pe.InputError, match=message):
        pe.curves.measures(ROWS.lazy(), "y", "s", chosen).collect()


def test_both_zeros_are_one_threshold():
    frame = pl.DataFrame({"y": [1, 0, 0, 1] * 5, "s": [0.0, -0.0, -1.0, 1.0] * 5})
    assert pe.curves.sweep(frame, "y", "s").select("threshold", "tp", "fp").rows() == [
        (1, 5, 0),
        (0, 10, 5),
        (-1, 10, 10),
    ]
