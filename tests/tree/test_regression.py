import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.tree import DecisionTreeRegressor

import polareval as pe
from polareval.tree import DecisionTree

TASK, WEIGHTED = pe.Task("y", kind="regression"), pe.Task("y", kind="regression", weight="w")
SHAPE = ["parent", "branch", "feature", "threshold"]


def sample(rows=300, gaps=0.0):
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(0, 40, rows), rng.integers(0, 1000, rows), rng.integers(0, 3, rows)
    frame = pl.DataFrame({"a": a, "b": b, "c": np.array(["p", "q", "r"])[c]})
    frame = frame.select(pl.when(pl.Series(rng.random(rows) >= gaps)).then(name).alias(name) for name in "abc")
    return frame.with_columns(y=np.round((a / 10 + 2 * (b > 500) + c + rng.normal(size=rows)) * 64) / 64)


def weights(rows=300):
    return np.random.default_rng(1).integers(0, 4, rows)


@pytest.mark.parametrize("least", [1, 20])
def test_the_stored_scikit_learn_trees(reference, least):
    case = json.loads((reference / "methods.json").read_text(encoding="utf-8"))["regression_tree"]
    case = case[f"min_samples_leaf_{least}"]
    frame = pl.read_csv(reference / case["file"], infer_schema_length=None)
    task = pe.Task("age", features=case["columns"]["features"], kind="regression")
    tree = DecisionTree(max_depth=3, min_samples_leaf=least, pruning="none").fit(frame, task)
    wanted = [case["values"]["tree"]]
    for row in tree.nodes.rows(named=True):
        node = wanted[row["node"]]
        assert (row["weight"], row["feature"]) == (node["n"], node.get("feature"))
        assert row["prediction"] == pytest.approx(node["mean"], rel=1e-12)
        if "threshold" in node:
            assert row["threshold"] == pytest.approx(node["threshold"], rel=1e-6)
        wanted += [node[side] for side in ("left", "right") if side in node]
    assert len(wanted) == len(tree.nodes)
    error = tree.predict(frame).select(pe.metrics.mse("age", "prediction")).item()
    assert error == pytest.approx(case["values"]["training_mse"], rel=1e-12)


@pytest.mark.parametrize("bins", [None, 1000])
def test_weighted_predictions_and_importance_are_scikit_learns(bins):
    frame = sample().drop("c").with_columns(w=weights() + 1.5)
    tree = DecisionTree(max_depth=5, min_samples_leaf=0, pruning="none", max_bins=bins).fit(frame, WEIGHTED)
    x = frame["a", "b"].to_numpy()
    theirs = DecisionTreeRegressor(max_depth=5, random_state=0).fit(x, frame["y"], frame["w"].to_numpy())
    np.testing.assert_allclose(tree.predict(frame)["prediction"], theirs.predict(x), rtol=1e-12)
    tree = DecisionTree(max_depth=3, pruning="none", max_bins=bins).fit(frame, WEIGHTED)
    theirs.set_params(max_depth=3).fit(x, frame["y"], frame["w"].to_numpy())
    np.testing.assert_allclose(tree.importance().sort("feature")["importance"], theirs.feature_importances_)


def test_missing_values_and_categories_against_a_slow_tree():
    frame = sample(120, gaps=0.2)
    y, falls = frame["y"].to_numpy(), dict.fromkeys("abc", 0.0)

    def squares(w):
        return w @ (y - np.average(y, weights=w)) ** 2 if w.any() else 0

    def splits(w):
        for name in "abc":
            column = frame[name]
            values, known = column.filter(w > 0).drop_nulls().unique().sort(), column.is_not_null().to_numpy()
            tests = [[column == v for v in "pqr"]] if name == "c" else [[column <= v, column > v] for v in values[:-1]]
            for sides in tests:
                parts = [w * side.fill_null(False).to_numpy() for side in sides]
                if sum(part.sum() >= 2 for part in parts) >= 2:
                    children = [part + w * ~known * part.sum() / (w * known).sum() for part in parts]
                    yield squares(w * known) - sum(map(squares, parts)), name, children

    nodes = [(np.ones(len(y)), 0)]
    tree = DecisionTree(max_depth=3, pruning="none").fit(frame, TASK)
    for row in tree.nodes.rows(named=True):
        w, depth = nodes[row["node"]]
        assert (row["weight"], row["prediction"]) == pytest.approx((w.sum(), np.average(y, weights=w)))
        if depth < 3:
            _, name, children = max(splits(w), key=lambda split: split[0])
            assert row["feature"] == name
            falls[name] += squares(w) - sum(map(squares, children))
            nodes += [(child, depth + 1) for child in children]
    assert dict(tree.importance().rows()) == pytest.approx({k: v / sum(falls.values()) for k, v in falls.items()})
    blank = pl.DataFrame({"a": [None], "b": [None], "c": ["unseen"]})
    assert tree.predict(blank)["prediction"][0] == pytest.approx(y.mean())


@pytest.mark.parametrize(("scale", "shift"), [(1, 2.0**30), (1e-30, 0), (-1e30, 0), (1e100, 0)])
def test_the_targets_unit_and_origin_change_no_split(scale, shift):
    frame, learner = sample(gaps=0.1), DecisionTree(max_depth=5)
    plain, moved = (learner.fit(f, TASK).nodes for f in (frame, frame.with_columns(pl.col("y") * scale + shift)))
    assert_frame_equal(plain[SHAPE], moved[SHAPE])
    np.testing.assert_allclose((moved["prediction"] - shift) / scale, plain["prediction"], atol=1e-6)


