"""Any learner that a user may pass, as one that fits frames; and the one call that fits it."""

import inspect
from typing import Any

import polars as pl

from polareval._adapters._sklearn import Sklearn, no_learner
from polareval._adapters._walk import Walk
from polareval._learning import Learner, Model, Task, fitted


def fits_frames(thing: Any) -> bool:
    """Whether `fit` takes a frame and a task, rather than scikit-learn's X and y."""
    second = list(inspect.signature(thing.fit).parameters)[1:2]
    return second == ["task"] or not (hasattr(thing, "get_params") or second in (["y"], ["Y"]))


def as_learner(thing: Any) -> Learner:
    """`thing` if it fits frames, and an adapter around it if it is in scikit-learn's style."""
    if isinstance(thing, type) or not callable(getattr(thing, "fit", None)):
        raise no_learner(thing)
    if fits_frames(thing):
        return thing
    return Sklearn(thing, encode=None if Walk.of(thing).reads_text else "onehot")


def fit_model(learner: Any, frame: pl.DataFrame, task: Task) -> Model:
    """A model from a fresh copy of `learner`. Every fit of a run or a wrapper is made here."""
    return fitted(as_learner(learner), frame, task, "predict")
