from fractions import Fraction

import polars as pl
import pytest

import polareval as pe
from benchmarks.tree_accuracy import measure
from polareval.tree import DecisionTree, split_scores

TARGET = "好瓜"
BOOK = {"smoothing": 0, "criterion": "gain", "min_samples_split": 0, "min_samples_leaf": 0}


def melons(reference, name):
    return pl.read_csv(reference / name).cast({TARGET: pl.Enum(["是", "否"])})


def nested(nodes, node=0):
    row = nodes.row(node, named=True)
    if row["feature"] is None:
        return row["prediction"]
    branches = {
        branch: nested(nodes, child) for child, branch in nodes.filter(parent=node).select("node", "branch").rows()
    }
    threshold = {} if row["threshold"] is None else {"threshold": round(row["threshold"], 9)}
    return {"attribute": row["feature"], **threshold, "branches": branches}


@pytest.mark.parametrize("figure", ["4.4", "4.5", "4.6", "4.7", "4.8", "4.9", "4.10"])
def test_the_books_trees(reference, expected, figure):
    want = expected["watermelon"]["figures"][figure]
    frame, pruning = melons(reference, want["file"]), {"4.6": "pre", "4.7": "post"}.get(figure, "none")
    if "split" in frame:
        frame = frame.with_columns(held=pl.col("split") != "train")
    train = frame.filter(~pl.col("held")) if figure == "4.5" else frame
    learner = DecisionTree(pruning=pruning, validation="held", **BOOK)
    tree = learner.fit(train, pe.Task(TARGET, features=want["attribute_order"]))
    assert nested(tree.nodes) == want["tree"]
    leaves = {
        rule.replace(" and ", "&").replace(" ", ""): weight
        for rule, weight in tree.rules().select("rule", "weight").rows()
    }
    if figure != "4.10":  # there, rules() keeps only the tightest of two bounds
        weights = {
            "&".join(leaf["path"]): float(sum(map(Fraction, leaf["weights"].values()))) for leaf in want["leaves"]
        }
        assert leaves == pytest.approx(weights)
    if "correct_ids" in want:
        right = tree.predict(frame.filter("held")).filter(pl.col("prediction") == pl.col(TARGET))
        assert right["编号"].to_list() == want["correct_ids"]
    if pruning != "none":
        steps = (tree.pruning_log.select("before", "after") * 7).with_columns(pl.all().round(9)).rows()
        assert steps == ([(3, 5), (5, 4), (5, 5)] if pruning == "pre" else [(3, 4), (4, 4), (4, 5), (5, 5), (5, 3)])


@pytest.mark.parametrize("key", ["set_2", "set_2_train", "set_3", "set_2_alpha"])
def test_the_books_gains(reference, expected, key):
    want = expected["watermelon"][key]
    frame = melons(reference, want["file"])
    frame = frame.filter(split="train").drop("split") if "split" in frame else frame
    scores = split_scores(frame.drop("编号"), TARGET)
    assert scores.columns == ["feature", "threshold", "gain", "gain_ratio", "gini"]
    columns = {
        "root_gain": "gain",
        "gain_ratio": "gain_ratio",
        "gini_index_multiway": "gini",
        "root_threshold": "threshold",
    }
    for name in columns.keys() & want.keys():
        assert dict(scores.select("feature", columns[name]).drop_nulls().rows()) == pytest.approx(want[name], abs=1e-9)


def test_gains_with_fractional_weights(reference, expected):
    want, frame = expected["watermelon"]["set_2_alpha"], melons(reference, "watermelon_2_alpha.csv")
    for value, weights in want["weights_after_纹理"].items():
        rows = frame.with_columns(w=pl.Series([float(Fraction(weights.get(str(i), 0))) for i in frame["编号"]]))
        scores = split_scores(rows.drop("编号", "纹理"), TARGET, weight="w")
        assert dict(scores.select("feature", "gain").rows()) == pytest.approx(want["gain_in_child"][value], abs=1e-9)


def test_as_accurate_and_as_small_as_j48(reference):
    table = measure(reference)
    assert len(table) == 8
    assert table["accuracy"].mean() >= table["j48 accuracy"].mean() - 0.005
    assert table["leaves"].sum() <= 1.25 * table["j48 leaves"].sum()
