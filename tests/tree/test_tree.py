import json
import pickle
import tracemalloc
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.tree import DecisionTreeClassifier

import polareval as pe
from polareval.tree import DecisionTree, _growth, _routing, split_scores

FULL = {"smoothing": 0, "criterion": "gain", "pruning": "none", "min_samples_leaf": 0, "min_samples_split": 0}
OPTIONS = st.sampled_from(
    [{}, {"criterion": "gini", "min_samples_leaf": 1}, FULL, {"max_bins": 4, "criterion": "gain"}]
)


def mixed(seed, rows=120, missing=0.15):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "a": rng.integers(0, 30, rows),
            "b": rng.normal(size=rows).round(1),
            "c": rng.choice(list("xyz"), rows),
            "d": rng.random(rows) < 0.5,
        }
    )
    signal = (frame["a"] > 12).cast(int) + (frame["b"] > 0) + (frame["c"] == "x") + pl.Series(rng.random(rows) < 0.25)
    return frame.with_columns(
        *(pl.when(pl.Series(rng.random(rows) > missing)).then(name).alias(name) for name in "abcd"), y=signal % 3
    )


@pytest.mark.parametrize(("ours", "theirs"), [("gain", "entropy"), ("gini", "gini")])
def test_equals_sklearn_on_numbers(ours, theirs):
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(600, 4)).astype(np.float32).astype(float), rng.random(600) + 0.5
    y = np.digitize(x[:, 0] + x[:, 1] ** 2 + rng.normal(size=600), [0, 2])
    frame = pl.DataFrame(x).with_columns(y=y, w=w)
    tree = DecisionTree(**{**FULL, "criterion": ours}, max_depth=3).fit(frame, pe.Task("y", weight="w"))
    other = DecisionTreeClassifier(criterion=theirs, max_depth=3, random_state=0).fit(x, y, sample_weight=w)
    assert tree.predict(frame)["proba"].struct.unnest().to_numpy() == pytest.approx(other.predict_proba(x))
    assert tree.importance().sort("feature")["importance"].to_numpy() == pytest.approx(other.feature_importances_)


@pytest.mark.parametrize("value", [None, "never seen"])
def test_a_missing_value_follows_every_branch(value):
    frame = pl.DataFrame({"x": ["l"] * 6 + ["r"] * 4, "y": ["yes"] * 4 + ["no"] * 6})
    assert DecisionTree(**FULL).fit(frame, "y").predict(pl.DataFrame({"x": [value]}))["proba"][0][
        "yes"
    ] == pytest.approx(0.4)


def test_gain_with_missing_values():
    row = split_scores(pl.DataFrame({"x": ["a", "a", "b", "b", None, None], "y": [0, 0, 1, 1, 0, 1]}), "y").row(
        0, named=True
    )
    assert (row["gain"], row["gain"] / row["gain_ratio"]) == pytest.approx((2 / 3, 1.58496), abs=1e-5)


@pytest.mark.parametrize("bins", [None, 8])
@pytest.mark.parametrize(
    ("low", "high"),
    [
        (1e308, 1.7e308),
        (1e-9, 2e-9),
        (1.0, np.nextafter(1, 2)),
        (10**18, 10**18 + 1024),
        (-np.inf, 0.0),
        (0.0, np.inf),
        (-np.inf, np.inf),
        (date(2020, 1, 1), date(2020, 1, 2)),
        (datetime(2020, 1, 1), datetime(2020, 1, 1, 0, 0, 1)),
    ],
)
def test_a_finite_threshold_parts_any_two_values(low, high, bins):
    frame = pl.DataFrame({"x": [low, low, high, high], "y": [0, 0, 1, 1]})
    tree = DecisionTree(max_bins=bins).fit(frame, "y")
    assert np.isfinite(tree.nodes["threshold"][0])
    assert tree.predict(frame)["prediction"].to_list() == [0, 0, 1, 1]


@given(st.integers(0, 999), OPTIONS)
def test_weights_equal_repeated_rows(seed, options):
    frame, times = mixed(seed), np.random.default_rng(seed).integers(0, 4, 120)
    weighted = DecisionTree(**options).fit(frame.with_columns(w=times), pe.Task("y", weight="w"))
    repeated = DecisionTree(**options).fit(frame[np.repeat(np.arange(120), times)], "y")
    assert_frame_equal(weighted.nodes, repeated.nodes)


