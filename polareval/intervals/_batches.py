"""Slices of a like size, which are resampled together."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polareval._core.random import Stream
from polareval.intervals._parts import PART
from polareval.intervals._sample import SLICE, Sample
from polareval.intervals._tally import Units

BLOCKS = 100  # of the jackknife
_MOST = 256  # slices in a batch
_SPREAD = 3  # a batch's largest slice has at most this many times the rows of its smallest


@dataclass(frozen=True, eq=False)
class Batch:
    """Each slice has its `keys`, as literals, and its number of units. A slice's units follow those of the last.

    Under the jackknife the units are blocks, and all slices have the same numbers for them.
    """

    units: Units
    keys: list[list[pl.Expr]]
    sizes: tuple[int, ...]
    jackknife: bool


def _unit_in_slice(sample: Sample) -> pl.Series:
    unit = pl.col("group").rank("dense") - 1 if "group" in sample.table else pl.int_range(pl.len())
    return sample.table.select((unit.over(SLICE) if SLICE in sample.table else unit).cast(pl.Int64)).to_series()


def _batch(sample: Sample, jackknife: bool, seed: int) -> Batch:
    unit, number = _unit_in_slice(sample).to_numpy(), sample.slice_numbers
    if number is None:
        keys: list[list[pl.Expr]] = [[]]
        sizes = np.array([unit.max() + 1])
    else:
        sizes, example = np.zeros((2, sample.slice_count), dtype=np.intp)
        np.maximum.at(sizes, number, unit + 1)
        example[number] = np.arange(len(number))
        named = sample.table.select(sample.keys)[example].get_columns()
        keys = [[pl.lit(key[n : n + 1]).first() for key in named] for n in range(len(sizes))]
        unit = unit + (sizes.cumsum() - sizes)[number]
    if not jackknife:
        return Batch(Units(sample, unit, int(sizes.sum())), keys, tuple(sizes.tolist()), False)
    stream, blocks = Stream.of(seed, "resample"), min(int(sizes[0]), BLOCKS)
    block = np.concatenate([stream.permutation(size) % BLOCKS for size in sizes])
    return Batch(Units(sample, block[unit], blocks), keys, (blocks,) * len(sizes), True)


def batches_of(sample: Sample, jackknife_above: float, seed: int) -> list[Batch]:
    """A slice of more rows than `jackknife_above` gets the jackknife."""
    whole = sample.numbered
    rows, number = whole.slice_sizes, whole.slice_numbers
    if number is None:
        return [_batch(whole, bool(rows[0] > jackknife_above), seed)]
    units = rows
    if "group" in whole.table:
        units = whole.table.group_by(SLICE).agg(pl.col("group").n_unique()).sort(SLICE)["group"].to_numpy()
    blocks = np.where(rows > jackknife_above, np.minimum(units, BLOCKS), 0)
    most = 1 if PART in whole.table else _MOST  # each slice has folds of its own to weigh
    members: list[list[int]] = []
    for n in np.lexsort((rows, blocks)).tolist():
        last = members[-1] if members else []
        if 0 < len(last) < most and blocks[n] == blocks[last[0]] and rows[n] <= _SPREAD * max(rows[last[0]], 10):
            last.append(n)
        else:
            members.append([n])
    if len(members) == 1:
        return [_batch(whole, bool(blocks[0]), seed)]
    by_slice = np.split(np.argsort(number, kind="stable"), rows.cumsum()[:-1])
    batches = []
    for own in members:
        renumbered = pl.Series(SLICE, np.repeat(np.arange(len(own), dtype=np.uint16), rows[own]))
        table = whole.table[np.concatenate([by_slice[n] for n in own])].with_columns(renumbered)
        batches.append(_batch(replace(whole, table=table), bool(blocks[own[0]]), seed))
    return batches
