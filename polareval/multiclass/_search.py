"""Searching for code words that lie far apart.

Each column in turn is replaced by the candidate that best parts the pairs of classes that are now closest.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from polareval._core.arrays import Floats
from polareval._core.random import Stream

_CANDIDATES = 2_500
_SWEEPS = 4


def _distinct(columns: Floats) -> Floats:
    """The rows of `columns` that have both signs, with mirror images made equal and repeats removed."""
    columns = columns[(columns > 0).any(axis=1) & (columns < 0).any(axis=1)]
    columns = columns * columns[np.arange(len(columns)), (columns != 0).argmax(axis=1)][:, None] + 0.0
    return columns[np.sort(np.unique(columns, axis=0, return_index=True)[1])]


def every_column(classes: int, values: Sequence[int]) -> Floats:
    return _distinct(np.array(list(itertools.product(values, repeat=classes)), dtype=float))


def oppositions(code: Floats) -> Floats:
    """For each pair of classes, how many columns give them opposite signs."""
    return (abs(code) @ abs(code).T - code @ code.T) / 2


def _candidates(classes: int, length: int, sparse: bool, stream: Stream) -> Floats:
    values, count = (1, -1, 0) if sparse else (1, -1), max(_CANDIDATES, 4 * length)
    if len(values) ** classes <= 4 * count:
        columns = every_column(classes, values)
        columns = columns[stream.permutation(len(columns))]
    else:
        places = stream.uniform(count * classes).reshape(count, classes).argsort(axis=1)
        involved = classes if not sparse else max(2, classes // 2)
        columns = np.where(places < involved, 1.0 - 2 * (places % 2), 0)
        if len(_distinct(columns)) < 2 * length:
            columns = np.vstack(
                [
                    columns,
                    np.array(values)[stream.integers(len(values), columns.size, columns.size)].reshape(columns.shape),
                ]
            )
    if sparse:
        # Prefer columns that leave about half the classes out, as far as there are enough.
        misfit = abs((columns != 0).sum(axis=1) - max(2, classes // 2))
        columns = columns[misfit <= np.sort(misfit)[min(2 * length, len(misfit)) - 1]]
    return columns


def searched(classes: int, length: int, sparse: bool, stream: Stream) -> Floats:
    """A code of `length` columns. It starts from the classes' binary numbers, so its words are always distinct."""
    digits = np.arange(math.ceil(math.log2(classes)))[:, None]
    numbers = 1.0 - 2 * (stream.permutation(classes) >> digits & 1)
    pool = _distinct(np.vstack([numbers, _candidates(classes, length, sparse, stream)]))
    chosen, sizes, apart = list(range(length)), abs(pool), ~np.eye(classes, dtype=bool)

    def distances(columns: list[int]) -> Floats:
        code = pool[columns].T
        # With zeros, a pair also needs classifiers that were trained to part it.
        return (len(columns) - code @ code.T) / 2 + (oppositions(code) / 2 if sparse else 0)

    best, farthest = list(chosen), distances(chosen)[apart].min()
    for turn in range(_SWEEPS * length):
        place = turn % length
        others = chosen[:place] + chosen[place + 1 :]
        now = distances(others)
        need = np.exp(-(1 + turn // length) * (np.where(apart, now, np.inf) - now[apart].min()))
        merit = -((pool @ need) * pool).sum(axis=1)
        if sparse:
            merit = 1.5 * merit + ((sizes @ need) * sizes).sum(axis=1) / 2
        merit[others] = -np.inf
        # Rounding keeps the choice the same on every processor.
        chosen[place] = int(merit.round(6).argmax())
        code = pool[chosen].T
        if (reached := distances(chosen)[apart].min()) >= farthest and oppositions(code)[apart].min() > 0:
            best, farthest = list(chosen), reached
    return pool[best].T
