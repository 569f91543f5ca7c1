"""Metrics that are formulas on sums over the rows. A row's influence is its terms times the formula's slopes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from polareval._core.arrays import Codes, Floats, Mask
from polareval._core.guards import Check
from polareval._measuring.forms.statistic import Influence, Outputs, Statistic, WeightedMetric, cell_matrix

UNSEEN_ROWS = 1.959963984540054**2  # of a kind that never occurred, as many as Wilson's 95% interval allows for
_STEP = 1e-5  # of a total, for its slope


def inputs(count: int) -> list[pl.Expr]:
    """The columns that a formula on that many totals reads."""
    return [pl.col(str(n)) for n in range(count)]


def _applied(formulas: Sequence[pl.Expr], totals: Floats) -> Floats:
    table = pl.LazyFrame({str(n): column for n, column in enumerate(np.ascontiguousarray(totals.T, float))})
    query = table.select(formula.cast(pl.Float64).alias(str(n)) for n, formula in enumerate(formulas))
    return query.collect(engine="in-memory").to_numpy()


@np.errstate(divide="ignore", invalid="ignore")
def _with_slopes(formulas: Sequence[pl.Expr], totals: Floats, jumps: Floats) -> tuple[Floats, Floats]:
    """The formulas' values and central differences. A total of 0 rises by its `jumps` instead."""
    count, size = totals.shape
    down = _STEP * abs(totals)
    up, each = np.where(totals == 0, jumps, down), np.eye(size)
    moved = [totals[:, None], totals[:, None] + up[:, None] * each, totals[:, None] - down[:, None] * each]
    values = _applied(formulas, np.concatenate(moved, axis=1).reshape(-1, size)).reshape(count, 2 * size + 1, -1)
    slopes = (values[:, 1 : size + 1] - values[:, size + 1 :]) / (up + down)[..., None]
    return values[:, 0], np.nan_to_num(slopes, posinf=0, neginf=0)


@dataclass(frozen=True, eq=False)
class Formula:
    """How a metric follows from its totals.

    Attributes:
        value: An expression on the `inputs`: the totals themselves or, with `per_class`, those terms' sums.
        strata: For each total that counts rows, the set that they are in; -1 for none.
        per_class: Terms of a class's `tp`, `fn` and `fp`. The totals then hold each of the three for all the classes.
        right: Which totals count the rows that are right, if the metric is a share of the same rows for every model.
        allows_unseen: Whether an empty total could well have had a few rows of its set.
        of_means: Whether the first total is the weight of all rows, and the value depends on the means alone.
        counting: How many of the totals, from the first, hold each row exactly once.
        smooth: False if the formula has a kink where it matters, so that its slopes say little.
    """

    value: pl.Expr
    strata: Codes
    counting: int
    per_class: Sequence[pl.Expr] = ()
    right: Mask | None = None
    allows_unseen: bool = False
    of_means: bool = False
    smooth: bool = True

    @property
    def sets(self) -> int:
        return int(self.strata.max()) + 1

    def _by_class(self, totals: Floats) -> Floats:
        return totals.reshape(len(totals), 3, -1).transpose(0, 2, 1).reshape(-1, 3)

    def values(self, totals: Floats) -> Floats:
        """One for each row of totals."""
        if self.per_class:
            terms = _applied(self.per_class, self._by_class(totals))
            totals = terms.reshape(len(totals), -1, len(self.per_class)).sum(axis=1)
        return _applied([self.value], totals)[:, 0]

    def _slopes(self, totals: Floats, jumps: Floats) -> tuple[Floats, Floats]:
        if not self.per_class:
            values, slopes = _with_slopes([self.value], totals, jumps)
            return values[:, 0], slopes[..., 0]
        terms, inner = _with_slopes(self.per_class, self._by_class(totals), self._by_class(jumps))
        sums = terms.reshape(len(totals), -1, len(self.per_class)).sum(axis=1)
        values, outer = _with_slopes([self.value], sums, _STEP * totals.sum(axis=1, keepdims=True))
        inner = inner.reshape(len(totals), -1, 3, len(self.per_class))
        return values[:, 0], np.einsum("gcte,ge->gtc", inner, outer[..., 0]).reshape(totals.shape)

    @np.errstate(divide="ignore", invalid="ignore")
    def linearised(self, totals: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats | None]:
        """The values, the slope for each total, and `Influence.unseen`. The arguments are per model and part."""
        shape, jumps = totals.shape[:-1], np.zeros(totals.shape)
        if self.allows_unseen:
            members = self.strata[:, None] == np.arange(self.sets)
            jumps = np.nan_to_num(UNSEEN_ROWS * (totals @ members) / sizes) @ members.T * (totals == 0)
        values, slopes = self._slopes(*(each.reshape(-1, totals.shape[-1]) for each in (totals, jumps)))
        slopes = slopes.reshape(totals.shape)
        if self.of_means:  # this way a term that never varies has no influence, to the last digit
            slopes[..., 0] = np.nan_to_num(-(slopes * totals)[..., 1:].sum(axis=-1) / totals[..., 0])
        unseen = np.array([(side * slopes * jumps).max(axis=-1).clip(0) for side in (-1, 1)])
        return values.reshape(shape), slopes, unseen if self.allows_unseen else None


