"""Intervals and tests from one set of test rows: DeLong, McNemar, or resampling."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from polareval._core.columns import sources
from polareval.compare._pairs import pair_table
from polareval.compare._rows import delong_pairs, mcnemar_pairs, resampled_pairs
from polareval.errors import InputError
from polareval.experiment._record import Record
from polareval.intervals._delong import delong_estimates
from polareval.intervals._resampling import Resampled, replicate, resampled_estimates
from polareval.intervals._sample import Sample
from polareval.metrics import Metric

BOOTSTRAP_ROWS = 50_000  # beyond this the block jackknife stands in, at a small fraction of the cost
_RESAMPLES = 1_000
_METHODS = {
    "delong": "DeLong",
    "mcnemar": "Wilson interval, McNemar test",
    "bootstrap": "paired bootstrap",
    "jackknife": "block jackknife, in place of the bootstrap",
}
_NUMBERS = ("difference", "lower", "upper", "statistic", "p_value")


class RowAnalysis:
    """One metric's statistics, in the tables that `FoldAnalysis` gives."""

    def __init__(self, record: Record, metric: Metric, slices: Sequence[pl.Expr]) -> None:
        if own := {"model", "prediction", "score", "proba"} & set(sources(slices)):
            raise InputError(f"by reads {own.pop()!r}, which differs between models. Slice by a carried column.")
        self.record, self.metric = record, metric
        self.names = [name for name in record.models if name not in record.failed]
        self.keys = [expr.meta.output_name() for expr in slices]
        self.sample = self._sample(slices)
        simple = record.design == "single" and record.groups is None and not record.problem.weighted
        if (
            simple
            and metric.builtin == "roc_auc"
            and metric.options.get("positive", record.problem.positive) is not None
        ):
            self.test = "delong"
        elif simple and metric.builtin in ("accuracy", "error_rate"):
            self.test = "mcnemar"
        else:
            self.test = "jackknife" if len(self.sample.table) > BOOTSTRAP_ROWS else "bootstrap"
        self.note = " (approximate)" if record.design == "leave_one_out" else ""

    def _sample(self, slices: Sequence[pl.Expr]) -> Sample:
        """The predictions side by side. Every model has the same rows in the same order."""
        record, problem = self.record, self.record.problem
        rows = record.predictions.filter(~pl.col("model").is_in(record.failed)) if record.failed else record.predictions
        size = len(rows) // len(self.names)
        outputs = rows[problem.reads(self.metric)]
        table = rows.head(size).select(*slices, "truth", *["weight"] * problem.weighted)
        table = table.hstack([outputs.slice(i * size, size).alias(str(i)) for i in range(len(self.names))])
        if record.groups is not None:
            table = table.with_columns(group=record.groups.gather(rows["row"].head(size)))
        if problem.weighted:
            table = table.filter(pl.col("weight") > 0)
        return Sample(
            table.rechunk(), self.keys, len(self.names), self.metric.options.get("positive", problem.positive)
        )

    @cached_property
    def _resampled(self) -> Resampled:
        def resamples(rows: Sample) -> int | None:
            return None if self.test == "jackknife" and len(rows.table) > 1_000 else _RESAMPLES

        seed = self.record.facts["split"].get("seed", 0)
        return [(keys, replicate(rows, self.metric, resamples(rows), seed)) for keys, rows in self.sample.slices()]

    def _wilson(self, level: float) -> pl.DataFrame:
        from scipy import special

        sample, z = self.sample, float(special.ndtri((1 + level) / 2))
        shares = sample.aggregate(*(sample.measure(self.metric, c).alias(c) for c in sample.columns), n=pl.len())
        share, n = pl.col("estimate"), pl.col("n").cast(pl.Float64)
        centre, reach = share * n + z * z / 2, z * (share * (1 - share) * n + z * z / 4).sqrt()
        return shares.unpivot(index=[*self.keys, "n"], variable_name="i", value_name="estimate").with_columns(
            pl.col("i").cast(pl.Int64),
            standard_error=(share * (1 - share) / n).sqrt(),
            lower=pl.min_horizontal(share, (centre - reach) / (n + z * z)),
            upper=pl.max_horizontal(share, (centre + reach) / (n + z * z)),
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
        grouped = " of groups" if self.record.groups is not None else ""
        return self._for_all_models(table, pl.DataFrame({"i": range(len(self.record.models))})).with_columns(
            complete=pl.col("estimate").is_not_null(),
            method=pl.lit(_METHODS[self.test] + grouped + self.note),
            folds=pl.lit(len(self.record.fits) // len(self.record.models), pl.Int64),
        )

    def pairs(self, level: float) -> pl.DataFrame:
        grid = pair_table(self.record.models).with_columns(test=pl.lit(self.test + self.note))
        if len(self.names) < 2:
            nulls = (pl.lit(None, pl.Float64).alias(name) for name in _NUMBERS)
            table = self.sample.table.with_columns(nulls, i=0, j=0).clear()
        elif self.test == "delong":
            table = delong_pairs(self.sample, self.names, level)
        elif self.test == "mcnemar":
            table = mcnemar_pairs(self.sample, self.names, self.metric, level)
            if self.metric.builtin == "error_rate":
                table = table.with_columns(-pl.col("difference"), lower=-pl.col("upper"), upper=-pl.col("lower"))
        else:
            table = resampled_pairs(self._resampled, self.names, level)
        return self._for_all_models(table.select(*self.keys, "i", "j", *_NUMBERS), grid)
