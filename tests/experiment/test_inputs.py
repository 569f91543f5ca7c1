"""Arrays, splitters, scorer names, logits and scorecards."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse, special
from sklearn import metrics as sk
from sklearn import model_selection as splitters
from sklearn.datasets import load_diabetes, make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

import polareval as pe

X, Y = make_classification(120, 5, random_state=0)
GROUPS = np.arange(120) // 4
RNG = np.random.default_rng(0)
CLASS = RNG.integers(0, 4, 400)
LOGITS = RNG.normal(size=(400, 4)) + 2 * np.eye(4)[CLASS]
RISK = RNG.random(300)
LOANS = pl.DataFrame({"bad": RNG.random(300) < RISK, "risk": RISK, "points": 800 - 300 * RISK})


def estimates(results):
    return results.summary()["estimate"].to_list()


def test_arrays_and_a_list_of_estimators_are_a_complete_first_use():
    results = pe.evaluate(X, Y, [GaussianNB(), LogisticRegression(), GaussianNB()], split=3, metrics="accuracy")
    assert results.models == ["GaussianNB", "LogisticRegression", "GaussianNB 2"]
    assert f"{estimates(results)[1]:.2f}" in str(results)
    assert results.refit(pl.DataFrame(X, [f"x{n}" for n in range(5)]).with_columns(y=Y)) is not None


def test_regressors_need_no_kind():
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    results = pe.evaluate(x, y, Ridge(), split=splitters.KFold(3), metrics="neg_mean_squared_error")
    assert results.scores["metric"][0] == "mse"
    expected = -splitters.cross_val_score(Ridge(), x, y, cv=3, scoring="neg_mean_squared_error")
    assert results.scores["value"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    "splitter",
    [
        splitters.StratifiedKFold(4),
        splitters.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        splitters.ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=1),
        splitters.TimeSeriesSplit(3, max_train_size=40),
        splitters.GroupKFold(3),
        splitters.PredefinedSplit(np.arange(120) % 4 - 1),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_splitters_own_folds_are_used(splitter):
    groups = GROUPS if "Group" in type(splitter).__name__ else None
    results = pe.evaluate(X, Y, GaussianNB(), split=splitter, groups=groups, metrics="f1", checks=False)
    expected = splitters.cross_val_score(GaussianNB(), X, Y, cv=splitter, groups=groups, scoring="f1")
    assert results.scores["value"].to_numpy() == pytest.approx(expected)


def test_scorer_names_give_scikit_learns_values():
    names = ["f1_macro", "neg_log_loss", "roc_auc_ovr", "precision_weighted", "matthews_corrcoef", "recall_micro"]
    folds = splitters.StratifiedKFold(3)
    results = pe.evaluate(LOGITS, CLASS, GaussianNB(), split=folds, metrics=names, checks=False)
    expected = splitters.cross_validate(GaussianNB(), LOGITS, CLASS, cv=folds, scoring=names)
    for name, metric in zip(names, results.metrics, strict=True):
        own = results.scores.filter(metric=metric.name)["value"].to_numpy()
        assert own == pytest.approx(abs(expected[f"test_{name}"]))
        assert pe.metrics.get(metric.name).name == metric.name


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y[:-1]), {}, "119 values for 120 rows"),
        ((sparse.csr_matrix(X), Y), {}, "sparse matrix"),
        ((X, Y), {"split": [(np.arange(80), np.arange(60, 120))]}, "on both sides"),
        ((X, Y), {"split": splitters.KFold(3, shuffle=True), "groups": GROUPS}, "one group on both sides"),
        ((X, Y), {"split": splitters.GroupKFold(3)}, "Pass groups="),
    ],
)
def test_bad_arrays_and_splitters(arguments, options, message):
    with pytest.raises(pe.InputError, match=message):
        pe.evaluate(*arguments, GaussianNB(), **options)


def test_logits_with_named_classes():
    names = np.array(["d", "b", "c", "a"])
    results = pe.Results.from_arrays(
        names[CLASS],
        {"net": LOGITS},
        classes=names,
        logits=True,
        metrics=["accuracy", "log_loss"],
        by={"half": CLASS % 2},
    )
    expected = [np.mean(LOGITS.argmax(axis=1) == CLASS), sk.log_loss(CLASS, special.softmax(LOGITS, axis=1))]
    assert estimates(results) == pytest.approx(expected)
    assert results.summary("half")["half"].to_list() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("truth", "scores", "metric", "message"),
    [
        (CLASS, LOGITS[:-1], None, "shape"),
        (CLASS, LOGITS[:, :3], None, "3 columns"),
        (np.array(list("abcd"))[CLASS], LOGITS, None, "classes="),
        (CLASS, LOGITS, "log_loss", "logits=True"),
        (CLASS, special.expit(LOGITS), "ece", "sum to 1"),
    ],
)
def test_bad_predictions(truth, scores, metric, message):
    with pytest.raises(pe.InputError, match=message):
        pe.Results.from_arrays(truth, {"net": scores}, metrics=metric)


def test_a_report_on_many_classes_lists_the_worst_and_names_the_overconfident(tmp_path):
    truth = np.arange(1_500) % 250
    logits = np.random.default_rng(1).normal(size=(1_500, 250)) + 3 * np.eye(250)[truth]
    results = pe.Results.from_arrays(truth, {"net": 9 * logits}, logits=True, metrics="accuracy")
    page = results.report(tmp_path / "page.html").read_text(encoding="utf-8")
    assert "It is overconfident" in page and "Taken for" in page and "Suspect labels" in page


def test_a_scorecard_equals_its_own_probabilities_once_it_is_reversed(cli, tmp_path):
    backwards = pe.Results.from_predictions(LOANS, "bad", ["risk", "points"], metrics="gini")
    assert backwards.checks.select("check", "column").rows() == [("reversed_score", "points")]
    gini = 2 * sk.roc_auc_score(LOANS["bad"], RISK) - 1
    results = pe.Results.from_predictions(
        LOANS, "bad", "points", reverse=["points"], threshold=650, metrics=["gini", "recall"]
    )
    assert estimates(results) == pytest.approx([gini, sk.recall_score(LOANS["bad"], LOANS["points"] <= 650)])
    assert results.checks.is_empty()
    assert "650 or less" in results.report(tmp_path / "page.html").read_text(encoding="utf-8")
    LOANS.write_csv(tmp_path / "loans.csv")
    assert (
        cli("score", "loans.csv", "--truth", "bad", "--score", "points", "--reverse", "points", "--metric", "gini")[0]
        == 0
    )
    assert estimates(pe.load(tmp_path / "results" / "loans")) == pytest.approx([gini])


def test_a_given_column_is_a_model_and_no_feature():
    loans = LOANS.drop("risk").with_columns(noise=np.random.default_rng(2).random(300))
    models = {"card": pe.models.Given("points", reverse=True), "new": LogisticRegression()}
    results = pe.evaluate(loans, "bad", models, split=3, metrics="average_precision", checks=False)
    card, new = estimates(results)
    assert card == pytest.approx(sk.average_precision_score(LOANS["bad"], RISK))
    assert new < 0.65


def test_a_given_column_in_a_spec(cli, tmp_path):
    LOANS.write_csv(tmp_path / "loans.csv")
    (tmp_path / "card.toml").write_text(
        'metrics = "average_precision"\n[data]\npath = "loans.csv"\ntarget = "bad"\n[models.card]\nscore = "points"\nreverse = true'
    )
    assert cli("run", "card.toml")[0] == 0
    assert estimates(pe.load(tmp_path / "results" / "card")) == pytest.approx(
        [sk.average_precision_score(LOANS["bad"], RISK)]
    )


def test_the_slope_and_net_benefit_as_metrics():
    benefit, flagged = pe.metrics.get("net_benefit", threshold=0.3), RISK >= 0.3
    results = pe.Results.from_predictions(LOANS, "bad", "risk", metrics=[benefit, "calibration_slope"])
    bad = LOANS["bad"].to_numpy()
    slope = LogisticRegression(C=1e10, tol=1e-10).fit(special.logit(RISK)[:, None], bad).coef_.item()
    assert estimates(results) == pytest.approx(
        [np.mean(flagged & bad) - np.mean(flagged & ~bad) * 3 / 7, slope], rel=1e-5
    )
    assert results.summary().select((pl.col("lower") < pl.col("upper")).all()).item()
    with pytest.raises(pe.InputError, match="cannot choose a winner"):
        results.select("calibration_slope")


def test_the_clinical_table_and_its_report(tmp_path):
    split = pe.split.Bootstrap(20, estimator="optimism")
    results = pe.evaluate(
        X, Y, LogisticRegression(), split=split, metrics=["roc_auc", "calibration_slope"], checks=False
    )
    table = results.optimism()
    assert table["apparent"][0] == pytest.approx(
        sk.roc_auc_score(Y, LogisticRegression().fit(X, Y).predict_proba(X)[:, 1])
    )
    assert (table["apparent"] - table["optimism"]).to_list() == pytest.approx(estimates(results))
    page = results.report(tmp_path / "page.html").read_text(encoding="utf-8")
    assert "slope is corrected" in page and f'<td class="number">{np.count_nonzero(Y)}</td>' in page
    with pytest.raises(pe.InputError, match="no correction"):
        pe.Results.from_predictions(LOANS, "bad", "risk").optimism()


@pytest.fixture
def digits(reference):
    frame = pl.read_csv(reference / "kinds" / "classes_digits.csv")
    return frame.with_columns(net=pe.metrics.proba({n: f"p{n}" for n in range(10)}))


def test_calibration_of_the_most_probable_class(digits, answers):
    tested, expected = digits.filter(split="test"), answers["classes.confidence_ece"]["bins_10"]
    assert tested.select(pe.metrics.ece("y", "net")).item() == pytest.approx(expected)
    curve = pe.curves.calibration(tested, "y", "net")
    assert (curve["observed"] - curve["score"]).abs().dot(curve["count"]) / len(tested) == pytest.approx(expected)
    sharp = tested.select(f"p{n}" for n in range(10)).to_numpy() ** (1 / 0.37)
    metrics = [pe.metrics.get("ece", bins=bins, name=f"bins_{bins}") for bins in (10, 15)]
    results = pe.Results.from_arrays(tested["y"], sharp / sharp.sum(axis=1, keepdims=True), metrics=metrics)
    assert estimates(results) == pytest.approx(list(answers["classes.confidence_ece_scaled"].values()))


def test_temperature_is_the_default_for_many_classes(digits, answers):
    rows = digits.select("split", "y", "net")
    model = pe.tune.Calibrated(pe.models.Given("net")).fit(rows.filter(split="calibration").drop("split"), "y")
    loss = model.predict(rows.filter(split="test")).select(pe.metrics.log_loss("y", "proba")).item()
    assert loss == pytest.approx(answers["classes.temperature"]["log_loss_after"], rel=1e-5)


def test_suspect_labels_are_those_of_confident_learning(digits, answers):
    table = pe.diagnose.suspect_labels(digits, "noisy", "net")
    assert sorted(table["row"]) == answers["classes.label_issues"]["confident_learning"]
    assert pe.Results.from_predictions(digits, "noisy", "net", metrics="accuracy").suspect_labels().equals(table)
