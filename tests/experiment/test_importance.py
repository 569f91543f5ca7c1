from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe
from polareval.errors import InputError


def data(rows=400, seed=0):
    a, b, noise, error = np.random.default_rng(seed).normal(size=(4, rows))
    return pl.DataFrame({"a": a, "b": b, "noise": noise, "y": 2 * a + b + error / 2})


class Formula:
    """Shuffling a column with the coefficient c adds 2 c ** 2 to its squared error."""

    def fit(self, frame, task):
        return self

    def predict(self, frame):
        return frame.with_columns(prediction=2 * pl.col("a") + pl.col("b"))


def run(frame=None, models=None, **options):
    options = {"kind": "regression", "metrics": "mse", "importance": True, "split": pe.split.KFold(4), **options}
    return pe.evaluate(data() if frame is None else frame, "y", models or {"m": Formula()}, **options)


@pytest.mark.parametrize(
    "split",
    [
        pe.split.KFold(5, repeats=2),
        pe.split.Holdout(),
        pe.split.Holdout(group="g"),
        pe.split.Bootstrap(repeats=5, estimator="optimism"),
        pe.split.Bootstrap(repeats=5, estimator=".632"),
        pe.split.TimeOrdered(order_by="g"),
    ],
    ids=repr,
)
def test_intervals_hold_the_known_worsening(split):
    frame = data(3000).with_columns(g=pl.int_range(pl.len()) // 5, w=pl.int_range(pl.len()) % 3)
    table = run(frame, split=split, weight="w", features=["noise", "a", "b"]).importance()
    assert table.columns == ["model", "feature", "estimate", "lower", "upper"]
    assert table["feature"].to_list() == ["a", "b", "noise"]
    assert table["estimate"].to_list() == pytest.approx([8, 2, 0], rel=0.2)
    assert (table["lower"][:2] < pl.Series([8, 2])).all()
    assert (table["upper"][:2] > pl.Series([8, 2])).all()


def test_a_set_is_shuffled_together_and_a_falling_score_is_positive():
    frame = data(3000).with_columns(b=-2 * pl.col("a"), y=pl.col("noise"))
    table = run(frame, importance={"both": ["a", "b"], "one": "a"}, metrics="r2", checks=False).importance()
    assert dict(table.select("feature", "estimate").rows()) == pytest.approx({"one": 8, "both": 0}, rel=0.15)


def test_a_fold_of_two_rows_swaps_them():
    frame = data(8).with_columns(fold=pl.int_range(8) // 2)
    other = pl.col("a").reverse().over("fold")
    error, swapped = ((2 * a + pl.col("b") - pl.col("y")) ** 2 for a in (pl.col("a"), other))
    table = run(frame, split=pe.split.Predefined("fold"), importance={"a": "a"}).importance()
    assert table["estimate"].item() == pytest.approx(frame.select((swapped - error).mean()).item())


def test_an_unused_column_has_none():
    assert str(run().importance().row(-1)) == "('m', 'noise', 0.0, 0.0, 0.0)"


def test_a_column_that_no_fold_can_shuffle_is_named():
    frame = data(40).with_columns(g=pl.int_range(40) // 10).with_columns(pl.col("a").first().over("g"))
    with pytest.warns(UserWarning, match="no test fold has two values of 'a', so"):
        results = run(frame, split=pe.split.LeaveOneOut(group="g"))
    assert len(results.warnings) == 1 and results.importance().filter(feature="a")["estimate"].item() is None


def test_classes_text_and_odd_names():
    frame = pe.datasets.penguins()
    frame = frame.rename({"island": "^i.*$"})
    models = {"tree": pe.tree.DecisionTree(), "baseline": pe.models.Baseline()}
    options = {"kind": "classification", "metrics": "roc_auc"}
    table = run(frame.rename({"species": "y"}), models, **options).importance()
    assert set(table["feature"]) == set(frame.columns) - {"species"}
    assert table["lower"][0] > 0
    assert (table.filter(model="baseline")["estimate"] == 0).all()


def test_workers_and_checkpoints_change_nothing(tmp_path):
    plain = run(importance=False, checkpoint=tmp_path)
    with pytest.warns(UserWarning, match="holds 4 fits from other"):
        first, again = run(checkpoint=tmp_path), run(checkpoint=tmp_path)
    assert_frame_equal(plain.predictions, first.predictions)
    assert (first.fits["seconds"] == again.fits["seconds"]).sum() >= 3
    with ThreadPoolExecutor(2) as pool:
        for other in (again, run(executor=pool), run(jobs=2)):
            assert_frame_equal(other.importance(), first.importance())


def test_saved_and_combined(tmp_path):
    first, second = run(), run(models={"n": Formula()})
    loaded = pe.load(first.save(tmp_path))
    assert_frame_equal(pe.combine([loaded, second]).importance(), pl.concat([first.importance(), second.importance()]))
    with pytest.warns(UserWarning, match="first metric|importance for 'n' is left out"):
        mixed = pe.combine([first, run(models={"n": Formula()}, metrics="mae")])
    assert_frame_equal(mixed.importance(), first.importance())


def test_a_model_that_refuses_shuffled_rows_keeps_its_score():
    class Picky(Formula):
        def predict(self, frame):
            if (frame["a"] != frame["noise"]).any():
                raise ValueError("impossible row")
            return super().predict(frame)

    with pytest.warns(UserWarning, match="has no importance"):
        results = run(data().with_columns(noise="a"), {"m": Picky()})
    assert results.importance().drop_nulls("estimate")["feature"].to_list() == ["b"]
    assert results.fits["error"].is_null().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"importance": False}, "importance=True"),
        ({"split": pe.split.LeaveOneOut()}, "only one row"),
        ({"importance": ["a"]}, "Pass True for every feature"),
        ({"importance": {"s": []}}, "one or more column names"),
        ({"importance": {"s": ["y"]}}, "not a feature"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        run(data(20), **options).importance()
