"""Where a record's estimates come from: its test rows, or its folds' scores. Some kinds measure their own."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from polareval._analysis._optimism import corrected_for_pessimism
from polareval._core.arrays import Floats, Mask
from polareval._core.columns import col, sources
from polareval._inference import (
    Measured,
    Sample,
    also_read,
    constant_in_folds,
    estimates_of,
    from_fold_scores,
    is_complete,
    is_ranking,
    on_one_scale,
    repeats_to_rank,
    time_codes,
    values_of,
    with_keys,
    with_one_label,
)
from polareval._measuring import options_of
from polareval._record import FIT, Record, may_rank, unrankable
from polareval.errors import InputError
from polareval.metrics import Metric

RANKED = "scores ranked within each fold"
_ONE_LABEL = "constant within each fold, so taken as one label"


def differing_columns(slices: Sequence[pl.Expr]) -> set[str]:
    """The columns that the slices read, and that differ between models."""
    return {"model", "prediction", "score", "proba"} & set(sources(slices))


def check_shared(slices: Sequence[pl.Expr]) -> None:
    if own := differing_columns(slices):
        raise InputError(f"by reads {own.pop()!r}, which differs between models. Slice by a carried column.")


def _names(slices: Sequence[pl.Expr]) -> list[str]:
    return [expr.meta.output_name() for expr in slices]


def _finished(record: Record, metric: Metric, slices: Sequence[pl.Expr], measured: Measured, *caveats: str) -> Measured:
    """With a bootstrap's correction, and without the estimates of models that failed in a fit."""
    estimates, estimator = measured.estimates, record.facts.split.estimator
    values = estimates.values
    if record.apparent is not None:
        long = pl.DataFrame({"model": record.models * len(values), "value": values.ravel()}, nan_to_null=True)
        with metric.explained():
            corrected = corrected_for_pessimism(with_keys(long, measured.keys), record, metric, slices, estimator)
        values = corrected.to_numpy().reshape(values.shape)
        estimates, caveats = replace(estimates, shift=values - estimates.values), (*caveats, estimator)
    if record.apparent is not None or record.design == "time_ordered":
        caveats = (*caveats, "approximate")
    values = np.where(np.isin(record.models, record.failed), np.nan, values)
    return replace(measured, estimates=replace(estimates, values=values), caveat=", ".join(caveats))