@given(st.integers(0, 999), OPTIONS)
def test_a_rising_change_of_a_feature_leaves_training_predictions_alone(seed, options):
    frame = mixed(seed)
    changed = frame.with_columns(pl.col("a", "b").cast(pl.Float64).exp())
    before, after = (DecisionTree(**options).fit(f, "y").predict(f)["prediction", "proba"] for f in (frame, changed))
    assert_frame_equal(before, after)


@given(st.integers(0, 999), OPTIONS)
def test_a_prediction_depends_on_its_own_row_alone_and_weight_is_conserved(seed, options):
    frame = mixed(seed)
    tree = DecisionTree(**{**options, "smoothing": 0}).fit(frame, "y")
    together = tree.predict(frame)
    assert_frame_equal(pl.concat(tree.predict(frame[i : i + 1]) for i in range(6)), together.head(6))
    assert tree.rules()["weight"].sum() == pytest.approx(120)
    # Each training row reaches the leaves with the shares that it had in training.
    shares = frame["y"].value_counts(normalize=True).sort("y")["proportion"].to_list()
    assert together["proba"].struct.unnest().mean().row(0) == pytest.approx(shares)


@pytest.mark.parametrize("options", [{}, FULL, {"pruning": "post"}])
def test_portions_change_nothing(monkeypatch, options):
    frame = mixed(0, missing=0.4)
    whole = DecisionTree(**options).fit(frame, "y")
    want = whole.predict(frame)
    for module in (_routing, _growth):
        monkeypatch.setattr(module, "PORTION", 1)
    parted = DecisionTree(**options).fit(frame, "y")
    assert_frame_equal(parted.nodes, whole.nodes)
    assert_frame_equal(parted.predict(frame), want)


