from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import polareval as pe
from polareval import curves

rng = np.random.default_rng(1)
Y = rng.random(400) < 0.3
D = {"y": Y, "smooth": (rng.random(400) + Y * 0.5) / 1.5, "w": rng.random(400), "g": rng.integers(0, 3, 400)}
D |= {"tied": D["smooth"].round(1), "t": rng.choice(list("abc"), 400), "p": rng.choice(list("abd"), 400)}
FRAME = pl.DataFrame(D).with_columns(pl.col("g").replace(2, None))
VERBS = [curves.sweep, curves.roc, curves.pr, curves.calibration, curves.areas, curves.best_threshold, curves.gains]
VERBS += [
    partial(curves.calibration, strategy="quantile", level=0.9),
    partial(curves.best_threshold, subject_to={"recall": (0.9, None)}),
]
weights = pytest.mark.parametrize("weight", [None, "w"])


@weights
@pytest.mark.parametrize("score", ["smooth", "tied"])
def test_roc_and_pr_equal_sklearn(score, weight):
    fpr, tpr, cuts = sk.roc_curve(Y, D[score], sample_weight=D.get(weight), drop_intermediate=False)
    roc = curves.roc(FRAME, "y", score, weight=weight)
    assert roc.row(0) == (None, 0, 0)
    assert roc[1:].to_numpy() == pytest.approx(np.column_stack([cuts, fpr, tpr])[1:], abs=1e-12)
    precision, recall, cuts = sk.precision_recall_curve(Y, D[score], sample_weight=D.get(weight))
    want = np.column_stack([cuts, recall[:-1], precision[:-1]])[::-1]
    assert curves.pr(FRAME, "y", score, weight=weight).to_numpy() == pytest.approx(want, abs=1e-12)
    auc, ap = (f(Y, D[score], sample_weight=D.get(weight)) for f in (sk.roc_auc_score, sk.average_precision_score))
    assert curves.areas(FRAME, "y", score, weight=weight).row(0) == pytest.approx((auc, ap, 0, 400))


@weights
def test_sweep_at_given_thresholds(weight):
    table = curves.sweep(FRAME, "y", "tied", thresholds=[0.3, 2, -1, 0.55], weight=weight)
    assert table.columns == ["threshold", "tp", "fp", "fn", "tn", "precision", "recall", "fpr", "f_score", "accuracy"]
    assert table["threshold"].to_list() == [2, 0.55, 0.3, -1]
    for row in table.rows(named=True):
        want = sk.confusion_matrix(Y, D["tied"] >= row["threshold"], sample_weight=D.get(weight)).ravel()
        assert [row["tn"], row["fp"], row["fn"], row["tp"]] == pytest.approx(want)
    assert table["precision"][0] is None


@pytest.mark.parametrize("score", ["smooth", "tied"])
def test_calibration_equals_sklearn(score):
    observed, mean = calibration_curve(Y, D[score], n_bins=10)
    table = curves.calibration(FRAME, "y", score).sort("bin")
    assert table.select("score", "observed").to_numpy() == pytest.approx(np.column_stack([mean, observed]))
    assert table["count"].sum() == 400


@pytest.mark.parametrize(
    ("metric", "slow"),
    [
        ("f_score", sk.f1_score),
        ("youden", lambda y, p: 2 * sk.balanced_accuracy_score(y, p) - 1),
        (pe.metrics.get("cost", false_negative=5), lambda y, p: -np.mean(5 * (y & ~p) + (p & ~y))),
        (
            pe.Metric("own", lambda t, p, weight: pe.metrics.mcc(t, p, weight=weight), needs="label"),
            sk.matthews_corrcoef,
        ),
    ],
)
def test_best_threshold_equals_a_search(metric, slow):
    values = {cut: slow(Y, D["tied"] >= cut) for cut in sorted(set(D["tied"]), reverse=True)}
    best = curves.best_threshold(FRAME, "y", "tied", metric=metric).row(0, named=True)
    assert best["threshold"] == max(values, key=values.get)
    assert abs(best["value"]) == pytest.approx(abs(max(values.values())))


