"""What is predicted and how it is measured: the classes, the positive one, the threshold and the metrics."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import polars as pl

from polareval._core.columns import Column, name_of
from polareval._core.labels import Label, classes_of, find_positive, implied_positive, label_text, unknown_positive
from polareval._core.options import is_number
from polareval._learning import Task
from polareval._measuring import OnCounts, tried
from polareval.errors import InputError
from polareval.metrics import Metric, get
from polareval.split import Scheme

Metrics: TypeAlias = str | Metric | Sequence[str | Metric] | None
PREDICTION_COLUMNS = ("model", "repeat", "fold", "row", "truth", "prediction", "score", "proba", "weight")
SUMMARY = ("model", "metric", "estimate", "lower", "upper", "method", "folds", "rows")


class _Default(float):
    """A threshold that the user did not give."""


HALF = _Default(0.5)


@dataclass(frozen=True, eq=False)
class Problem:
    classes: pl.Series | None  # None for regression
    positive: Label | None
    threshold: float
    metrics: tuple[Metric, ...]
    weighted: bool
    target: str  # the name of the user's column, for messages
    of_items: bool = False  # whether each item came with its score, so that there is no truth

    @property
    def output(self) -> str:
        """The column of the predictions that holds the scores."""
        if self.of_items:
            return "score"
        return "prediction" if self.classes is None else "proba" if self.positive is None else "score"

    @property
    def fields(self) -> list[str]:
        return [] if self.classes is None else [label_text(label) for label in self.classes]

    @property
    def _even(self) -> pl.Expr:
        return pl.struct(pl.lit(1 / len(self.fields)).alias(field) for field in self.fields)

    @property
    def known_columns(self) -> list[str]:
        """The columns of the predictions that a metric reads besides a model's output."""
        return ["truth", "weight"] if self.weighted else ["truth"]

    def reads(self, metric: Metric) -> str:
        labels = metric.needs == "label" and metric.options.get("threshold") is None
        return "prediction" if labels else self.output

    def measure(self, metric: Metric) -> pl.Expr:
        """The metric on a frame of predictions."""
        if self.of_items:
            return pl.col("score").mean()
        return metric("truth", self.reads(metric), positive=self.positive, weight="weight" if self.weighted else None)

    def metric(self, wanted: str | Metric | None) -> Metric:
        """The first metric, one of this problem's by name, or any other that fits it."""
        if wanted is None:
            return self.metrics[0]
        for metric in self.metrics:
            if wanted in (metric, metric.name):
                return metric
        if self.of_items:
            raise InputError(
                f"results from scores have no truth, so their one metric is the mean of {self.target!r}. "
                "Leave the metric out, or call from_scores on another column."
            )
        metric = get(wanted)
        self.check(metric)
        return self.directed(metric, None)

    def directed(self, metric: Metric, known: pl.DataFrame | None) -> Metric:
        """A user's own metric after its trial on the `known` truth and carried columns, or else on made-up rows."""
        if metric.builtin:
            return metric
        if known is None:
            known = pl.DataFrame({"truth": pl.int_range(1, 101, eager=True) if self.classes is None else self.classes})
        with metric.explained():
            return tried(metric, self.measure(metric), known, self.classes, self.positive)

    def check(self, metric: Metric) -> None:
        """Fail now if the metric would fail after the fits."""
        if (metric.needs == "value") != (self.classes is None):
            fix = "Pass kind='regression'" if self.classes is not None else "Use rmse, mae, mse or r2"
            raise InputError(f"metric {metric.name!r} does not fit this kind of target. {fix}, or drop the metric.")
        if self.classes is None:
            return
        if (
            self.positive is None
            and len(self.classes) == 2
            and implied_positive(self.classes) is None
            and _needs_positive(metric)
        ):
            raise unknown_positive(self.classes, self.target)
        one_against_rest = self.positive is not None and (self.reads(metric) == "score" or len(self.classes) > 2)
        if one_against_rest and metric.options.get("positive", self.positive) != self.positive:
            raise InputError(f"metric {metric.name!r} names another positive class than {self.positive!r}. Use one.")
        if metric.builtin:
            if "positive" in metric.options:
                find_positive(self.classes, metric.options["positive"], self.target)
            trial = pl.DataFrame({"truth": self.classes, "prediction": self.classes})
            plain = metric.with_columns_as(lambda _: 1)
            try:
                trial.with_columns(score=0.5, proba=self._even, weight=1.0).select(self.measure(plain))
            except InputError as error:
                fix = (
                    f"Give it options with pe.metrics.get({metric.builtin!r}, ...), or in a spec {{ name = ..., ... }}."
                )
                raise InputError(f"metric {metric.name!r} does not fit this target: {error} {fix}") from None


