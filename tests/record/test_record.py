"""Predictions are matched by their key, never by their place."""

from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe
from polareval._analysis._statistics import Statistics
from polareval._record import _record
from polareval.experiment import findings_of
from tests.learners import Column, scored_rows

MODELS = {name: Column(name) for name in ("good", "poor")}


def record_of(split):
    results = pe.evaluate(scored_rows(), "y", MODELS, split=split, metrics=["roc_auc", "f_score"], by="region")
    return findings_of(results).record


def tables(record):
    statistics, metrics = Statistics(record), record.problem.metrics
    return [statistics.scores, statistics.summary(metrics, "region", 0.95), *map(statistics.compare, metrics)]


@pytest.mark.parametrize("split", [pe.split.Holdout(), pe.split.Holdout(group="g"), pe.split.KFold(2, repeats=2)])
def test_the_order_of_the_predictions_changes_nothing(split, monkeypatch, tmp_path):
    record = record_of(split)
    want = tables(record)
    record.predictions.sort("score").sink_parquet(tmp_path / "sorted.parquet")
    monkeypatch.setattr(_record, "_BATCH_ROWS", 50)
    for left, right in zip(tables(replace(record, predictions=pl.scan_parquet(tmp_path / "*"))), want, strict=True):
        assert_frame_equal(left, right)


def test_models_tested_on_other_rows_are_not_paired():
    record = record_of(pe.split.Holdout())
    shifted = record.predictions.with_columns(pl.col("row") + (pl.col("model") == "poor"))
    with pytest.raises(pe.PolarevalError, match="not tested on the same rows"):
        tables(replace(record, predictions=shifted))
