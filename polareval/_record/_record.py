"""What a run leaves behind: the tables, and the facts needed to analyse them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from polareval._core.frames import typed
from polareval._core.times import in_order
from polareval._inference import cosines_for, time_blocks
from polareval._kinds import Problem
from polareval._record._counts import StreamedSums
from polareval._record._facts import Facts
from polareval._splitting import Design
from polareval.errors import InputError, PolarevalError
from polareval.metrics import Metric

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
    counts: StreamedSums | None = None  # of predictions that are too many to hold
    most_cosines: int | None = None  # that of `Sample`; never saved
    # Saved beside the predictions: the rows that are `"pending"` for want of a truth, or a backtest's `"history"`.
    beside: Mapping[str, pl.LazyFrame] = field(default_factory=dict)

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
    def is_one_set(self) -> bool:
        """Whether the folds have no scores of their own, as there is one or each is a row."""
        return self.design in ("single", "leave_one_out")

    @property
    def inflation(self) -> int:
        """That of `Sample`. In one hold-out no test row trains a model."""
        return 1 if self.design == "single" else 2

    @property
    def fits_per_model(self) -> int:
        return len(self.fits.filter(model=self.succeeded[0]))

    @cached_property
    def lacks_items(self) -> bool:
        """Whether some model has no score for some item."""
        return self.problem.source == "items" and bool((self.fits["test_rows"] < self.facts.rows_split).any())

    @cached_property
    def has_predictions(self) -> bool:
        return not self.predictions.head(1).collect().is_empty()

    @cached_property
    def classes_per_fold(self) -> pl.DataFrame | None:
        """`repeat, fold, class, rows`, where a positive class stands against the rest. None without classes or folds."""
        if (label := self.problem.class_of_row) is None or self.design == "single":
            return None
        rows = self.tested(model=self.succeeded[0]).group_by("repeat", "fold", label.alias("class"))
        return rows.agg(rows=pl.len()).collect(engine="in-memory")

    @cached_property
    def truths(self) -> pl.DataFrame:
        """`truth, weight` of the test rows, with one row per class if there are classes."""
        rows = self.tested(model=self.succeeded[0]).select("truth", weight=self.problem.row_weight)
        return (rows if self.problem.classes is None else rows.group_by("truth").sum()).collect(engine="in-memory")

    @property
    def mixes_classes(self) -> bool:
        """Whether some fold tests two classes."""
        folds = self.classes_per_fold
        return folds is None or folds.n_unique(["repeat", "fold"]) < len(folds)

    def only(self, models: Sequence[str]) -> "Record":
        own = pl.col("model").is_in(models)
        apparent = None if self.apparent is None else self.apparent.filter(own)
        predictions = pl.concat(self.predictions_of(name) for name in models).collect(engine="in-memory")
        return replace(self, predictions=predictions.lazy(), fits=self.fits.filter(own), apparent=apparent)

    def alone(self, model: str, slices: Sequence[pl.Expr]) -> tuple["Record", list[pl.Expr]]:
        """One model's record with the slices as columns, and those. Now they may also read its predictions."""
        own, columns = self.only([model]), [expr.alias(f"__own{n}") for n, expr in enumerate(slices)]
        apparent = None if own.apparent is None else own.apparent.with_columns(columns)
        keys = [pl.col(f"__own{n}").alias(expr.meta.output_name()) for n, expr in enumerate(slices)]
        return replace(own, predictions=own.predictions.with_columns(columns), apparent=apparent), keys

    @property
    def test_train_ratio(self) -> float:
        test, train = self.fits["test_rows"].sum(), self.fits["train_rows"].sum()
        distinct = self.facts.rows_split * len(self.fits) - test if self.design == "bootstrap" else train
        return float(test) / float(distinct)

    @cached_property
    def repeated(self) -> bool:
        """Whether a row can be tested more than once."""
        return self.fits["repeat"].n_unique() > 1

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

    @property
    def time(self) -> pl.Expr | None:
        """What sorts the predictions by time, if they have an order."""
        name = self.facts.order_by
        return None if name is None else in_order(typed(self.predictions, "order_by", name))[0]

    def clusters(self, rows: pl.Series) -> pl.Series | None:
        """`units`, or stretches of time: for methods that know nothing of an order."""
        if self.time is None or self.groups is not None:
            return self.units(rows)
        known = self.of_model(self.succeeded[0], self.time.alias("__time"))
        place = known["__time"].rank("dense").to_numpy().astype(np.intp) - 1
        times = np.array(place.max() + 1)
        blocks = pl.Series(time_blocks(place, times, cosines_for(times)))
        return pl.zeros(self.facts.rows, pl.Int64, eager=True).scatter(known["row"], blocks).gather(rows)

    def of_model(self, name: str, *columns: str | pl.Expr) -> pl.DataFrame:
        """`repeat, fold, row` and the columns of one model's predictions, in the order of that key."""
        return _in_key_order(self._columns_of(name, *columns))

    def _columns_of(self, name: str, *columns: str | pl.Expr) -> pl.DataFrame:
        return self.predictions_of(name).select(*TESTED, *columns).collect(engine="in-memory")

    def side_by_side(self, output: str, *shared: str | pl.Expr) -> pl.DataFrame:
        """`repeat, fold, row`, the `shared` columns, and the `output` of each model as "0", "1", ...

        A model that failed in a fit has none to give, so the first that did not stands in for it.
        """
        first = self.succeeded[0]
        table = self.of_model(first, *shared, pl.col(output).alias("__output"))
        rows, outputs = table.select(TESTED), {first: table["__output"]}
        for name in self.succeeded[1:]:
            own = self._columns_of(name, output)
            if not own.select(TESTED).equals(rows) and not (own := own.sort(TESTED)).select(TESTED).equals(rows):
                raise PolarevalError(f"models {first!r} and {name!r} were not tested on the same rows.")
            outputs[name] = own[output]
        columns = [outputs.get(name, outputs[first]).alias(str(place)) for place, name in enumerate(self.models)]
        return table.drop("__output").hstack(columns)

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
            return pl.concat(batch.group_by(keys).agg(values).collect(engine="in-memory") for batch in self._batches())
        except (pl.exceptions.PolarsError, InputError):
            # One query computes them all, so the metric at fault shows only when it runs alone.
            for metric, value in zip(metrics.values(), values, strict=True):
                with metric.explained():
                    self.predictions.group_by(keys).agg(value).collect(engine="in-memory")
            raise

    def score(self, metrics: Sequence[Metric], slices: Sequence[pl.Expr] = ()) -> pl.DataFrame:
        """`model, repeat, fold, metric, value` after the slice columns; null for a fit that failed."""
        names, grid = [expr.meta.output_name() for expr in slices], self.fits.select(FIT)
        wide = self._measured({str(i): metric for i, metric in enumerate(metrics)}, [*slices, *map(pl.col, FIT)])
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
