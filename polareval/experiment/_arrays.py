"""The arguments of `Results.from_arrays` as those of `from_predictions`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polareval._core.array_inputs import as_array, as_series
from polareval._core.frames import free_names
from polareval._core.labels import label_text
from polareval._core.options import listing
from polareval._kinds import listed
from polareval.errors import InputError
from polareval.metrics import get

_LARGE = 10_000_000  # cells


def _labels_for(truth: pl.Series, classes: Any, name: str, width: int) -> pl.Series:
    """What the columns of a model's array stand for."""
    if classes is not None:
        labels = as_series("classes", classes)
        if len(labels) != width or labels.n_unique() < width:
            raise InputError(
                f"{name!r} has {width:,} columns, but classes names {labels.n_unique():,}. Give it a column per class."
            )
        return labels
    numbers = truth.drop_nulls().cast(pl.Float64) if truth.dtype.is_numeric() or truth.dtype == pl.Boolean else None
    if numbers is None or not numbers.is_in(pl.int_range(width, eager=True).cast(pl.Float64).implode()).all():
        raise InputError(
            f"{name!r} has {width:,} columns, but truth holds {listing(truth.unique().sort())}, not only 0 to {width - 1:,}. "
            "Check the number of columns, or pass classes= with the label of each, such as an estimator's classes_."
        )
    return pl.int_range(width, eager=True).cast(truth.dtype)


def _scores(name: str, given: Any, truth: pl.Series, classes: Any, logits: bool, needing: list[str]) -> pl.Series:
    from scipy import special

    array = as_array(f"the predictions of {name!r}", given)
    if array.ndim not in (1, 2) or len(array) != len(truth):
        raise InputError(
            f"the predictions of {name!r} have the shape {array.shape}, but truth has {len(truth):,} values. "
            f"Pass the shape ({len(truth)},) or ({len(truth)}, classes)."
        )
    if (logits or array.size > len(array)) and array.dtype.kind not in "fiub":
        raise InputError(f"the predictions of {name!r} are of the type {array.dtype}, but must be numbers.")
    if array.size == len(array):
        return as_series(name, special.expit(array.astype(float)) if logits else given)
    labels = _labels_for(truth, classes, name, array.shape[1])
    # A small array is widened, since single precision rounds the probabilities of a sure model into ties.
    array = array.astype(np.float32 if array.dtype.itemsize <= 4 and array.size > _LARGE else np.float64, order="F")
    if logits:
        array -= array.max(axis=1, keepdims=True)
        np.exp(array, out=array)
        array /= array.sum(axis=1, keepdims=True)
    elif needing and ((array < 0).any() or (abs(array.sum(axis=1) - 1) > 0.05).any()):
        raise InputError(
            f"metric {needing[0]!r} needs probabilities, but the rows of {name!r} are not shares that sum to 1. "
            "Pass logits=True if they are logits."
        )
    return pl.DataFrame(array, list(map(label_text, labels)), orient="row").to_struct()


def frame_of_arrays(
    truth: Any, predictions: Any, classes: Any, logits: bool, options: dict[str, Any]
) -> tuple[pl.DataFrame, str, dict[str, str], dict[str, Any]]:
    """The frame, the truth's name, each model's column, and the options with names in place of arrays."""
    columns = {(values := as_series("truth", truth)).name: values}

    def named(role: str, given: Any) -> str:
        name = free_names([(own := as_series(role, given, len(values))).name], columns).get(own.name, own.name)
        columns[name] = own
        return name

    for role in ("fold", "group", "weight", "order_by"):
        if options.get(role) is not None and options[role] is not False:
            options[role] = named(role, options[role])
    for role in ("by", "keep"):
        if (given := options.get(role)) is not None:
            several = (
                {name: as_series(name, own).alias(name) for name, own in given.items()}
                if isinstance(given, Mapping)
                else {role: given}
            )
            options[role] = [named(name, own) for name, own in several.items()]
    models = predictions if isinstance(predictions, Mapping) else {"model": predictions}
    metrics = [] if options.get("metrics") is None else map(get, listed(options["metrics"]))
    needing = [metric.name for metric in metrics if metric.needs == "probability"]
    scores = {
        name: named(name, _scores(name, own, values, classes, logits, needing).alias(name))
        for name, own in models.items()
    }
    return pl.DataFrame(columns), values.name, scores, options