class HeldRows:
    """The test rows of each repeat together. Metrics that read the same columns share them, and each model's sort."""

    def __init__(self, record: Record, resamples: int | None = None) -> None:
        self.record, self.resamples = record, resamples
        self._kept: dict[Hashable, Sample] | None = None
        self._to_rank: dict[Hashable, dict[int, list[int]]] = {}

    @contextmanager
    def sharing(self) -> Iterator[None]:
        """Within this, samples are kept for the next metric."""
        self._kept = {}
        try:
            yield
        finally:
            self._kept = None

    def _once(self, key: Hashable, make: Callable[[], Sample]) -> Sample:
        kept = {} if self._kept is None else self._kept
        if key not in kept:
            kept[key] = make()
        return kept[key]

    def _side_by_side(self, output: str, shared: Sequence[pl.Expr] = ()) -> Sample:
        record, problem = self.record, self.record.problem
        timed = [] if record.time is None else [record.time.alias("time")]
        table = record.side_by_side(output, *shared, *problem.known_columns, *timed)
        table = table.with_columns(time_codes(table["time"])) if timed else table
        if (units := record.units(table["row"])) is not None:
            table = table.with_columns(group=units)
        if problem.weighted:
            table = table.filter(pl.col("weight") > 0)
        folds = record.fits.filter(model=record.succeeded[0])["repeat"].unique_counts()
        unused = ["repeat"] * (not record.repeated) + ["row"] * (record.groups is None) + ["fold"] * (folds.max() == 1)
        return Sample(
            table.drop(unused),
            len(record.models),
            problem.positive,
            grouped=record.groups is not None,
            inflation=record.inflation,
            most_cosines=record.most_cosines,
            k=folds[0] if record.facts.split.scheme == "kfold" and folds.n_unique() == 1 else 0,
        )

    def to_rank(self, sample: Sample | None = None) -> dict[int, list[int]]:
        """The repeats in which each model's scores are replaced by their ranks within the folds."""
        if not self._to_rank:
            self._to_rank[()] = repeats_to_rank(sample or self._side_by_side(self.record.problem.output))
        return self._to_rank[()]

    @cached_property
    def _constant(self) -> Mask:
        return constant_in_folds(self._side_by_side(self.record.problem.output))

    def sample(self, metric: Metric, slices: Sequence[pl.Expr]) -> tuple[Sample, dict[int, str]]:
        """The rows in their slices, with the folds' outputs on one scale, and `Measured.remarks`."""
        problem, positive = self.record.problem, self.record.problem.positive
        shared = [*slices, *map(col, also_read(metric, positive, problem.weighted))]
        shared += [col(column).alias(option) for option, column in metric.columns.items()]
        key = (problem.reads(metric), *(expr.meta.serialize() for expr in shared[len(slices) :]), *map(id, slices))
        if self._kept is not None and key not in self._kept:
            self._kept.clear()  # metrics that read the same columns mostly follow each other
        whole, remarks = self._once(key, lambda: self._side_by_side(problem.reads(metric), shared)), {}
        sample, placement = whole, metric.form.placement(options_of(metric, positive))
        if "fold" in whole.table and metric.needs == "label":
            varying = [
                n for n in np.flatnonzero(constant_in_folds(whole)).tolist() if whole.table[str(n)].n_unique() > 1
            ]
            remarks = {model: _ONE_LABEL for model in varying if self._constant[model]}
            sample = with_one_label(whole, remarks)
        elif "fold" in whole.table and may_rank(metric):
            if not self.record.mixes_classes:
                raise unrankable(metric)
            within_folds = placement is not None and placement[0].within_folds
            if not within_folds and self.to_rank(whole) and is_ranking(whole, metric):
                sample, remarks = on_one_scale(whole, self.to_rank()), dict.fromkeys(self.to_rank(), RANKED)
        return self._once((key, *remarks), lambda: sample.by_slice(_names(slices))), remarks

    def values(self, metric: Metric) -> Floats | None:
        """Each model's value, if that takes much less work than its spread."""
        options = options_of(metric, self.record.problem.positive)
        if metric.form.placement(options) or metric.form.sums_name(options):
            return None
        return values_of(self.sample(metric, ())[0], metric)[0]

    def measure(self, metric: Metric, slices: Sequence[pl.Expr], paired: bool, **options: bool) -> Measured:
        """`options` are those of `estimates_of`."""
        check_shared(slices)
        record, (sample, remarks) = self.record, self.sample(metric, slices)
        estimates = estimates_of(
            sample, metric, paired=paired, seed=record.facts.split.seed, resamples=self.resamples, **options
        )
        rows = np.diff(sample.starts, append=len(sample.table))
        if record.repeated:
            rows = sample.distinct("row") if sample.grouped else sample.unit_counts
        fits = [name for name in ("repeat", "fold") if name in sample.table]
        folds = sample.distinct(*fits) if slices and fits else np.full(len(rows), record.fits_per_model)
        measured = Measured(estimates, sample.slice_keys, rows[:, None], folds[:, None], remarks=remarks)
        return _finished(record, metric, slices, measured, *["pooled folds"] * (record.design != "single"))


@dataclass(frozen=True, eq=False)
class FoldScores:
    """The textbook's mean of the folds' scores, with the corrected t."""

    record: Record

    def measure(self, metric: Metric, slices: Sequence[pl.Expr], paired: bool) -> Measured:
        record, keys = self.record, _names(slices)
        long = record.score([metric], slices)
        size, fold = len(record.fits), pl.struct("repeat", "fold").rank("dense") - 1
        places = record.fits.select(pl.col("model").cast(pl.Enum(record.models)).to_physical(), fold).to_numpy().T
        scores = np.full((len(long) // size, len(record.models), places[1].max() + 1), np.nan)
        scores[:, *places] = long["value"].to_numpy().reshape(-1, size)
        scores[:, np.isin(record.models, record.failed)] = np.nan
        estimates = from_fold_scores(scores, record.test_train_ratio, paired=paired, bounds=metric.bounds)
        if estimates.flat.any() and not differing_columns(slices):  # then only the rows can say how sure a value is
            held = HeldRows(record, resamples=2).measure(metric, slices, False).estimates
            estimates = replace(estimates, trials=held.trials, is_share=held.is_share, certain=held.certain)
        scored = record.tested(slices).join(
            long.drop_nulls("value").lazy(), on=[*keys, *FIT], how="semi", nulls_equal=True
        )
        counts = scored.group_by(*keys, "model").agg(rows=pl.col("row").n_unique()).collect()
        grid = long.select(*keys, "model").unique(maintain_order=True)
        rows = grid.join(counts, on=[*keys, "model"], how="left", nulls_equal=True, maintain_order="left")[
            "rows"
        ].fill_null(0)
        folds, shape = np.count_nonzero(~np.isnan(scores), axis=-1), scores.shape[:2]
        slice_keys = long.select(keys).gather_every(size) if keys else pl.DataFrame()
        measured = Measured(estimates, slice_keys, rows.to_numpy().reshape(shape), folds, complete=is_complete(scores))
        return _finished(record, metric, slices, measured)
