"""The checked calls to a learner, a step or a fitted model. Every fit and prediction is made here.

A fit starts from a copy. Rows to predict go in without their answers. What comes out is checked for its shape and order.
"""

import copy
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from polareval._core.columns import sources
from polareval._core.labels import Label, label_text
from polareval._core.options import listing
from polareval._learning._alignment import in_input_order
from polareval._learning._task import Task
from polareval.errors import InputError

_OVERSHOOT = 1e-6  # how far rounding in Float32 can take a probability past 0 or 1
_ROUNDING = 0.005  # what each probability may be off by when it is kept to two decimals
_PROBA = "a struct with a field per class, such as pl.struct(**{'0': 1 - p, '1': p})"


def is_ours(thing: object) -> bool:
    """Built-in learners and models never change, and keep the order of the rows."""
    return type(thing).__module__.startswith("polareval.")


def _copied(thing: Any) -> Any:
    try:
        return copy.deepcopy(thing)
    except TypeError:
        # A lock, a module or a connection cannot be copied, and is meant to be shared. What lies around it is copied.
        if not hasattr(thing, "fit") or not hasattr(thing, "__dict__"):
            return thing
        twin = copy.copy(thing)
        vars(twin).update({name: _copied(value) for name, value in vars(thing).items()})
        return twin


def fresh(thing: Any) -> Any:
    """A learner or step that shares no state with any other fit."""
    return thing if is_ours(thing) else _copied(thing)


def fitted(thing: Any, frame: pl.DataFrame, task: Task, method: str) -> Any:
    """What a fresh copy of a learner or step learns: an object with that `method`."""
    learnt = fresh(thing).fit(frame.clone(), task)
    if not callable(getattr(learnt, method, None)):
        raise InputError(
            f"{type(thing).__name__}.fit returned {type(learnt).__name__}. Return an object that has {method}(frame)."
        )
    return learnt


def answers_of(task: Task) -> tuple[str, ...]:
    """The columns that give a row's answer away: those of the target and the weight, unless they are features."""
    return tuple(name for name in sources(task.target, task.weight) if name not in (task.features or ()))


def _blank(values: pl.Series) -> pl.Series:
    nowhere = pl.Series([None], dtype=pl.UInt32)
    return values[nowhere].new_from_index(0, len(values)) if len(values) else values


def without_answers(frame: pl.DataFrame, answers: Collection[str]) -> pl.DataFrame:
    """The same columns, with those of `answers` null."""
    blanks = [_blank(frame[name]) for name in dict.fromkeys(answers) if name in frame]
    return frame.with_columns(blanks) if blanks else frame


def _returned(thing: Any, method: str, frame: pl.DataFrame, answers: Collection[str] = ()) -> pl.DataFrame:
    who = f"{type(thing).__name__}.{method}"

    def call(rows: pl.DataFrame) -> pl.DataFrame:
        result = getattr(thing, method)(rows.clone())
        result = result.collect() if isinstance(result, pl.LazyFrame) else result
        if not isinstance(result, pl.DataFrame):
            wanted = "plus a column 'prediction'" if method == "predict" else "with its features changed"
            raise InputError(
                f"{who} returned a {type(result).__name__}. It must return the frame that it was given {wanted}."
            )
        return result

    result = call(frame)
    if is_ours(thing) or len(result) != len(frame):
        return result
    return in_input_order(frame, result, call, who, answers)


def training_rows_after(step: Any, frame: pl.DataFrame, task: Task) -> pl.DataFrame:
    """The training rows as a fitted step changes them. Here it may leave some out, since each carries its answer."""
    return _returned(step, "transform", frame, answers_of(task))


def new_rows_after(step: Any, frame: pl.DataFrame) -> pl.DataFrame:
    result = _returned(step, "transform", frame)
    if len(result) != len(frame):
        raise InputError(
            f"{type(step).__name__}.transform made {len(result):,} rows of {len(frame):,} rows to predict. Return a row "
            "for each. Their target is null, so do not filter or join on it."
        )
    return result


