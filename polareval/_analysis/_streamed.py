"""The estimates of a record that was streamed, from its counts. Only a question beyond them reads the predictions."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from polareval._analysis._sources import HeldRows
from polareval._core.arrays import Floats
from polareval._core.columns import col
from polareval._inference import ROWS, Measured, block_estimates, block_values, summed_name
from polareval._record import FIT, FOLDS, WEIGHTS, WHOLE, Record, StreamedSums, counted_again, held_record
from polareval.metrics import Metric


class StreamedRows:
    def __init__(self, record: Record) -> None:
        self.record = record
        self._held: HeldRows | None = None

    @cached_property
    def counts(self) -> StreamedSums:
        assert self.record.counts is not None
        counts = self.record.counts if self.record.counts.sums else counted_again(self.record).counts
        assert counts is not None
        return counts

    def held(self, reason: str, fix: str) -> HeldRows:
        self._held = self._held or HeldRows(held_record(self.record, reason, fix))
        return self._held

    def has(self, metric: Metric) -> bool:
        return summed_name(metric, self.record.problem.positive) in self.counts.sums[WHOLE] and not metric.columns

    def _slicing(self, slices: Sequence[pl.Expr]) -> int | None:
        """Which `by` column these slices are, if they were counted."""
        carried = [col(self.record.facts.renamed.get(name, name)) for name in self.record.facts.by]
        if len(slices) != 1:
            return None if slices else WHOLE
        return next((place for place, own in enumerate(carried) if slices[0].meta.undo_aliases().meta.eq(own)), None)

    def measure(self, metric: Metric, slices: Sequence[pl.Expr], paired: bool) -> Measured:
        if not self.has(metric):
            rows = self.held(
                f"metric {metric.name!r} was not counted", "Name it when the rows are scored, if it streams."
            )
            return rows.measure(metric, slices, paired)
        if (by := self._slicing(slices)) is None:
            rows = self.held("these slices were not counted", "Give them as one by= column when the rows are scored.")
            return rows.measure(metric, slices, paired)
        record, sums, whole = self.record, self.counts.sums[by], self.counts.sums[WHOLE]
        grouped, (mass, squares) = self.counts.groups is not None, whole[WEIGHTS]
        plain = (
            record.design == "single"
            and not grouped
            and not self.counts.times
            and math.isclose(mass**2, squares * whole[ROWS].sum(), rel_tol=1e-10)
        )
        options = {
            "paired": paired,
            "grouped": grouped,
            "plain": plain,
            "inflation": record.inflation,
            "times": self.counts.times,
            "most_cosines": record.most_cosines,
        }
        estimates = block_estimates(sums, metric, record.problem.positive, **options)  # type: ignore[arg-type]
        keys = pl.DataFrame(
            [self.counts.slices[f"by{by}"].head(len(sums[ROWS])).alias(own.meta.output_name()) for own in slices]
        )
        caveats = ["pooled folds"] * (record.design != "single") + ["binned scores"] * (
            self.counts.binned and metric.form.ranks
        )
        folds = np.full((1, 1), record.fits_per_model)
        return Measured(estimates, keys, sums[ROWS].sum(axis=1, keepdims=True), folds, ", ".join(caveats))

    def fold_scores(self) -> pl.DataFrame:
        """`Results.scores`, for predictions with folds."""
        problem, sums = self.record.problem, self.counts.sums[FOLDS]
        return score_table(
            self.record, {each.name: block_values(sums, each, problem.positive).T for each in problem.metrics}
        )

    def binned_predictions(self, models: Sequence[str]) -> pl.DataFrame:
        """`model, truth, prediction, score, weight`: a row per bin and class, which stands in for its rows in a curve.

        `low` and `high` are the bin's least and greatest score.
        """
        problem, names = self.record.problem, pl.lit(pl.Series(self.record.models))
        assert problem.classes is not None and self.record.counts is not None
        dtype, other = problem.classes.dtype, next(label for label in problem.classes if label != problem.positive)
        positive, negative = pl.lit(problem.positive, dtype), pl.lit(other, dtype)
        middle = (pl.col("low") / 2 + pl.col("high") / 2).fill_nan(0)
        bins = self.record.counts.bins.with_columns(model=names.gather(pl.col("i")), score=middle).with_columns(
            prediction=pl.when(pl.col("score") >= problem.threshold).then(positive).otherwise(negative)
        )
        sides = ((positive, "positives"), (negative, "negatives"))
        shared = ("model", "prediction", "score", "low", "high")
        rows = pl.concat(bins.select(*shared, truth=label, weight=name) for label, name in sides)
        return rows.filter(pl.col("model").is_in(models), pl.col("weight") > 0)


def score_table(record: Record, values: Mapping[str, Floats]) -> pl.DataFrame:
    """`Results.scores`, from each metric's values in the order of the fits. Leave-one-out has one, in no fold."""
    fits = record.fits.select(FIT)
    if record.design == "leave_one_out":
        fits = fits.unique("model", maintain_order=True).with_columns(fold=pl.lit(None, pl.Int32))
    flat = np.column_stack([own.ravel() for own in values.values()]).ravel()
    table = pl.DataFrame({"metric": list(values) * len(fits), "value": flat}, nan_to_null=True)
    return fits[np.arange(len(fits)).repeat(len(values))].hstack(table)
