"""Statistics from a record's counts alone: the jackknife over its blocks. Only a question beyond them reads the predictions."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from polareval._analysis._method import method_of
from polareval._analysis._ranking import Draws
from polareval._analysis._statistics import Known, Statistics
from polareval._core.arrays import Floats
from polareval._core.columns import Columns, col
from polareval._core.frames import By
from polareval._record import FIT, SUMMARY, WHOLE, Record, can_count, held_record, key_of
from polareval.compare import resampled_pairs, without_certainty
from polareval.intervals import Replicates, Resampled, Sample, has_no_width, recount, resampled_estimates, span_of
from polareval.metrics import NAMES, Counts, Metric, OnCounts, OnMeans, OnThresholds

_EXACT = ("roc_auc", "average_precision")  # on all the rows; the columns of `Counts.areas`


def _of_sums(metric: Metric, sums: Floats) -> Floats:
    """The metric from a row of totals per term, after one of the weights, with a column per set of blocks."""
    form, names = metric.form, [str(n) for n in range(len(sums) - 1)]
    if isinstance(form, OnCounts):
        table, value = (
            dict(zip(NAMES, sums[1:], strict=True)),
            form.formula(Counts(*map(pl.col, NAMES)), **metric.settings),
        )
    elif isinstance(form, OnMeans):
        table, value = dict(zip(names, sums[1:] / sums[0], strict=True)), form.formula(*map(pl.col, names))
    else:
        loss, mean, square = sums[1:] / sums[0]
        return np.where(square - mean**2 > 1e-12 * square, 1 - loss / (square - mean**2), np.nan)
    return pl.DataFrame(table).select(value.cast(pl.Float64)).to_series().to_numpy()


def _most_off(metric: Metric, bins: pl.DataFrame) -> float:
    """How far a ranking metric can move, however the rows are ordered within the bins that hold several scores."""
    positives, negatives, mixed = pl.col("positives"), pl.col("negatives"), pl.col("low") < pl.col("high")
    if metric.builtin == "average_precision":
        # A tie counts at its end, so the two extreme orders below would not bound it.
        tp, fp = positives.cum_sum(), negatives.cum_sum()
        span = tp / (tp + fp - negatives) - (tp - positives) / (tp - positives + fp).clip(1e-300)
        most = (span * positives).filter(mixed, positives > 0).sum() / positives.sum()
        return bins.sort("bin", descending=True).select(most.fill_nan(0)).item()
    rows = bins.unpivot(["positives", "negatives"], index=["bin", "low", "high"]).filter(pl.col("value") > 0)
    truth = pl.col("variable") == "positives"
    values = rows.select(
        metric(truth, pl.col("bin") + (truth & mixed) * shift, weight="value").alias(str(shift))
        for shift in (0, -0.5, 0.5)
    ).row(0)
    return 0 if None in values else max(abs(value - values[0]) for value in values)


class CountedStatistics(Statistics):
    def __init__(self, record: Record, known: Known | None = None) -> None:
        assert record.counts is not None
        self.record, self.counts = record, record.counts
        self._held: Statistics | None = None
        self._replicates: dict[tuple[str, int], list[tuple[Replicates, list[str]]]] = {}
        super().__init__(record, known)

    def _scores(self) -> pl.DataFrame:
        metrics = self.record.problem.metrics
        values = np.array([self._each_slice(metric, WHOLE)[0][0].estimates for metric in metrics]).T
        scores = self.record.fits.select(FIT).with_columns(
            metric=pl.lit([metric.name for metric in metrics]),
            value=pl.Series(values.tolist(), dtype=pl.List(pl.Float64)),
        )
        return scores.explode("metric", "value").with_columns(pl.col("value").fill_nan(None))

    def _ranked(self, metric: Metric, cells: pl.DataFrame, blocks: pl.Series, taken: Floats) -> tuple[Floats, str]:
        """A ranking metric's values from one model's cells, and what the bins may have cost."""
        sides = [
            cells.select("block", truth=side, weight=name, **{"0": "bin"})
            for side, name in ((True, "positives"), (False, "negatives"))
        ]
        table = pl.concat(sides).filter(pl.col("weight") > 0)
        plain = metric.without("positive")
        unit = blocks.search_sorted(table["block"].cast(blocks.dtype)).to_numpy().astype(np.intp)
        each = recount(Sample(table, (), 1, True), plain, "0", unit, len(blocks))
        values = np.concatenate([each.value(taken[:, start : start + 20]) for start in range(0, taken.shape[1], 20)])
        bins = cells.group_by("i", "by", "bin").agg(pl.col("positives", "negatives").sum())
        bound = _most_off(plain, bins.join(self.counts.bins, on=["i", "by", "bin"]))
        return values, f"; binned scores, off by at most {1.05 * bound:.1e}" if bound > 0 else ""

    def _each_slice(self, metric: Metric, by: int) -> list[tuple[Replicates, list[str]]]:
        """Per slice, the models' values with each block left out, and a remark per model."""
        key, counts, models = key_of(self.record.problem, metric), self.counts, range(len(self.record.models))
        if (name := (f"{metric.builtin} {metric.options}", by)) in self._replicates:
            return self._replicates[name]
        ranked = isinstance(metric.form, OnThresholds)
        terms = [[column for column in counts.sums.columns if column.startswith(f"{i} {key} ")] for i in models]
        self._check_threshold(metric)
        cells = counts.cells.filter(by=by).partition_by("slice", "i", as_dict=True) if ranked else {}
        found = []
        for sums in counts.sums.filter(by=by).partition_by("slice"):
            taken = np.column_stack([np.ones(len(sums)), 1 - np.eye(len(sums))])
            with np.errstate(divide="ignore", invalid="ignore"):
                pairs = [
                    self._ranked(metric, cells[sums["slice"][0], i], sums["block"], taken)
                    if ranked
                    else (_of_sums(metric, sums.select("mass", *map(col, terms[i])).to_numpy().T @ taken), "")
                    for i in models
                ]
            values, remarks = np.array([own for own, _ in pairs]), [remark for _, remark in pairs]
            estimates = values[:, 0]
            if by == WHOLE and metric.builtin in _EXACT and not metric.settings:
                estimates = counts.areas[metric.builtin].to_numpy()
                remarks = ["; exact, with the interval from binned scores" if remark else "" for remark in remarks]
            found.append((Replicates(estimates, values[:, 1:], len(sums), True), remarks))
        self._replicates[name] = found
        return found

    def _slicing(self, by: By) -> int | None:
        """Which `by` column these slices are, if they were counted."""
        carried = [col(self.record.facts.renamed.get(name, name)) for name in self.record.facts.by]
        if len(by.exprs) != 1:
            return None if by.exprs else WHOLE
        return next((place for place, own in enumerate(carried) if by.exprs[0].meta.undo_aliases().meta.eq(own)), None)

    def _from_rows(self, reason: str, fix: str) -> Statistics:
        self._held = self._held or Statistics(held_record(self.record, reason, fix))
        return self._held

    def _beyond(self, metric: Metric, by: By | None = None) -> Statistics | None:
        """Statistics on the predictions themselves, if the counts cannot answer."""
        prefix = f"0 {key_of(self.record.problem, metric)} "
        summed = any(name.startswith(prefix) for name in self.counts.sums.columns)
        if not (can_count(metric) and (summed or isinstance(metric.form, OnThresholds))):
            return self._from_rows(f"metric {metric.name!r} was not counted", "Name it when the rows are scored.")
        if by is not None and self._slicing(by) is None:
            return self._from_rows(
                "these slices were not counted", "Give them as one by= column when the rows are scored."
            )
        return None

    def _resampled(self, metric: Metric, by: By) -> tuple[Resampled, pl.DataFrame]:
        """The replicates under the slices' keys, and the keys with `i, rows, remark`."""
        place = self._slicing(by)
        assert place is not None
        sizes = self.counts.sums.filter(by=place).group_by("slice", maintain_order=True).agg(pl.col("rows").sum())
        resampled, notes = [], []
        for (number, rows), (each, remarks) in zip(sizes.rows(), self._each_slice(metric, place), strict=True):
            keys = [pl.lit(self.counts.slices[f"by{place}"][number : number + 1]).first().alias(key) for key in by.keys]
            resampled.append((keys, each))
            notes.append(
                pl.DataFrame({"i": range(len(remarks)), "remark": remarks}).with_columns(
                    *keys, rows=pl.lit(rows, pl.Int64)
                )
            )
        return resampled, pl.concat(notes)

    def _estimates(self, metric: Metric, level: float, by: By, given: pl.DataFrame | None = None) -> pl.DataFrame:
        if held := self._beyond(metric, by):
            return held._estimates(metric, level, by)
        resampled, notes = self._resampled(metric, by)
        table = resampled_estimates(resampled, level).join(notes, on=[*by.keys, "i"], nulls_equal=True)
        flat = has_no_width("estimate", span_of(metric))
        method = pl.lit(method_of(self.record, metric).interval_name) + pl.col("remark")
        table = table.sort(*by.keys, "i", nulls_last=True).with_columns(
            pl.when(~flat).then(pl.col("lower", "upper").clip(*metric.bounds)).name.keep(),
            model=pl.lit(pl.Series(self.record.models)).gather(pl.col("i")),
            metric=pl.lit(metric.name),
            method=pl.when(flat).then(method + "; no spread, so no interval").otherwise(method),
            folds=pl.lit(1, pl.Int64),
            complete=pl.col("estimate").is_not_null(),
        )
        return table.select(*by.keys, *SUMMARY, "standard_error", "complete", "i")

    def _pairs(self, metric: Metric, slices: By, level: float) -> pl.DataFrame:
        if held := self._beyond(metric, slices):
            return held._pairs(metric, slices, level)
        table = resampled_pairs(self._resampled(metric, slices)[0], self.record.models, level)
        return without_certainty(table).with_columns(test=pl.lit(method_of(self.record, metric).test_name))

    def draws(self, metric: Metric, resamples: int, seed: int) -> Draws:
        if held := self._beyond(metric):
            return held.draws(metric, resamples, seed)
        return Draws(self.record.models, self._each_slice(metric, WHOLE)[0][0].moves(resamples, seed))

    def in_and_out(self, metric: Metric, resamples: int, seed: int) -> Draws:
        """On many rows, those left out of a resample move against it, with e - 1 times its variance."""
        if held := self._beyond(metric):
            return held.in_and_out(metric, resamples, seed)
        moves = self.draws(metric, resamples, seed).moves
        return Draws(self.record.models, moves, math.sqrt(math.e - 2) * moves[:, ::-1] - moves)

    def gaps(self, metric: Metric, model: str, between: Columns, by: Columns, level: float) -> pl.DataFrame:
        held = self._from_rows("gaps do not stream", "summary(by=) does.")
        return held.gaps(metric, model, between, by, level)

    def binned_predictions(self, models: Sequence[str]) -> pl.DataFrame:
        """`model, truth, prediction, score, weight`: a row per bin and class, which stands in for its rows in a curve.

        `low` and `high` are the bin's least and greatest score.
        """
        problem, names = self.record.problem, pl.lit(pl.Series(self.record.models))
        assert problem.classes is not None
        dtype, other = problem.classes.dtype, next(label for label in problem.classes if label != problem.positive)
        positive, negative = pl.lit(problem.positive, dtype), pl.lit(other, dtype)
        middle = (pl.col("low") / 2 + pl.col("high") / 2).fill_nan(0)
        bins = (
            self.counts.cells.filter(by=WHOLE)
            .group_by("i", "by", "bin")
            .agg(pl.col("positives", "negatives").sum())
            .join(self.counts.bins, on=["i", "by", "bin"])
            .with_columns(model=names.gather(pl.col("i").cast(pl.Int64)), score=middle)
            .with_columns(prediction=pl.when(pl.col("score") >= problem.threshold).then(positive).otherwise(negative))
        )
        sides = ((positive, "positives"), (negative, "negatives"))
        shared = ("model", "prediction", "score", "low", "high")
        rows = pl.concat(bins.select(*shared, truth=label, weight=name) for label, name in sides)
        return rows.filter(pl.col("model").is_in(models), pl.col("weight") > 0)


def statistics_of(record: Record, known: Known | None = None) -> Statistics:
    return Statistics(record, known) if record.counts is None else CountedStatistics(record, known)
