"""Intervals and tests for a mean over folds: by the corrected t, or by the doubled variance of the rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from polareval._analysis._method import fold_method
from polareval._analysis._optimism import corrected_for_pessimism
from polareval._analysis._ranking import Draws
from polareval._analysis._row_analysis import RowAnalysis
from polareval._core.columns import within
from polareval._record import FIT, Record
from polareval.compare import corrected_mean, differences, with_t_interval, with_t_test
from polareval.intervals import t_draws
from polareval.metrics import Metric

VALUE = pl.col("value")


class FoldAnalysis:
    """One metric's statistics. Tables have the slice columns, and `i` (and `j`) for the models' places."""

    def __init__(self, record: Record, metric: Metric, slices: Sequence[pl.Expr], scores: pl.DataFrame) -> None:
        self.record, self.metric, self.slices = record, metric, slices
        self.keys = [expr.meta.output_name() for expr in slices]
        long = scores.with_columns(
            i=pl.col("model").replace_strict({name: i for i, name in enumerate(record.models)}, return_dtype=pl.Int64),
            unit=pl.struct("repeat", "fold").rank("dense"),
        )
        self.method = fold_method(record)
        if (estimator := record.facts.split.estimator) != "out_of_bag":
            with metric.explained():
                long = corrected_for_pessimism(long, record, metric, slices, estimator)
        # A fold counts unless the metric is undefined there for every model.
        counts = pl.col("counts")
        self.long = long.with_columns(counts=VALUE.is_not_null().any().over(*self.keys, "unit")).with_columns(
            complete=(VALUE.is_not_null() | ~counts).all().over(*self.keys, "i") & ~pl.col("model").is_in(record.failed)
        )

    @cached_property
    def unscored(self) -> pl.DataFrame:
        """The slices' fits whose rows are not in the estimates."""
        return self.long.filter(VALUE.is_null()).select(*self.keys, *FIT)

    def summary(self, level: float) -> pl.DataFrame:
        """`estimate, standard_error, lower, upper, method, folds, complete`."""
        means = corrected_mean(self.long, [*self.keys, "i", "complete"], self.record.test_train_ratio, "estimate")
        means = means.with_columns(folds=pl.col("freedom") + 1)
        if self.record.doubled:
            means = self._with_errors(means, self._rows.errors(), "i")
        most = within(pl.col("folds").max(), self.keys)
        method = pl.lit(self.method.interval_name)
        incomplete = pl.concat_str(method, pl.lit("; incomplete, cannot win"))
        return with_t_interval(means, "estimate", level).with_columns(
            method=pl.when(pl.col("complete") | (most == 0)).then(method).otherwise(incomplete)
        )

    def pairs(self, level: float) -> pl.DataFrame:
        """The pairwise test; null for a pair with a model that lacks a fold."""
        long = self.long.select(*self.keys, "unit", "i", value=pl.when("complete").then(VALUE))
        gaps = differences(long, self.record.models, self.keys)
        means = corrected_mean(gaps, [*self.keys, "i", "j", "a", "b"], self.record.test_train_ratio, "difference")
        if self.record.doubled:
            means = self._with_errors(means, self._rows.pair_errors(), "i", "j")
        return with_t_test(means, level).with_columns(test=pl.lit(self.method.test_name))

    @cached_property
    def _rows(self) -> RowAnalysis:
        return RowAnalysis(self.record, self.metric, self.slices, by_fold=True)

    def _with_errors(self, means: pl.DataFrame, errors: pl.DataFrame, *places: str) -> pl.DataFrame:
        return means.drop("standard_error", "freedom").join(
            errors, on=[*self.keys, *places], how="left", nulls_equal=True
        )

    def draws(self, resamples: int, seed: int) -> Draws:
        if self.record.doubled:
            return self._rows.draws(resamples, seed)
        table = (
            self.long.filter("counts", "complete").sort("i", "unit").group_by("model", maintain_order=True).agg(VALUE)
        )
        scores = np.array(table["value"].to_list()).reshape(len(table), -1 if len(table) else 0)
        factor = 1 / max(scores.shape[1], 1) + self.record.test_train_ratio
        return Draws(table["model"].to_list(), t_draws(scores, factor, resamples, seed))

    def in_and_out(self, resamples: int, seed: int) -> Draws:
        return self._rows.in_and_out(resamples, seed)
