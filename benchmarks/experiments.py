"""Whole runs."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.harness import OURS, Race, workload


def classification(rows):
    from sklearn.datasets import make_classification

    x, y = make_classification(rows, 20, n_informative=10, random_state=0)
    return x, y, pl.DataFrame(x).with_columns(y=y)


@workload("evaluate, logistic, 200k x 20, 10 folds, 5 metrics")
def overhead():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_validate

    x, y, frame = classification(200_000)
    folds = PredefinedSplit(frame.select(pe.split.kfold(10, stratify="y")).to_series())
    metrics = {"roc_auc": "roc_auc", "average_precision": "average_precision", "accuracy": "accuracy"}
    metrics |= {"f_score": "f1", "mcc": "matthews_corrcoef"}

    def ours():
        results = pe.evaluate(frame, "y", {"m": LogisticRegression()}, metrics=list(metrics))
        return results.summary()["estimate"]

    def sklearn():
        scores = cross_validate(LogisticRegression(), x, y, cv=folds, scoring=metrics)
        return [scores[f"test_{name}"].mean() for name in metrics]

    return Race({OURS: ours, "scikit-learn": sklearn}, 0.91, tolerance=1e-3)  # pooled rows against a mean of folds


@workload("evaluate's checks, logistic, 200k x 20")
def checks():
    from sklearn.linear_model import LogisticRegression

    _, _, frame = classification(200_000)

    def estimates(checks):
        return pe.evaluate(frame, "y", {"m": LogisticRegression()}, checks=checks).summary()["estimate"]

    return Race({OURS: lambda: estimates(True), "checks=False": lambda: estimates(False)}, 1 / 1.1)


def noise(rows, features, gaps=0.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, features))
    y = (x[:, 0] + rng.normal(size=rows) > 0).astype(int)
    x[rng.random(x.shape) < gaps] = np.nan
    return x, y


def cancer():
    from sklearn.datasets import load_breast_cancer

    return load_breast_cancer(return_X_y=True)


def framed(x, y):
    """The frame, and the folds that `evaluate` draws of it as scikit-learn takes them."""
    from sklearn.model_selection import PredefinedSplit

    frame = pl.DataFrame(x, nan_to_null=True).with_columns(y=y)
    return frame, PredefinedSplit(frame.select(pe.split.kfold(10, stratify="y")).to_series())


def aucs(frame, models):
    return pe.evaluate(frame, "y", models, metrics="roc_auc").summary()["estimate"]


def naive_bayes(*, prepared):
    """Our learner and scikit-learn's."""
    from sklearn.impute import SimpleImputer
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if not prepared:
        return GaussianNB(), GaussianNB()
    ours = pe.models.Pipeline([pe.models.Impute(), pe.models.Scale()], GaussianNB())
    return ours, make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), GaussianNB())


@workload("evaluate, GaussianNB, 200 x 10,000", data=lambda: noise(200, 10_000), target=0.2)
@workload("evaluate, Impute and Scale, 300 x 300", data=lambda: noise(300, 300, 0.05), target=0.5, prepared=True)
@workload("evaluate, GaussianNB, 569 x 30", data=cancer, target=0.75)
def few_rows(data, target, prepared=False):
    from sklearn.model_selection import cross_validate

    x, y = data()
    (frame, folds), (ours, theirs) = framed(x, y), naive_bayes(prepared=prepared)

    def sklearn():
        return [cross_validate(theirs, x, y, cv=folds, scoring="roc_auc")["test_score"].mean()]

    # Folds that are not quite even weigh a little differently in the two estimates.
    return Race({OURS: lambda: aucs(frame, {"m": ours}), "scikit-learn": sklearn}, target, tolerance=0.01)


@workload("evaluate, grid of 8 GaussianNB, 569 x 30")
def grid_search():
    from sklearn.model_selection import GridSearchCV
    from sklearn.naive_bayes import GaussianNB

    x, y = cancer()
    frame, folds = framed(x, y)
    grid = {"var_smoothing": [10.0**-power for power in range(4, 12)]}

    def sklearn():
        search = GridSearchCV(GaussianNB(), grid, cv=folds, scoring="roc_auc", refit=False)
        return search.fit(x, y).cv_results_["mean_test_score"]

    return Race(
        {OURS: lambda: aucs(frame, pe.tune.grid(GaussianNB(), **grid)), "scikit-learn": sklearn}, 0.75, np.sort, 1e-3
    )


@workload("evaluate, Impute and Scale, pandas with text, 200 x 10,000 against 1,000", mixed=True)
@workload("evaluate, GaussianNB, 200 x 10,000 against 1,000", mixed=False)
def widening(mixed):
    learner, _ = naive_bayes(prepared=mixed)

    def run_on(features):
        frame, _ = framed(*noise(200, features, 0.05 if mixed else 0))
        if mixed:
            signs = [(pl.col(name) > 0).cast(pl.String) for name in frame.columns[1:-1:10]]
            frame = frame.with_columns(signs).to_pandas()
        return lambda: aucs(frame, {"m": learner})

    return Race({OURS: run_on(10_000), "1,000 features": run_on(1_000)}, 1 / 12, len, rounds=3)
