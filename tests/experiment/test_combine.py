import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe

FRAME = pe.datasets.breast_cancer().select("diagnosis", "mean_radius", "mean_texture").with_row_index("id")
OLD, NEW = {"old": pe.models.Baseline()}, {"new": pe.tree.DecisionTree()}


def run(models, frame=FRAME, **options):
    usual = {"split": pe.split.KFold(3), "positive": "malignant", "features": ["mean_radius"], "metrics": "roc_auc"}
    return pe.evaluate(frame, "diagnosis", models, **usual | options)


@pytest.mark.parametrize(
    "split", [pe.split.KFold(3, repeats=2), pe.split.Holdout(), pe.split.Bootstrap(3, estimator=".632+")]
)
def test_it_equals_one_run_of_all_models(split, tmp_path):
    loaded = pe.load(run(OLD, split=split).save(tmp_path / "old"))
    options = {"split": split, "keep": "mean_texture", "metrics": ["roc_auc", "accuracy"]}
    combined, whole = pe.combine([loaded, run(NEW, **options)]), run(OLD | NEW, **options)
    assert_frame_equal(combined.predictions, whole.predictions)
    assert_frame_equal(pe.load(combined.save(tmp_path / "both")).compare(), whole.compare())
    rough = pl.col("mean_texture") > 19
    assert_frame_equal(combined.summary(rough), whole.summary(rough))
    assert_frame_equal(combined.refit(FRAME).predict(FRAME), whole.refit(FRAME).predict(FRAME))
    with pytest.raises(pe.InputError, match="no learner"):
        combined.refit(FRAME, "old")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frame": FRAME.head(500)}, "other rows"),
        ({"frame": FRAME.reverse()}, "another truth"),
        ({"frame": FRAME.with_columns(pl.col("id") + 1), "keep": "id"}, "'id' holds other values"),
        ({"weight": "mean_texture"}, "other weights"),
        ({"split": pe.split.KFold(3, group="id")}, "other groups"),
        ({"split": pe.split.KFold(3, seed=1)}, "other folds"),
        ({"positive": "benign"}, "another positive"),
        ({"threshold": 0.3}, "another threshold"),
        ({"final_test": 0.2}, "same final_test"),
        ({"models": OLD}, "its own name"),
    ],
)
def test_other_runs_are_refused(options, cause):
    with pytest.raises(pe.InputError, match=cause):
        pe.combine([run(OLD, keep="id"), run(**{"models": NEW} | options)])


def test_a_final_test_is_not_quoted_again():
    runs = [run(models, final_test=0.2) for models in (OLD, NEW)]
    with pytest.warns(pe.PolarevalWarning, match="no final test"):
        combined = pe.combine(runs)
    assert combined.final is None
    assert "no final test" in combined.warnings[-1]


def test_outside_predictions_join_on_the_same_folds():
    own = run(NEW, metrics=["roc_auc", "brier", "accuracy"])
    frame = FRAME.with_columns(own.predictions.sort("row")["fold"], pl.col("diagnosis").cast(pl.Categorical))
    outside = pe.Results.from_predictions(
        frame, "diagnosis", "mean_texture", positive="malignant", fold="fold", metrics="roc_auc", variance="rows"
    )
    with pytest.warns(pe.PolarevalWarning, match="is left out|variance"):
        combined = pe.combine([own, outside])
    assert_frame_equal(combined.scores, pl.concat([own.scores.filter(metric="roc_auc"), outside.scores]))
