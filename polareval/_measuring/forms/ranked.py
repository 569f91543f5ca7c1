"""Metrics that rank the rows by their scores, on the test rows of several models. Each score is sorted once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Codes, Floats
from polareval._measuring._scores import ClassScore, binary_score, class_scores, has_classes
from polareval._measuring.forms.placements import Placement, ScorePass, ScoreRanks
from polareval._measuring.forms.statistic import FOLD, Influence, Statistic, WeightedMetric, cell_matrix
from polareval._measuring.forms.sweep import Steps, Sweep

_FEW_POSITIVES = 0.25  # of the rows
_SHORT_SWEEP = 5_000  # steps
_STEPS = 30_000  # given to a formula at once, so that its arrays stay in the processor's cache


def _on_steps(
    ranks: ScoreRanks, tally: Callable[[Codes, int], Any], formula: Callable[[Steps], Floats]
) -> WeightedMetric:
    # Only the positives' scores matter. The negatives between two neighbouring ones are one cell.
    size, is_negative = max(1, int(ranks.lengths[0]) // 2 - 1), ~ranks.actual
    is_tied = is_negative & (ranks.step & 1).astype(bool)
    cell = (ranks.step >> 1) + is_negative * np.int32(size) + is_tied * np.int32(size + 1)
    matrix = tally(cell, (3 if is_tied.any() else 2) * size + 1)

    def of_few(totals: NDArray[Any]) -> Floats:
        # Running sums are fastest on 64-bit whole numbers that lie next to each other.
        totals = np.asfortranarray(totals, np.result_type(totals, np.int64))
        hits, between, tied = totals[:size], totals[size : 2 * size], totals[2 * size + 1 :]
        fp = np.cumsum(between + tied if len(tied) else between, axis=0)
        return formula(Steps(hits, tied if len(tied) else None, fp, fp[-1] + totals[2 * size]))

    def value(counts: NDArray[Any]) -> Floats:
        totals, width = matrix @ counts, max(1, _STEPS // size)
        return np.concatenate([of_few(totals[:, start : start + width]) for start in range(0, totals.shape[1], width)])

    return WeightedMetric(value, matrix.shape[0])


def _on_sweep(
    ranks: ScoreRanks, tally: Callable[[Codes, int], Any], formula: Callable[[Sweep], pl.Expr]
) -> WeightedMetric:
    # Steps without rows are left out, but for an empty one at which the sweep starts.
    step = (np.bincount(ranks.step) > 0).cumsum()[ranks.step]
    size = int(step.max()) + 1
    matrix, tp, fp = tally(np.where(ranks.actual, step, size + step), 2 * size), pl.col("tp"), pl.col("fp")
    result = formula(Sweep(tp, fp, tp.last(), fp.last(), resampled=True)).cast(pl.Float64)

    def value(counts: NDArray[Any]) -> Floats:
        sums = np.ascontiguousarray((matrix @ counts).T, float).reshape(-1, 2, size).cumsum(axis=2)
        if size > _SHORT_SWEEP:
            # A query per resample reads its sums in place, where a group-by would gather them.
            query = pl.concat(pl.LazyFrame({"tp": hits, "fp": misses}).select(result) for hits, misses in sums)
        else:
            resample = pl.Series(np.repeat(np.arange(len(sums), dtype=np.uint32), size)).set_sorted()
            long = pl.LazyFrame({"resample": resample, "tp": sums[:, 0].ravel(), "fp": sums[:, 1].ravel()})
            query = long.group_by("resample", maintain_order=True).agg(value=result).select("value")
        return query.collect(engine="in-memory").to_series().to_numpy()

    return WeightedMetric(value, 2 * size)


def class_correction(sizes: Floats) -> Floats:
    """What makes the sum of squared influence unbiased, for a class of so many rows. DeLong's variance has it."""
    return np.sqrt(sizes / np.where(sizes > 1.5, sizes - 1, sizes))


