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
from polareval._splitting._groups import deal
from polareval._splitting._units import ROWS, DrawUnits, draw
from polareval.errors import InputError

_Drawn = tuple[pl.Expr, list[Check]]


def kfold(
    k: int = 10, *, stratify: Columns = None, group: Columns = None, key: Columns = None, seed: int = 0
) -> pl.Expr:
    """Which of `k` folds each row falls in.

    Arguments:
        k: How many folds: at least 2, and at most the number of rows or groups.
        stratify: A column or a list. Each part gets its share of every combination of their values. None does not
            stratify.
        group: A column or a list. Rows that share it stay together, and sizes are as near as the groups allow. None
            splits single rows.
        key: A column or a list that identifies rows. The draw then follows it, whatever the row order. With None and no
            `group`, it follows the rows' positions.
        seed: Fixes the draw.

    Returns:
        The Int32 column `fold`, from 0 to k - 1. Without `group`, fold sizes differ by at most 1, overall and per
            stratum.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": list("aaabbb")}).with_columns(pe.split.kfold(3, stratify="y"))
        >>> frame.group_by("fold").agg(pl.col("y").sort())["y"].to_list()
        [['a', 'b'], ['a', 'b'], ['a', 'b']]
    """
    check_whole("k", k, 2)
    k, stream = int(k), Stream.of(seed, "kfold")

    def build(units: DrawUnits) -> _Drawn:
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


def _parts(units: DrawUnits, ends: Sequence[float], seed: int, asked: str) -> _Drawn:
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
    """Whether each row is held out for testing.

    Arguments:
        test: A share of the rows, between 0 and 1; or, as an int, their number.
        stratify: A column or a list. Each part gets its share of every combination of their values. None does not
            stratify.
        group: A column or a list. Rows that share it stay together, and sizes are as near as the groups allow. None
            splits single rows.
        key: A column or a list that identifies rows. The draw then follows it, whatever the row order. With None and no
            `group`, it follows the rows' positions.
        seed: Fixes the draw.

    Returns:
        The Boolean column `test`. Without `group`, it is true on round(test x n) of n rows, or on `test` rows if that
            is an int.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": list("aaaaaaaabbbb")}).with_columns(pe.split.holdout(0.25, stratify="y"))
        >>> frame.filter("test")["y"].to_list()
        ['a', 'a', 'b']
    """
    check_test_size(test)
    test = plain(test)

    def build(units: DrawUnits) -> _Drawn:
        part, checks = _parts(units, [test], seed, f"test={test:.4g}")
        return part == 0, checks

    return draw("test", build, stratify=stratify, group=group, key=key)


def partition(
    shares: Mapping[str, float], *, stratify: Columns = None, group: Columns = None, key: Columns = None, seed: int = 0
) -> pl.Expr:
    """Which of several named parts each row falls in, such as training, validation and test.

    Arguments:
        shares: From two or more names to their shares of the rows, which add up to 1. Every part must get a row.
        stratify: A column or a list. Each part gets its share of every combination of their values. None does not
            stratify.
        group: A column or a list. Rows that share it stay together, and sizes are as near as the groups allow. None
            splits single rows.
        key: A column or a list that identifies rows. The draw then follows it, whatever the row order. With None and no
            `group`, it follows the rows' positions.
        seed: Fixes the draw.

    Returns:
        The Enum column `part`, which gives each name its share of the rows.

    Examples:
        >>> import polareval as pe
        >>> part = pe.split.partition({"train": 0.6, "validation": 0.2, "test": 0.2})
        >>> pl.DataFrame({"x": range(10)}).with_columns(part).group_by("part").len().sort("part").rows()
        [('train', 6), ('validation', 2), ('test', 2)]
    """
    if not isinstance(shares, Mapping) or len(shares) < 2 or not all(isinstance(name, str) for name in shares):
        raise InputError("partition takes two or more names with shares, such as {'train': 0.8, 'test': 0.2}.")
    for name, share in shares.items():
        check_share(name, share)
    if not math.isclose(sum(shares.values()), 1):
        raise InputError(f"the shares add up to {sum(shares.values()):g}. Make them add up to 1.")

    def build(units: DrawUnits) -> _Drawn:
        part, checks = _parts(
            units, list(accumulate(map(float, shares.values())))[:-1], seed, f"partition {dict(shares)}"
        )
        return part.replace_strict(dict(enumerate(shares)), return_dtype=pl.Enum(list(shares))), checks

    return draw("part", build, stratify=stratify, group=group, key=key)


def leave_one_out(*, group: Columns = None) -> pl.Expr:
    """A fold for each row, or for each group.

    Arguments:
        group: A column or a list. Rows that share it share a fold. None gives each row its own.

    Returns:
        The Int32 column `fold`, numbered from 0: by row position, or in the groups' sorted order.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"site": ["york", "bath", "york", "hull"]})
        >>> frame.select(pe.split.leave_one_out(group="site"))["fold"].to_list()
        [2, 0, 2, 1]
    """

    def build(units: DrawUnits) -> _Drawn:
        return (units.position if units.group is None else units.group).cast(pl.Int32), []

    return draw("fold", build, group=group)


def bootstrap(*, stratify: Columns = None, key: Columns = None, seed: int = 0) -> pl.Expr:
    """How often each of n rows is drawn in n draws with replacement.

    Arguments:
        stratify: A column or a list. Each combination of their values is a stratum, which keeps its size. None draws
            from all rows at once.
        key: A column or a list that identifies rows. The draw then follows it, whatever the row order. With None, it
            follows the rows' positions.
        seed: Fixes the draw.

    Returns:
        The Int32 column `draws`. A row with 0 is out of bag, as about 36.8% are.

    Examples:
        >>> import polareval as pe
        >>> frame = pl.DataFrame({"y": list("aaaabb")}).with_columns(pe.split.bootstrap(stratify="y"))
        >>> frame.group_by("y").agg(pl.col("draws").sum()).sort("y").rows()
        [('a', 4), ('b', 2)]
    """
    stream = Stream.of(seed, "bootstrap")

    def build(units: DrawUnits) -> _Drawn:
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