def test_best_threshold_can_predict_nothing():
    frame = pl.DataFrame({"y": [0, 0, 0, 1], "s": [0.9, 0.8, 0.7, 0.1]})
    assert curves.best_threshold(frame, "y", "s", metric="accuracy").select("threshold", "value").row(0) == (
        np.inf,
        0.75,
    )


@weights
def test_label_tables_equal_sklearn(weight):
    matrix = curves.confusion_matrix(FRAME, "t", "p", weight=weight)
    assert matrix["count"].to_numpy() == pytest.approx(
        sk.confusion_matrix(D["t"], D["p"], sample_weight=D.get(weight)).ravel()
    )
    want = sk.precision_recall_fscore_support(D["t"], D["p"], sample_weight=D.get(weight), zero_division=np.nan)
    table = curves.per_class(FRAME, "t", "p", weight=weight)
    assert table["class"].to_list() == list("abcd")
    assert table.drop("class").to_numpy() == pytest.approx(np.column_stack(want), nan_ok=True)


def test_an_enum_sets_the_class_order():
    frame = FRAME.cast({"t": pl.Enum(list("dcba")), "p": pl.Enum(list("dcba"))})
    assert curves.per_class(frame, "t", "p")["class"].to_list() == list("dcba")


@weights
@pytest.mark.parametrize("score", ["smooth", "tied"])
@pytest.mark.parametrize(
    "verb", [*VERBS, curves.net_benefit, lambda *a, **k: curves.sweep(*a, thresholds=[0.2, 0.6], **k)]
)
def test_a_group_equals_that_group_alone(verb, score, weight):
    grouped = verb(FRAME, "y", score, by="g", weight=weight)
    assert grouped["g"].unique(maintain_order=True).to_list() == [0, 1, None]
    for (group,), rows in FRAME.group_by("g"):
        alone = verb(rows, "y", score, weight=weight)
        assert_frame_equal(grouped.filter(pl.col("g").eq_missing(group)).drop("g"), alone, abs_tol=1e-12)


@pytest.mark.parametrize("verb", VERBS)
def test_every_kind_of_frame(verb):
    want = verb(FRAME, "y", "tied")
    for frame in (FRAME.to_pandas(), FRAME.to_arrow()):
        assert_frame_equal(verb(frame, "y", "tied"), want)
    for engine in ("in-memory", "streaming"):
        assert_frame_equal(verb(FRAME.lazy(), "y", "tied").collect(engine=engine), want)
    assert len(verb(FRAME.clear(), "y", "tied")) == (verb is curves.areas)


@pytest.mark.parametrize("verb", VERBS)
def test_data_errors_wait_for_collect(verb):
    holes = FRAME.with_columns(pl.col("tied").replace(0.5, np.nan))
    query = verb(holes.lazy(), "y", "tied")
    with pytest.raises(pe.InputError, match="score column 'tied' holds null or NaN"):
        query.collect()
    assert_frame_equal(verb(holes, "y", "tied", missing="drop"), verb(holes.drop_nans(), "y", "tied"))


def test_column_errors():
    with pytest.raises(pe.InputError, match=r"score column 'tide' is not in the frame\. Did you mean 'tied'"):
        curves.roc(FRAME, "y", "tide")
    with pytest.raises(pe.InputError, match="alias"):
        curves.roc(FRAME.rename({"g": "fpr"}), "y", "tied", by="fpr")
    assert curves.roc(FRAME.rename({"g": "score"}), "y", "tied", by="score")["score"].n_unique() == 3


