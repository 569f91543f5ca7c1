"""Slices under folds: the mean of the folds, or the pooled rows where a fold of the slice has no score."""

from collections.abc import Callable, Sequence

import polars as pl

from polareval._analysis._fold_analysis import FoldAnalysis
from polareval._analysis._row_analysis import RowAnalysis, differing_columns
from polareval._record import FIT, Record
from polareval.metrics import Metric


class SliceAnalysis:
    """One metric's statistics, in the tables that `FoldAnalysis` gives."""

    def __init__(self, record: Record, metric: Metric, slices: Sequence[pl.Expr]) -> None:
        self.record, self.slices = record, slices
        self.keys = [expr.meta.output_name() for expr in slices]
        self.folds = FoldAnalysis(record, metric, slices, record.score([metric], slices))
        self.pooled = self._to_pool(metric)
        self.rows = None if self.pooled.is_empty() else RowAnalysis(record, metric, slices, self.pooled)

    def _to_pool(self, metric: Metric) -> pl.DataFrame:
        """The slices in which a fold's rows give some model no score, although all the rows together do."""
        record, keys = self.record, self.keys
        gaps = self.folds.unscored.filter(~pl.col("model").is_in(record.failed))
        if gaps.is_empty() or differing_columns(self.slices):
            return gaps.select(keys).clear()
        rows = record.tested(self.slices)
        lost = gaps.lazy().join(rows, on=[*keys, *FIT], how="semi", nulls_equal=True)
        whole = rows.join(lost, on=[*keys, "model"], how="semi", nulls_equal=True).group_by(*keys, "model")
        values = whole.agg(record.problem.measure(metric).alias("value")).collect(engine="in-memory")
        return values.drop_nulls("value").select(keys).unique()

    @property
    def unscored(self) -> pl.DataFrame:
        return self._not_pooled(self.folds.unscored)

    def _not_pooled(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.join(self.pooled, on=self.keys, how="anti", nulls_equal=True)

    def _merged(self, table_of: Callable[[FoldAnalysis | RowAnalysis], pl.DataFrame]) -> pl.DataFrame:
        if self.rows is None:
            return table_of(self.folds)
        return pl.concat([self._not_pooled(table_of(self.folds)), table_of(self.rows)], how="diagonal_relaxed")

    def summary(self, level: float) -> pl.DataFrame:
        return self._merged(lambda analysis: analysis.summary(level))

    def pairs(self, level: float) -> pl.DataFrame:
        return self._merged(lambda analysis: analysis.pairs(level))
