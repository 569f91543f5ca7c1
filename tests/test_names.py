"""A column's name changes no result, even one that Polars would read as a pattern."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression, Ridge

import polareval as pe

rng = np.random.default_rng(0)
Y = rng.random(120) < 0.35
FRAME = pl.DataFrame(
    {
        "y": np.where(Y, "bad", "ok"),
        "number": Y + rng.normal(size=120),
        "other": Y + rng.normal(size=120),
        "gappy": pl.Series(rng.integers(0, 9, 120)).replace(0, None),
        "text": pl.Series(rng.choice(list("abcd"), 120)).replace("d", None),
        "weight": rng.integers(1, 4, 120),
        "group": np.arange(120) // 4,
    }
)
TREE, FOLDS = pe.tree.DecisionTree(), pe.split.KFold(2)


def prepared(*steps, learner=None):
    return pe.models.Pipeline([pe.models.Impute(), pe.models.Scale(), *steps], learner or LogisticRegression())


def classes(frame, name):
    steps = (pe.balance.Smote(), pe.balance.Oversample(), pe.balance.ClusterCentroids(), pe.balance.Reweight())
    learners = [
        *map(prepared, steps),
        pe.tree.DecisionTree(pruning="post", max_bins=8),
        pe.tune.Threshold(pe.tune.Tuned(TREE, {"max_depth": [1, 2]}, split=FOLDS), split=FOLDS),
        pe.multiclass.OneVsOne(TREE),
        pe.balance.BalancedEnsemble(pe.models.Baseline()),
    ]
    models = {str(i): learner for i, learner in enumerate(learners)}
    options = {"weight": name("weight"), "split": pe.split.KFold(2, group=name("group")), "metrics": "roc_auc"}
    return pe.evaluate(frame, name("y"), models, positive="bad", **options).scores


def values(frame, name):
    split = pe.split.TimeOrdered(2, order_by=name("group"))
    models = {"ridge": prepared(learner=Ridge()), "mean": pe.models.Baseline()}
    return pe.evaluate(frame, name("number"), models, kind="regression", split=split, final_test=0.2).scores


def outside(frame, name):
    scores = {"a": name("number"), "b": name("other")}
    options = {"weight": name("weight"), "group": name("group"), "by": name("text"), "metrics": "roc_auc"}
    results = pe.Results.from_predictions(frame, name("y"), scores, positive="bad", **options)
    return results.summary(by=name("text")).select("estimate", "lower", "upper")


def verbs(frame, name):
    y, models = name("y"), [name("number"), name("other")]
    tables = [
        pe.compare.delong(frame, y, models, positive="bad")["p_value"],
        pe.compare.mcnemar(frame, y, models, positive="bad", threshold=0.5)["p_value"],
        pe.compare.wilcoxon(frame, models, by=name("text"))["p_value"],
        pe.intervals.bootstrap(frame, y, models[0], positive="bad", group=name("group"), resamples=100)["lower"],
        pe.tree.split_scores(frame, y, weight=name("weight"))["gain"],
        pe.impute.fractional(frame, name("text"), weight=name("weight"))["weight"],
        pe.impute.summary(pe.impute.drop_columns(pe.impute.drop_rows(frame, max_missing=1)))["share"],
    ]
    return pl.concat([table.alias("value") for table in tables]).to_frame()


@pytest.mark.parametrize("job", [classes, values, outside, verbs])
def test_names_that_look_like_patterns(job):
    def name(plain):
        return f"^{plain}.*$"

    assert_frame_equal(job(FRAME.rename(name), name), job(FRAME, str))


def test_the_reason_spells_a_name_as_it_is():
    name = 'C:\\models\\Ann\'s "best"'
    scores = {name: "number", "other": -pl.col("other")}
    selection = pe.Results.from_predictions(FRAME, "y", scores, positive="bad", metrics="roc_auc").select()
    assert selection.reason.startswith(f"'{name}' has the best")
