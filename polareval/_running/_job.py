"""One fit: a learner trained on a fold's training rows, and its predictions for the test rows."""

import json
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import name_of
from polareval._core.labels import plain
from polareval._core.warn import recorded
from polareval._display import masked
from polareval._kinds import Problem
from polareval._learning import (
    Learner,
    Model,
    Task,
    answers_of,
    fitted,
    outputs_of,
    own_cut_of,
    params_of,
    reserved_by,
    without_answers,
)
from polareval._record import Facts, Split, mixes_classes
from polareval._running.workers.settings import applied, changed_settings
from polareval._splitting import Fold
from polareval.models import Baseline
from polareval.split import Scheme

ALL_ROWS = -1  # the repeat of a fit that trains and tests on every row, for the apparent score
EXTRA = "__extra"
_COPY_OF = "__copy_of"
_TALL = 20_000  # rows, from which a mask picks them faster than their numbers do


class Key(NamedTuple):
    model: str
    repeat: int
    fold: int


@dataclass(frozen=True, eq=False)
class Outcome:
    outputs: pl.DataFrame | None  # `prediction`, and `score` or `proba`, and any `EXTRA`; None after an error
    seconds: float
    params: str | None = None
    error: BaseException | None = None
    error_text: str | None = None
    warnings: tuple[tuple[type[Warning], str], ...] = ()


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def task_for(learner: Learner, task: Task) -> Task:
    reserved = set(reserved_by(learner))
    return replace(task, features=[name for name in task.feature_names if name not in reserved])


def predictions_of(model: Model, frame: pl.DataFrame, problem: Problem) -> pl.DataFrame:
    """A model's outputs in the form of `Results.predictions`."""
    return problem.from_model(model, outputs_of(model, frame))


def chosen_params(model: Model) -> str | None:
    params = {name: plain(value) for name, value in params_of(model).items()}
    if (cut := own_cut_of(model)) is not None:
        params.setdefault("threshold", cut)
    return masked(json.dumps(params, default=repr)) if params else None


@dataclass(eq=False)
class Job:
    """All that a worker needs to do any fit of a run. Folds are drawn where they are used, one repeat at a time."""

    frame: pl.DataFrame
    task: Task
    learners: Mapping[str, Learner]
    scheme: Scheme
    problem: Problem
    answers: tuple[str, ...] = ()  # the columns from which the target and the weight were computed
    settings: Mapping[str, Any] = field(default_factory=changed_settings)
    # What else is asked of each fitted model: a row per predicted row, which travels with them as the struct `EXTRA`.
    extra: "Callable[[Job, Key, Model, Fold], pl.DataFrame | None] | None" = None
    _drawn: tuple[int, pl.DataFrame] | None = field(default=None, repr=False)  # the latest repeat, and its draw

    @property
    def estimator(self) -> str:
        return getattr(self.scheme, "estimator", "out_of_bag")

    def drawn(self, repeat: int) -> pl.DataFrame:
        held = self._drawn
        if held is None or held[0] != repeat:
            draw = (
                self.scheme.draw(self.frame, self.task, repeat)
                if repeat
                else self.scheme.first_draw(self.frame, self.task)
            )
            held = self._drawn = (repeat, draw)
        return held[1]

    def fold(self, repeat: int, number: int) -> Fold:
        if repeat == ALL_ROWS:
            return Fold(np.ones(len(self.frame), dtype=bool), np.ones(len(self.frame), dtype=bool))
        return self.scheme.fold(self.drawn(repeat), number)

    def fold_of(self, key: Key) -> Fold:
        return self.fold(key.repeat, key.fold)

    def asked(self, fold: Fold) -> NDArray[np.intp]:
        """The rows that a fit predicts."""
        return np.arange(len(self.frame)) if self.estimator == "optimism" else fold.test_rows()

    def facts(self, **more: Any) -> Facts:
        """What a record of this job says of it. `more` overrides or adds to that."""
        size, split = len(self.frame), Split(self.scheme.settings())
        own = Facts(
            target=name_of(self.task.target), rows=size, rows_split=size, split=split, features=self.task.feature_names
        )
        return replace(own, **more)

    def unanswered(self, rows: pl.DataFrame) -> pl.DataFrame:
        return without_answers(rows, [*answers_of(self.task), *self.answers])

    @cached_property
    def _tests_one_class(self) -> bool:
        """Whether each fold does, as under leave-one-out. The classes' shares of its training rows then give it away."""
        drawn = self.drawn(0)
        if (
            self.problem.class_of_row is None
            or "fold" not in drawn
            or self.scheme.design(drawn) in ("single", "time_ordered")
        ):
            return False
        return not mixes_classes(self.task.truth(self.frame), drawn["fold"])

    def run(self, key: Key) -> Outcome:
        fold, learner = self.fold_of(key), self.learners[key.model]
        task = task_for(learner, self.task)
        by_mask = fold.train.dtype == bool and len(self.frame) > _TALL
        train = self.frame.filter(pl.Series(fold.train)) if by_mask else self.frame[fold.train_rows()]
        if fold.train.dtype != bool and task.group is None:
            # The copies of a row are one group, so that no split inside the learner parts them.
            train, task = train.with_columns(pl.Series(_COPY_OF, fold.train_rows())), replace(task, group=_COPY_OF)
        if isinstance(learner, Baseline) and self._tests_one_class:
            train, task = self.frame, task_for(learner, self.task)
        asked = self.frame[self.asked(fold)]
        outputs = params = failure = None
        start = time.perf_counter()
        with recorded() as caught, applied(self.settings):
            try:
                model = fitted(learner, train, task, "predict")
                outputs = predictions_of(model, self.unanswered(asked), self.problem)
                params = chosen_params(model)
            except Exception as error:
                failure = error
                traceback.clear_frames(error.__traceback__)  # or each failure would hold its training rows
            seconds = time.perf_counter() - start
            if self.extra and outputs is not None and (extra := self.extra(self, key, model, fold)) is not None:
                outputs = outputs.with_columns(extra.to_struct(EXTRA))
        del train
        described = repr(learner) if caught or failure else ""
        notes = tuple(dict.fromkeys((note.category, masked(str(note.message), described)) for note in caught))
        error_text = None if failure is None else masked(describe(failure), described)
        return Outcome(outputs, seconds, params, failure, error_text, notes)
