"""What stands in loaded results for a metric of the user's own, whose function is not saved."""

from collections.abc import Callable
from functools import partial
from typing import NoReturn

import polars as pl

from polareval.errors import InputError
from polareval.metrics import Metric


def _refuse(name: str, *columns: pl.Expr, **options: object) -> NoReturn:
    raise InputError(
        f"metric {name!r} is your own function, which is not saved, so only its stored results are at hand. "
        "Pass the Metric itself to compute more."
    )


def unsaved_function(name: str) -> Callable[..., pl.Expr]:
    return partial(_refuse, name)


def is_computable(metric: Metric) -> bool:
    return getattr(metric.function, "func", None) is not _refuse
