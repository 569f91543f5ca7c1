"""Growing trees. The answer is accuracy on rows that the tree did not see, or R² for regression, within a point."""

import numpy as np
import polars as pl

import polareval as pe
from benchmarks.experiments import classification
from benchmarks.harness import OURS, Race, workload

UNPRUNED = {"criterion": "gini", "pruning": "none", "min_samples_leaf": 1, "smoothing": 0}
HELD_OUT = 20_000


@workload("Tree, full depth, 1,000 x 20", rows=1_000, depth=None, target=0.35)
@workload("Tree, depth 8, exact, 500k x 20", target=2)
@workload("Tree, depth 8, 255 bins, 500k x 20, against LightGBM", bins=255, target=0.5, peer="LightGBM")
@workload("Tree, depth 8, 255 bins, pessimistic pruning, 500k x 20", bins=255, target=10, pruning="pessimistic")
@workload("Tree, depth 8, 255 bins, 500k x 20", bins=255, target=10)
def tree(rows=500_000, depth=8, bins=None, target=None, peer="scikit-learn", **options):
    from lightgbm import LGBMClassifier
    from sklearn.tree import DecisionTreeClassifier

    x, y, frame = classification(rows + HELD_OUT)
    ours = pe.tree.DecisionTree(max_depth=depth, max_bins=bins, **{**UNPRUNED, **options})
    theirs = DecisionTreeClassifier(max_depth=depth, random_state=0)
    if peer == "LightGBM":
        theirs = LGBMClassifier(
            n_estimators=1, max_depth=depth, num_leaves=256, learning_rate=1, min_child_samples=1, verbose=-1
        )

    def accuracy(model):
        return (
            (model.predict(x[rows:]) if model is theirs else model.predict(frame[rows:])["prediction"].to_numpy())
            == y[rows:]
        ).mean()

    contenders = {OURS: lambda: ours.fit(frame[:rows], "y"), peer: lambda: theirs.fit(x[:rows], y[:rows])}
    return Race(contenders, target, accuracy, 0.01, rounds=9 if rows < 10_000 else 2)


@workload("Regression tree, depth 8, 255 bins, 500k x 20")
def regression_tree(rows=500_000):
    from sklearn.datasets import make_friedman1
    from sklearn.metrics import r2_score
    from sklearn.tree import DecisionTreeRegressor

    x, y = make_friedman1(rows + HELD_OUT, 20, noise=1, random_state=0)
    frame, task = pl.DataFrame(x).with_columns(y=y), pe.Task("y", kind="regression")
    ours = pe.tree.DecisionTree(max_depth=8, max_bins=255, pruning="none", min_samples_leaf=1)
    theirs = DecisionTreeRegressor(max_depth=8, random_state=0)

    def r2(model):
        return r2_score(
            y[rows:], model.predict(x[rows:]) if model is theirs else model.predict(frame[rows:])["prediction"]
        )

    contenders = {OURS: lambda: ours.fit(frame[:rows], task), "scikit-learn": lambda: theirs.fit(x[:rows], y[:rows])}
    return Race(contenders, 10, r2, 0.01, rounds=2)


def _pruning_cases(seed):
    """Rows to learn from, then rows to test on."""
    from sklearn.datasets import load_diabetes, make_friedman1

    rng, (x, y) = np.random.default_rng(seed), load_diabetes(return_X_y=True)
    order = rng.permutation(len(y))
    yield "pure noise", 2_000, rng.random((4_000, 10)), rng.normal(size=4_000)
    yield "diabetes", 354, x[order], y[order]
    for noise in (1, 5):
        yield f"Friedman 1, noise {noise}", 2_000, *make_friedman1(4_000, noise=noise, random_state=seed)


def regression_pruning(seeds=20):
    """The table in docs/tree.md."""
    task, found = pe.Task("y", kind="regression"), []
    for seed in range(seeds):
        for name, rows, x, y in _pruning_cases(seed):
            frame = pl.DataFrame(x).with_columns(y=y)
            for pruning in ("post", "none"):
                tree = pe.tree.DecisionTree(pruning=pruning).fit(frame[:rows], task)
                r2 = tree.predict(frame[rows:]).select(pe.metrics.r2("y", "prediction")).item()
                found.append({"data": name, "pruning": pruning, "r2": r2, "leaves": len(tree.rules())})
    by_case = pl.DataFrame(found).group_by("data", "pruning", maintain_order=True)
    return by_case.agg(pl.mean("r2", "leaves"), most=pl.max("leaves"))


if __name__ == "__main__":
    print(regression_pruning())
