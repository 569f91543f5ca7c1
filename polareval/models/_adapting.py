"""Any learner that a user may pass, as one that fits frames; and the one call that fits it."""

import inspect
from typing import Any

import polars as pl

from polareval._core.door import fitted
from polareval._core.fitted import Model
from polareval._core.learner import Learner
from polareval._core.task import Task
from polareval.models._sklearn import Sklearn, no_learner
from polareval.models._walk import Walk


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
