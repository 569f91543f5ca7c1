import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_validate

import polareval as pe
from tests.learners import Broken, Column, Spy, scored_rows

FRAME = scored_rows()
MODELS = {name: Column(name) for name in ("poor", "close", "good")}
BASELINE = {"baseline": pe.models.Baseline()}
FEATURES = ["good", "poor"]


@pytest.fixture(scope="module")
def results():
    return pe.evaluate(FRAME, "y", MODELS, split=pe.split.KFold(5, repeats=2), by="region", keep="id")


@pytest.mark.parametrize(
    ("target", "estimator", "options", "scoring"),
    [
        ("y", LogisticRegression(), {}, {"roc_auc": "roc_auc", "f_score": "f1", "log_loss": "neg_log_loss"}),
        ("three", LogisticRegression(), {}, {"balanced_accuracy": "balanced_accuracy", "roc_auc": "roc_auc_ovr"}),
        ("close", LinearRegression(), {"kind": "regression"}, {"rmse": "neg_root_mean_squared_error"}),
    ],
)
def test_scores_equal_cross_validate(target, estimator, options, scoring):
    frame = FRAME.with_columns(fold=pl.col("id") % 4, three=pl.col("y") + (pl.col("close") > 0.7))
    split = pe.split.Predefined("fold")
    ours = pe.evaluate(
        frame, target, {"m": estimator}, split=split, features=FEATURES, metrics=list(scoring), **options
    )
    theirs = cross_validate(
        estimator, frame[FEATURES].to_numpy(), frame[target], cv=PredefinedSplit(frame["fold"]), scoring=scoring
    )
    for metric in scoring:
        assert ours.scores.filter(metric=metric)["value"].to_numpy() == pytest.approx(
            abs(theirs[f"test_{metric}"]), abs=1e-9
        )


def test_tables(results):
    assert results.predictions.columns == [
        "model",
        "repeat",
        "fold",
        "row",
        "truth",
        "prediction",
        "score",
        "region",
        "id",
    ]
    assert results.scores.columns == ["model", "repeat", "fold", "metric", "value"]
    assert results.fits.columns == ["model", "repeat", "fold", "train_rows", "test_rows", "seconds", "params", "error"]
    assert results.summary().columns == ["model", "metric", "estimate", "lower", "upper", "method", "folds", "rows"]
    assert results.summary().select("model", "metric", "folds", "rows").row(0) == ("poor", "roc_auc", 10, 200)
    good = results.predictions.filter(model="good")
    assert good["row"].equals(good["id"])
    assert good["score"].equals(FRAME["good"].gather(good["row"]))
    assert good["prediction"].equals((good["score"] >= 0.5).cast(pl.Int64))


def test_the_mean_of_the_folds_has_the_corrected_t(results):
    poor, close = (results.scores.filter(model=m, metric="roc_auc")["value"].to_numpy() for m in ("poor", "close"))
    want = stats.t.interval(0.95, 9, poor.mean(), np.sqrt((1 / 10 + 1 / 4) * poor.var(ddof=1)))
    assert results.summary(pooled=False).select("lower", "upper").row(0) == pytest.approx(want)
    t = stats.ttest_rel(poor, close).statistic * np.sqrt(0.1 / 0.35)
    assert results.compare(pooled=False).select("statistic", "p_value").row(0) == pytest.approx(
        (t, 2 * stats.t.sf(abs(t), 9))
    )


def test_select(results):
    selection = results.select()
    assert selection.model == results.summary().filter(metric="roc_auc").sort("estimate")["model"][-1]
    assert sorted(selection.tied) == ["close", "good"]
    assert "too close to call" in selection.reason
    assert "luck of coming first" in selection.reason
    assert results.select("log_loss").model != "poor"


def test_roles_are_not_features_and_no_test_row_is_trained_on():
    Spy.seen.clear()
    frame = FRAME.with_columns(w=1.0)
    pe.evaluate(
        frame, "y", {"spy": Spy("good")}, split=pe.split.KFold(3, group="g"), weight="w", by="region", keep="id"
    )
    assert Spy.seen[0][2].features == ("good", "close", "poor", "region")
    for (_, trained, _), (_, tested, _) in zip(Spy.seen[::2], Spy.seen[1::2], strict=True):
        assert sorted(trained + tested) == list(range(200))