@dataclass(frozen=True, eq=False)
class Term:
    """A row adds its weight times `amount` to the total at `place`."""

    place: pl.Expr | int
    amount: pl.Expr | None = None


Entries = list[tuple[Codes | int, Floats | None]]  # terms as arrays, with the weights in the amounts


@dataclass(frozen=True, eq=False)
class Terms:
    """Each model's terms, of which the first counts the rows, and the checks that the rows must pass."""

    size: int
    of_models: Sequence[Sequence[Term]]
    checks: Sequence[Check]

    def entries(self, outputs: Outputs) -> list[Entries]:
        parts = [part for terms in self.of_models for term in terms for part in (term.place, term.amount)]
        columns = iter(outputs.evaluate([part for part in parts if isinstance(part, pl.Expr)], self.checks))

        def arrays(term: Term) -> tuple[Codes | int, Floats | None]:
            place = term.place if isinstance(term.place, int) else next(columns).to_numpy()
            if term.amount is None:
                return place, outputs.weight
            amount = next(columns).cast(pl.Float64).to_numpy()
            return place, amount if outputs.weight is None else amount * outputs.weight

        return [[arrays(term) for term in terms] for terms in self.of_models]


def right_rows(formula: Formula, entries: Sequence[Entries]) -> Mask:
    """`Statistic.outcomes`, from each model's entries."""
    assert formula.right is not None
    if formula.of_means:
        return np.array([np.asarray(own[1][1]) != 0 for own in entries])
    return np.array([formula.right.take(own[0][0]) for own in entries])


@dataclass(frozen=True, eq=False)
class SumStatistic(Statistic):
    name: str
    terms: Terms
    formula: Formula

    @cached_property
    def _entries(self) -> list[Entries]:
        return self.outputs.once(self.name, lambda: self.terms.entries(self.outputs))

    def _totals(self) -> Floats:
        size, totals = self.terms.size, self.outputs.totals
        return np.array([sum(totals(place, size, amount) for place, amount in own) for own in self._entries])

    def strata(self) -> tuple[list[Codes | int], int]:
        formula = self.formula
        if not formula.strata[: formula.counting].any():
            return [0], 1
        sets = np.where(formula.strata < 0, formula.sets, formula.strata).astype(np.min_scalar_type(formula.sets))
        by_truth = bool(formula.per_class) or (sets[0] == sets[2] and sets[1] == sets[3])
        return [sets.take(own[0][0]) for own in self._entries[: 1 if by_truth else None]], formula.sets

    def outcomes(self) -> Mask | None:
        return None if self.formula.right is None else right_rows(self.formula, self._entries)

    def influence(self, sizes: Floats) -> Influence | None:
        if not self.formula.smooth:
            return None
        totals = self.outputs.once((self.name, "totals"), self._totals)
        values, slopes, unseen = self.formula.linearised(totals, sizes)

        def column(model: int) -> Floats:
            each = ((self.outputs.at_rows(slopes[model], place), amount) for place, amount in self._entries[model])
            first, *others = (slope if amount is None else slope * amount for slope, amount in each)
            return sum(others, first)

        return Influence(values, column, unseen)

    def weighted(self, model: int, unit: Codes, units: int) -> WeightedMetric:
        matrix = sum(
            cell_matrix(np.broadcast_to(place, unit.shape), self.terms.size, unit, units, amount)
            for place, amount in self._entries[model]
        )
        return WeightedMetric(lambda counts: self.formula.values((matrix @ counts).T), self.terms.size)
