"""Dealing whole groups to parts, so that each part gets its share of the rows and of every stratum."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core import limits
from polareval._core.random import Stream
from polareval._splitting._units import DrawUnits
from polareval.errors import InputError

_Floats = NDArray[np.float64]
_CANDIDATES = 48  # groups per part that an exchange looks at
_EXCHANGES = 2_000


def _greedy(groups: _Floats, shares: _Floats, order: NDArray[np.intp]) -> NDArray[np.intp]:
    """Give each group in turn to the part where it adds least to sum(load ** 2 / share)."""
    loads = np.zeros((len(shares), groups.shape[1]))
    parts = np.empty(len(groups), dtype=np.intp)
    halves = (groups**2).sum(axis=1) / 2
    for turn, group in enumerate(order):
        cost = (loads @ groups[group] + halves[group]) / shares
        if len(groups) - turn <= len(shares) and (empty := loads[:, -1] == 0).sum() == len(groups) - turn:
            cost[~empty] = np.inf
        parts[group] = part = cost.argmin()
        loads[part] += groups[group]
    return parts


def _exchange(groups: _Floats, shares: _Floats, parts: NDArray[np.intp], order: NDArray[np.intp]) -> None:
    """Move or swap groups between the worst part and another for as long as that lowers the same sum."""
    loads = np.zeros((len(shares), groups.shape[1]))
    np.add.at(loads, parts, groups)
    nothing = np.zeros((1, groups.shape[1]))

    def offers(part: int) -> tuple[NDArray[np.intp], _Floats]:
        members = order[parts[order] == part]
        members = members[:: -(len(members) // _CANDIDATES + 1)]
        return members, np.vstack([groups[members], nothing])

    def improve(a: int, b: int) -> bool:
        (in_a, from_a), (in_b, from_b) = offers(a), offers(b)
        moved = from_a[:, None] - from_b[None]
        slope = loads[b] / shares[b] - loads[a] / shares[a]
        change = 2 * moved @ slope + (moved**2).sum(axis=2) * (1 / shares[a] + 1 / shares[b])
        if len(in_a) == 1:
            change[0, -1] = 0
        if len(in_b) == 1:
            change[-1, 0] = 0
        i, j = np.unravel_index(change.argmin(), change.shape)
        if change[i, j] > -1e-9:
            return False
        parts[in_a[i : i + 1]], parts[in_b[j : j + 1]] = b, a
        loads[a] -= moved[i, j]
        loads[b] += moved[i, j]
        return True

    budget = iter(range(min(_EXCHANGES, 20_000_000 // len(groups))))
    improved = True
    while improved:
        excess = loads / shares[:, None] - loads.sum(axis=0)
        worst = np.argsort(-(excess**2).sum(axis=1), kind="stable")
        pairs = ((int(a), int(b)) for i, a in enumerate(worst) for b in worst[i + 1 :])
        improved = any(improve(a, b) for (a, b), _ in zip(pairs, budget, strict=False))


def deal(units: DrawUnits, sizes: Callable[[int], Sequence[float]], stream: Stream, asked: str) -> pl.Expr:
    """Each row's part, where `sizes` gives the wanted size of each part for a number of rows."""
    assert units.group is not None

    def assign(batch: Sequence[pl.Series]) -> pl.Series:
        group, stratum = (column.to_numpy().astype(np.intp) for column in batch)
        shares = np.array(sizes(len(group)), dtype=float)
        count, strata = int(group.max(initial=-1)) + 1, int(stratum.max(initial=0)) + 1
        if count < len(shares):
            raise InputError(
                f"{asked} needs at least {len(shares)} groups, but there are {count}. Ask for fewer parts."
            )
        limits.STRATA.check(strata, f"stratify makes {strata:,} strata of grouped rows", "Stratify by fewer values.")
        table = np.bincount(group * strata + stratum, minlength=count * strata).reshape(count, strata)
        # The last column is the group's size. Scaling makes the sum of squares a chi-squared distance.
        table = np.column_stack([table, table.sum(axis=1)])
        groups = table / np.sqrt(np.maximum(table.sum(axis=0), 1))
        # Large groups go first. The jitter makes each seed a different draw even when all sizes differ.
        order = np.argsort(-table[:, -1] * (0.25 + stream.uniform(count)), kind="stable")
        shares = np.maximum(shares, 1e-9) / max(shares.sum(), 1e-9)
        parts = _greedy(groups, shares, order)
        _exchange(groups, shares, parts, order)
        return pl.Series(parts[group], dtype=pl.Int64)

    stratum = units.group * 0 if units.stratum is None else units.stratum
    return pl.map_batches([units.group.alias("group"), stratum.alias("stratum")], assign, pl.Int64)
