"""What a fitted model predicts for its test rows when some of their columns are shuffled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.columns import values_of
from polareval._core.options import quoted, suggestion
from polareval._core.random import Stream
from polareval._core.warn import warn
from polareval._learning import Model
from polareval._running._job import ALL_ROWS, Job, Key, describe, predictions_of
from polareval._splitting import Fold
from polareval.errors import InputError

Importance: TypeAlias = bool | Mapping[str, str | Sequence[str]]


def _sets(importance: Importance, features: list[str]) -> dict[str, tuple[str, ...]]:
    if importance is True:
        if not features:
            raise InputError("importance has no column to shuffle, because the run has no features. Leave it out.")
        return {name: (name,) for name in features}
    if not isinstance(importance, Mapping) or not importance or not all(isinstance(name, str) for name in importance):
        raise InputError(
            f"importance={importance!r} cannot be used. Pass True for every feature, or map names to the columns that "
            "are shuffled together, such as {'size': ['height', 'width']}."
        )
    sets, known = {}, set(features)
    for name, given in importance.items():
        columns = [given] if isinstance(given, str) else given
        if not isinstance(columns, list | tuple) or not columns or not all(isinstance(c, str) for c in columns):
            raise InputError(f"importance set {quoted(name)} is {given!r}. Give it one or more column names.")
        if strange := [column for column in columns if column not in known]:
            raise InputError(
                f"importance set {quoted(name)} names {quoted(strange[0])}, which is not a feature of this run. "
                f"{suggestion(strange[0], features)}"
            )
        sets[name] = tuple(dict.fromkeys(columns))
    return sets


def _swapped(rows: NDArray[np.intp], stream: Stream) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """The rows in a random order, the row that each takes its values from, and the first row of its pair.

    Rows swap in pairs, and an odd one makes the last pair a ring of three. So no row keeps its own values, which would
    bias a small fold, and the pairs are independent of each other, which an interval from rows needs.
    """
    order, places = rows[stream.permutation(len(rows))], np.arange(len(rows))
    partners, firsts = places ^ 1, places // 2 * 2
    if len(rows) % 2:
        ring = places[-3:]
        partners[ring], firsts[ring] = np.roll(ring, 1), ring[0]
    return order, order[partners], order[firsts]


def _is_constant(values: pl.Series) -> bool:
    return values.head(-1).equals(values.slice(1))


@dataclass(frozen=True, eq=False)
class Shuffles:
    """Per row: its `donor` and `pair`, as rows of the input, and the `output` under each set as "0", "1", ..."""

    sets: Mapping[str, tuple[str, ...]]
    output: str  # the column of the predictions that the first metric reads
    rows: pl.Series  # where each row of the job lies in the input

    @classmethod
    def of(cls, importance: Importance, job: Job, rows: pl.Series) -> Self:
        sets = _sets(importance, job.task.feature_names)
        for repeat in range(job.scheme.repeats):
            for number in job.scheme.numbers(job.drawn(repeat)):
                if job.fold(repeat, number).test.sum() == 1:
                    raise InputError(
                        "importance shuffles a column among a fold's test rows, but a test fold has only one row. "
                        "Use a split with larger folds, such as pe.split.KFold(5)."
                    )
        return cls(sets, job.problem.reads(job.problem.metrics[0]), rows)

    def unmoved(self, job: Job) -> list[str]:
        """The columns that vary only between the test folds, as those of a group can."""
        columns = {name: values_of(job.frame, name) for names in self.sets.values() for name in names}
        unmoved = [name for name, values in columns.items() if not _is_constant(values)]
        for number in job.scheme.numbers(job.drawn(0)):
            rows = job.fold(0, number).test_rows()
            unmoved = [name for name in unmoved if _is_constant(columns[name].gather(rows))]
        return unmoved

    def __call__(self, job: Job, key: Key, model: Model, fold: Fold) -> pl.DataFrame | None:
        if key.repeat == ALL_ROWS:
            return None
        weights = job.task.weights(job.frame)
        counted = fold.test if weights is None else fold.test & (weights > 0).to_numpy()
        stream = Stream.of(getattr(job.scheme, "seed", 0), "importance", key.repeat, key.fold)
        order, partners, firsts = _swapped(np.flatnonzero(counted), stream)
        donors, pairs = np.arange(len(job.frame)), np.arange(len(job.frame))
        donors[order], pairs[order] = partners, firsts
        asked = job.asked(fold)
        own, moved = job.unanswered(job.frame[asked]), job.frame[donors[asked]]
        table = {"donor": self.rows.gather(donors[asked]), "pair": self.rows.gather(pairs[asked])}
        for place, (name, columns) in enumerate(self.sets.items()):
            rows = own.with_columns(moved.get_column(column) for column in columns)
            try:
                table[str(place)] = predictions_of(model, rows, job.problem)[self.output]
            except Exception as error:  # the model's own predictions still count
                warn(f"{quoted(name)} has no importance, as rows with it shuffled are refused: {describe(error)}")
        return pl.DataFrame(table)
