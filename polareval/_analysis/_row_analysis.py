"""Intervals and tests from one set of test rows: DeLong, McNemar, or resampling."""

import math
from collections.abc import Sequence
from functools import cached_property

import polars as pl
import polars.selectors as cs

from polareval._analysis._method import BOOTSTRAP_ROWS, row_method
from polareval._analysis._ranking import Draws
from polareval._analysis._side_by_side import Shared, amounts_of, sample_for
from polareval._core.columns import sources
from polareval._record import Record
from polareval.compare import delong_pairs, mcnemar_pairs, pair_table, resampled_pairs
from polareval.errors import InputError
from polareval.intervals import (
    Resampled,
    Sample,
    delong_estimates,
    in_and_out,
    replicate,
    resampled_estimates,
    wilson,
)
from polareval.metrics import Metric

RESAMPLES = 1_000
_NUMBERS = ("difference", "lower", "upper", "statistic", "p_value", "freedom")


def differing_columns(slices: Sequence[pl.Expr]) -> set[str]:
    """The columns that the slices read, and that differ between models."""
    return {"model", "prediction", "score", "proba"} & set(sources(slices))


def check_shared(slices: Sequence[pl.Expr]) -> None:
    if own := differing_columns(slices):
        raise InputError(f"by reads {own.pop()!r}, which differs between models. Slice by a carried column.")


def pooled_rows(record: Record, model: str, metric: Metric, slices: Sequence[pl.Expr]) -> Sample:
    """One model's test rows from all folds. A row's repeats are one unit, and share its weight where they can."""
    problem = record.problem
    output = pl.col(problem.reads(metric)).alias("0")
    table = record.of_model(model, *slices, *problem.known_columns, *amounts_of(metric, problem), output)
    if problem.weighted:
        table = table.filter(pl.col("weight") > 0)
    if (units := record.units(table["row"])) is not None:
        table = table.with_columns(group=units)
    if record.repeated and metric.builtin and metric.takes("weight"):
        table = table.with_columns(weight=(pl.col("weight") if problem.weighted else 1.0) / pl.len().over("row"))
    return Sample(table, [expr.meta.output_name() for expr in slices], 1, problem.positive)