def _check_proba(proba: pl.Series, model: Any) -> None:
    dtype = proba.dtype
    if not isinstance(dtype, pl.Struct) or not dtype.fields:
        raise InputError(f"the model's proba is {dtype}, but must be {_PROBA}.")
    if odd := [field for field in dtype.fields if not (field.dtype.is_numeric() or field.dtype == pl.Boolean)]:
        raise InputError(f"the model's proba has a field of {odd[0].dtype}, but must hold numbers: {_PROBA}.")
    shares = np.array([field.cast(pl.Float64).to_numpy() for field in proba.struct.unnest()]).T
    if proba.has_nulls() or np.isnan(shares).any():
        raise InputError("the model's proba holds null or NaN. Check its features for missing values.")
    if np.isinf(shares).any():
        raise InputError(f"the model's proba holds an infinite value, but must hold probabilities: {_PROBA}.")
    if not getattr(model, "has_probabilities", True):
        return
    fix = "Return probabilities or, if these scores only rank, set has_probabilities = False on the model."
    if len(outside := shares[abs(shares - 0.5) > 0.5 + _OVERSHOOT]):
        raise InputError(f"the model's proba holds {outside[0]:g}, which is no probability. {fix}")
    if is_ours(model) or shares.shape[1] == 1:
        return
    totals = shares.sum(axis=1)
    if len(off := totals[abs(totals - 1) > _ROUNDING * shares.shape[1]]):
        raise InputError(f"a row of the model's proba adds up to {off[0]:g}, but must be {_PROBA}. {fix}")


def outputs_of(model: Any, frame: pl.DataFrame) -> pl.DataFrame:
    """`prediction`, and `proba` if the model gives it, in the frame's order."""
    # The outputs of an earlier model must not pass for this one's.
    stale = [name for name in ("prediction", "proba") if not is_ours(model) and name in frame]
    outputs = _returned(model, "predict", frame)
    if "prediction" not in outputs or len(outputs) != len(frame):
        raise InputError("the model's predict must return the frame that it was given plus a column 'prediction'.")
    prediction = outputs["prediction"]
    if prediction.has_nulls() or (prediction.dtype.is_float() and prediction.is_nan().any()):
        raise InputError("the model's prediction holds null or NaN. Check its features for missing values.")
    if "proba" not in outputs or ("proba" in stale and outputs["proba"].equals(frame["proba"])):
        return prediction.to_frame()
    _check_proba(outputs["proba"], model)
    return pl.DataFrame([prediction, outputs["proba"]])


def predicted_labels(outputs: pl.DataFrame, labels: pl.Series) -> pl.Series:
    """A model's `prediction` in the type of the class `labels`, of which each must be one."""
    given = outputs["prediction"]
    try:
        predicted = given.cast(labels.dtype, strict=False)
        strange = ~predicted.is_in(labels.implode()).fill_null(False)
    except pl.exceptions.PolarsError:
        predicted, strange = given, given.is_not_null()
    if given.dtype.is_numeric() and (labels.dtype.is_integer() or labels.dtype == pl.Boolean):
        strange |= predicted.cast(pl.Float64) != given.cast(pl.Float64)
    if strange.any():
        raise InputError(
            f"the model predicts {given.filter(strange)[0]!r}, which is not a class of the target. Return one of "
            f"{listing(labels)} as prediction and scores as proba, or pass kind='regression'."
        )
    return predicted


def shares_of(outputs: pl.DataFrame, labels: pl.Series, positive: Label | None) -> list[pl.Series]:
    """Each class's share in a model's outputs: 0 for a class that it never saw, and 0 or 1 if it gives labels only."""
    fields = [label_text(label) for label in labels]
    dtype = outputs.schema.get("proba")
    if not isinstance(dtype, pl.Struct):
        predicted = predicted_labels(outputs, labels)
        return [(predicted == labels[i : i + 1]).cast(pl.Float64) for i in range(len(labels))]
    places = {field.name: i for i, field in enumerate(dtype.fields)}
    if set(fields) == {"false", "true"}:
        places = {name.lower(): i for name, i in places.items()}
    if unknown := [name for name in places if name not in fields]:
        raise InputError(f"the model's proba has the field {unknown[0]!r}. Name its fields {listing(fields)}.")
    # One field will do for the positive class, or for the only class that the model saw.
    lone = len(places) == 1 and (positive is None or label_text(positive) not in places)
    if lone and not (outputs["proba"].struct.unnest().to_series().cast(pl.Float64) == 1).all():
        raise InputError(
            f"the model's proba has only the field {listing(places)}, but must be a struct with a field per class. "
            f"Name its fields {listing(fields)}."
        )
    given = outputs["proba"].struct.unnest().get_columns()
    return [
        given[places[field]].cast(pl.Float64).alias("share") if field in places else pl.zeros(len(outputs), eager=True)
        for field in fields
    ]
