"""What a threshold is chosen by: a metric to make best, and bounds on others, as formulas on a sweep's columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import polars as pl

from polareval._core.labels import Label
from polareval._core.options import is_number
from polareval._measuring import NAMES, OnCounts, formula_of, mean_amount, tried
from polareval.errors import InputError
from polareval.metrics import Metric, get

# From a metric, or its name, to its least and greatest value. A Mapping's type of key cannot be a union of choices.
SubjectTo: TypeAlias = Mapping[Any, Sequence[float | None]]
ROUNDING = 1e-12  # values that differ by less than this share are equal


def threshold_objective(metric: str | Metric) -> tuple[pl.Expr, bool]:
    """A binary label metric as a formula on a sweep's columns, and whether higher is better.

    For an option that is a column, it reads that column's total over its count's rows, under the option's name.
    """
    metric = get(metric)
    if metric.needs != "label" or "average" in metric.options or "threshold" in metric.options:
        raise InputError(
            f"metric {metric.name!r} cannot choose a threshold. "
            "Pass a binary label metric such as 'f_score', 'youden' or 'cost'."
        )
    if isinstance(metric.form, OnCounts):
        means = {name: mean_amount(pl.col(name), pl.col(metric.form.per_row[name])) for name in metric.columns}
        return formula_of(metric, **means), metric.sign > 0
    if not metric.takes("weight"):
        raise InputError(
            f"metric {metric.name!r} is tried on weighted confusion counts. Give its function a weight= argument."
        )
    # Any label metric is a function of four weighted rows, one per cell of the confusion matrix.
    cells = pl.concat_list(
        pl.struct(truth=pl.lit(truth), prediction=pl.lit(prediction), weight=pl.col(name).cast(pl.Float64))
        for name, truth, prediction in (("tp", 1, 1), ("fp", 0, 1), ("fn", 1, 0), ("tn", 0, 0))
    )
    field = pl.element().struct.field
    value = metric(field("truth") == 1, field("prediction") == 1, weight=field("weight"))
    objective = cells.list.eval(value).list.first()
    with metric.explained():
        pl.DataFrame(dict.fromkeys(NAMES, 1)).select(objective)
        labels = pl.Series("truth", [False, True])
        metric = tried(metric, metric("truth", "prediction", weight="weight"), labels.to_frame(), labels, None)
    return objective, metric.sign > 0


@dataclass(frozen=True, eq=False)
class Constraint:
    """A label metric, its `value` on a sweep's columns, and its bounds. An open end is infinite."""

    metric: Metric
    value: pl.Expr
    least: float
    most: float

    @property
    def met(self) -> pl.Expr:
        """The bounds themselves are allowed. An undefined value meets none."""
        slack = ROUNDING * self.value.abs()
        return ((self.value + slack >= self.least) & (self.value - slack <= self.most)).fill_null(False)

    @property
    def room(self) -> pl.Expr | None:
        """Grows as the value moves away from its one bound. None where there are two."""
        if math.isinf(self.most):
            return self.value
        return -self.value if math.isinf(self.least) else None


def _constraint(name: str | Metric, bounds: object) -> Constraint:
    metric = get(name)
    if metric.columns:
        raise InputError(f"metric {metric.name!r} reads a column, so it cannot be a bound. Make it the metric instead.")
    value, _ = threshold_objective(metric)
    given = f"subject_to has {bounds!r} for {metric.name!r}"
    if not isinstance(bounds, tuple | list) or len(bounds) != 2 or not all(b is None or is_number(b) for b in bounds):
        raise InputError(f"{given}. Pass (least, most), with None for an open end: (0.8, None) means at least 0.8.")
    least = -math.inf if bounds[0] is None else float(bounds[0])
    most = math.inf if bounds[1] is None else float(bounds[1])
    if least > most:
        raise InputError(f"{given}, which no value can meet. Put the least value first.")
    if math.isinf(least) and math.isinf(most):
        raise InputError(f"{given}, which sets no bound. Give a least or a greatest value, as in (0.8, None).")
    return Constraint(metric, value, least, most)


def threshold_constraints(subject_to: SubjectTo | None) -> list[Constraint]:
    """The argument `subject_to`, checked. It needs no data, so a learner can call it when it is constructed."""
    if subject_to is None:
        return []
    if not isinstance(subject_to, Mapping):
        raise InputError(
            f"subject_to={subject_to!r} cannot be used. "
            "Pass a mapping from label metrics to (least, most), such as {'recall': (0.8, None)}."
        )
    return [_constraint(name, bounds) for name, bounds in subject_to.items()]


def shared_positive(metrics: Iterable[Metric], positive: Label | None) -> Label | None:
    """The one positive class that the argument and the metrics' own options name."""
    for metric in metrics:
        own = metric.options.get("positive")
        if None not in (own, positive) and own != positive:
            raise InputError(
                f"the metric has positive={own!r}, but the scores are for {positive!r}. Use one positive class."
            )
        positive = own if positive is None else positive
    return positive
