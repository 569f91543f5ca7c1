from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.class_weight import compute_sample_weight

import polareval as pe
from polareval.balance import (
    BalancedEnsemble,
    ClusterCentroids,
    Oversample,
    Reweight,
    Smote,
    Undersample,
    class_weights,
)
from tests.learners import Spy

rng = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "small": pl.Series(rng.integers(0, 256, 70), dtype=pl.UInt8),
        "y": pl.Series(list("a" * 40 + "b" * 20 + "c" * 10), dtype=pl.Enum(list("abc"))),
        "big": 10**18 + rng.integers(0, 9, 70),
        "x": rng.normal(size=70).astype(np.float32),
        "text": pl.Series(rng.choice(list("uv"), 70)).scatter(3, None),
        "flag": rng.random(70) < 0.5,
        "day": pl.Series([date(2020, 1, int(d)) for d in rng.integers(1, 30, 70)]),
    }
)


@pytest.mark.parametrize("columns", [FRAME.columns, ["y", "text", "flag"], ["y", "x"]])
@pytest.mark.parametrize(
    ("step", "ratio", "sizes"),
    [
        *((step, 1, [40, 40, 40]) for step in (Oversample, Smote)),
        *((step, 0.4, [40, 20, 16]) for step in (Oversample, Smote)),
        *((step, 1, [10, 10, 10]) for step in (Undersample, ClusterCentroids)),
        *((step, 0.4, [25, 20, 10]) for step in (Undersample, ClusterCentroids)),
    ],
)
def test_sizes_types_and_ranges(step, ratio, sizes, columns):
    frame = FRAME[columns]
    balanced = frame.pipe(step(ratio=ratio), "y")
    assert balanced.schema == frame.schema
    assert balanced["y"].value_counts().sort("y")["count"].to_list() == sizes
    assert balanced.equals(frame.lazy().pipe(step(ratio=ratio), "y"))
    for name in columns:
        assert frame[name].min() <= balanced[name].min() <= balanced[name].max() <= frame[name].max()
    if step in (Oversample, Undersample):
        assert set(balanced.rows()) <= set(frame.rows())


@given(st.integers(0, 99), st.sampled_from([2, 12]))
def test_synthetic_rows_lie_between_a_row_and_a_near_neighbour(seed, width):
    x = np.random.default_rng(seed).normal(size=(40, width)) * 10.0 ** np.arange(width)
    made = Smote(k=2, seed=seed)(pl.DataFrame(x).with_columns(y=np.arange(40) < 10), "y")[40:].drop("y").to_numpy()
    points, made = x[:10] / x.std(axis=0), made / x.std(axis=0)
    neighbours = NearestNeighbors(n_neighbors=2).fit(points).kneighbors()[1]
    a, b = np.repeat(points, 2, axis=0), points[neighbours.ravel()]
    for row in made:
        detour = np.linalg.norm(row - a, axis=1) + np.linalg.norm(row - b, axis=1) - np.linalg.norm(a - b, axis=1)
        assert detour.min() < 1e-9
    assert len(np.unique(made, axis=0)) == 20


def test_centroids_are_the_means_of_clear_clusters():
    frame = pl.DataFrame({"x": [0.0, 1, 2, 100, 101, 105, 50, 51], "y": [0] * 6 + [1] * 2})
    for seed in range(5):
        assert sorted(ClusterCentroids(seed=seed)(frame, "y").filter(y=0)["x"]) == [1, 102]


def test_weights_equal_sklearn():
    labels = FRAME["y"].cast(pl.String).to_numpy()
    assert FRAME.select(class_weights("y"))["weight"].to_numpy() == pytest.approx(
        compute_sample_weight("balanced", labels)
    )
    assert FRAME.pipe(Reweight(), "y")["weight"].to_numpy() == pytest.approx(compute_sample_weight("balanced", labels))
    assert FRAME.pipe(Reweight({"c": 3}), "y")["weight"].to_list() == compute_sample_weight({"c": 3}, labels).tolist()
    own = Reweight()(FRAME.with_columns(w=rng.random(70)), pe.Task("y", weight="w"))
    assert np.ptp(own.group_by("y").agg(pl.col("w").sum())["w"].to_numpy()) < 1e-9


def test_ensemble_parts_are_disjoint_and_cover_the_majority():
    Spy.seen.clear()
    frame = pl.DataFrame({"id": range(23), "y": [1] * 3 + [0] * 20, "s": 0.25})
    model = BalancedEnsemble(Spy("s"), parts=5).fit(frame, "y")
    parts = [rows for _, rows, _ in Spy.seen]
    assert [rows[:3] for rows in parts] == [[0, 1, 2]] * 5
    assert sorted(row for rows in parts for row in rows[3:]) == list(range(3, 23))
    assert model.predict(frame)["proba"][0] == {"0": 0.75, "1": 0.25}
    assert BalancedEnsemble(pe.models.Baseline()).fit(FRAME, "y").predict(FRAME)["proba"][0] == pytest.approx(
        dict.fromkeys("abc", 1 / 3)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Smote(k=10)(FRAME, "y"), "class 'c' has 10 rows, but k=10 needs 11. Pass k=9"),
        (lambda: Smote()(FRAME.with_columns(pl.col("x").shift()), "y"), r"'x' holds null.*Impute\(\)"),
        (lambda: ClusterCentroids()(FRAME.with_columns(pl.col("x") / 0), "y"), "infinite"),
        (lambda: Oversample(ratio=2), "ratio=2"),
        (lambda: Reweight({"C": 2})(FRAME, "y"), "names the class 'C'"),
        (lambda: Undersample()(FRAME, pe.Task("x", kind="regression")), "needs classes"),
        (lambda: BalancedEnsemble(pe.models.Baseline(), parts=41).fit(FRAME, "y"), "Lower it"),
    ],
)
def test_errors(call, message):
    with pytest.raises(pe.InputError, match=message):
        call()
