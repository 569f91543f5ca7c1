"""The built-in metrics by name. `builtin` declares one, and `get` finds it."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from polareval._core.options import suggestion
from polareval._measuring._metric import DECLARED, Declaration, Metric, Needs
from polareval._measuring._names import metric_suggestion, our_name
from polareval._measuring.forms.forms import Form
from polareval.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., pl.Expr])
_AVERAGED = re.compile(r"(\w+?)_(macro|micro|weighted|hand_till)")
BUILTINS: dict[str, Metric] = {}  # those that `get` knows


def builtin(
    needs: Needs,
    bounds: tuple[float, float],
    form: Form,
    *,
    higher_is_better: bool | None = True,
    title: str | None = None,
) -> Callable[[_Function], _Function]:
    """Declare a function as the built-in metric of its name."""

    def declare(function: _Function) -> _Function:
        metric = Metric(function.__name__, function, needs=needs, higher_is_better=higher_is_better, bounds=bounds)
        DECLARED[metric.name] = Declaration(metric, form, title or metric.name.replace("_", " ").capitalize())
        BUILTINS[metric.name] = metric
        return function

    return declare


def with_threshold(metric: "str | Metric", threshold: float | None) -> Metric:
    options: dict[str, Any] = {} if threshold is None else {"threshold": threshold}
    return get(metric, **options)


def get(metric: str | Metric, /, *, name: str | None = None, **options: Any) -> Metric:
    """A `Metric` from a built-in's name, with options and a name of your own.

    Arguments:
        metric: The name of a built-in metric or of scikit-learn's scorer for it, its function
            such as `pe.metrics.recall`, or a `Metric`.
        name: What the metric is called in results. None keeps its name.
        **options: Arguments of the metric's function, such as `beta`, `average` or `positive`. A `threshold` must be a
            number. A built-in's are checked at once, and exclude `weight` and `missing`.

    Returns:
        A metric to pass wherever one is named. Calling it on two columns gives its expression.

    Examples:
        >>> import polareval as pe
        >>> f2 = pe.metrics.get("f_score", beta=2, name="f2")
        >>> f2.name, f2.needs, f2.higher_is_better
        ('f2', 'label', True)
        >>> pl.DataFrame({"ill": [1, 1, 0], "test": [1, 0, 0]}).select(f2("ill", "test")).row(0, named=True)
        {'f2': 0.555...}
    """
    if not isinstance(metric, Metric):
        metric = our_name(metric) if isinstance(metric, str) else metric
        known = getattr(metric, "__name__", metric)
        if isinstance(metric, str) and (averaged := _AVERAGED.fullmatch(metric)) and averaged[1] in BUILTINS:
            return get(averaged[1], name=name or metric, **{"average": averaged[2], **options})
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