@pytest.mark.parametrize("order", ["shuffled", "rising", "falling"])
@pytest.mark.parametrize(
    ("dtype", "extremes"),
    [
        (pl.Int64, [-(2**63), 2**63 - 1, 2**63 - 2]),
        (pl.UInt64, [0, 2**64 - 1, 2**64 - 2]),
        (pl.Float32, [-np.inf, np.inf, 0.0, -0.0]),
        (pl.Float64, [-np.inf, np.inf, 0.0, -0.0]),
    ],
)
def test_counts_hold_across_batches_for_scores_of_any_type(dtype, extremes, order):
    rng = np.random.default_rng(0)
    scores = pl.Series(extremes * 3, dtype=dtype).append(pl.Series(rng.integers(1, 300_000, 400_000)).cast(dtype))
    frame = pl.DataFrame({"y": rng.random(len(scores)) < 0.3, "s": scores})
    frame = frame if order == "shuffled" else frame.sort("s", descending=order == "falling")
    values, place = np.unique(frame["s"].to_numpy(), return_inverse=True)
    tp, fp = (np.bincount(place, side)[::-1].cumsum() for side in (frame["y"].to_numpy(), (~frame["y"]).to_numpy()))

    counts = pe.curves.sweep(frame, "y", "s").select("threshold", "tp", "fp", "fn", "tn")
    np.testing.assert_array_equal(counts, np.c_[values[::-1].astype(float), tp, fp, tp[-1] - tp, fp[-1] - fp])
    np.testing.assert_array_equal(counts["threshold"].sort(), values.astype(float))
    curve = pe.curves.roc(frame, "y", "s").select("fpr", "tpr")
    np.testing.assert_array_equal(curve, np.r_[[[0, 0]], np.c_[fp / fp[-1], tp / tp[-1]]])


def test_rates_end_at_exactly_one():
    frame = pl.DataFrame({"y": [0] * 49 + [1] * 49, "s": range(98)})
    assert curves.roc(frame, "y", "s").row(-1) == (0, 1, 1)
    perfect = [pe.metrics.accuracy("y", "y"), pe.metrics.recall("y", "y"), pe.metrics.average_precision("y", "s")]
    assert frame.select(perfect).row(0) == frame.lazy().select(perfect).collect().row(0) == (1, 1, 1)


SCORES = st.floats(allow_nan=False) | st.sampled_from([0.25, 0.5])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.booleans(), SCORES, st.integers(0, 3), st.integers(0, 1)), max_size=30), st.integers(1, 9))
def test_the_exact_auc_lies_within_the_bound_for_scores_of_any_range(rows, bins):
    frame = pl.DataFrame(rows, {"y": pl.Boolean, "s": pl.Float64, "w": pl.Int64, "g": pl.Int64}, orient="row")
    for by in (None, "g"):
        exact, binned = (
            curves.areas(frame.lazy(), "y", "s", bins=b, weight="w", by=by).collect() for b in (None, bins)
        )
        assert binned["rows"].equals(exact["rows"])
        assert binned["roc_auc"].is_null().equals(exact["roc_auc"].is_null())
        assert ((binned["roc_auc"] - exact["roc_auc"]).abs() <= binned["error_bound"]).all()


def test_the_bound_shrinks_with_the_bins_and_vanishes_with_a_bin_per_score():
    bounds = [curves.areas(FRAME, "y", "smooth", bins=bins)["error_bound"].item() for bins in (10, 1000)]
    assert bounds[1] < 0.001 < bounds[0] < 0.1
    assert_frame_equal(
        curves.areas(FRAME, "y", "tied", bins=100), curves.areas(FRAME, "y", "tied"), abs_tol=1e-11, rel_tol=0
    )


def test_batches_change_nothing_and_keep_the_error(monkeypatch):
    want = curves.sweep(FRAME, "y", "tied", thresholds=[0.5], by="g")
    monkeypatch.setattr("polareval._thresholds._counting._BATCH", 7)
    assert_frame_equal(curves.sweep(FRAME, "y", "tied", thresholds=[0.5], by="g"), want)
    assert (
        curves.sweep(FRAME.lazy(), "y", "tied", thresholds=[0.5], by="g").filter(g=1).select("tp").collect().item()
        == want["tp"][1]
    )
    query = curves.areas(FRAME.lazy().with_columns(pl.col("tied").shift()), "y", "tied", bins=9, by="g")
    with pytest.raises(pe.InputError, match="'tied' holds null"):
        query.collect()