def test_expressions_as_columns_do_not_leak():
    Spy.seen.clear()
    target = (pl.col("close") > pl.col("close").median()).cast(pl.Int64).alias("high")
    results = pe.evaluate(FRAME, target, {"spy": Spy("good")}, weight=pl.col("g") + 1)
    assert Spy.seen[0][2].features == ("id", "y", "good", "poor", "region")
    assert results.predictions["truth"].sum() == 100


def test_weights_reach_the_score():
    frame = pl.DataFrame(
        {"y": [0, 0, 0, 1] * 2, "w": [1, 1, 1, 9] * 2, "fold": [0] * 4 + [1] * 4, "no": 0.0, "yes": 1.0}
    )
    models = {"no": Column("no"), "yes": Column("yes")}
    results = pe.evaluate(frame, "y", models, split=pe.split.Predefined("fold"), weight="w", metrics="accuracy")
    assert results.summary()["estimate"].to_list() == [0.25, 0.75]


def test_labels_keep_their_type_and_one_class_can_face_the_rest():
    dtype = pl.Enum(["Gentoo", "Chinstrap", "Adelie"])
    penguins = pe.datasets.penguins().drop_nulls().cast({"species": dtype}).select("species", "bill_depth_mm", "island")
    many = pe.evaluate(penguins, "species", {"m": LogisticRegression(max_iter=999)})
    assert many.predictions["prediction"].dtype == dtype
    assert many.predictions["proba"].struct.fields == ["Gentoo", "Chinstrap", "Adelie"]
    one = pe.evaluate(penguins, "species", {"m": LogisticRegression(max_iter=999)}, positive="Gentoo", threshold=0.9)
    assert one.predictions.select(((pl.col("prediction") == "Gentoo") == (pl.col("score") >= 0.9)).all()).item()
    assert one.refit(penguins).predict(penguins)["prediction"].dtype == dtype


def test_a_failed_fit_is_recorded_and_cannot_win():
    with pytest.warns(pe.PolarevalWarning, match="'broken' failed in 10 of 10 fits.*out of cheese"):
        results = pe.evaluate(FRAME, "y", {"broken": Broken(), **BASELINE})
    assert results.fits["error"].to_list() == ["RuntimeError: out of cheese"] * 10 + [None] * 10
    assert results.select().tied == ["baseline"]
    assert results.compare()["p_value"].to_list() == [None]
    with pytest.raises(RuntimeError, match="out of cheese"):
        pe.evaluate(FRAME, "y", {"broken": Broken()})


def test_a_fold_that_is_undefined_for_every_model_is_left_out():
    frame = FRAME.with_columns(fold=pl.when(y=1).then(pl.col("id") % 3).otherwise(pl.col("id") % 4))
    with pytest.warns(pe.PolarevalWarning, match="undefined for every model on 1 fold"):
        results = pe.evaluate(
            frame, "y", MODELS, split=pe.split.Predefined("fold"), metrics="roc_auc", variance="folds"
        )
    assert results.summary()["folds"].to_list() == [3, 3, 3]


def test_a_model_that_is_null_on_a_fold_cannot_win():
    def fold_score(truth, score):
        return pl.when(score.mean() == 0.1).then(None).when(score.mean() == 0.2).then(np.nan).otherwise(score.mean())

    frame = pl.DataFrame({"fold": [0, 1], "a": [0.8, 0.8], "b": [0.2, 0.6], "c": [0.1, 0.9]}).join(
        pl.DataFrame({"y": [0, 1]}), how="cross"
    )
    with pytest.warns(pe.PolarevalWarning, match="for 'b' and 'c', which cannot win"):
        results = pe.Results.from_predictions(
            frame,
            "y",
            list("abc"),
            fold="fold",
            metrics=pe.Metric("m", fold_score, needs="score"),
            variance="folds",
        )
    assert (results.select().model, results.select().tied) == ("a", ["a"])
    assert "b and c, which could not be ranked" in results.select().reason


