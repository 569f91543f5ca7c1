"""What is predicted and how it is measured. Each kind of task is a subclass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Protocol, TypeAlias

import polars as pl

from polareval._core.columns import Column, Typed
from polareval._core.labels import Label, label_text
from polareval._inference import Measured
from polareval._learning import Model
from polareval._measuring import tried
from polareval.errors import InputError
from polareval.metrics import Metric, get

Metrics: TypeAlias = str | Metric | Sequence[str | Metric] | None


PREDICTION_COLUMNS = ("model", "repeat", "fold", "row", "truth", "prediction", "score", "proba", "weight")


class _Default(float):
    """A threshold that the user did not give."""


HALF = _Default(0.5)


@dataclass(frozen=True, eq=False)
class KindMetric(Metric):
    """A metric that only its kind can compute, since it reads more than a truth and a prediction."""

    label: str = field(default="", kw_only=True)

    @classmethod
    def named(cls, name: str, label: str, higher_is_better: bool | None, bounds: tuple[float, float]) -> "KindMetric":
        return cls(name, _by_its_kind, needs="value", higher_is_better=higher_is_better, bounds=bounds, label=label)

    @property
    def title(self) -> str:
        return self.label

    @property
    def has_direction(self) -> bool:
        return self.higher_is_better is not None


def _by_its_kind(truth: pl.Expr, prediction: pl.Expr) -> pl.Expr:
    raise InputError("this metric is no expression. Ask the results that it belongs to, as with summary().")


class Predictions(Protocol):
    """What a kind reads of a record."""

    @property
    def predictions(self) -> pl.LazyFrame: ...
    @property
    def models(self) -> list[str]: ...
    @property
    def groups(self) -> pl.Series | None: ...
    def predictions_of(self, model: str) -> pl.LazyFrame: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """What a kind made of a table of its own. A record is made from it."""

    problem: "Problem"
    predictions: pl.LazyFrame  # with `model` and `row`
    sizes: Mapping[str, int]  # how many units each model has
    rows: int  # of the table
    units: int
    settings: Mapping[str, Any]  # how it was read, as plain data
    by: Sequence[str]
    renamed: Mapping[str, str]
    groups: pl.Series | None = None
    notes: Sequence[str] = ()
    order_by: str | None = None
    beside: Mapping[str, pl.LazyFrame] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """The defaults are those of a kind whose rows have a truth and a prediction.

    Attributes:
        name: What the kind is stored under.
        output: The column of the predictions that holds the scores.
        unit: What a row of the predictions stands for.
        target_title: What a reader calls the column `target`.
        source: Where its estimates come from: `"rows"`, or the name of what its own `measured` reads.
        read_by: The call that takes its table.
        has_truth: Whether a row has a truth, and so a loss and metrics besides the run's.
        sections: Those of its report that not every kind has.
        why_no_probabilities: What the report says in place of thresholds and calibration.
        counted: The metrics that streaming always counts, for the report.
        fit_metric: A metric that is 1 for a perfect model, and its value for one without skill.
    """

    target: str  # the name of the user's column, for messages
    metrics: tuple[Metric, ...] = ()
    weighted: bool = False
    classes: pl.Series | None = None
    positive: Label | None = None
    threshold: float = float(HALF)

    name: ClassVar[str]
    output: ClassVar[str]
    unit: ClassVar[str] = "row"
    target_title: ClassVar[str] = "Target"
    source: ClassVar[str] = "rows"
    read_by: ClassVar[str] = "from_predictions"
    has_truth: ClassVar[bool] = True
    sections: ClassVar[tuple[str, ...]]
    why_no_probabilities: ClassVar[str] = ""
    counted: ClassVar[tuple[str, ...]] = ()
    fit_metric: ClassVar[tuple[str, float]]

    @property
    def fields(self) -> list[str]:
        return [] if self.classes is None else [label_text(label) for label in self.classes]

    @property
    def class_of_row(self) -> pl.Expr | None:
        """The class that a row of the predictions counts for, if there are classes."""
        return None

    @property
    def known_columns(self) -> list[str]:
        """The columns of the predictions that a metric reads besides a model's output."""
        return ["truth", "weight"] if self.weighted else ["truth"]

    @property
    def own_columns(self) -> list[str]:
        """The columns of the predictions that this kind adds, and that are not the user's."""
        return []

    @property
    def row_weight(self) -> pl.Expr:
        return pl.col("weight") if self.weighted else pl.repeat(1.0, pl.len())

    @property
    def settings(self) -> dict[str, Any]:
        """The fields that this kind adds, as they are stored."""
        shared = {each.name for each in fields(Problem)}
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name not in shared}

    def restored(self) -> "Problem":
        """After loading: with the kind's own metrics in place of their stored descriptions."""
        return self

    @property
    def basis(self) -> str:
        """What the estimates are, as the start of a sentence."""
        return "Estimates"

    @property
    def outlook(self) -> str:
        """What the estimates hold for, as the start of a sentence."""
        return f"On new {self.unit}s"

    def measured(self, record: Predictions, metric: Metric, slices: Sequence[pl.Expr], paired: bool) -> Measured:
        """The estimates of a kind with a `source` of its own."""
        raise NotImplementedError

    def details(self, record: Predictions) -> dict[str, pl.DataFrame]:
        """Tables that only this kind has, by name."""
        return {}

    def described(self) -> list[tuple[str, str]]:
        """What a report says of it besides the target, as titles and texts."""
        return []

    def default_metrics(self, *, ranking: bool, labels: bool) -> list[Metric]:
        """`ranking` and `labels` say which kinds of metric the predictions can give."""
        raise NotImplementedError

    def check(self, metric: Metric) -> None:
        """Fail now if the metric would fail after the fits."""

    def from_model(self, model: Model, outputs: pl.DataFrame) -> pl.DataFrame:
        """A fitted model's outputs as the columns of the predictions, checked."""
        raise NotImplementedError

    def from_scores(self, column: Typed, truth: pl.Series) -> list[pl.Expr]:
        """The same columns, from one of scores that were made elsewhere."""
        raise NotImplementedError

    def baseline(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        """The outputs of a model that knows only the truth of these rows as a whole."""
        raise NotImplementedError

    def row_loss(self, *, of_probabilities: bool) -> pl.Expr:
        """The mean loss of one row's predictions."""
        raise NotImplementedError

    def loss_of_rows(self, *, scores_are_probabilities: bool) -> pl.Expr:
        """A bounded or robust loss for each row, which shows whether errors come in runs."""
        return (pl.col("truth") != pl.col("prediction")).cast(pl.Float64)

    def example_truth(self) -> pl.Series:
        """Made-up values to try a user's own metric on."""
        raise NotImplementedError

    def reads(self, metric: Metric) -> str:
        labels = metric.needs == "label" and metric.options.get("threshold") is None
        return "prediction" if labels else self.output

    def measure(self, metric: Metric) -> pl.Expr:
        """The metric on a frame of predictions."""
        return metric("truth", self.reads(metric), positive=self.positive, weight="weight" if self.weighted else None)

    def metric(self, wanted: str | Metric | None) -> Metric:
        """The first metric, one of this problem's by name, or any other that fits it."""
        if wanted is None:
            return self.metrics[0]
        own = next((metric for metric in self.metrics if wanted in (metric, metric.name)), None)
        return self.other_metric(wanted) if own is None else own

    def other_metric(self, wanted: str | Metric, known: pl.DataFrame | None = None) -> Metric:
        """Checked, and with its direction. A user's own is tried on the `known` truth and carried columns."""
        self.check(metric := get(wanted))
        if metric.builtin:
            return metric
        known = self.example_truth().to_frame("truth") if known is None else known
        with metric.explained():
            return tried(metric, self.measure(metric), known, self.classes, self.positive)


def listed(metrics: str | Metric | Sequence[str | Metric]) -> list[str | Metric]:
    if isinstance(metrics, list | tuple) and not metrics:
        raise InputError("metrics is empty. Name at least one, or leave it out for the defaults.")
    return list(metrics) if isinstance(metrics, Sequence) and not isinstance(metrics, str) else [metrics]


def metric_columns(metrics: Metrics) -> list[Column]:
    """The columns that the metrics read besides truth, output and weight."""
    return [] if metrics is None else [column for each in listed(metrics) for column in get(each).columns.values()]
