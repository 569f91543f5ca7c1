import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import polareval as pe
from polareval.curves import best_threshold

rng = np.random.default_rng(2)
Y = rng.random(200) < 0.3
S, W = ((rng.random(200) + Y * 0.4) / 1.4).round(1), rng.random(200)
FRAME = pl.DataFrame({"y": Y, "s": S, "w": W})
OWN = pe.Metric("own", lambda t, p, weight: pe.metrics.recall(t, p, weight=weight), needs="label")


def test_operating_points_equal_proc(answers):
    for frame, values in answers("operating_point"):
        for key, metric, bounded in [
            ("sensitivity_at_specificity_0.9", "recall", "specificity"),
            ("specificity_at_sensitivity_0.9", "specificity", "recall"),
        ]:
            want = values[key]["attainable"]
            best = best_threshold(frame, "y", "s", metric=metric, subject_to={bounded: (0.9, None)})
            got = best.select("threshold", "recall", 1 - pl.col("fpr")).row(0)
            assert got == pytest.approx((want["threshold"], want["sensitivity"], want["specificity"]))


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("subject_to", "allowed"),
    [
        ({"recall": (0.95, None)}, lambda recall, precision: recall >= 0.95),
        ({OWN: [None, 0.4]}, lambda recall, precision: recall <= 0.4),
        ({"recall": (0.2, 0.6), "precision": (0.7, np.inf)}, lambda r, precision: 0.2 <= r <= 0.6 and precision >= 0.7),
    ],
)
def test_bounds_equal_a_search(subject_to, allowed, weight):
    options = {"average": "binary", "sample_weight": W if weight else None}
    rates = {cut: sk.precision_recall_fscore_support(Y, cut <= S, **options) for cut in set(S)}
    values = {cut: f for cut, (precision, recall, f, _) in rates.items() if allowed(recall, precision)}
    best = best_threshold(FRAME, "y", "s", subject_to=subject_to, weight=weight)
    assert best.select("threshold", "value").row(0) == pytest.approx(max(values.items(), key=lambda item: item[1]))


@pytest.mark.parametrize("metric", ["precision", OWN])
def test_a_group_that_cannot_meet_the_bounds_gets_nulls(metric):
    frame = pl.DataFrame({"g": list("aabbcc"), "y": [1, 0, 0, 1, 0, 0], "s": [0.9, 0.1] * 3})
    options = {"metric": metric, "subject_to": {OWN: (1, None), "precision": (0.9, None)}}
    best = best_threshold(frame, "y", "s", by="g", **options)
    assert best.select("g", "threshold", "value").row(0) == ("a", 0.9, 1)
    assert best.rows()[1:] == [(name, *[None] * 11) for name in "bc"]
    assert best_threshold(frame[2:4], "y", "s", **options).rows() == [(None,) * 11]
    assert_frame_equal(best_threshold(frame.lazy(), "y", "s", by="g", **options).collect(engine="streaming"), best)


def test_a_value_on_the_bound_meets_it_despite_rounding():
    frame = pl.DataFrame({"y": [1] * 10, "s": range(10), "w": 0.1})
    for tenths in range(1, 11):
        bounds = {"recall": (tenths / 10, tenths / 10)}
        assert best_threshold(frame, "y", "s", weight="w", subject_to=bounds)["threshold"].item() == 10 - tenths


def test_predicting_nothing_can_be_the_only_way():
    frame = pl.DataFrame({"y": [0, 1], "s": [0.9, 0.1]})
    best = best_threshold(frame, "y", "s", metric="precision", subject_to={"specificity": (1, None)})
    assert best.select("threshold", "tp", "value").row(0) == (np.inf, 0, None)


@pytest.mark.parametrize(
    ("subject_to", "message"),
    [
        ("recall", "Pass a mapping"),
        ({"recall": 0.8}, r"0\.8 for 'recall'\. Pass \(least, most\)"),
        ({"recall": (np.nan, None)}, r"Pass \(least, most\)"),
        ({"recall": (0.9, 0.1)}, "Put the least value first"),
        ({"recall": (None, None)}, "sets no bound"),
        ({"recal": (0.8, None)}, "Did you mean 'recall'"),
        ({"roc_auc": (0.8, None)}, "'roc_auc' cannot choose a threshold"),
        ({pe.metrics.get("recall", positive=False): (0.8, None)}, "Use one positive class"),
    ],
)
def test_bad_bounds(subject_to, message):
    with pytest.raises(pe.InputError, match=message):
        best_threshold(FRAME.lazy(), "y", "s", positive=True, subject_to=subject_to)