def test_outside_predictions_with_folds_equal_evaluate():
    frame = FRAME.with_columns(fold=pl.col("id") % 4)
    inside = pe.evaluate(frame, "y", MODELS, split=pe.split.Predefined("fold"))
    outside = pe.Results.from_predictions(frame, "y", list(MODELS), fold="fold")
    assert_frame_equal(outside.predictions, inside.predictions)
    assert_frame_equal(outside.summary(), inside.summary())
    assert_frame_equal(outside.compare(), inside.compare())


def test_unbounded_scores_need_a_threshold_for_label_metrics():
    options = {"frame": FRAME, "truth": "y", "scores": {"m": pl.col("good") * 10}, "fold": pl.col("id") % 3}
    assert [m.name for m in pe.Results.from_predictions(**options).metrics] == ["roc_auc", "average_precision"]
    with pytest.raises(pe.InputError, match="Pass threshold="):
        pe.Results.from_predictions(**options, metrics=["accuracy"])
    results = pe.Results.from_predictions(**options, metrics=["accuracy"], threshold=0.5)
    assert results.predictions["prediction"].sum() == (FRAME["good"] >= 0.05).sum()


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME.drop("y"), {}, "target column 'y' is not in the frame"),
        (FRAME.with_columns(pl.col("y").shift()), {}, "target column 'y' holds null or NaN"),
        (FRAME.with_columns(y="region"), {}, "Pass positive='n' or positive='s'"),
        (FRAME.with_columns(y="region"), {"positive": "N"}, "Its labels are 'n' and 's'"),
        (FRAME.with_columns(y="good"), {}, "kind='regression'"),
        (FRAME.with_columns(y=1), {}, "at least two classes"),
        (FRAME.head(8), {}, "k=10 folds need at least 10 rows"),
        (FRAME, {"split": pe.split.KFold(10, group="region")}, "at least 10 groups"),
        (FRAME.clear(), {}, "no rows"),
        (FRAME, {"features": ["y"]}, "leaks"),
        (FRAME.rename({"id": "score"}), {"keep": "score"}, "alias"),
        (FRAME, {"metrics": ["rmse"]}, "kind='regression'"),
        (FRAME.with_columns(y=pl.col("id") % 3), {"metrics": ["f_score"]}, "average="),
        (FRAME, {"metrics": ["f_score", pe.metrics.get("f_score", beta=2)]}, "two metrics are named"),
        (FRAME, {"split": "five"}, "Pass a number of folds"),
    ],
)
def test_bad_input(frame, options, message):
    with pytest.raises(pe.InputError, match=message):
        pe.evaluate(frame, "y", BASELINE, **options)


def test_nan_scores():
    frame = FRAME.with_columns(
        pl.when(pl.col("id") == 3).then(np.nan).otherwise("good").alias("good"), fold=pl.col("id") % 3
    )
    with pytest.raises(pe.InputError, match="score column 'good' holds null or NaN"):
        pe.Results.from_predictions(frame, "y", ["good", "poor"], fold="fold")
    with pytest.warns(pe.PolarevalWarning, match="leaves out 1 of 200 rows"):
        dropped = pe.Results.from_predictions(frame, "y", ["good", "poor"], fold="fold", missing="drop")
    assert set(dropped.predictions.filter(model="poor")["row"]) == set(range(200)) - {3}
    with pytest.warns(pe.PolarevalWarning, match="proba holds null or NaN"):
        assert pe.evaluate(frame, "y", MODELS).select().model == "close"


def test_a_score_one_rounding_step_past_one_is_a_probability():
    frame = pl.DataFrame({"y": [1, 1, 0, 0], "s": [sum([1 / 9] * 9), 0.6, 0.7, 0.1]})
    assert frame["s"][0] > 1
    assert pe.Results.from_predictions(frame, "y", "s", metrics="accuracy").summary()["estimate"].item() == 0.75


def test_the_final_fit_keeps_its_warnings():
    class Wary(Column):
        def fit(self, frame, task):
            if len(frame) == 160:
                warnings.warn("so many rows", stacklevel=1)
            return self

    with pytest.warns(UserWarning, match="so many rows"):
        results = pe.evaluate(scored_rows(), "y", {"m": Wary("good")}, final_test=0.2)
    assert results.warnings == ["model 'm': so many rows"]
