"""A user's metric that fails is named, with the fix."""

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import polareval as pe
from tests.learners import Spy, scored_rows

FRAME = scored_rows().with_columns(label=pl.when(pl.col("y") == 1).then(pl.lit("bad")).otherwise(pl.lit("ok")))


def own(function, needs="score"):
    return pe.Metric("mine", function, needs=needs)


@pytest.mark.parametrize(
    "function",
    [
        lambda truth, score: score.filter(truth == 1).mean(),
        lambda truth, score: score.filter(truth).mean(),
        lambda truth, score: ((truth - score) ** 2).mean(),
        lambda truth, score: (truth.cast(pl.Float64) * score).mean(),
        lambda truth, score: pe.metrics.roc_auc(truth, score),
    ],
)
def test_text_labels_without_positive_fail_before_the_fits(function):
    Spy.seen.clear()
    with pytest.raises(pe.InputError, match=r"metric 'mine' cannot be computed.*positive= parameter"):
        pe.evaluate(FRAME, "label", {"m": Spy("good")}, positive="bad", metrics=own(function))
    assert not Spy.seen


@pytest.mark.parametrize(
    "call",
    [
        lambda m: pe.Results.from_predictions(FRAME, "y", "good", metrics=["roc_auc", m]),
        lambda m: pe.Results.from_predictions(FRAME, "y", "good").summary(metrics=m),
        lambda m: pe.Results.from_predictions(FRAME, "y", "good", fold=pl.col("id") % 3).summary(metrics=m),
        lambda m: pe.intervals.bootstrap(FRAME, "y", "good", metric=m),
        lambda m: pe.compare.bootstrap(FRAME, "y", ["good", "poor"], metric=m),
        lambda m: pe.curves.best_threshold(FRAME, "y", "good", metric=m),
    ],
)
def test_any_polars_error_names_the_metric(call):
    with pytest.raises(pe.InputError, match=r"metric 'mine' cannot be computed.*Correct its function"):
        call(own(lambda truth, label, weight=None: label.str.len_chars().mean() + pl.col("absent").sum(), "label"))


def test_the_trial_refuses_no_metric_that_works():
    def by_sklearn(truth, score):
        return pl.map_groups([truth, score], lambda s: roc_auc_score(*s), pl.Float64, returns_scalar=True)

    frame = FRAME.with_columns(fold=pl.col("id") % 2)
    wanted = {
        own(lambda truth, score: pl.col("poor").filter(truth == 1).mean()): lambda part: part.filter(y=1)[
            "poor"
        ].mean(),
        own(by_sklearn): lambda part: roc_auc_score(part["y"], part["good"]),
    }
    for metric, slow in wanted.items():
        results = pe.Results.from_predictions(frame, "y", "good", metrics=metric, fold="fold", keep="poor")
        assert results.scores["value"].to_list() == pytest.approx([slow(frame.filter(fold=k)) for k in (0, 1)])
