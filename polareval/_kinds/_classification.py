"""What the kinds with classes share."""

from dataclasses import dataclass, field

import polars as pl

from polareval._core.labels import find_positive, label_text
from polareval._core.options import listing
from polareval._kinds._problem import Problem
from polareval._learning import Classes, Model
from polareval._measuring import OnCounts
from polareval.errors import InputError
from polareval.metrics import Metric, get


def needs_positive(metric: Metric) -> bool:
    if {"positive", "average"} & set(metric.options):
        return False
    if isinstance(form := metric.form, OnCounts):
        return form.any_classes is None
    return bool(metric.builtin) or metric.needs != "label"


def _clipped(share: pl.Series) -> pl.Series:
    """Rounding can take a probability a step past 0 or 1."""
    low, high = share.min(), share.max()
    return share.clip(0, 1) if len(share) and (low < 0 or high > 1) else share  # type: ignore[operator]


@dataclass(frozen=True, eq=False, kw_only=True)
class Classification(Problem):
    classes: pl.Series = field()

    fit_metric = "roc_auc", 0.5

    def described(self) -> list[tuple[str, str]]:
        return [("Classes", listing(self.classes, 20))]

    def example_truth(self) -> pl.Series:
        return self.classes

    def check(self, metric: Metric) -> None:
        if metric.needs == "value":
            raise InputError(
                f"metric {metric.name!r} does not fit this kind of target. Pass kind='regression', or drop the metric."
            )
        if not metric.builtin:
            return
        if "positive" in metric.options:
            find_positive(self.classes, metric.options["positive"], self.target)
        # A few classes show as much as all, unless an option names or counts them.
        classes = (
            self.classes
            if self.positive is not None or {"positive", "k"} & set(metric.options)
            else self.classes.head(10)
        )
        even = pl.struct(pl.lit(1 / len(classes)).alias(label_text(label)) for label in classes)
        trial = pl.DataFrame({"truth": classes, "prediction": classes})
        try:
            trial.with_columns(score=0.5, proba=even, weight=1.0).select(
                self.measure(metric.with_columns_as(lambda _: 1))
            )
        except InputError as error:
            fix = f"Give it options with pe.metrics.get({metric.builtin!r}, ...), or in a spec {{ name = ..., ... }}."
            raise InputError(f"metric {metric.name!r} does not fit this target: {error} {fix}") from None

    def shares_of(self, model: Model, outputs: pl.DataFrame) -> list[pl.Series]:
        """Each class's share in a model's outputs."""
        has_probabilities = getattr(model, "has_probabilities", True)
        wanting = [metric.name for metric in self.metrics if metric.needs == "probability"]
        if wanting and not ("proba" in outputs and has_probabilities):
            raise InputError(
                f"the model gives no probabilities, which metric {wanting[0]!r} needs. "
                'Wrap its learner in pe.tune.Calibrated (calibrate = "sigmoid" in a spec), or drop that metric.'
            )
        shares = Classes(self.classes, self.positive).shares(outputs)
        return [_clipped(share) for share in shares] if has_probabilities else shares

    def class_shares(self, rows: pl.DataFrame) -> list[float]:
        weight = self.row_weight
        totals = dict(rows.select("truth", weight=weight / weight.sum()).group_by("truth").sum().rows())
        return [totals.get(label, 0.0) for label in self.classes]

    def from_labels(self, labels: pl.Expr) -> list[pl.Expr]:
        """The columns of the predictions, from predicted labels that were made elsewhere."""
        raise NotImplementedError

    def row_loss(self, *, of_probabilities: bool) -> pl.Expr:
        metric = get("log_loss" if of_probabilities else "error_rate")
        return metric("truth", self.reads(metric), positive=self.positive)
