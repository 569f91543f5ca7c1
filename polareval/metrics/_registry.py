"""`Metric`: a metric with what selection and charts must know of it. `get` makes one from a built-in."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

import polars as pl

from polareval._core.columns import Column, bind, col
from polareval._core.guards import Check, guarded
from polareval._core.labels import Label
from polareval._core.options import check_choice, suggestion
from polareval.errors import InputError
from polareval.metrics import _labels, _probability, _ranking, _regression
from polareval.metrics._names import metric_suggestion

Needs = Literal["label", "score", "probability", "value"]
_SECOND = {"label": "predicted label", "score": "score", "probability": "probability", "value": "predicted value"}


@dataclass(frozen=True)
class Metric:
    """A named function from columns to an expression that reduces to one number.

    `function(truth, prediction)` receives two expressions, and `positive=` and `weight=` if it has those parameters.
    `needs` says what the second is: predicted labels, scores, probabilities or predicted values. Intervals are cut off
    at `bounds`. `options` are further keyword arguments for the function.
    """

    name: str
    function: Callable[..., pl.Expr]
    _: KW_ONLY
    needs: Needs
    higher_is_better: bool = True
    bounds: tuple[float, float] = (-math.inf, math.inf)
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        check_choice("needs", self.needs, ("label", "score", "probability", "value"))
        if not isinstance(self.name, str) or not callable(self.function):
            raise InputError("Metric takes a name and then a function of (truth, prediction) that gives an expression.")

    @property
    def builtin(self) -> str | None:
        """The name of the built-in function that this metric calls, if it calls one."""
        return next((name for name, metric in BUILTINS.items() if metric.function is self.function), None)

    @property
    def _one_value(self) -> Check:
        message = f"metric {self.name!r} gives a value per row. End its expression with an aggregate such as mean()."
        return Check(pl.field("values").list.len() > 1, message)

    def takes(self, option: str) -> bool:
        parameters = inspect.signature(self.function).parameters
        return option in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn an error in computing a user's own metric into one that names the metric and the fix."""
        try:
            yield
        except (pl.exceptions.PolarsError, InputError) as error:
            if self.builtin or f"metric {self.name!r}" in str(error):
                raise
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            fix = f"Correct its function, which gets expressions for the truth and the {_SECOND[self.needs]}."
            if self.needs != "value" and not self.takes("positive"):
                fix += " Labels keep their own type: give it a positive= parameter, and use truth == positive."
            raise InputError(f"metric {self.name!r} cannot be computed: {cause}. {fix}") from error

    def __call__(
        self, truth: Column, prediction: Column, *, positive: Label | None = None, weight: Column | None = None
    ) -> pl.Expr:
        """The metric's expression, as Float64 under the metric's name, with null where it is undefined."""
        options = dict(self.options)
        if positive is not None and self.takes("positive"):
            options.setdefault("positive", positive)
        if weight is not None:
            if not self.takes("weight"):
                raise InputError(
                    f"metric {self.name!r} would ignore the weights. Give its function a weight= argument."
                )
            options["weight"] = col(weight)
        with self.explained():
            value = self.function(col(truth), col(prediction), **options)
        if not isinstance(value, pl.Expr):
            raise InputError(f"metric {self.name!r} returned a {type(value).__name__}. Return a Polars expression.")
        if not self.builtin:
            value = bind(guarded(pl.field("values").list.first(), [self._one_value]), values=value.implode())
        value = value.cast(pl.Float64)
        return (value if self.builtin else value.fill_nan(None)).alias(self.name)


def _family(
    needs: Needs, bounds: tuple[float, float], *functions: Callable[..., pl.Expr], higher: bool = True
) -> dict[str, Metric]:
    return {f.__name__: Metric(f.__name__, f, needs=needs, higher_is_better=higher, bounds=bounds) for f in functions}


BUILTINS = {
    **_family("label", (0, 1), _labels.accuracy, _labels.balanced_accuracy, _labels.g_mean, _labels.f_score),
    **_family("label", (0, 1), _labels.precision, _labels.recall, _labels.specificity),
    **_family("label", (0, 1), _labels.error_rate, _labels.false_positive_rate, higher=False),
    **_family("label", (-1, 1), _labels.mcc, _labels.kappa),
    **_family("label", (0, math.inf), _labels.cost, higher=False),
    **_family("score", (0, 1), _ranking.roc_auc, _ranking.average_precision, _ranking.break_even),
    **_family("score", (0, 1), _ranking.top_k_accuracy),
    **_family("probability", (0, math.inf), _probability.log_loss, higher=False),
    **_family("probability", (0, 2), _probability.brier, higher=False),
    **_family("value", (0, math.inf), _regression.mse, _regression.rmse, _regression.mae, higher=False),
    **_family("value", (-math.inf, 1), _regression.r2),
}


def get(metric: str | Metric, /, *, name: str | None = None, **options: Any) -> Metric:
    """A `Metric` from a built-in's name, with options and a name of your own.

    >>> import polareval as pe
    >>> f2 = pe.metrics.get("f_score", beta=2, name="f2")
    >>> f2.name, f2.needs, f2.higher_is_better
    ('f2', 'label', True)
    """
    if not isinstance(metric, Metric):
        known = getattr(metric, "__name__", metric)
        if (
            not isinstance(known, str)
            or known not in BUILTINS
            or (callable(metric) and metric is not BUILTINS[known].function)
        ):
            raise InputError(
                f"metric {known!r} is not known. {metric_suggestion(known, BUILTINS)} Wrap your own in pe.metrics.Metric."
            )
        metric = BUILTINS[known]
    if not options and name is None:
        return metric
    result = replace(metric, name=name or metric.name, options={**metric.options, **options})
    if isinstance(options.get("threshold"), str | pl.Expr):
        raise InputError("a Metric's threshold must be a number. For a threshold column, use the expression itself.")
    if result.builtin:
        allowed = [p for p in list(inspect.signature(result.function).parameters)[2:] if p not in ("weight", "missing")]
        for option in options:
            if option not in allowed:
                raise InputError(f"metric {result.builtin!r} has no option {option!r}. {suggestion(option, allowed)}")
        result("truth", "prediction")  # a bad value fails now, not after the fits
    return result