def mixes_classes(truth: pl.Series, folds: pl.Series) -> bool:
    """Whether some fold tests two classes. A null fold is never tested."""
    tested = pl.DataFrame({"truth": truth, "fold": folds}).drop_nulls("fold")
    return bool(tested.select((pl.col("truth") != pl.col("truth").first().over("fold")).any()).item())


def for_folds(
    redefine: Callable[..., Problem], problem: Problem, scheme: Scheme, drawn: pl.DataFrame, truth: pl.Series
) -> Problem:
    """The problem without the ranking metrics that these folds cannot give. It refuses one that the user named."""
    if problem.classes is None or "fold" not in drawn:
        return problem
    mixed = mixes_classes(
        truth, drawn["fold"].replace(-1, None) if scheme.design(drawn) == "time_ordered" else drawn["fold"]
    )
    if mixed and scheme.design(drawn) != "leave_one_out":
        return problem
    problem = redefine(ranking=False)
    if not mixed and (metric := next(filter(may_rank, problem.metrics), None)):
        raise unrankable(metric)
    return problem


def may_rank(metric: Metric) -> bool:
    return metric.form.ranks or (metric.needs == "score" and not metric.builtin)


def unrankable(metric: Metric) -> InputError:
    return InputError(
        f"metric {metric.name!r} ranks rows against each other, but no fold tests two classes, as under leave-one-out. "
        "Rows that different fits scored cannot be ranked: leaving a row out moves the model away from its class. "
        "Use a split with larger folds, such as KFold(5), or a metric of labels or probabilities."
    )


def listed(metrics: str | Metric | Sequence[str | Metric]) -> list[str | Metric]:
    if isinstance(metrics, list | tuple) and not metrics:
        raise InputError("metrics is empty. Name at least one, or leave it out for the defaults.")
    return list(metrics) if isinstance(metrics, Sequence) and not isinstance(metrics, str) else [metrics]


def metric_columns(metrics: Metrics) -> list[Column]:
    """The columns that the metrics read besides truth, output and weight."""
    return [] if metrics is None else [column for each in listed(metrics) for column in get(each).columns.values()]


def _needs_positive(metric: Metric) -> bool:
    if {"positive", "average"} & set(metric.options):
        return False
    if isinstance(form := metric.form, OnCounts):
        return form.any_classes is None
    return bool(metric.builtin) or metric.needs != "label"


def _defaults(
    classes: pl.Series | None, target: str, positive: Label | None, ranking: bool, labels: bool
) -> list[Metric]:
    if classes is None:
        return [get("rmse"), get("mae"), get("r2")]
    if positive is None and len(classes) == 2 and implied_positive(classes) is None:
        raise unknown_positive(classes, target)
    on_labels = [get("balanced_accuracy"), get("accuracy")] if labels else []
    if positive is None:
        return [
            *on_labels,
            get("f_score", average="macro", name="f_score_macro"),
            *([get("roc_auc")] if ranking else []),
        ]
    on_scores = [get("roc_auc"), get("average_precision")] if ranking else []
    return [*on_scores, *on_labels, get("f_score")] if labels else on_scores


def define(
    truth: pl.Series,
    task: Task,
    metrics: Metrics,
    threshold: float,
    *,
    many: bool = False,
    ranking: bool = True,
    labels: bool = True,
    known: pl.DataFrame | None = None,
) -> Problem:
    """The problem that `truth` poses. `ranking` and `labels` say which kinds of metric may be among the defaults,
    and `many` that there are more classes than 0 and 1 even if truth shows no others. A user's own metric is tried
    on `known`, the truth and the carried columns.
    """
    if not is_number(threshold):
        raise InputError(f"threshold={threshold!r} cannot be used. Pass a number.")
    target = name_of(task.target)
    classes = positive = None
    if task.kind == "classification":
        classes = classes_of(truth, target)
        positive = implied_positive(classes) if task.positive is None else find_positive(classes, task.positive, target)
        positive = None if many and task.positive is None else positive
        if len(classes) < 2:
            raise InputError(f"target column {target!r} holds only {classes[0]!r}. It needs at least two classes.")
    if metrics is None:
        chosen = _defaults(classes, target, positive, ranking, labels)
    else:
        chosen = [get(metric) for metric in listed(metrics)]
    name, count = Counter(metric.name for metric in chosen).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"two metrics are named {name!r}. Rename one: pe.metrics.get(..., name=...), or alias in a spec."
        )
    problem = Problem(classes, positive, float(threshold), (), task.weight is not None, target)
    for metric in chosen:
        problem.check(metric)
    chosen = [problem.directed(metric, truth.to_frame("truth") if known is None else known) for metric in chosen]
    if positive is None and threshold != HALF:
        raise InputError(f"threshold={threshold!r} needs a positive class. Pass positive=, or leave the threshold out.")
    return replace(problem, metrics=tuple(chosen))
