"""Candidates: settings drawn at random from lists and distributions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polareval._core import limits
from polareval._core.arrays import Floats
from polareval._core.labels import plain
from polareval._core.options import check_whole
from polareval._core.random import Stream
from polareval.errors import InputError
from polareval.tune._grid import check_grid, combinations, is_distribution, listed

_BATCHES = 100  # a space that gives too few distinct settings in so many tries per candidate has no more to speak of


def _quantiles(name: str, distribution: Any, shares: Floats) -> list[Any]:
    fix = "Give it valid parameters, as in scipy.stats.loguniform(0.01, 10)."
    try:
        values = np.asarray(distribution.ppf(shares))
    except (TypeError, ValueError) as error:
        raise InputError(f"the distribution of {name!r} cannot be drawn from: {error}. {fix}") from None
    if values.shape != shares.shape or not np.isfinite(values).all():
        raise InputError(f"the distribution of {name!r} does not give one finite number per draw. {fix}")
    if hasattr(distribution, "pmf") and (values % 1 == 0).all():
        return [int(value) for value in values]
    # The last digits of a quantile differ between machines.
    return [float(f"{value:.12g}") if isinstance(value, float) else value for value in values.tolist()]


def _distinct(options: Sequence[Any]) -> Sequence[Any]:
    """Objects can print alike and still differ, so only plain values count as repeats."""
    if isinstance(options, range):
        return options
    keys = (repr(value) if isinstance(value, str | int | float | None) else id(value) for value in options)
    return list(dict(zip(keys, options, strict=True)).values())


def sampled(values: Mapping[str, Any], count: int, seed: int) -> list[dict[str, Any]]:
    """`count` distinct settings, or all if there are no more. They come in a grid's order, with drawn numbers rising."""
    check_whole("candidates", count, 1)
    limits.GRID.check(count, f"the search has {count:,} candidates", "Ask for fewer.")
    check_grid(values)
    lists = {name: _distinct(listed(name, v)) for name, v in values.items() if not is_distribution(v)}
    if len(lists) == len(values) and math.prod(map(len, lists.values())) <= count:
        return combinations(lists)

    def draws(name: str, first: int) -> list[Any]:
        """Places in a list, or a distribution's numbers. A stream per name keeps the others' draws as they are."""
        stream = Stream.of(seed, "search", name)
        if name in lists:
            return list(stream.integers(len(lists[name]), count, first).tolist())
        return _quantiles(name, values[name], stream.uniform(count, first))

    found: dict[tuple[Any, ...], None] = {}
    for batch in range(_BATCHES):
        found |= dict.fromkeys(zip(*(draws(name, batch * count) for name in values), strict=True))
        if len(found) >= count:
            break
    return [
        {name: plain(lists[name][draw]) if name in lists else draw for name, draw in zip(values, row, strict=True)}
        for row in sorted(list(found)[:count])
    ]