@dataclass(frozen=True, eq=False)
class RankStatistic(Statistic):
    """`stretch` maps the placement's value to the metric's, as a scale and an offset."""

    on_sweep: Callable[[Sweep], pl.Expr]
    on_steps: Callable[[Steps], Floats] | None
    placement: Placement | None
    stretch: tuple[float, float]
    per_class: bool
    of_positives: bool  # whether it is a mean over the positives alone

    @cached_property
    def _has_classes(self) -> bool:
        rows = self.outputs.rows(0, "score")
        return bool(self.options.average) or (self.per_class and has_classes(rows, self.options.positive))

    def _classes(self, model: int) -> list[ClassScore]:
        def checked() -> list[ClassScore]:
            rows = self.outputs.rows(model, "score")
            classes = class_scores(rows) if self._has_classes else [binary_score(rows, self.options.positive)]
            self.outputs.evaluate([], rows.checks)
            return classes

        return self.outputs.once(("classes", model, self._has_classes, self.options.positive), checked)

    def _ranks(self, model: int, place: int, folds: int) -> ScoreRanks:
        """Of the model's score for the class at that place."""
        outputs, ranked, key = self.outputs, self._classes(model)[place], (model, self.options.positive)

        def ranks() -> ScoreRanks:
            actual, score = outputs.evaluate([ranked.actual, ranked.score.number()])
            is_positive = actual.to_numpy() if self._has_classes else self._class.view(bool)
            if outputs.parts * folds == 1 and 0 < np.count_nonzero(is_positive) < len(score) * _FEW_POSITIVES:
                return ScoreRanks.searched(is_positive, score)

            def in_order() -> Codes:
                return score.arg_sort(descending=True).to_numpy()

            order = in_order() if self._has_classes or outputs.folds == 1 else outputs.once(("order", key), in_order)
            group = outputs.cells(outputs.table[FOLD].to_numpy(), folds) if folds > 1 else outputs.part
            return ScoreRanks.of(is_positive, score, order, group, outputs.parts * folds)

        return ranks() if self._has_classes else outputs.once(("ranks", key, folds), ranks)

    @cached_property
    def _class(self) -> Codes:
        """Each row's class: 1 for the positive one, or its place among several."""
        classes = self._classes(0)
        place = pl.coalesce(pl.when(each.actual).then(n) for n, each in enumerate(classes))
        own = place if self._has_classes else classes[0].actual.cast(pl.UInt8)
        key = ("class", self._has_classes, self.options.positive)
        return self.outputs.once(key, lambda: self.outputs.evaluate([own])[0].to_numpy())

    def strata(self) -> tuple[list[Codes | int], int]:
        if self._has_classes:
            return [self._class], len(self._classes(0))
        return ([1 - self._class], 1) if self.of_positives else ([self._class], 2)

    def _of_class(self, model: int, place: int, weight: Floats | None, correction: Floats) -> tuple[Floats, Floats]:
        assert self.placement is not None
        within_folds = self.placement.within_folds and not self.options.across_folds
        parts, folds = self.outputs.parts, self.outputs.folds if within_folds else 1
        ranks, walk = self._ranks(model, place, folds), ScorePass(parts * folds)
        walk.enter(cell := ranks.cell, ranks.lengths, weight)
        credits = np.column_stack(self.placement.credits(walk))
        values, scale, offset = self.placement.solve({k: v.reshape(parts, folds) for k, v in walk.totals.items()})
        scale, offset = (
            np.nan_to_num(np.broadcast_to(each * correction * self.stretch[0], offset.shape), posinf=0, neginf=0)
            .reshape(-1, 2)
            .repeat(ranks.lengths if parts * folds > 1 else 1, axis=0)
            for each in (scale, offset)
        )
        column = (credits * scale + offset).take(cell)
        return values * self.stretch[0] + self.stretch[1], column if weight is None else column * weight

    def _over_classes(self, model: int) -> tuple[Floats, Floats]:
        """The mean of each class against the rest."""
        outputs, own, count = self.outputs, self._class, len(self._classes(model))
        weight, average = np.ones(len(own)) if outputs.weight is None else outputs.weight, self.options.average
        mass = outputs.totals(own, count, weight)
        if average == "hand_till":  # the mean over pairs of classes, which is this once all classes weigh the same
            weight = weight / outputs.at_rows(mass, own)
        values, shares, column = np.zeros(mass.shape), np.zeros(mass.shape), np.zeros(len(own))
        for place in range(count):
            value, influence = self._of_class(model, place, weight, np.ones(1))
            shares[:, place] = np.isfinite(value) * (mass[:, place] if average == "weighted" else 1)
            values[:, place] = np.nan_to_num(value)
            column += influence * outputs.at_rows(shares, place)
        total = shares.sum(axis=1, keepdims=True)
        mean = (values * shares).sum(axis=1, keepdims=True) / total
        if average == "weighted":  # a row also adds to its class's share
            column += weight * outputs.at_rows((values - mean) * (shares > 0), own)
        elif average == "hand_till":  # and here it adds nothing to its class's weight
            column -= weight * outputs.at_rows(outputs.totals(own, count, column), own)
        return mean[:, 0], np.nan_to_num(column / outputs.at_rows(total, 0))

    def influence(self, sizes: Floats) -> Influence | None:
        if self.placement is None:
            return None
        independent = sizes.shape[-1] == 2 and not {"group", "time"} & set(self.outputs.table.columns)
        correction = class_correction(sizes[0])[:, None] if independent else np.ones(1)

        def of_model(model: int) -> tuple[Floats, Floats]:
            with np.errstate(divide="ignore", invalid="ignore"):
                if self._has_classes:
                    return self._over_classes(model)
                return self._of_class(model, 0, self.outputs.weight, correction)

        values, columns = zip(*self.outputs.per_model(of_model), strict=True)
        return Influence(np.array(values), columns.__getitem__, unbiased=independent and not self._has_classes)

    def weighted(self, model: int, unit: Codes, units: int) -> WeightedMetric | None:
        def tally(cell: Codes, cells: int) -> Any:
            return cell_matrix(cell, cells, unit, units, self.outputs.weight)

        def of_class(place: int) -> WeightedMetric:
            ranks = self._ranks(model, place, 1)
            return _on_steps(ranks, tally, self.on_steps) if self.on_steps else _on_sweep(ranks, tally, self.on_sweep)

        scores = [each.score.number() for each in self._classes(model)] if "k" in self.options.settings else []
        if any(score.min() == -np.inf for score in self.outputs.evaluate(scores)):
            return None  # ranks do not show which rows were not retrieved
        if not self._has_classes:
            return of_class(0)
        if self.options.average == "hand_till":
            return None
        classes = [of_class(place) for place in range(len(self._classes(model)))]
        masses = tally(self._class, len(classes))

        def value(counts: NDArray[Any]) -> Floats:
            values = np.array([each.value(counts) for each in classes])
            shares = np.isfinite(values) * (masses @ counts if self.options.average == "weighted" else 1.0)
            return np.nansum(values * shares, axis=0) / shares.sum(axis=0)

        return WeightedMetric(value, max(each.cells for each in classes))