class RowAnalysis:
    """One metric's statistics, in the tables that `FoldAnalysis` gives. `only` lists slices whose folds are pooled.

    With `by_fold`, what is resampled is the mean over the folds.
    """

    def __init__(
        self,
        record: Record,
        metric: Metric,
        slices: Sequence[pl.Expr],
        only: pl.DataFrame | None = None,
        *,
        by_fold: bool = False,
        shared: Shared | None = None,
    ) -> None:
        check_shared(slices)
        self.record, self.metric = record, metric
        self.names = record.succeeded
        self.keys = [expr.meta.output_name() for expr in slices]
        self.shared = shared
        self.sample = shared.sample(metric, slices) if shared else sample_for(record, metric, slices, only, by_fold)
        self.method = row_method(record, metric, len(self.sample.table))
        self.test = self.method.test

    @cached_property
    def _is_large(self) -> bool:
        """Whether the jackknife stands in. Under the row variance, a row's repeats count once."""
        repeats = self.record.fits["repeat"].n_unique() if self.record.doubled else 1
        return len(self.sample.table) > BOOTSTRAP_ROWS * repeats

    def _replicate(self, resamples: int, seed: int) -> Resampled:
        inflation, jackknife_above = 2 if self.record.doubled else 1, 1_000 if self._is_large else math.inf
        drawn = self.shared.drawn if self.shared else None
        return replicate(self.sample, self.metric, resamples, seed, inflation, jackknife_above, drawn)

    @cached_property
    def _resampled(self) -> Resampled:
        return self._replicate(RESAMPLES, self.record.facts.split.seed)

    def draws(self, resamples: int, seed: int) -> Draws:
        usual = (resamples, seed) == (RESAMPLES, self.record.facts.split.seed)
        [(_, replicates)] = self._resampled if usual else self._replicate(resamples, seed)
        return Draws(self.names, replicates.moves(resamples, seed))

    def in_and_out(self, resamples: int, seed: int) -> Draws:
        return Draws(self.names, *in_and_out(self.sample, self.metric, resamples, seed))

    def errors(self) -> pl.DataFrame:
        """The keys, and `i, standard_error, freedom`."""
        return self._for_all_models(resampled_estimates(self._resampled, 0.95), self._models).select(
            *self.keys, "i", "standard_error", "freedom"
        )

    def pair_errors(self) -> pl.DataFrame:
        """The keys, and `i, j, standard_error, freedom`."""
        table = resampled_pairs(self._resampled, self.names, 0.95).select(
            *self.keys, "i", "j", "standard_error", "freedom"
        )
        return self._for_all_models(table, pair_table(self.record.models).select("i", "j"))

    @property
    def _models(self) -> pl.DataFrame:
        return pl.DataFrame({"i": range(len(self.record.models))})

    def _wilson(self, level: float) -> pl.DataFrame:
        sample = self.sample
        shares = sample.aggregate(*(sample.measure(self.metric, c).alias(c) for c in sample.columns), n=pl.len())
        share, n = pl.col("estimate"), pl.col("n").cast(pl.Float64)
        lower, upper = wilson(share, n, level)
        return shares.unpivot(index=[*self.keys, "n"], variable_name="i", value_name="estimate").with_columns(
            pl.col("i").cast(pl.Int64),
            standard_error=(share * (1 - share) / n).sqrt(),
            lower=lower,
            upper=upper,
        )

    def _for_all_models(self, table: pl.DataFrame, grid: pl.DataFrame) -> pl.DataFrame:
        """`table` with its places counted among all the models, and nulls for those that failed."""
        places = [name for name in ("i", "j") if name in grid]
        among_all = [self.record.models.index(name) for name in self.names]
        table = table.with_columns(
            pl.col(places).replace_strict(range(len(among_all)), among_all, return_dtype=pl.Int64)
        )
        if self.keys:
            grid = self.sample.table.select(self.keys).unique().join(grid, how="cross")
        return grid.join(table, on=[*self.keys, *places], how="left", nulls_equal=True)

    def summary(self, level: float) -> pl.DataFrame:
        if self.test == "delong":
            table = delong_estimates(self.sample, level)
        elif self.test == "mcnemar":
            table = self._wilson(level)
        else:
            table = resampled_estimates(self._resampled, level)
        table = self._for_all_models(table, self._models).with_columns(
            complete=pl.col("estimate").is_not_null(),
            method=pl.lit(self.method.interval_name),
        )
        if self.record.pooled:
            return table.with_columns(folds=pl.lit(len(self.record.fits) // len(self.record.models), pl.Int64))
        folds = self.sample.aggregate(folds=pl.struct("repeat", "fold").n_unique().cast(pl.Int64))
        return table.join(folds, on=self.keys, nulls_equal=True) if self.keys else table.join(folds, how="cross")

    def pairs(self, level: float) -> pl.DataFrame:
        grid = pair_table(self.record.models).with_columns(test=pl.lit(self.method.test_name))
        if len(self.names) < 2:
            nulls = (pl.lit(None, pl.Float64).alias(name) for name in _NUMBERS)
            table = self.sample.table.with_columns(nulls, i=0, j=0).clear()
        elif self.test == "delong":
            table = delong_pairs(self.sample, self.names, level)
        elif self.test == "mcnemar":
            table = mcnemar_pairs(self.sample, self.names, self.metric, level).with_columns(
                freedom=math.inf, signed=False
            )
            if self.metric.form.equals == "share_wrong":
                table = table.with_columns(-pl.col("difference"), lower=-pl.col("upper"), upper=-pl.col("lower"))
        else:
            table = resampled_pairs(self._resampled, self.names, level)
        return self._for_all_models(
            table.select(*self.keys, "i", "j", *_NUMBERS, cs.by_name("signed", require_all=False)), grid
        )
