"""Putting what a user's `predict` or `transform` returned in the order of the rows that it was given.

No key is added to the frame. The evidence is the input columns that come back with their values unchanged.
"""

from collections.abc import Callable, Collection

import polars as pl

from polareval._core.columns import values_of
from polareval.errors import InputError

_PROBE_ROWS = 32


def _row_hashes(frame: pl.DataFrame, names: Collection[str]) -> pl.Series:
    columns = [frame[name] for name in names if frame[name].dtype != pl.Object]
    return pl.DataFrame(columns).hash_rows() if columns else pl.zeros(len(frame), pl.UInt64, eager=True)


def _same_rows(left: pl.DataFrame, right: pl.DataFrame, names: Collection[str]) -> bool:
    """Whether the two hold the same rows of these columns, in any order."""
    return _row_hashes(left, names).sort().equals(_row_hashes(right, names).sort())


def _in_place_and_moved(given: pl.DataFrame, returned: pl.DataFrame) -> tuple[list[str], list[str]]:
    """The input columns that came back as they were, and those whose values came back in another order."""
    back = set(returned.columns)
    in_place, moved = [], []
    for name in given.columns:
        if name not in back:
            continue
        column, other = values_of(given, name), values_of(returned, name)
        if pl.Object in (column.dtype, other.dtype):
            continue
        if other.dtype != column.dtype:
            # A trip through pandas changes types, but not values.
            try:
                other = other.cast(column.dtype)
            except pl.exceptions.PolarsError:
                continue
        if column.equals(other):
            in_place.append(name)
        elif column.hash().sort().equals(other.hash().sort()):
            moved.append(name)
    return in_place, moved


def _sorts(given: pl.DataFrame, call: Callable[[pl.DataFrame], pl.DataFrame]) -> bool:
    """Whether a few rows give the same result in either order, although that result depends on the rows."""
    few = given.gather_every(len(given) // _PROBE_ROWS + 1)
    forward, backward = call(few), call(few.reverse())
    if not forward.equals(backward) or forward.equals(backward.reverse()):
        return False
    return not call(few[1:]).equals(call(few[:-1]))  # noise from a seed depends on the number of rows alone


def in_input_order(
    given: pl.DataFrame,
    returned: pl.DataFrame,
    call: Callable[[pl.DataFrame], pl.DataFrame],
    who: str,
    answers: Collection[str] = (),
) -> pl.DataFrame:
    """`returned`, which is `call(given)` and as long, row for row with `given`.

    The `answers` columns can show that rows moved. They cannot put them back, because test rows lack them.
    """
    in_place, moved = _in_place_and_moved(given, returned)
    if not moved and not any(values_of(given, name).count() for name in in_place) and _sorts(given, call):
        raise InputError(
            f"{who} sorts the rows, and returns no column that tells which row is which. "
            "Keep their order, or return the frame that it was given with the new columns added."
        )
    if not moved or _row_hashes(given, in_place).n_unique() == len(given):
        return returned
    # A column can keep its values by chance, as a flag that is flipped does. Then the call still works row by row.
    if call(given[1:].reverse()).reverse().equals(returned[1:]):
        return returned
    keys = [name for name in (*in_place, *moved) if name not in answers]
    returned_keys = pl.DataFrame([returned[name].cast(given[name].dtype) for name in keys] or {"": [0] * len(given)})
    if _same_rows(given, returned_keys, keys):
        before, after = _row_hashes(given, keys), _row_hashes(returned_keys, keys)
        # Rows that share their keys may swap places only if nothing else tells them apart.
        others = [name for name in given.columns if name not in answers]
        if before.n_unique() == _row_hashes(given, others).n_unique():
            return returned[after.arg_sort().gather(before.arg_sort().arg_sort())]
    raise InputError(
        f"{who} returns the rows in another order, as column {moved[0]!r} shows, and its unchanged columns do not tell "
        "which row is which. Keep the order of the rows: avoid sort, and pass maintain_order to join and group_by."
    )
