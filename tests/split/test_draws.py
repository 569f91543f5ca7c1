import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

import polareval as pe
from polareval import split
from polareval._core.random import Stream

DRAWS = {
    "kfold": lambda **k: split.kfold(3, **k),
    "holdout": lambda **k: split.holdout(0.3, **k),
    "partition": lambda **k: split.partition({"a": 0.5, "b": 0.3, "c": 0.2}, **k),
    "bootstrap": split.bootstrap,
}
FRAME = pl.DataFrame({"id": [f"r{i}" for i in range(60)], "y": list("aab") * 20, "g": [i // 4 for i in range(60)]})


def drawn(frame, expr):
    return pl.DataFrame(frame).select(expr).to_series().to_numpy()


def test_the_stream_is_splitmix64():
    # The first outputs of Vigna's reference generator for the seed 1234567.
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert Stream(1234567).bits(3, 1).tolist() == published
    assert pl.select(Stream(1234567).at(pl.int_range(1, 4))).to_series().to_list() == published


def test_folds_are_the_same_in_every_release():
    def number(position, start=Stream.of(0, "kfold").start):  # noqa: B008
        x = (start + position * 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    order = sorted(range(60), key=lambda row: (FRAME["y"][row], number(row)))
    assert drawn(FRAME, split.kfold(7, stratify="y")).tolist() == [order.index(row) % 7 for row in range(60)]
    assert Stream.of(0, "kfold").start == 16048781598736153511


@given(st.lists(st.integers(0, 4), min_size=7, max_size=60), st.integers(2, 7), st.integers(0, 99))
def test_fold_sizes_differ_by_one_overall_and_per_class(labels, k, seed):
    folds, labels = drawn({"y": labels}, split.kfold(k, stratify="y", seed=seed)), np.array(labels)
    for rows in (folds, *(folds[labels == label] for label in set(labels))):
        assert np.ptp(np.bincount(rows, minlength=k)) <= 1


def test_remainders_do_not_pile_up():
    assert np.bincount(drawn({"y": list("aaaabbbbcccc")}, split.kfold(3, stratify="y"))).tolist() == [4, 4, 4]


def test_each_stratum_has_its_own_permutation():
    folds = [drawn({"y": [0, 0, 0, 1, 1, 1]}, split.kfold(3, stratify="y", seed=seed)) for seed in range(60)]
    assert len({tuple(list(fold[3:]).index(f) for f in fold[:3]) for fold in folds}) == 6


def test_a_keyed_lazy_split_is_the_same_at_each_collect():
    ids = pl.LazyFrame({"id": [f"u{i}" for i in range(20_000)]}).group_by("id").len()
    query = ids.with_columns(split.holdout(0.3, key="id"))
    test, train = query.filter("test").collect(), query.filter(~pl.col("test")).collect()
    assert (len(test), len(train)) == (6_000, 14_000)
    assert not set(test["id"]) & set(train["id"])


def test_a_rare_class_is_in_every_fold():
    assert sorted(drawn({"y": [1] * 4 + [0] * 76}, split.kfold(4, stratify="y"))[:4]) == [0, 1, 2, 3]


@pytest.mark.parametrize(("test", "count"), [(0.28, 7), (9, 9), (1 / 3, 8)])
def test_holdout_size(test, count):
    assert drawn({"x": range(25)}, split.holdout(test)).sum() == count


@given(st.lists(st.integers(0, 3), min_size=10, max_size=80), st.integers(0, 99))
def test_holdout_takes_its_share_of_each_class(labels, seed):
    test, labels = drawn({"y": labels}, split.holdout(0.3, stratify="y", seed=seed)), np.array(labels)
    assert test.sum() == round(0.3 * len(labels))
    for label in set(labels):
        assert abs(test[labels == label].sum() - test.mean() * (labels == label).sum()) < 1


def test_partition():
    parts = FRAME.with_columns(DRAWS["partition"](stratify="y"))
    assert parts["part"].dtype == pl.Enum(["a", "b", "c"])
    assert parts.group_by("part", "y").len().sort("part", "y")["len"].to_list() == [20, 10, 12, 6, 8, 4]


def test_bootstrap():
    frame = pl.DataFrame({"y": np.arange(20_000) % 10 == 0})
    draws = drawn(frame, split.bootstrap(stratify="y"))
    assert (draws.sum(), draws[::10].sum()) == (20_000, 2_000)
    assert (draws == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)


def test_leave_one_out():
    assert drawn(FRAME, split.leave_one_out()).tolist() == list(range(60))
    assert drawn(FRAME, split.leave_one_out(group="g")).tolist() == FRAME["g"].to_list()


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize("stratify", [None, "y", ["y", pl.col("g") % 2]])
def test_engine_filter_and_window_leave_a_draw_alone(name, stratify):
    expr = DRAWS[name](stratify=stratify).alias("drawn")
    eager = FRAME.with_columns(expr)
    for engine in ("in-memory", "streaming"):
        assert (
            FRAME.lazy()
            .with_columns(expr)
            .filter(y="b")
            .head(7)
            .collect(engine=engine)
            .equals(eager.filter(y="b").head(7))
        )
    twice = pl.concat(FRAME.with_columns(copy=i) for i in (0, 1)).with_columns(expr.over("copy"))
    assert twice.filter(copy=1).drop("copy").equals(eager)
    assert not eager.equals(FRAME.with_columns(drawn=DRAWS[name](stratify=stratify, seed=1)))


@pytest.mark.parametrize("name", DRAWS)
def test_key_and_group_free_a_draw_from_row_order(name):
    for options in [{"key": "id"}] + [{"group": "g"}] * (name != "bootstrap"):
        expr = DRAWS[name](stratify="y", **options)
        assert FRAME.reverse().with_columns(expr).reverse().equals(FRAME.with_columns(expr))


def test_skewed_groups_stay_whole_and_balance_as_well_as_sklearn():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(200), rng.lognormal(2, 1, 200).astype(int) + 1)
    y = rng.random(len(group)) < rng.beta(1, 4, 200)[group]
    folds = drawn({"g": group, "y": y}, split.kfold(5, stratify="y", group="g"))
    assert len(set(zip(group, folds, strict=True))) == 200
    theirs = [test for _, test in StratifiedGroupKFold(5).split(y, y, group)]
    assert np.ptp(np.bincount(folds)) <= np.ptp([len(test) for test in theirs])
    assert np.ptp(np.bincount(folds, y)) <= max(1, np.ptp([y[test].sum() for test in theirs]))


def test_groups_that_greed_alone_would_misdeal():
    group = np.repeat(range(5), [3, 3, 2, 2, 2])
    for seed in range(10):
        assert np.bincount(drawn({"g": group}, split.kfold(2, group="g", seed=seed))).tolist() == [6, 6]
    assert drawn({"g": [0] * 5 + [1] * 5}, split.holdout(0.1, group="g")).sum() == 5


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: split.kfold(61), "k=61 folds need at least 61 rows, but there are 60"),
        (lambda: split.kfold(16, group="g"), "at least 16 groups, but there are 15"),
        (lambda: split.kfold(1), "k=1"),
        (lambda: split.kfold(key="g"), "does not identify rows"),
        (lambda: split.kfold(group=pl.col("g").replace(0, None)), "group column 'g' holds null"),
        (lambda: split.holdout(0.001), "without rows"),
        (lambda: split.holdout(60), "without rows"),
        (lambda: split.holdout(1.5), "between 0 and 1"),
        (lambda: split.partition({"a": 0.5, "b": 0.4}), "add up to 0.9"),
    ],
)
def test_errors(build, message):
    with pytest.raises(pe.InputError, match=message):
        FRAME.with_columns(build())
