"""The forms that a metric's formula can take. A form gives the metric's expression, and all that inference needs.

A formula also gets the metric's settings: its function's own keyword arguments, such as `beta`, unless they are None.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl

from polareval._core.columns import ratio, within
from polareval._core.labels import Label
from polareval._core.rows import Rows
from polareval._measuring._predictions import comparable, predicted_positive
from polareval._measuring._scores import ClassScore
from polareval._measuring.forms import per_class as _classes
from polareval._measuring.forms.confusion import NAMES, Counts
from polareval._measuring.forms.per_class import OverClasses
from polareval._measuring.forms.placements import Placement
from polareval._measuring.forms.ranked import RankStatistic
from polareval._measuring.forms.statistic import PART, Options, Outputs, Statistic
from polareval._measuring.forms.sums import Formula, SumStatistic, Term, Terms, inputs
from polareval._measuring.forms.sweep import FastFormula, on_sides, on_sweep

Trials = Literal["rows", "classes", "positives", "negatives", "predicted_positives", "predicted_negatives", "not_tn"]
_STRATA: dict[Trials, tuple[int, int, int, int]] = {  # the set that each of tp, fp, fn and tn lies in
    "rows": (0, 0, 0, 0),
    "classes": (1, 0, 1, 0),
    "positives": (0, -1, 0, -1),
    "negatives": (-1, 0, -1, 0),
    "predicted_positives": (0, 0, -1, -1),
    "predicted_negatives": (-1, -1, 0, 0),
    "not_tn": (0, 0, 0, -1),
}


@dataclass(frozen=True, kw_only=True)
class Form:
    """The general form: nothing is known of the metric but its expression, which is run on every resample.

    Attributes:
        trials: The rows of which the metric is a share, for Wilson's interval. `"classes"` is each class apart.
        per_row: The settings that may be columns, each with the count whose rows it applies to. The formula gets the
            column's mean over those rows.
    """

    trials: Trials | None = None
    per_row: Mapping[str, str] = field(default_factory=dict)

    ranks: ClassVar[bool] = False  # whether the metric depends on the order of the rows by score alone

    def sums_name(self, options: Options) -> str | None:
        """What its totals are kept under, if the metric is a formula on sums. Metrics of one name share them."""
        return None

    def terms(self, outputs: Outputs, options: Options) -> Terms:
        """What each row adds to those totals. The terms also fit other rows like these."""
        raise NotImplementedError

    def on_totals(self, options: Options, size: int) -> Formula:
        """The formula, on `size` totals."""
        raise NotImplementedError

    def placement(self, options: Options) -> tuple[Placement, tuple[float, float]] | None:
        """If the metric ranks the rows and has an influence: its placement, and a scale and an offset for that."""
        return None

    def statistic(self, outputs: Outputs, options: Options) -> Statistic:
        if (name := self.sums_name(options)) is None:
            return Statistic(outputs, options)
        terms = outputs.once((name, "terms"), lambda: self.terms(outputs, options))
        return SumStatistic(outputs, options, name, terms, self.on_totals(options, terms.size))


@dataclass(frozen=True)
class OnCounts(Form):
    """A `formula(counts)` on the four confusion counts.

    A metric that treats all classes alike, and so needs no positive one, also has `any_classes(rows, truth,
    prediction, dtype)`, and the same as `over_classes` for its influence.
    """

    formula: Callable[..., pl.Expr]
    any_classes: Callable[..., pl.Expr] | None = None
    over_classes: OverClasses | None = None

    def _keeps_classes(self, positive: Label | None, threshold: object, average: str | None) -> bool:
        return positive is None and threshold is None and bool(average or self.any_classes)

    def labels(
        self, rows: Rows, positive: Label | None, cut: pl.Expr | None, average: str | None
    ) -> tuple[pl.Expr, pl.Expr, pl.DataType]:
        """Truth, prediction and their type, which is Boolean where a class is singled out."""
        if self._keeps_classes(positive, cut, average):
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

    def _by_class(self, options: Options) -> bool:
        return bool(options.average) or self._keeps_classes(options.positive, options.threshold, None)

    def sums_name(self, options: Options) -> str | None:
        name = f"{options.positive!r} at {options.threshold}"
        if not self._by_class(options):
            return f"cells of {name}" + "".join(f", {options.settings[each]} as {each}" for each in options.amounts)
        return f"classes of {name}" if options.average or (self.over_classes and not options.settings) else None

    def terms(self, outputs: Outputs, options: Options) -> Terms:
        """A row counts in its cell of `tp, fp, fn, tn`; or in its class's `tp` or `fn`, and another class's `fp`."""
        cut = None if options.threshold is None else pl.lit(options.threshold, pl.Float64)
        rows = [outputs.rows(model, "prediction") for model in range(outputs.models)]
        pairs = [self.labels(own, options.positive, cut, options.average)[:2] for own in rows]
        checks = [check for own in rows for check in own.checks]
        if not self._by_class(options):
            terms = []
            for actual, predicted in pairs:
                cells = dict(zip(NAMES, cells_of(actual, predicted), strict=True))
                amounts = (cells[self.per_row[name]] * pl.col(name).cast(pl.Float64) for name in options.amounts)
                count = Term((~actual).cast(pl.UInt8) + 2 * (~predicted).cast(pl.UInt8))
                terms.append([count, *(Term(place, amount) for place, amount in enumerate(amounts, len(NAMES)))])
            return Terms(len(NAMES) + len(options.amounts), terms, checks)
        every = pl.concat([pairs[0][0].unique(), *(predicted.unique() for _, predicted in pairs)]).unique().sort()
        [labels] = outputs.evaluate([every])
        size, terms = len(labels), []
        for actual, predicted in pairs:
            own, other = (pl.lit(labels).search_sorted(side).cast(pl.Int32) for side in (actual, predicted))
            terms.append([Term(own + size * (actual != predicted)), Term(other + 2 * size, actual != predicted)])
        return Terms(3 * size, terms, checks)

    def on_totals(self, options: Options, size: int) -> Formula:
        trials = self.trials or "rows"
        if not self._by_class(options):
            counts, settings = dict(zip([*NAMES, *options.amounts], inputs(size), strict=False)), dict(options.settings)
            settings |= {each: mean_amount(counts[each], counts[self.per_row[each]]) for each in options.amounts}
            strata = np.array([*_STRATA[trials], *[-1] * len(options.amounts)])
            right = (strata == 0) & np.isin(np.arange(len(strata)), (0, 3))
            return Formula(
                self.formula(Counts(*inputs(4)), **settings),
                strata,
                len(NAMES),
                right=right if self.trials in ("rows", "positives", "negatives") else None,
                allows_unseen=trials == "classes",
            )
        over = self.over_classes
        if options.average:
            over = _classes.mean_of(lambda counts: self.formula(counts, **options.settings), options.average)
        assert over is not None
        tp, fn, fp = inputs(3)
        per_class = over.terms(Counts(tp, fp, fn, pl.lit(None)))
        is_share = options.average == "micro" or (trials == "rows" and not options.average)
        total, own = np.divmod(np.arange(size), size // 3)
        return Formula(
            over.formula(*inputs(len(per_class))),
            np.where(total == 2, -1, 0 if is_share else own),
            size // 3 * 2,
            per_class,
            right=total == 0 if is_share else None,
            allows_unseen=not is_share,
        )


def mean_amount(total: pl.Expr, count: pl.Expr) -> pl.Expr:
    return ratio(total, count).fill_null(0.0)


def cells_of(actual: pl.Expr, predicted: pl.Expr) -> list[pl.Expr]:
    """Whether a row counts toward `tp`, `fp`, `fn` and `tn`."""
    return [actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted]


@dataclass(frozen=True)
class OnThresholds(Form):
    """A `formula(sweep)` that reduces the counts per threshold to one number.

    Two more apply when there are no settings: `tuned`, a faster route to the same number, and `influence`, whose value
    `stretch` scales and shifts. With `per_class`, a struct of scores and no positive class give the mean over each
    class against the rest.
    """

    formula: Callable[..., pl.Expr]
    tuned: FastFormula | None = None
    influence: Placement | None = None
    stretch: tuple[float, float] = (1, 0)
    per_class: bool = False
    ranks: ClassVar[bool] = True

    def value(self, rows: Rows, ranked: ClassScore, weight: pl.Expr | None, **settings: Any) -> pl.Expr:
        if self.tuned and not settings:
            return on_sides(self.tuned.expression, rows, ranked, weight)
        return on_sweep(lambda sweep: self.formula(sweep, **settings), rows, ranked, weight)

    def placement(self, options: Options) -> tuple[Placement, tuple[float, float]] | None:
        return (self.influence, self.stretch) if self.influence and not options.settings else None

    def statistic(self, outputs: Outputs, options: Options) -> Statistic:
        return RankStatistic(
            outputs,
            options,
            on_sweep=lambda sweep: self.formula(sweep, **options.settings),
            on_steps=self.tuned.resampled if self.tuned and not options.settings else None,
            placement=None if options.settings else self.influence,
            stretch=self.stretch,
            per_class=self.per_class,
            of_positives=self.trials == "positives",
        )


def _itself(mean: pl.Expr) -> pl.Expr:
    return mean


@dataclass(frozen=True)
class OnMeans(Form):
    """A `formula(*means)` on the weighted means of `of_row(rows)`, which are numbers per row.

    The settings go to `of_row`, and so does `positive` if the metric takes it. With `binary` there is one, 0 or 1.
    `smooth` is that of `Formula`.
    """

    of_row: Callable[..., Sequence[pl.Expr]]
    formula: Callable[..., pl.Expr] = _itself
    binary: bool = False
    smooth: bool = True

    def value(self, rows: Rows, **settings: Any) -> pl.Expr:
        terms = self.of_row(rows, **settings)
        return self.formula(*(ratio(rows.total(term.cast(pl.Float64)), rows.count()) for term in terms))

    def sums_name(self, options: Options) -> str:
        return f"{options.name} {dict(options.settings)} of {options.positive!r}"

    def terms(self, outputs: Outputs, options: Options) -> Terms:
        rows = [outputs.rows(model, options.role) for model in range(outputs.models)]
        positive = {} if options.positive is None else {"positive": options.positive}
        return _of_means(rows, [self.of_row(own, **options.settings, **positive) for own in rows])

    def on_totals(self, options: Options, size: int) -> Formula:
        mass, *totals = inputs(size)
        return Formula(
            self.formula(*(total / mass for total in totals)),
            np.array([0, *[-1] * len(totals)]),
            1,
            right=np.arange(size) == 1 if self.binary else None,
            of_means=True,
            smooth=self.smooth,
        )


def _of_means(rows: Sequence[Rows], numbers: Sequence[Sequence[pl.Expr]]) -> Terms:
    terms = [[Term(0), *(Term(place, number) for place, number in enumerate(own, 1))] for own in numbers]
    return Terms(len(terms[0]), terms, [check for own in rows for check in own.checks])


@dataclass(frozen=True)
class OnVariance(Form):
    """1 less the mean of `loss(rows)` over the variance of truth."""

    loss: Callable[[Rows], pl.Expr]

    def sums_name(self, options: Options) -> str:
        return options.name

    def terms(self, outputs: Outputs, options: Options) -> Terms:
        """Truth is measured from its value nearest to the part's mean, since powers about 0 would lose digits."""
        rows = [outputs.rows(model, "prediction") for model in range(outputs.models)]
        truth, keys = rows[0]["truth"].float(), [PART] if outputs.parts > 1 else []
        mean = truth.mean() if outputs.weight is None else truth.dot("weight") / pl.col("weight").sum()
        [nearest] = outputs.evaluate([within(truth.get((truth - mean).abs().arg_min().fill_null(0)), keys)])
        centre = pl.lit(nearest[0], pl.Float64)
        if outputs.part is not None:
            centre = pl.lit(pl.zeros(outputs.parts, eager=True).scatter(outputs.part, nearest)).gather(pl.col(PART))
        return _of_means(rows, [[self.loss(own), truth - centre, (truth - centre) ** 2] for own in rows])

    def on_totals(self, options: Options, size: int) -> Formula:
        mass, loss, total, squares = inputs(4)
        spread = squares - total * (total / mass)
        # A resample without a heavy outlier lies so far from the centre that the subtraction leaves it too few digits.
        value = pl.when(spread > 1e-7 * squares).then(1 - loss / spread)
        return Formula(value, np.array([0, -1, -1, -1]), 1, of_means=True)
