"""What streams gives the answers of scikit-learn, however the rows fall into batches."""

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
    monkeypatch.setattr("polareval.curves._counting._BATCH", 400)
    monkeypatch.setattr("polareval.curves._sorted_runs._RANGE_ROWS", 200)
    monkeypatch.setattr("polareval.curves._sorted_runs._STEP", 8)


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
