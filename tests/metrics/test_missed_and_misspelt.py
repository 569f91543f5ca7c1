"""Documents that were not retrieved, a positive class that no row has, and names as they are printed."""

from math import inf, log2

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

import polareval as pe
from polareval import metrics


def retrieval(relevant, scores, **weight):
    frame = pl.DataFrame({"y": relevant, "s": np.array(scores)}).with_columns(w=1.0)
    return frame.select(
        metrics.recall_at("y", "s", k=10, **weight),
        metrics.precision_at("y", "s", k=2, **weight),
        metrics.ndcg("y", "s", k=10, **weight),
        metrics.reciprocal_rank("y", "s", **weight),
        metrics.average_precision("y", "s", k=10, **weight),
    ).row(0)


@pytest.mark.parametrize("weight", [{}, {"weight": "w"}])
def test_minus_infinity_is_never_retrieved(weight):
    assert retrieval([0, 0, 0, 1], [3, 2, 1, -inf], **weight) == (0, 0, 0, 0, 0)
    assert retrieval([1, 1], [-inf, -inf], **weight) == (0, 0, 0, 0, 0)
    ideal = sum(1 / log2(place + 1) for place in range(1, 11))
    one_of_ten = retrieval([0] + [1] * 10, [2, 1] + [-inf] * 9, **weight)
    assert one_of_ten == pytest.approx((0.1, 0.5, 1 / log2(3) / ideal, 0.5, 0.05))


def test_without_k_minus_infinity_is_the_lowest_score():
    frame = pl.DataFrame({"y": [0, 1, 1], "s": [2.0, 1.0, -inf]})
    assert frame.select(metrics.average_precision("y", "s")).item() == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_resamples_do_not_retrieve_it_either():
    frame = pl.DataFrame({"y": [1, 0] * 20, "s": [-inf, 1.0] * 20})
    table = pe.intervals.bootstrap(frame, "y", "s", metric=metrics.get("recall_at", k=100), resamples=50)
    assert table["estimate"].item() == 0 and table["upper"].item() < 0.3


LOANS = pl.DataFrame({"y": ["bad", "good"] * 20, "a": np.linspace(0.1, 0.9, 40), "g": [0] * 20 + [1] * 20})
LOANS = LOANS.with_columns(b=pl.col("a").reverse(), c=pl.col("a") ** 2)
VERBS = [
    lambda frame, **p: pe.intervals.bootstrap(frame, "y", "a", metric="brier", **p),
    lambda frame, **p: pe.intervals.delong(frame, "y", "a", **p),
    lambda frame, **p: pe.intervals.roc(frame, "y", "a", **p),
    lambda frame, **p: pe.intervals.calibration(frame, "y", "a", **p),
    lambda frame, **p: pe.compare.bootstrap(frame, "y", ["a", "b"], metric="brier", **p),
    lambda frame, **p: pe.compare.mcnemar(frame, "y", ["a", "b"], threshold=0.5, **p),
    lambda frame, **p: pe.compare.delong(frame, "y", ["a", "b"], **p),
    lambda frame, **p: pe.compare.delong_joint(frame, "y", ["a", "b", "c"], **p),
    lambda frame, **p: pe.compare.dominates(frame, "y", ["a", "b"], **p),
    lambda frame, **p: pe.compare.gaps(frame, "y", "a", between="g", **p),
    lambda frame, **p: pe.curves.measures(frame, "y", "a", ["brier"], **p),
    lambda frame, **p: pe.curves.calibration(frame, "y", "a", **p),
    lambda frame, **p: pe.curves.roc(frame, "y", "a", **p),
]


@pytest.mark.parametrize("verb", VERBS)
def test_a_positive_class_that_no_row_has_is_refused(verb):
    for frame, positive in ((LOANS.to_pandas(), "Bad"), (LOANS.with_columns(y=pl.int_range(40) % 2), 2)):
        with pytest.raises(pe.InputError, match=f"no row.*positive={positive!r}"):
            verb(frame, positive=positive)


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
def test_an_average_may_follow_the_name(average):
    frame = pl.DataFrame({"y": list("aabbcccc"), "guess": list("abbbccca")})
    summary = pe.Results.from_predictions(frame, "y", "guess", metrics=f"f_score_{average}").summary()
    assert summary.select("metric", "estimate").row(0) == (
        f"f_score_{average}",
        pytest.approx(f1_score(frame["y"], frame["guess"], average=average)),
    )
