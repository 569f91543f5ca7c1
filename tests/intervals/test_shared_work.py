import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import polareval as pe
from polareval._core.random import Stream
from polareval.intervals import Sample, _sample, replicate
from polareval.intervals._resampling import drawn_counts
from tests.metrics.test_laws import every_metric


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
def test_the_jackknife_and_the_bootstrap_of_slices_equal_scikit_learn(metric, truth, output, slow):
    frame = rows([60, 70, 250, 300])
    sample = Sample(frame.select("slice", truth=truth, **{"0": output}), ["slice"], 1, True if truth == "y" else None)
    stream = Stream.of(5, "resample")
    for keys, found in replicate(sample, metric, 16, 5, jackknife_above=200):
        actual, given = frame.filter(pl.col("slice") == keys[0]).select(truth, output).get_columns()
        if found.jackknife:
            counts = (stream.permutation(len(actual)) % 100)[:, None] != np.arange(100)
        else:
            counts = drawn_counts(stream, len(actual), range(16))
        assert found.jackknife == (len(actual) > 200)
        assert found.estimates[0] == pytest.approx(slow(actual, given))
        want = [slow(actual, given, sample_weight=each * 1.0) for each in counts.T[::15]]
        assert found.values[0, ::15] == pytest.approx(want)


def test_more_rows_in_one_cell_than_a_small_count_holds():
    frame = pl.DataFrame({"y": np.arange(70_000) < 1_000, "p": False})
    counts = drawn_counts(Stream.of(0, "resample"), 70_000, range(2))
    [(_, found)] = replicate(
        Sample(frame.select(truth="y", **{"0": "p"}), (), 1, True), pe.metrics.get("accuracy"), 2, 0
    )
    assert found.values[0] == pytest.approx(counts[1_000:].sum(axis=0) / 70_000)


def test_each_model_is_sorted_once_for_all_metrics_tests_and_ranks(monkeypatch):
    sorts, places_of = [], _sample.places_of
    monkeypatch.setattr(_sample, "places_of", lambda *columns: sorts.append(1) or places_of(*columns))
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
    results.compare("average_precision"), results.select(), results.ranking()
    assert len(sorts) == 2


def test_metrics_that_share_their_resamples_give_what_each_gives_alone():
    frame, names = rows([40, 50]), ["average_precision", "f_score", "brier"]

    def summary(metrics):
        return pe.Results.from_predictions(frame, "y", ["s", "t"], metrics=metrics, by="slice").summary("slice")

    assert_frame_equal(summary(names), pl.concat(map(summary, names)), check_row_order=False)
