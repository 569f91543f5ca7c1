"""A user's own metric on made-up predictions, so that its direction and its faults show before the fits."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from polareval._core.labels import Label, label_text
from polareval._measuring._metric import Metric
from polareval._measuring._scores import proba
from polareval.errors import InputError

_ROWS = 1_000
_CLASHES = (InputError, pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError, pl.exceptions.SchemaError)


def _predictions(
    known: pl.DataFrame, guess: pl.Series, classes: pl.Series | None, positive: Label | None
) -> pl.DataFrame:
    """Those of a model that is nearly sure of its guesses."""
    rows = known.with_columns(prediction=guess, weight=1.0)
    if classes is None:
        return rows.cast({"prediction": pl.Float64})
    names = pl.col("prediction").cast(pl.String)
    shares = {name: (0.1 / len(classes) + 0.9 * (names == name)) for name in map(label_text, classes)}
    return rows.with_columns(proba(shares), score=0.5 if positive is None else shares[label_text(positive)])


def _subtractions(expr: pl.Expr) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    inputs = expr.meta.pop()
    if len(inputs) == 2:
        yield from ((a, b) for a, b in (inputs, inputs[::-1]) if expr.meta.eq(a - b))
    for each in inputs:
        yield from _subtractions(each)


def _wraps_around(value: pl.Expr, trials: list[pl.DataFrame]) -> bool:
    """Whether an unsigned integer, such as a sum of Booleans, goes below zero."""
    for a, b in _subtractions(value):
        try:
            if trials[0].select(a - b).dtypes[0].is_unsigned_integer() and any(
                trial.select((a < b).any()).item() for trial in trials
            ):
                return True
        except pl.exceptions.PolarsError:  # a part that means something only within a list or a struct
            continue
    return False


def _guesses(truth: pl.Series, classes: pl.Series | None) -> list[pl.Series]:
    """Random, perfect and wrong ones."""
    if classes is None:
        wrong = truth.sort(descending=True).gather(truth.rank("ordinal") - 1)
    else:
        wrong = truth.replace_strict(classes, classes.tail(-1).append(classes[:1]))
    return [truth.sample(fraction=1, shuffle=True, seed=0), truth, wrong]


def _value_on(trial: pl.DataFrame, value: pl.Expr) -> float | None:
    try:
        return trial.select(value).item()
    except Exception:  # it may need real predictions, or not be defined without an error
        return None


def _lead(better: float | None, worse: float | None, rounding: float) -> float:
    """The difference, or 0 where there is none to speak of."""
    if (
        better is None
        or worse is None
        or abs(better - worse) <= rounding + 1e-9 * max(abs(better), abs(worse)) < math.inf
    ):
        return 0
    return better - worse


def tried(
    metric: Metric, value: pl.Expr, known: pl.DataFrame, classes: pl.Series | None, positive: Label | None
) -> Metric:
    """The metric with its direction, which is upward if perfect and random predictions score alike.

    `value` is the metric on a frame of predictions, and `known` has their `truth` and the columns that they carry.
    """
    if len(known) > _ROWS:
        chosen = pl.int_range(pl.len()) % (len(known) // _ROWS) == 0
        known = known.filter(chosen if classes is None else chosen | pl.col("truth").is_first_distinct())
    known = known[np.tile(np.arange(len(known)), max(1, 100 // len(known)))]  # a shuffle of few rows may change none
    trials = [_predictions(known, guess, classes, positive) for guess in _guesses(known["truth"], classes)]
    try:
        random = trials[0].select(value).item()
    except _CLASHES:
        raise
    except Exception:  # it may need real predictions
        return replace(metric, higher_is_better=metric.sign > 0)
    if _wraps_around(value, trials):
        raise InputError(
            f"metric {metric.name!r} subtracts unsigned integers, such as sums of Booleans, so a result below zero "
            "wraps around to a huge number. Cast them first: flags.sum().cast(pl.Int64)."
        )
    perfect, wrong = (_value_on(trial, value) for trial in trials[1:])
    rounding = 1e-12 * (known.select(pl.col("truth").cast(pl.Float64).abs().max()).item() if classes is None else 1)
    lead = _lead(perfect, random, rounding)
    if metric.higher_is_better is None:
        return replace(metric, higher_is_better=lead >= 0)
    # A gap between groups is widest for perfect and for wrong predictions alike, and says nothing of the direction.
    if lead * metric.sign < 0 and (wrong is None or _lead(perfect, wrong, rounding) * metric.sign < -abs(lead) / 2):
        raise InputError(
            f"metric {metric.name!r} rates perfect predictions ({perfect:.3g}) below random ones ({random:.3g}), so "
            f"the worst model would win. Give it higher_is_better={not metric.higher_is_better}, or leave that out."
        )
    return metric
