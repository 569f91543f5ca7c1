"""A user's own metric on made-up predictions, so that its faults show before the fits."""

from collections.abc import Iterator

import polars as pl

from polareval._core.labels import Label, label_text
from polareval._core.warn import warn
from polareval.errors import InputError
from polareval.metrics import Metric, proba

_ROWS = 1_000
_CLASHES = (InputError, pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError, pl.exceptions.SchemaError)


def _predictions(truth: pl.Series, guess: pl.Series, classes: pl.Series | None, positive: Label | None) -> pl.DataFrame:
    """Those of a model that is nearly sure of its guesses."""
    rows = pl.DataFrame({"truth": truth, "prediction": guess}).with_columns(weight=1.0)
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


def try_out(
    metric: Metric, value: pl.Expr, truth: pl.Series, classes: pl.Series | None, positive: Label | None
) -> None:
    """`value` is the metric on a frame of predictions. Raises on a clash of types, and warns of two silent faults."""
    truth = truth.gather_every(max(1, len(truth) // _ROWS))
    other = truth.reverse() if classes is None else truth.replace_strict(classes, classes.tail(-1).append(classes[:1]))
    trials = [_predictions(truth, guess, classes, positive) for guess in (truth.shuffle(seed=0), truth, other)]
    try:
        random = trials[0].select(value).item()
    except _CLASHES:
        raise
    except Exception:  # it may need a carried column, or real predictions
        return
    if _wraps_around(value, trials):
        warn(
            f"metric {metric.name!r} subtracts unsigned integers, such as sums of Booleans, so a result below zero "
            "wraps around to a huge number. Cast them first: flags.sum().cast(pl.Int64)."
        )
        return
    try:
        perfect = trials[1].select(value).item()
    except Exception:  # it may not be defined without an error
        return
    if None not in (random, perfect):
        lead = (perfect - random) * (1 if metric.higher_is_better else -1)
        if lead < -1e-9 * max(abs(perfect), abs(random), 1):
            warn(
                f"metric {metric.name!r} rates perfect predictions ({perfect:.3g}) below random ones ({random:.3g}), so "
                f"the worst model would win. Give it higher_is_better={not metric.higher_is_better}."
            )
