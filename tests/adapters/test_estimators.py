"""Real estimators, however deeply they are wrapped, mean what their users meant."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMClassifier
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectFromModel, SelectKBest, mutual_info_classif
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from xgboost import XGBClassifier

import polareval as pe
from polareval.models import Sklearn

rng = np.random.default_rng(0)
Y = (rng.random(240) < 0.3).astype(int)
NUMBERS = pl.DataFrame({"n": rng.normal(size=240) + Y, "k": rng.integers(0, 5, 240) + Y, "y": Y})
MIXED = NUMBERS.clone().insert_column(0, pl.Series("text", rng.choice(list("pqr"), 240)))
X = NUMBERS["n", "k"].to_numpy()
MATRIX = np.column_stack([MIXED["text"].to_numpy()[:, None] == np.array(list("pqr")), X])
THREE = NUMBERS.with_columns(y=np.arange(240) % 3).with_columns(pl.col("n") + 2 * pl.col("y"))
LGBM = {"n_estimators": 8, "verbose": -1, "n_jobs": 1}
XGB = {"n_estimators": 8, "max_depth": 2, "n_jobs": 1}
HGB = {"max_iter": 8}


def labelled(frame, positive, other):
    return frame.with_columns(y=pl.when(pl.col("y") == 1).then(pl.lit(positive)).otherwise(pl.lit(other)))


def fit(estimator, frame, **task):
    return pe.models.Pipeline([], estimator).fit(frame, pe.Task("y", **task))


def scores(estimator, frame, field="1", **task):
    return fit(estimator, frame, **task).predict(frame)["proba"].struct[field].to_numpy()


def searched(estimator, **options):
    return GridSearchCV(estimator, {}, cv=2, **options)


WRAPPINGS = [lambda e: e, searched, lambda e: make_pipeline(StandardScaler(), searched(make_pipeline(e)))]


@pytest.mark.parametrize("wrap", WRAPPINGS)
def test_a_score_per_pair_is_refused_at_any_depth(wrap):
    with pytest.raises(pe.InputError, match="score per pair"):
        fit(wrap(SVC(decision_function_shape="ovo")), THREE)
    assert scores(wrap(SVC(decision_function_shape="ovo")), NUMBERS) == pytest.approx(scores(wrap(SVC()), NUMBERS))


@pytest.mark.parametrize("wrap", WRAPPINGS)
@pytest.mark.parametrize(("positive", "other"), [(1, 0), ("a", "z"), ("z", "a")])
def test_an_own_threshold_holds_at_any_depth_and_is_for_the_positive_class(wrap, positive, other):
    estimator = wrap(FixedThresholdClassifier(LogisticRegression(), threshold=0.7))
    results = pe.evaluate(
        labelled(NUMBERS, positive, other), "y", {"m": estimator}, positive=positive, split=pe.split.Holdout()
    )
    rows = results.predictions
    assert (rows["prediction"] == positive).equals(rows["score"] >= 0.7)
    assert rows["score"].is_between(0.5, 0.7).any()


def test_inner_splits_that_ignore_groups_warn():
    def grouped(rows):
        frame = NUMBERS.sample(rows, with_replacement=True, seed=0).with_row_index("g")
        return frame, pe.Task("y", group="g")

    boosting = Sklearn(HistGradientBoostingClassifier(max_iter=1))
    boosting.fit(*grouped(10_000))
    with pytest.warns(pe.PolarevalWarning, match="HistGradientBoostingClassifier splits its rows"):
        boosting.fit(*grouped(10_001))
    with pytest.warns(pe.PolarevalWarning, match="TargetEncoder splits its rows"):
        pe.models.Pipeline([TargetEncoder()], GaussianNB()).fit(*grouped(200))


def test_a_prefitted_estimator_warns_and_gets_its_columns_by_name():
    trained = LogisticRegression().fit(NUMBERS["k", "n"].to_pandas(), Y)
    with pytest.warns(pe.PolarevalWarning, match="may have seen the test rows"):
        got = scores(FrozenEstimator(trained), NUMBERS)
    assert got == pytest.approx(trained.predict_proba(NUMBERS["k", "n"].to_pandas())[:, 1])
    with pytest.warns(pe.PolarevalWarning, match="PCA that is not refitted"):
        pe.models.Pipeline([FrozenEstimator(PCA().fit(X))], GaussianNB()).fit(NUMBERS, "y")


ONE_SIDED = {
    "lightgbm": lambda p, o: LGBMClassifier(scale_pos_weight=10, **LGBM),
    "xgboost": lambda p, o: XGBClassifier(scale_pos_weight=10, **XGB),
    "in a grid": lambda p, o: GridSearchCV(LGBMClassifier(**LGBM), {"scale_pos_weight": [10]}, cv=2),
    "with class weights": lambda p, o: LGBMClassifier(scale_pos_weight=2, class_weight={p: 1, o: 3}, **LGBM),
    "monotone": lambda p, o: HistGradientBoostingClassifier(monotonic_cst=[1, 0], **HGB),
    "scoring": lambda p, o: GridSearchCV(GaussianNB(), {"var_smoothing": [1, 1e-9]}, scoring="recall", cv=2),
    "scorer": lambda p, o: searched(XGBClassifier(**XGB), scoring=make_scorer(recall_score, pos_label=p)),
    "sampler": lambda p, o: make_sampling_pipeline(
        SMOTE(sampling_strategy={p: 99}, random_state=0), XGBClassifier(**XGB)
    ),
}


@pytest.mark.parametrize("make", ONE_SIDED.values(), ids=ONE_SIDED)
@pytest.mark.parametrize(("positive", "other"), [("a", "z"), ("z", "a"), (0, 1)])
def test_an_option_for_the_positive_class_does_not_depend_on_how_labels_sort(make, positive, other):
    got = scores(make(positive, other), labelled(NUMBERS, positive, other), str(positive), positive=positive)
    assert got == pytest.approx(make(1, 0).fit(X, Y).predict_proba(X)[:, 1])


def test_such_an_option_without_a_positive_class_warns():
    with pytest.warns(pe.PolarevalWarning, match="scale_pos_weight takes 'z' for the positive class"):
        fit(LGBMClassifier(scale_pos_weight=10, **LGBM), labelled(NUMBERS, "a", "z"))


@pytest.mark.parametrize(("positive", "other"), [("a", "z"), (2, 1)])
def test_class_weights_in_a_step_mean_the_labels(positive, other):
    frame = labelled(NUMBERS, positive, other)
    step = SelectFromModel(LogisticRegression(class_weight={positive: 3, other: 1}))
    inner = pe.models.Pipeline([step], GaussianNB()).fit(frame, "y").steps[0].transformer.estimator_
    assert inner.intercept_ == pytest.approx(step.fit(X, frame["y"]).estimator_.intercept_)
    with pytest.raises(pe.InputError, match="class_weight names the class 'b'"):
        pe.models.Pipeline([SelectFromModel(LogisticRegression(class_weight={"b": 3}))], GaussianNB()).fit(frame, "y")


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(class_weight={0: 1, 1: 9}),
        pe.models.Pipeline([pe.balance.Reweight({1: 9})], GaussianNB()),
        pe.tune.Tuned(LogisticRegression(), {"class_weight": [None, {1: 9}]}),
    ],
)
def test_a_code_book_refuses_an_option_that_names_one_of_the_labels(learner):
    with pytest.raises(pe.InputError, match="names the class"):
        pe.multiclass.OneVsRest(learner).fit(THREE, "y")
    pe.multiclass.OneVsRest(learner).fit(THREE.with_columns(pl.col("y") + 5), "y")


def boosted(**options):
    return HistGradientBoostingClassifier(**HGB, **options)


BY_COLUMN = {
    "place": (boosted(categorical_features=[2]), boosted(categorical_features=[4])),
    "name": (boosted(categorical_features=["k"]), boosted(categorical_features=[4])),
    "mask": (boosted(categorical_features=[False, False, True]), boosted(categorical_features=[4])),
    "mapping": (boosted(monotonic_cst={"n": -1}), boosted(monotonic_cst=[0, 0, 0, -1, 0])),
    "sets": (boosted(interaction_cst=[{0, 1}]), boosted(interaction_cst=[{0, 1, 2, 3}])),
    **{
        f"xgboost {given}": (
            XGBClassifier(monotone_constraints=given, **XGB),
            XGBClassifier(monotone_constraints=(0, 0, 0, -1, 0), **XGB),
        )
        for given in ((0, -1), "(0,-1,0)", {"n": -1})
    },
    "xgboost sets": (
        XGBClassifier(interaction_constraints=[["text", "k"], ["n"]], **XGB),
        XGBClassifier(interaction_constraints="[[0,1,2,4],[3]]", **XGB),
    ),
    "lightgbm": (
        LGBMClassifier(monotone_constraints=[0, -1, 0], interaction_constraints=[[0, 2], [1]], **LGBM),
        LGBMClassifier(monotone_constraints=[0, 0, 0, -1, 0], interaction_constraints=[[0, 1, 2, 4], [3]], **LGBM),
    ),
    "grid": (
        GridSearchCV(boosted(), {"monotonic_cst": [[0, -1, 0]]}, cv=2),
        boosted(monotonic_cst=[0, 0, 0, -1, 0]),
    ),
    "sampler": tuple(make_sampling_pipeline(SMOTENC(c, random_state=0), GaussianNB()) for c in ([0, 2], [0, 1, 2, 4])),
}


@pytest.mark.parametrize(("given", "on_matrix"), BY_COLUMN.values(), ids=BY_COLUMN)
def test_an_option_that_names_a_column_means_the_feature(given, on_matrix):
    assert scores(given, MIXED) == pytest.approx(on_matrix.fit(MATRIX, Y).predict_proba(MATRIX)[:, 1])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (boosted(monotonic_cst={"m": 1}), "names the column 'm', which is no feature"),
        (boosted(monotonic_cst=[1, 0, 0]), "gives a direction to feature 'text'"),
        (make_pipeline(PCA(), boosted(categorical_features=[1])), "after a step that may change them"),
        (Sklearn(LGBMClassifier(**LGBM), encode=None), "'text' is String, which LightGBM cannot read"),
    ],
)
def test_column_options_that_cannot_be_met(estimator, message):
    with pytest.raises(pe.InputError, match=message):
        fit(estimator, MIXED)


def test_columns_picked_by_name_or_type():
    for numbers, words in (
        (["n", "k"], ["text"]),
        [make_column_selector(**{side: "number"}) for side in ("dtype_include", "dtype_exclude")],
    ):
        columns = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), words))
        estimator, inputs = make_pipeline(columns, LogisticRegression()), MIXED.drop("y").to_pandas()
        want = sklearn.clone(estimator).fit(inputs, Y).predict_proba(inputs)[:, 1]
        assert scores(estimator, MIXED) == pytest.approx(want)
        assert scores(pe.models.Pipeline([columns], LogisticRegression()), MIXED) == pytest.approx(want)


@pytest.mark.parametrize("grid", [{"clf__gamma": [0.001], "clf": [SVC()]}, {"gamma": [0.001], "clf": [SVC()]}])
@pytest.mark.parametrize("order", [list, reversed])
def test_a_swapped_step_gets_its_grid_value_in_any_key_order(grid, order):
    tuned = pe.tune.Tuned(Pipeline([("clf", GaussianNB())]), dict(order(grid.items())), split=pe.split.KFold(2))
    assert tuned.fit(NUMBERS, "y").model.estimator[-1].gamma == 0.001


WEIGHTS = 1 + 4.0 * (X[:, 0] > 0.5)
MEMBERS = [("linear", LogisticRegression()), ("bayes", GaussianNB())]


@pytest.mark.parametrize("estimator", [VotingClassifier(MEMBERS, voting="soft"), StackingClassifier(MEMBERS, cv=2)])
def test_weights_reach_an_ensemble(estimator):
    got = scores(estimator, NUMBERS.with_columns(w=WEIGHTS), weight="w")
    assert got == pytest.approx(sklearn.clone(estimator).fit(X, Y, sample_weight=WEIGHTS).predict_proba(X)[:, 1])


def test_weights_reach_a_transformed_target():
    frame, estimator = NUMBERS.with_columns(w=WEIGHTS), TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1)
    got = fit(estimator, frame, weight="w", kind="regression").predict(frame)["prediction"]
    assert got.to_numpy() == pytest.approx(estimator.fit(X, Y, sample_weight=WEIGHTS).predict(X))


def test_weights_follow_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = make_pipeline(*(s.set_fit_request(sample_weight=True) for s in (StandardScaler(), GaussianNB())))
        got = scores(estimator, NUMBERS.with_columns(w=WEIGHTS), weight="w")
        assert got == pytest.approx(estimator.fit(X, Y, sample_weight=WEIGHTS).predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    ("estimator", "outcome"),
    [
        (GridSearchCV(GaussianNB(), {}, cv=KFold(3, shuffle=True), scoring="neg_log_loss"), lambda e: e.best_score_),
        (
            RandomizedSearchCV(Pipeline([("clf", GaussianNB())]), {"clf": [RandomForestClassifier(3)]}, n_iter=1, cv=2),
            lambda e: e.predict_proba(X).tolist(),
        ),
        (make_pipeline(SelectKBest(mutual_info_classif, k=1), GaussianNB()), lambda e: e[0].scores_.tolist()),
    ],
)
def test_seeds_reach_every_depth_and_leave_the_original_alone(estimator, outcome):
    before = repr(estimator)
    first, second = (Sklearn(estimator).fit(NUMBERS, "y").estimator for _ in range(2))
    assert outcome(first) == outcome(second)
    assert repr(estimator) == before


def panel(positive, other):
    """The trees are shallow: in small nodes two columns tie, and an estimator then takes the first."""
    return {
        "logistic": make_pipeline(
            StandardScaler(), LogisticRegression(class_weight={positive: 2, other: 1}, tol=1e-10)
        ),
        "svm": SVC(tol=1e-9),
        "cut": searched(FixedThresholdClassifier(GaussianNB(), threshold=0.2)),
        "boosted": HistGradientBoostingClassifier(monotonic_cst={"n": 1}, max_iter=3, max_depth=1),
        "lightgbm": LGBMClassifier(scale_pos_weight=3, num_leaves=2, **LGBM),
        "xgboost": XGBClassifier(
            monotone_constraints={"n": 1}, scale_pos_weight=3, tree_method="exact", **{**XGB, "max_depth": 1}
        ),
        "tuned": pe.tune.Tuned(
            GaussianNB(), {"var_smoothing": [1, 1e-9]}, split=pe.split.KFold(2, key="id", stratify=False)
        ),
        "tree": pe.tree.DecisionTree(max_depth=2),
    }


def panel_results(frame, positive, other):
    options = {"split": pe.split.Predefined("fold"), "metrics": ["roc_auc", "recall", "accuracy"], "keep": "id"}
    results = pe.evaluate(frame, "y", panel(positive, other), positive=positive, **options)
    return results.predictions.sort("model", "id")["score"].to_numpy(), results.scores["value"].to_numpy()


PANEL_ROWS = MIXED.with_row_index("id").with_columns(pl.col("n") + 0.5 * pl.col("y"), fold=pl.col("id") % 2)


@pytest.fixture(scope="module")
def plain_results():
    return panel_results(PANEL_ROWS, 1, 0)


@settings(max_examples=8, phases=[Phase.generate])
@given(
    labels=st.sampled_from([("a", "z"), ("z", "a"), (0, 1), (1.0, 0.0), (True, False), (-1, 7)]),
    columns=st.permutations(PANEL_ROWS.columns),
    seed=st.integers(0, 99),
    convert=st.sampled_from([pl.DataFrame.lazy, pl.DataFrame.to_pandas, pa.table]),
)
def test_labels_order_and_frame_type_change_no_result(plain_results, labels, columns, seed, convert):
    frame = labelled(PANEL_ROWS, *labels).sample(fraction=1, shuffle=True, seed=seed).select(columns)
    got = panel_results(convert(frame), *labels)
    for ours, want in zip(got, plain_results, strict=True):
        assert ours == pytest.approx(want, abs=1e-5)