def test_a_huge_target_elsewhere_hides_no_small_difference():
    frame = pl.DataFrame({"x": range(12), "y": [0.1] * 3 + [0.1001] * 6 + [1e15] * 3})
    rules = DecisionTree(pruning="none").fit(frame, TASK).rules()
    assert rules["prediction"].sort().to_list() == [0.1, 0.1001, 1e15]


def test_a_weight_is_a_repeated_row():
    frame, learner = sample(gaps=0.1).with_columns(w=weights()), DecisionTree(max_depth=4, pruning="none", max_bins=16)
    repeated = frame.drop("w")[np.repeat(np.arange(300), weights())]
    assert_frame_equal(learner.fit(frame, WEIGHTED).nodes, learner.fit(repeated, TASK).nodes)


@pytest.mark.parametrize("pruning", ["pre", "post"])
def test_the_log_ends_at_the_validation_error(pruning):
    frame = sample().with_columns(w=weights(), held=pl.int_range(300) % 3 == 0)
    tree = DecisionTree(pruning=pruning, validation="held").fit(frame, WEIGHTED)
    taken = tree.pruning_log.filter(pruned=pruning == "post")
    gaining = tree.pruning_log.filter(pruned=False)  # "pre" logs the making of a split, and "post" its removal
    assert len(gaining)
    assert ((gaining["after"] < gaining["before"]) == (pruning == "pre")).all()
    scored = tree.predict(frame.filter("held"))
    error = np.average((scored["y"] - scored["prediction"]) ** 2, weights=scored["w"])
    assert taken["after"][-1] == pytest.approx(error)


def test_post_pruning_against_a_slow_version():
    frame = sample(600).drop("c").with_columns(w=weights(600) + 1, held=pl.int_range(600) % 3 == 0)
    full = DecisionTree(pruning="none").fit(frame.filter(~pl.col("held")).drop("held"), WEIGHTED).nodes

    def pruned(node, rows):
        """The validation error with the charges, and the leaves' means."""
        y, w = rows["y"].to_numpy(), rows["w"].to_numpy()
        own = w * (y - node["prediction"]) ** 2
        if node["feature"] is None:
            return own.sum(), [node["prediction"]]
        low, high = full.filter(parent=node["node"]).rows(named=True)
        left = rows[node["feature"]] <= node["threshold"]
        gains = own - w * (y - np.where(left, low["prediction"], high["prediction"])) ** 2
        (a, first), (b, second) = pruned(low, rows.filter(left)), pruned(high, rows.filter(~left))
        cost = a + b + np.linalg.norm(gains) / 2
        return (cost, first + second) if cost < own.sum() else (own.sum(), [node["prediction"]])

    _, means = pruned(full.row(0, named=True), frame.filter("held"))
    rules = DecisionTree(validation="held").fit(frame, WEIGHTED).rules()
    assert len(means) > 5
    assert sorted(rules["prediction"]) == pytest.approx(sorted(means))


@pytest.mark.parametrize("seed", range(3))
def test_the_default_keeps_a_step_and_next_to_nothing_of_noise(seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.random((2000, 5)), list("abcde")).with_columns(y=rng.normal(size=2000))
    noise, step = (
        DecisionTree().fit(frame.with_columns(pl.col("y") + rise * (pl.col("c") > 0.5)), TASK) for rise in (0, 1)
    )
    assert len(noise.rules()) <= 5
    assert 2 <= len(step.rules()) <= 10
    assert step.nodes["feature", "threshold"].row(0) == ("c", pytest.approx(0.5, abs=0.03))


def test_the_default_is_post_pruned_and_beats_the_full_tree():
    frame, models = sample(600), {"default": DecisionTree(), "full": DecisionTree(pruning="none")}
    assert_frame_equal(DecisionTree().fit(frame, TASK).nodes, DecisionTree(pruning="post").fit(frame, TASK).nodes)
    results = pe.evaluate(frame, "y", models, kind="regression", split=pe.split.KFold(3), metrics="rmse")
    error = dict(results.summary()["model", "estimate"].rows())
    assert error["default"] < error["full"] < frame["y"].std()


def test_a_saved_tree_is_the_same_tree(tmp_path):
    frame = sample(gaps=0.1)
    tree = DecisionTree(max_depth=4).fit(frame, TASK)
    loaded = pe.tree.load(tree.save(tmp_path / "tree.json"))
    for read in (lambda t: t.rules(), lambda t: t.importance(), lambda t: t.pruning_log):
        assert_frame_equal(read(loaded), read(tree), check_exact=True)
    assert_frame_equal(loaded.predict(frame.lazy()).collect(), tree.predict(frame), check_exact=True)
    assert loaded.predict(frame.clear()).columns == [*frame.columns, "prediction"]
    assert loaded.threshold is None


def test_the_chart_tells_large_means_apart():
    frame = pl.DataFrame({"x": range(4), "y": [1e6 + 0.25] * 2 + [1e6 + 2] * 2})
    chart = pe.charts.tree(DecisionTree(pruning="none").fit(frame, TASK).nodes)
    assert chart.data["label"].to_list() == ["x", "1000000.25 (2)", "1000002 (2)"]
    assert '"field": "mean"' in chart.to_json()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: DecisionTree(criterion="gini").fit(f, TASK), "criterion='gini'"),
        (lambda f: DecisionTree(criterion="gain").fit(f, TASK), "criterion='gain'"),
        (lambda f: DecisionTree(smoothing=2).fit(f, TASK), "smoothing=2"),
        (lambda f: DecisionTree().fit(f, TASK).with_threshold(0.3), "with_threshold needs classes"),
        (lambda f: DecisionTree().fit(f.with_columns(pl.col("y") * 1e200), TASK), "Rescale"),
    ],
)
def test_what_has_no_meaning_is_refused(call, message):
    with pytest.raises(pe.errors.InputError, match=message):
        call(sample(20))
