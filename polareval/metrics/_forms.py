"""The forms that a metric's formula can take. Resampling, threshold search and the choice of test read these.

A formula also gets the metric's settings: its function's own keyword arguments, such as `beta`, unless they are None.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from polareval._core.columns import ratio
from polareval._core.labels import Label
from polareval._core.rows import Rows
from polareval.metrics import _classes
from polareval.metrics._counts import NAMES, Counts
from polareval.metrics._predictions import comparable, predicted_positive
from polareval.metrics._scores import ClassScore
from polareval.metrics._sweep import Tuned, on_sides, on_sweep

Trials = Literal["rows", "classes", "positives", "negatives", "predicted_positives", "predicted_negatives", "not_tn"]


@dataclass(frozen=True, kw_only=True)
class Form:
    """The general form: nothing is known of the metric but its expression, which is run on every resample.

    Attributes:
        trials: The rows of which the metric is a share, for Wilson's interval. `"classes"` is each class apart.
        equals: The statistic with a test of its own that the metric is, when it has no settings.
        per_row: The settings that may be columns, each with the count whose rows it applies to. The formula gets the
            column's mean over those rows.
    """

    trials: Trials | None = None
    equals: Literal["auc", "share_right", "share_wrong"] | None = None
    per_row: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class OnCounts(Form):
    """A `formula(counts)` on the four confusion counts.

    A metric that treats all classes alike, and so needs no positive one, also has `any_classes(rows, truth,
    prediction, dtype)`.
    """

    formula: Callable[..., pl.Expr]
    any_classes: Callable[..., pl.Expr] | None = None

    def labels(
        self, rows: Rows, positive: Label | None, cut: pl.Expr | None, average: str | None
    ) -> tuple[pl.Expr, pl.Expr, pl.DataType]:
        """Truth, prediction and their type, which is Boolean where a class is singled out."""
        if positive is None and cut is None and (average or self.any_classes):
            return comparable(rows)
        return rows.is_positive("truth", positive), predicted_positive(rows, positive, cut), pl.Boolean()

    def value(
        self, rows: Rows, positive: Label | None, cut: pl.Expr | None, average: str | None, **settings: Any
    ) -> pl.Expr:
        actual, predicted, dtype = self.labels(rows, positive, cut, average)
        if average:
            table = _classes.class_table(rows, actual, predicted, dtype)
            return _classes.averaged(table, lambda counts: self.formula(counts, **settings), average)
        if self.any_classes and dtype != pl.Boolean:
            return self.any_classes(rows, actual, predicted, dtype, **settings)
        # These are not bound as struct fields, which would keep a group-by from streaming.
        cells = dict(zip(NAMES, cells_of(actual, predicted), strict=True))
        for name, cell in self.per_row.items():
            if name in rows.columns:
                total = rows.total(pl.when(cells[cell]).then(rows.amount(rows[name])))
                settings[name] = mean_amount(total, rows.count(cells[cell]))
        return self.formula(Counts(*map(rows.count, cells.values())), **settings)


def mean_amount(total: pl.Expr, count: pl.Expr) -> pl.Expr:
    return ratio(total, count).fill_null(0.0)


def cells_of(actual: pl.Expr, predicted: pl.Expr) -> list[pl.Expr]:
    """Whether a row counts toward `tp`, `fp`, `fn` and `tn`."""
    return [actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted]


@dataclass(frozen=True)
class OnThresholds(Form):
    """A `formula(sweep)` that reduces the counts per threshold to one number.

    `tuned` is a faster route to the same number, taken when there are no settings. With `per_class`, a struct of
    scores and no positive class give the mean over each class against the rest.
    """

    formula: Callable[..., pl.Expr]
    tuned: Tuned | None = None
    per_class: bool = False

    def value(self, rows: Rows, ranked: ClassScore, weight: pl.Expr | None, **settings: Any) -> pl.Expr:
        if self.tuned and not settings:
            return on_sides(self.tuned.expression, rows, ranked, weight)
        return on_sweep(lambda sweep: self.formula(sweep, **settings), rows, ranked, weight)


def _itself(mean: pl.Expr) -> pl.Expr:
    return mean


@dataclass(frozen=True)
class OnMeans(Form):
    """A `formula(*means)` on the weighted means of `terms(rows)`, which are numbers per row.

    The settings go to `terms`, and so does `positive` if the metric takes it.
    """

    terms: Callable[..., Sequence[pl.Expr]]
    formula: Callable[..., pl.Expr] = _itself

    def value(self, rows: Rows, **settings: Any) -> pl.Expr:
        terms = self.terms(rows, **settings)
        return self.formula(*(ratio(rows.total(term.cast(pl.Float64)), rows.count()) for term in terms))


@dataclass(frozen=True)
class OnVariance(Form):
    """1 less the mean of `loss(rows)` over the variance of truth. Means of powers would lose that variance's digits."""

    loss: Callable[[Rows], pl.Expr]
