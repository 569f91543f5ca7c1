"""Splits as columns: one draw each.

`stratify` and `group` take a column or a list. A draw follows row position, unless `key` (a column that identifies
rows) or `group` is given; then row order does not matter.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import polars as pl

from polareval._core.columns import Columns, bind
from polareval._core.guards import VALUES, Check
from polareval._core.labels import plain
from polareval._core.options import check_share, check_whole, is_whole
from polareval._core.random import Stream, u64
from polareval.errors import InputError
from polareval.split._groups import deal
from polareval.split._units import ROWS, Units, draw

_Drawn = tuple[pl.Expr, list[Check]]


def kfold(
    k: int = 10, *, stratify: Columns = None, group: Columns = None, key: Columns = None, seed: int = 0
) -> pl.Expr:
    """The column `fold`, from 0 to k - 1. Fold sizes differ by at most 1, overall and per stratum.

    >>> import polareval as pe
    >>> frame = pl.DataFrame({"y": list("aaabbb")}).with_columns(pe.split.kfold(3, stratify="y"))
    >>> frame.group_by("fold").agg(pl.col("y").sort())["y"].to_list()
    [['a', 'b'], ['a', 'b'], ['a', 'b']]
    """
    check_whole("k", k, 2)
    k, stream = int(k), Stream.of(seed, "kfold")

    def build(units: Units) -> _Drawn:
        if units.group is not None:
            return deal(units, lambda _: [1] * k, stream, f"k={k}").cast(pl.Int32), []
        too_few = Check(k > ROWS, f"k={k} folds need at least {k} rows, but there are {VALUES}. Lower k.", (ROWS,))
        return (units.shuffled(stream).cast(pl.UInt32) % k).cast(pl.Int32), [too_few]

    return draw("fold", build, stratify=stratify, group=group, key=key)


def _spread(place: pl.Expr, sizes: Sequence[pl.Expr], stream: Stream) -> pl.Expr:
    """Each place's part. A part takes evenly spaced places from those left, so it gets its share of every stratum."""
    state = pl.struct(place=place, part=pl.lit(None, pl.Int64))
    place, part, left = pl.field("place"), pl.field("part"), ROWS
    for i, size in enumerate(sizes[:-1]):
        start = (left * float(stream.uniform(1, i)[0])).floor().cast(pl.Int64)
        before, including = (place * size + start) // left, ((place + 1) * size + start) // left
        state = state.struct.with_fields(part=part.fill_null(pl.when(including > before).then(i)), place=place - before)
        left = left - size
    return state.struct.field("part").fill_null(len(sizes) - 1)


def _parts(units: Units, ends: Sequence[float], seed: int, asked: str) -> _Drawn:
    """Parts that end at the given shares of the rows, or at given row counts; a last part takes the rest."""
    stream = Stream.of(seed, "parts")
    edges = [
        pl.lit(0, pl.Int64),
        *(pl.lit(e) if is_whole(e) else (ROWS * e).round().cast(pl.Int64) for e in ends),
        ROWS,
    ]
    sizes = [end - start for start, end in pairwise(edges)]
    message = f"{asked} leaves a part without rows when there are {VALUES}. Change the sizes, or add rows."
    checks = [Check(pl.min_horizontal(sizes) < 1, message, (ROWS,))]
    if units.group is None:
        return _spread(units.shuffled(stream), sizes, Stream.of(seed, "starts")), checks

    def wanted(rows: int) -> list[float]:
        return [b - a for a, b in pairwise([0, *(e if is_whole(e) else e * rows for e in ends), rows])]

    return deal(units, wanted, stream, asked), checks


def check_test_size(test: float) -> None:
    if is_whole(test):
        check_whole("test", int(test), 1)
    else:
        check_share("test", test)


def holdout(
    test: float = 1 / 3, *, stratify: Columns = None, group: Columns = None, key: Columns = None, seed: int = 0
) -> pl.Expr:
    """The Boolean column `test`: true on round(test x n) rows, or on `test` rows if that is a whole number."""
    check_test_size(test)
    test = plain(test)

    def build(units: Units) -> _Drawn:
        part, checks = _parts(units, [test], seed, f"test={test:.4g}")
        return part == 0, checks

    return draw("test", build, stratify=stratify, group=group, key=key)


def partition(
    shares: Mapping[str, float], *, stratify: Columns = None, group: Columns = None, key: Columns = None, seed: int = 0
) -> pl.Expr:
    """The Enum column `part`, which gives each name its share of the rows."""
    if not isinstance(shares, Mapping) or len(shares) < 2 or not all(isinstance(name, str) for name in shares):
        raise InputError("partition takes two or more names with shares, such as {'train': 0.8, 'test': 0.2}.")
    for name, share in shares.items():
        check_share(name, share)
    if not math.isclose(sum(shares.values()), 1):
        raise InputError(f"the shares add up to {sum(shares.values()):g}. Make them add up to 1.")

    def build(units: Units) -> _Drawn:
        part, checks = _parts(
            units, list(accumulate(map(float, shares.values())))[:-1], seed, f"partition {dict(shares)}"
        )
        return part.replace_strict(dict(enumerate(shares)), return_dtype=pl.Enum(list(shares))), checks

    return draw("part", build, stratify=stratify, group=group, key=key)


def leave_one_out(*, group: Columns = None) -> pl.Expr:
    """The column `fold`, with a fold for each row or each group."""

    def build(units: Units) -> _Drawn:
        return (units.position if units.group is None else units.group).cast(pl.Int32), []

    return draw("fold", build, group=group)


def bootstrap(*, stratify: Columns = None, key: Columns = None, seed: int = 0) -> pl.Expr:
    """The column `draws`: how often each row is drawn in n draws. 0 is out of bag. Strata keep their sizes."""
    stream = Stream.of(seed, "bootstrap")

    def build(units: Units) -> _Drawn:
        rows = pl.len().cast(pl.UInt64)
        place, start, size = units.position, u64(0), rows
        if units.stratum is not None:
            place = units.in_order(units.position * (u64(2**64 - 1) // rows)).cast(pl.UInt64)
            start = units.stratum.sort().search_sorted(units.stratum, "left").cast(pl.UInt64)
            size = units.stratum.sort().search_sorted(units.stratum, "right") - start
        drawn, own = pl.field("drawn"), pl.field("place")
        times = drawn.search_sorted(own, "right") - drawn.search_sorted(own, "left")
        return bind(times, drawn=(start + stream.at(units.position) % size).sort(), place=place).cast(pl.Int32), []

    return draw("draws", build, stratify=stratify, key=key)