def test_many_missing_values_need_little_memory():
    rng = np.random.default_rng(0)
    wide = pl.Series(rng.integers(0, 1000, 16_000)).cast(pl.String).set(pl.Series(rng.random(16_000) < 0.5), None)
    frame = pl.DataFrame({"wide": wide, "x": rng.integers(0, 2, 16_000) == 1}).with_columns(
        y=pl.col("wide").cast(int).fill_null(pl.col("x")) % 2
    )
    tracemalloc.start()
    tree = DecisionTree(**FULL).fit(frame, "y")
    tree.predict(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tree.nodes["feature"][0] == "wide"
    assert peak < 100e6  # all 8 million copies at once would take twice that for their indices and weights alone


def test_columns_that_cannot_help():
    frame = mixed(0, missing=0)
    junk = frame.with_columns(
        id=pl.int_range(120).cast(pl.String), same=1, void=None, blank=pl.lit(None, pl.String), nan=np.nan
    )
    assert_frame_equal(DecisionTree().fit(junk, "y").nodes, DecisionTree().fit(frame, "y").nodes)
    assert split_scores(junk, "y")["gain"].tail(4).to_list() == [0] * 4


@pytest.mark.parametrize(
    "frame", [{"x": [1], "y": ["a"]}, {"x": [1, 2, 3, 4, 5], "y": ["a"] * 5}, {"y": ["a", "a", "b"]}]
)
def test_a_single_leaf(frame):
    tree = DecisionTree().fit(pl.DataFrame(frame), "y")
    assert tree.rules()["rule", "prediction"].rows() == [("always", "a")]
    assert tree.predict(pl.DataFrame({"z": [1, 2]}))["prediction"].to_list() == ["a", "a"]


def test_two_thousand_levels(tmp_path):
    frame = pl.DataFrame({"x": range(2001)}).with_columns(y=pl.col("x") % 2)
    tree = pe.tree.load(pickle.loads(pickle.dumps(DecisionTree(**FULL).fit(frame, "y"))).save(tmp_path / "deep.json"))
    assert (tree.nodes["parent"].tail(2) > 3990).all()
    assert tree.predict(frame)["prediction"].equals(frame["y"])
    assert tree.rules()["rule"].str.len_chars().max() < 30


def test_predict_is_lazy():
    frame = mixed(1)
    tree = DecisionTree().fit(frame, "y")
    for engine in ("in-memory", "streaming"):
        assert_frame_equal(tree.predict(frame.lazy()).collect(engine=engine), tree.predict(frame))
    assert isinstance(tree.predict(frame.lazy().with_columns(pl.col("c").cast(pl.Int8).cast(pl.String))), pl.LazyFrame)
    assert tree.predict(frame.clear()).schema == tree.predict(frame).schema


def test_validation_rows_respect_groups_and_order():
    frame = mixed(2, missing=0).with_columns(t=pl.int_range(120))
    tree = DecisionTree(pruning="post")
    by_order = tree.fit(frame, pe.Task("y", order_by="t"))
    assert_frame_equal(by_order.nodes, DecisionTree(pruning="post", validation=pl.col("t") >= 90).fit(frame, "y").nodes)
    assert tree.fit(frame.with_columns(pl.col("t") // 40), pe.Task("y", group="t")).nodes["weight"][0] == 80


@pytest.mark.parametrize("dtype", [pl.Int8, pl.String, pl.Categorical, pl.Enum(["2", "1", "0"])])
def test_save_and_load(tmp_path, dtype):
    frame = mixed(3).with_columns(pl.col("y").cast(pl.String).cast(dtype))
    tree = DecisionTree().fit(frame, "y")
    loaded = pe.tree.load(tree.save(tmp_path / "tree.json"))
    for table in (lambda t: t.nodes, lambda t: t.pruning_log, lambda t: t.importance(), lambda t: t.predict(frame)):
        assert_frame_equal(table(loaded), table(tree), check_exact=True)
    assert loaded.predict(frame)["prediction"].dtype == dtype


def test_damaged_and_newer_files(tmp_path):
    path = DecisionTree().fit(mixed(3), "y").save(tmp_path / "tree.json")
    text = path.read_text()
    for damage, message in (
        (text[:200], "damaged"),
        (json.dumps({**json.loads(text), "format_version": 3}), "Upgrade"),
    ):
        path.write_text(damage)
        with pytest.raises(pe.InputError, match=message):
            pe.tree.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: DecisionTree(smoothing=-1), "smoothing=-1"),
        (lambda f: DecisionTree().fit(f, pe.Task("y", weight=pl.lit(1 / 120))), "Scale the weights"),
        (lambda f: DecisionTree().fit(f.with_columns(a=pl.col("a") + 10**18), "y"), "Subtract their minimum"),
        (lambda f: DecisionTree().fit(f.with_columns(a=pl.concat_list("a")), "y"), "cannot be learnt from"),
        (lambda f: DecisionTree(pruning="pre", validation="a").fit(f.drop_nulls(), "y"), "must be Boolean"),
        (lambda f: DecisionTree().fit(f, "y").predict(f.drop("a")), "'a' is not in the frame"),
        (lambda f: DecisionTree().fit(f, "y").predict(f.with_columns(a="c")), "held number values"),
        (lambda f: DecisionTree(criterion="entropy"), "Choose from 'gain_ratio'"),
    ],
)
def test_errors(call, message):
    with pytest.raises(pe.InputError, match=message):
        call(mixed(0))


def test_small_weights_grow_the_same_tree_once_the_leaf_size_allows():
    frame, learner = mixed(0), DecisionTree(min_samples_leaf=0)
    small = learner.fit(frame, pe.Task("y", weight=pl.lit(1 / 120))).nodes
    assert_frame_equal(small.with_columns(pl.col("weight") * 120), learner.fit(frame, "y").nodes)


def test_runaway_copies_are_refused(monkeypatch):
    monkeypatch.setenv("POLAREVAL_MAX_COPIES", "50")
    with pytest.raises(pe.InputError, match="Raise min_samples_leaf"):
        DecisionTree().fit(mixed(0, missing=0.6), pe.Task("y", weight=pl.lit(1e6)))


def test_a_column_without_values_may_have_any_type():
    tree, row = DecisionTree().fit(mixed(0), "y"), mixed(0).head(1)
    assert tree.predict(row.with_columns(a=pl.lit(None, pl.String)))["proba"].equals(
        tree.predict(row.with_columns(a=None))["proba"]
    )
