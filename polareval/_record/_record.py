"""What a run leaves behind: the tables, and the facts needed to analyse them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polareval._record._counts import Counts
from polareval._record._facts import Facts
from polareval._record._problem import Problem
from polareval.errors import InputError, PolarevalError
from polareval.metrics import Metric
from polareval.split import Design

FIT = ["model", "repeat", "fold"]
TESTED = ["repeat", "fold", "row"]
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
    """`predictions` holds the rows of each fit that succeeded, in any order. Their key is `model, repeat, fold, row`."""

    problem: Problem
    design: Design
    predictions: pl.LazyFrame
    fits: pl.DataFrame
    facts: Facts
    groups: pl.Series | None = None  # a number per input row, if rows are grouped
    apparent: pl.DataFrame | None = None  # predictions of the fit on all rows and, for optimism, of each resample's fit
    extras: pl.DataFrame | None = None  # what else a job asked of its fits, in the predictions' order; never saved
    counts: Counts | None = None  # of predictions that are too many to hold

    @cached_property
    def columns(self) -> list[str]:
        return self.predictions.collect_schema().names()

    @cached_property
    def models(self) -> list[str]:
        return self.fits["model"].unique(maintain_order=True).to_list()

    @cached_property
    def failed(self) -> list[str]:
        return self.fits.filter(pl.col("error").is_not_null())["model"].unique(maintain_order=True).to_list()

    @cached_property
    def succeeded(self) -> list[str]:
        return [name for name in self.models if name not in self.failed]

    @property
    def pooled(self) -> bool:
        """Whether the test rows are analysed as one set rather than fold by fold."""
        return self.design in ("single", "leave_one_out")

    @property
    def doubled(self) -> bool:
        """Whether the variance is twice that of the rows. In one hold-out no test row trains a model, so never there."""
        return self.facts.variance == "rows" and self.design != "single"

    @property
    def test_train_ratio(self) -> float:
        test, train = self.fits["test_rows"].sum(), self.fits["train_rows"].sum()
        distinct = self.facts.rows_split * len(self.fits) - test if self.design == "bootstrap" else train
        return float(test) / float(distinct)

    @property
    def repeated(self) -> bool:
        """Whether a row can be tested more than once."""
        return self.fits["repeat"].n_unique() > 1

    def tested(self, slices: Sequence[pl.Expr] = ()) -> pl.LazyFrame:
        """The predictions with the slice columns, less the rows that weigh nothing."""
        rows = self.predictions.with_columns(slices)
        return rows.filter(pl.col("weight") > 0) if self.problem.weighted else rows

    def units(self, rows: pl.Series) -> pl.Series | None:
        """What is independent among these predicted rows: their groups or their rows. None if each prediction is."""
        if self.groups is not None:
            return self.groups.gather(rows)
        return rows if self.repeated else None

    def of_model(self, name: str, *columns: str | pl.Expr) -> pl.DataFrame:
        """`repeat, fold, row` and the columns of one model's predictions, in the order of that key."""
        own = self.predictions.filter(pl.col("model") == name).select(*TESTED, *columns).collect(engine="in-memory")
        repeat, fold, row = (pl.col(name).cast(pl.Int64).diff() for name in TESTED)
        step = pl.when(repeat != 0).then(repeat).when(fold != 0).then(fold).otherwise(row)
        return own if own.select((step > 0).all()).item() else own.sort(TESTED)

    def side_by_side(self, output: str, *shared: str | pl.Expr) -> pl.DataFrame:
        """`repeat, fold, row`, the `shared` columns, and the `output` of each model that succeeded as "0", "1", ..."""
        table = self.of_model(self.succeeded[0], *shared, pl.col(output).alias("0"))
        for place, name in enumerate(self.succeeded[1:], 1):
            own = self.of_model(name, output)
            if not own.select(TESTED).equals(table.select(TESTED)):
                raise PolarevalError(f"models {self.succeeded[0]!r} and {name!r} were not tested on the same rows.")
            table = table.with_columns(own[output].alias(str(place)))
        return table

    def _batches(self) -> Iterator[pl.LazyFrame]:
        """The predictions in sets of whole repeats, which bounds the memory that scoring needs."""
        size, repeat = pl.col("test_rows").sum(), pl.col("repeat")
        if self.fits["test_rows"].sum() <= _BATCH_ROWS:
            yield self.predictions
            return
        repeats = self.fits.group_by("model", "repeat", maintain_order=True).agg(size)
        batches = repeats.group_by(pl.col("test_rows").cum_sum() // _BATCH_ROWS, "model").agg(
            first=repeat.min(), last=repeat.max()
        )
        for _, model, first, last in batches.rows():
            yield self.predictions.filter(pl.col("model") == model, repeat.is_between(first, last))

    def _measured(self, metrics: Sequence[Metric], keys: Sequence[pl.Expr]) -> pl.DataFrame:
        values = [self.problem.measure(metric).alias(str(i)) for i, metric in enumerate(metrics)]
        try:
            return pl.concat(batch.group_by(keys).agg(values).collect(engine="in-memory") for batch in self._batches())
        except (pl.exceptions.PolarsError, InputError):
            # One query computes them all, so the metric at fault shows only when it runs alone.
            for metric, value in zip(metrics, values, strict=True):
                with metric.explained():
                    self.predictions.group_by(keys).agg(value).collect(engine="in-memory")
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
