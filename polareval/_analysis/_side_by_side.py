"""The models' outputs side by side. Metrics that read the same columns share them, and with them each model's sort."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from polareval._core.columns import col
from polareval._record import Problem, Record
from polareval.intervals import PART, Drawn, Sample, also_read
from polareval.metrics import Metric


def amounts_of(metric: Metric, problem: Problem) -> list[pl.Expr]:
    """What the metric reads besides truth, output and weight."""
    own = map(col, also_read(metric, problem.positive, problem.weighted))
    return [*own, *(col(column).alias(option) for option, column in metric.columns.items())]


def sample_for(
    record: Record, metric: Metric, slices: Sequence[pl.Expr], only: pl.DataFrame | None, by_fold: bool
) -> Sample:
    """`only` lists the slices to keep. With `by_fold` the folds are the sample's parts."""
    problem, keys = record.problem, [expr.meta.output_name() for expr in slices]
    table = record.side_by_side(problem.reads(metric), *slices, *problem.known_columns, *amounts_of(metric, problem))
    if (units := record.units(table["row"])) is not None:
        table = table.with_columns(group=units)
    if by_fold:
        table = table.with_columns(pl.struct("repeat", "fold").rle_id().alias(PART))
    table = table.drop("row", *(["repeat", "fold"] if record.pooled else []))
    if only is not None:
        table = table.join(only, on=keys, how="semi", nulls_equal=True, maintain_order="left")
    if problem.weighted:
        table = table.filter(pl.col("weight") > 0)
    return Sample(table.rechunk(), keys, len(record.succeeded), metric.options.get("positive", problem.positive))


class Shared:
    """What the metrics of one set of test rows have in common."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.drawn: Drawn | None = None
        self._whole: dict[Hashable, Sample] = {}
        self._sliced: dict[Hashable, Sample] = {}
        self._slices: Sequence[pl.Expr] = ()

    @contextmanager
    def among_metrics(self, slices: Sequence[pl.Expr], metrics: int) -> Iterator[None]:
        """Within this, the rows under these `slices` and the bootstrap's counts are kept too."""
        self._slices, self._sliced, self.drawn = slices, {}, Drawn() if metrics > 1 else None
        try:
            yield
        finally:
            self._slices, self._sliced, self.drawn = (), {}, None

    def sample(self, metric: Metric, slices: Sequence[pl.Expr]) -> Sample:
        problem, kept = self.record.problem, self._sliced if slices else self._whole
        if amounts_of(metric, problem) or (slices and slices is not self._slices):
            return sample_for(self.record, metric, slices, None, False)
        if (key := (problem.reads(metric), metric.options.get("positive", problem.positive))) not in kept:
            kept[key] = sample_for(self.record, metric, slices, None, False)
        return kept[key]
