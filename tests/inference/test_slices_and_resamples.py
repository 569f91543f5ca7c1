import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import polareval as pe
from polareval._core.random import Stream
from tests.metrics.test_laws import every_metric
from tests.resampling import drawn_counts, on_counts_of


def rows(sizes):
    rng, n = np.random.default_rng(3), sum(sizes)
    frame = pl.DataFrame(
        {
            "slice": rng.permutation(np.repeat(np.arange(len(sizes)), sizes)),
            "class": rng.integers(0, 3, n),
            "guess": rng.integers(0, 3, n),
            "s": rng.integers(1, 20, n) / 20,
            "t": rng.random(n),
            "w": rng.random(n),
            "g": rng.integers(0, 15, n),
        }
    )
    proba = pe.metrics.proba({0: pl.col("s") / 2, 1: 0.75 - pl.col("s") / 2, 2: pl.lit(0.25)})
    return frame.with_columns(proba, y=pl.col("class") == 1, p=pl.col("guess") == 1, rate=pl.col("s") + 0.5)


def assert_as_alone(frame, *columns, **options):
    options |= {"by": "slice", "resamples": 20}
    alone = [pe.intervals.bootstrap(part, *columns, **options) for part in frame.partition_by("slice")]
    assert_frame_equal(pe.intervals.bootstrap(frame, *columns, **options), pl.concat(alone).sort("slice"), rel_tol=1e-9)


@every_metric
def test_a_slice_among_others_has_the_interval_that_it_has_alone(metric, columns):
    assert_as_alone(rows([12, 25]), *columns, metric=metric)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"group": "g"}])
@pytest.mark.parametrize("metric", ["average_precision", "ks", "r2"])
def test_slices_of_unlike_sizes(metric, options):
    assert_as_alone(rows([1, 9, 9, 120, 200]), "t" if metric == "r2" else "y", "s", metric=metric, **options)


@pytest.mark.parametrize(
    ("metric", "truth", "output", "slow"),
    [
        (pe.metrics.get("average_precision"), "y", "s", sk.average_precision_score),
        (pe.metrics.get("roc_auc"), "y", "t", sk.roc_auc_score),
        (pe.metrics.get("mcc"), "y", "p", sk.matthews_corrcoef),
        (pe.metrics.get("balanced_accuracy"), "class", "guess", sk.balanced_accuracy_score),
    ],
)
def test_a_resample_equals_scikit_learn_with_the_counts_as_weights(metric, truth, output, slow):
    table, counts = rows([250]).select(truth=truth, **{"0": output}), drawn_counts(Stream(5), 250, range(3))
    want = [slow(*table, sample_weight=each) for each in counts.T]
    assert on_counts_of(table, metric, np.arange(250), counts) == pytest.approx(want)


def test_more_rows_in_one_cell_than_a_small_count_holds():
    table = pl.DataFrame({"truth": np.arange(70_000) < 1_000, "0": False})
    counts = drawn_counts(Stream(0), 70_000, range(2)).astype(np.uint8)
    found = on_counts_of(table, pe.metrics.get("accuracy"), np.arange(70_000), counts)
    assert found == pytest.approx(counts[1_000:].sum(axis=0) / 70_000)


def test_many_rows_give_scikit_learns_values():
    frame = rows([51_000])
    results = pe.Results.from_predictions(frame, "y", ["s", "t"], metrics=["roc_auc", "accuracy", "average_precision"])
    want = [
        value
        for name in "st"
        for value in (
            sk.roc_auc_score(frame["y"], frame[name]),
            sk.accuracy_score(frame["y"], frame[name] >= 0.5),
            sk.average_precision_score(frame["y"], frame[name]),
        )
    ]
    assert results.scores["value"].to_list() == pytest.approx(want, abs=1e-12)
    assert results.summary()["estimate"].to_list() == pytest.approx(want, abs=1e-12)


def test_metrics_that_share_their_rows_give_what_each_gives_alone():
    frame, names = rows([40, 50]), ["average_precision", "f_score", "brier"]

    def summary(metrics):
        return pe.Results.from_predictions(frame, "y", ["s", "t"], metrics=metrics, by="slice").summary("slice")

    assert_frame_equal(summary(names), pl.concat(map(summary, names)), check_row_order=False)
