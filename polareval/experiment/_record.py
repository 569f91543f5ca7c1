"""What a run leaves behind: the tables, and the facts needed to analyse them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from polareval._core.learner import Model
from polareval.errors import InputError
from polareval.experiment._problem import Problem
from polareval.metrics import Metric
from polareval.split._scheme import Design

FIT = ["model", "repeat", "fold"]
FITS_SCHEMA = {
    "model": pl.String,
    "repeat": pl.Int32,
    "fold": pl.Int32,
    "train_rows": pl.Int64,
    "test_rows": pl.Int64,
    "seconds": pl.Float64,
    "params": pl.String,
    "error": pl.String,
}
_BATCH_ROWS = 500_000


@dataclass(frozen=True, eq=False)
class Record:
    """`predictions` holds the rows of each fit that succeeded, in the order of `fits`."""

    problem: Problem
    design: Design
    predictions: pl.DataFrame
    fits: pl.DataFrame
    groups: pl.Series | None = None  # a number per input row, if rows are grouped
    apparent: pl.DataFrame | None = None  # predictions for the training rows, for the .632 estimators
    facts: Mapping[str, Any] = field(default_factory=dict)  # what was run, as plain data

    @cached_property
    def models(self) -> list[str]:
        return self.fits["model"].unique(maintain_order=True).to_list()

    @cached_property
    def failed(self) -> list[str]:
        return self.fits.filter(pl.col("error").is_not_null())["model"].unique(maintain_order=True).to_list()

    @property
    def pooled(self) -> bool:
        """Whether the test rows are analysed as one set rather than fold by fold."""
        return self.design in ("single", "leave_one_out")

    @property
    def test_train_ratio(self) -> float:
        test, train = self.fits["test_rows"].sum(), self.fits["train_rows"].sum()
        distinct = self.facts["rows_split"] * len(self.fits) - test if self.design == "bootstrap" else train
        return float(test) / float(distinct)

    @property
    def repeated(self) -> bool:
        """Whether a row can be tested more than once."""
        return self.fits["repeat"].n_unique() > 1

    def tested(self, slices: Sequence[pl.Expr] = ()) -> pl.LazyFrame:
        """The predictions with the slice columns, less the rows that weigh nothing."""
        rows = self.predictions.lazy().with_columns(slices)
        return rows.filter(pl.col("weight") > 0) if self.problem.weighted else rows

    def units(self, rows: pl.Series) -> pl.Series | None:
        """What is independent among these predicted rows: their groups or their rows. None if each prediction is."""
        if self.groups is not None:
            return self.groups.gather(rows)
        return rows if self.repeated else None

    def _batches(self) -> Iterator[pl.DataFrame]:
        """The predictions in runs of whole fits, which bounds the memory that scoring needs."""
        done = self.fits.filter(pl.col("error").is_null())
        if self.pooled:
            done = done.group_by("model", maintain_order=True).agg(pl.col("test_rows").sum())
        runs = done.group_by(batch=pl.col("test_rows").cum_sum() // _BATCH_ROWS, maintain_order=True).agg(
            pl.col("test_rows").sum()
        )
        start = 0
        for size in runs["test_rows"]:
            yield self.predictions.slice(start, size)
            start += size

    def _measured(self, metrics: Sequence[Metric], keys: Sequence[pl.Expr]) -> pl.DataFrame:
        values = [self.problem.measure(metric).alias(str(i)) for i, metric in enumerate(metrics)]
        try:
            return pl.concat(
                batch.lazy().group_by(keys).agg(values).collect(engine="in-memory") for batch in self._batches()
            )
        except (pl.exceptions.PolarsError, InputError):
            # One query computes them all, so the metric at fault shows only when it runs alone.
            for metric, value in zip(metrics, values, strict=True):
                with metric.explained():
                    self.predictions.lazy().group_by(keys).agg(value).collect(engine="in-memory")
            raise

    def score(self, metrics: Sequence[Metric], slices: Sequence[pl.Expr] = ()) -> pl.DataFrame:
        """`model, repeat, fold, metric, value` after the slice columns; null for a fit that failed.

        Leave-one-out is scored on its pooled predictions, with a null `fold`.
        """
        names = [expr.meta.output_name() for expr in slices]
        fit = [pl.col("model"), pl.col("repeat"), pl.col("fold")]
        if self.design == "leave_one_out":
            fit[2] = pl.when(pl.col("fold").is_null()).then("fold")
        wide = self._measured(metrics, [*slices, *fit])
        grid = self.fits.select(fit).unique(maintain_order=True)
        if self.pooled:
            wide = wide.filter(~pl.col("model").is_in(self.failed))
        if names:
            grid = (
                wide.select(names)
                .unique()
                .sort(names, nulls_last=True)
                .join(grid, how="cross", maintain_order="left_right")
            )
        table = grid.join(wide, on=[*names, *FIT], how="left", nulls_equal=True, maintain_order="left")
        return table.select(
            *names,
            *FIT,
            metric=pl.lit([metric.name for metric in metrics]),
            value=pl.concat_list(str(i) for i in range(len(metrics))),
        ).explode("metric", "value")


@dataclass(frozen=True, eq=False)
class Final:
    """The winner, refitted and scored once on rows that nothing else touched. `model` is None after `load`."""

    name: str
    model: Model | None = field(repr=False)
    summary: pl.DataFrame
    predictions: pl.DataFrame = field(repr=False)
