"""What a run leaves behind: the tables, and the facts needed to analyse them."""

from collections.abc import Iterator, Mapping, Sequence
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
_GROUPED_ROWS = 20_000  # beyond this a query per model costs less than a group-by


def _in_key_order(rows: pl.DataFrame) -> pl.DataFrame:
    repeat, fold, row = (pl.col(name).cast(pl.Int64).diff() for name in TESTED)
    step = pl.when(repeat != 0).then(repeat).when(fold != 0).then(fold).otherwise(row)
    return rows if rows.select((step > 0).all()).item() else rows.sort(TESTED)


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
        return self.fits["model"].filter(self.fits["error"].is_not_null()).unique(maintain_order=True).to_list()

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

    @cached_property
    def is_one_test(self) -> bool:
        """Whether each model has one fit, whose predictions are scored against truth."""
        return self.design == "single" and len(self.fits) == len(self.models) and not self.problem.of_items

    @cached_property
    def _spans(self) -> dict[str, tuple[int, int]]:
        """Where each model's predictions start and how many they are, if they lie together and can be held."""
        if self.counts is not None:
            return {}
        runs = self.predictions.select(pl.col("model").rle()).collect(engine="in-memory").unnest("model")
        length = pl.col("len").cast(pl.Int64)
        spans = runs.select("value", length.cum_sum() - length, length=length).filter(pl.col("value").is_unique())
        return {model: (start, length) for model, start, length in spans.rows()}

    def predictions_of(self, model: str) -> pl.LazyFrame:
        """One model's predictions, which are not copied if they lie together."""
        if model in self._spans:
            return self.predictions.slice(*self._spans[model])
        return self.predictions.filter(pl.col("model") == model)

    def tested(self, slices: Sequence[pl.Expr] = (), model: str | None = None) -> pl.LazyFrame:
        """The predictions with the slice columns, less the rows that weigh nothing."""
        rows = (self.predictions if model is None else self.predictions_of(model)).with_columns(slices)
        return rows.filter(pl.col("weight") > 0) if self.problem.weighted else rows

    def units(self, rows: pl.Series) -> pl.Series | None:
        """What is independent among these predicted rows: their groups or their rows. None if each prediction is."""
        if self.groups is not None:
            return self.groups.gather(rows)
        return rows if self.repeated else None

    def of_model(self, name: str, *columns: str | pl.Expr) -> pl.DataFrame:
        """`repeat, fold, row` and the columns of one model's predictions, in the order of that key."""
        return _in_key_order(self._columns_of(name, *columns))

    def _columns_of(self, name: str, *columns: str | pl.Expr) -> pl.DataFrame:
        return self.predictions_of(name).select(*TESTED, *columns).collect(engine="in-memory")

    def side_by_side(self, output: str, *shared: str | pl.Expr) -> pl.DataFrame:
        """`repeat, fold, row`, the `shared` columns, and the `output` of each model that succeeded as "0", "1", ..."""
        table = self.of_model(self.succeeded[0], *shared, pl.col(output).alias("0"))
        for place, name in enumerate(self.succeeded[1:], 1):
            own, rows = self._columns_of(name, output), table.select(TESTED)
            if not own.select(TESTED).equals(rows) and not (own := own.sort(TESTED)).select(TESTED).equals(rows):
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
            yield self.predictions_of(model).filter(repeat.is_between(first, last))

    def _measured(self, metrics: Mapping[str, Metric], keys: Sequence[pl.Expr]) -> pl.DataFrame:
        values = [self.problem.measure(metric).alias(name) for name, metric in metrics.items()]
        try:
            if (
                self.is_one_test
                and len(keys) == len(FIT)
                and not self.failed
                and self.fits["test_rows"][0] > _GROUPED_ROWS
            ):
                fit = [key.first() for key in keys]
                queries = (self.predictions_of(name).select(*fit, *values) for name in self.models)
                return pl.concat(query.collect(engine="in-memory") for query in queries)
            return pl.concat(batch.group_by(keys).agg(values).collect(engine="in-memory") for batch in self._batches())
        except (pl.exceptions.PolarsError, InputError):
            # One query computes them all, so the metric at fault shows only when it runs alone.
            for metric, value in zip(metrics.values(), values, strict=True):
                with metric.explained():
                    self.predictions.group_by(keys).agg(value).collect(engine="in-memory")
            raise

    def score(
        self, metrics: Sequence[Metric], slices: Sequence[pl.Expr] = (), known: Mapping[str, pl.Series] = {}
    ) -> pl.DataFrame:
        """`model, repeat, fold, metric, value` after the slice columns; null for a fit that failed.

        Leave-one-out is scored on its pooled predictions, with a null `fold`. `known` has, by name, the metrics
        whose value for each fit is at hand.
        """
        names = [expr.meta.output_name() for expr in slices]
        fit = [pl.col("model"), pl.col("repeat"), pl.col("fold")]
        if self.design == "leave_one_out":
            fit[2] = pl.when(pl.col("fold").is_null()).then("fold")
        wide = self._measured({str(i): m for i, m in enumerate(metrics) if m.name not in known}, [*slices, *fit])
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
        table = table.with_columns(known[m.name].alias(str(i)) for i, m in enumerate(metrics) if m.name in known)
        return table.select(
            *names,
            *FIT,
            metric=pl.lit([metric.name for metric in metrics]),
            value=pl.concat_list(str(i) for i in range(len(metrics))),
        ).explode("metric", "value")
