"""Candidates: every combination of some parameter values."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from polareval._core import limits
from polareval._core.labels import plain
from polareval._core.options import check_number, is_whole
from polareval.errors import InputError
from polareval.tune._parameters import with_params

_FEWER = "Use fewer values or larger steps."


def span(start: float, stop: float, step: float) -> list[float]:
    """Values for a grid from `start` to `stop`, inclusive, in exact decimal steps.

    Arguments:
        start: The first value.
        stop: The last value, if a step lands on it. No value lies beyond it.
        step: The distance between values. It is negative for a falling list.

    Returns:
        A list. Whole numbers stay whole, if `start` and `step` are both integers.

    Examples:
        >>> import polareval as pe
        >>> pe.tune.span(0, 0.2, 0.05)
        [0.0, 0.05, 0.1, 0.15, 0.2]
        >>> pe.tune.span(9, 2, -3)
        [9, 6, 3]
    """
    for name, value in (("start", start), ("stop", stop), ("step", step)):
        check_number(name, value, -math.inf)
    first, last, size = (Decimal(str(value)) for value in (start, stop, step))
    if size == 0 or (last - first) / size < 0:
        raise InputError(f"step={step!r} does not lead from {start!r} to {stop!r}. Change its sign or size.")
    count = int((last - first) / size) + 1
    limits.GRID.check(count, f"the span has {count:,} values", _FEWER)
    kind = int if is_whole(start) and is_whole(step) else float
    return [kind(first + i * size) for i in range(count)]


def is_distribution(options: Any) -> bool:
    return hasattr(options, "ppf")


def check_grid(values: Mapping[str, Any]) -> None:
    if not isinstance(values, Mapping) or not values:
        raise InputError("the grid is empty. Map each parameter's name to its values, such as {'max_depth': [3, 5]}.")


def listed(name: str, options: Any) -> Sequence[Any]:
    if is_distribution(options):
        raise InputError(
            f"the grid gives {name!r} a distribution, whose values cannot all be tried. "
            "Say how many settings the search is to draw, as in candidates=20, or list the values."
        )
    if isinstance(options, str | Mapping) or not isinstance(options, Iterable):
        raise InputError(f"the grid gives {name}={options!r}. Pass a list of values: [{options!r}].")
    values = options if isinstance(options, range) else [plain(option) for option in options]
    if not values:
        raise InputError(f"the grid gives no value for {name!r}. List at least one.")
    return values


def combinations(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    check_grid(values)
    lists = {name: listed(name, options) for name, options in values.items()}
    count = math.prod(map(len, lists.values()))
    limits.GRID.check(
        count, f"the grid has {count:,} candidates", f"{_FEWER} Or have Tuned draw some, with candidates=."
    )
    return [dict(zip(lists, choice, strict=True)) for choice in itertools.product(*lists.values())]


def named_settings(settings: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each setting under a name of its own. Two objects can print alike and still differ, so those are numbered."""
    named: dict[str, dict[str, Any]] = {}
    seen: Counter[str] = Counter()
    for params in settings:
        name = ", ".join(f"{name}={value!r}" for name, value in params.items())
        if not all(isinstance(value, str | int | float | None) for value in params.values()):
            seen[name] += 1
        named[f"{name} ({seen[name]})" if seen[name] > 1 else name] = params
    return named


def grid(learner: Any, /, **values: Any) -> dict[str, Any]:
    """A named candidate for each combination of `values`, to pass to `evaluate` as its models.

    The best of many is then optimistic. `Tuned` chooses inside each fit, and is not.

    Arguments:
        learner: Any learner or estimator. It stays as it is.
        **values: Each parameter's values. A bare name goes to the innermost learner, and a dotted path anywhere, as in
            `**{"steps.0.k": [3, 5]}`.

    Returns:
        A dict from names that spell out the settings to copies of `learner`. The last parameter varies fastest.

    Examples:
        >>> import polareval as pe
        >>> candidates = pe.tune.grid(pe.tree.DecisionTree(), max_depth=[1, 3], criterion=["gini"])
        >>> list(candidates)
        ["max_depth=1, criterion='gini'", "max_depth=3, criterion='gini'"]
    """
    return {name: with_params(learner, params) for name, params in named_settings(combinations(values)).items()}
