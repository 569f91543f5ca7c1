import json
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe
from tests.learners import Column, scored_rows

OWN = pe.Metric("gap", lambda truth, score: (truth - score).abs().mean(), needs="score", higher_is_better=False)


def assert_same(left, right):
    for table in ("predictions", "scores", "fits"):
        assert_frame_equal(getattr(left, table), getattr(right, table))
    assert_frame_equal(left.summary(), right.summary())
    for metric in left.metrics:
        assert_frame_equal(left.compare(metric.name), right.compare(metric.name))
        assert left.select(metric.name) == right.select(metric.name)


@pytest.fixture(scope="module")
def results():
    models = {name: Column(name) for name in ("poor", "good")}
    metrics = ["roc_auc", pe.metrics.get("f_score", beta=2, name="f2"), OWN]
    return pe.evaluate(scored_rows(), "y", models, metrics=metrics, split=pe.split.KFold(4, group="g"), by="region")


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_round_trip(results, tmp_path, format):
    results.save(tmp_path / "a [1]", format=format)
    names = {f"{table}.{format}" for table in ("predictions", "scores", "fits", "summary")}
    assert names <= {path.name for path in (tmp_path / "a [1]").iterdir()}
    assert json.loads((tmp_path / "a [1]" / "manifest.json").read_text())["format_version"] == 1
    loaded = pe.load(tmp_path / "a [1]")
    assert_same(loaded, results)
    assert_frame_equal(loaded.summary("region", metrics="f2"), results.summary("region", metrics="f2"))
    loaded.save(tmp_path / "again")
    assert_same(pe.load(tmp_path / "again"), results)
    with pytest.raises(pe.InputError, match="hold no learners"):
        loaded.refit(scored_rows())


@pytest.mark.parametrize("labels", [[False, True], [1.0, 2.0], [date(2020, 1, 1), date(2021, 1, 1)], ["是", "否"]])
def test_any_label_type(tmp_path, labels):
    frame = pl.DataFrame({"y": labels * 10})
    models = dict.fromkeys("ab", pe.models.Baseline())
    results = pe.evaluate(frame, "y", models, positive=labels[1], split=pe.split.KFold(2))
    loaded = pe.load(results.save(tmp_path))
    assert_same(loaded, results)
    assert loaded.summary(metrics="recall")["estimate"].to_list() == [1, 1]
