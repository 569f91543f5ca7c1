"""Text that tells a time, in a form whose sorted order is the order in time."""

import polars as pl

from polareval._core.columns import Typed, is_text
from polareval._core.guards import VALUES, Check, guarded
from polareval.errors import InputError

_DAY = r"^(\d{4}\D\d\d\D\d\d)"
_OFFSET = r":\d\d(?:[.,]\d+)? ?(?:UTC|GMT)?([+-]\d\d?(?::?\d\d)?)"


def _in_utc(text: pl.Expr) -> pl.Expr:
    """ISO times that have an offset, all written in UTC; other text as it is, with a space between day and hour."""
    text = text.str.replace(_DAY + "T", "${1} ")
    tight = text.str.replace(r" ([+-][\d:]+)$", "${1}")
    instant = pl.coalesce(
        tight.str.to_datetime(f"%Y-%m-%d {clock}%#z", time_unit="us", strict=False)
        for clock in ("%H:%M:%S%.f", "%H:%M")
    )
    return pl.coalesce(instant.dt.to_string("%Y-%m-%d %H:%M:%S%.6fZ"), text)


def in_order(column: Typed, *, dates_only: bool = False) -> tuple[pl.Expr, list[Check]]:
    """What to sort an `order_by` column by, and the checks that refuse text which would sort wrongly.

    Text that looks like neither a time nor a number sorts by its letters, unless `dates_only`.
    """
    if not is_text(column.dtype) or isinstance(column.dtype, pl.Enum):
        return column.expr, []
    text = column.expr.cast(pl.String)
    key = _in_utc(text).fill_null("")
    known = key.filter(text.is_not_null())
    # A clock after the day may stop at any field. All else must line up, digit under digit.
    shape = known.str.replace(_DAY + r" \d\d:\d\d(:\d\d(\.\d+)?)?$", "${1}").str.replace_all(r"\d", "0")
    unsorted = (
        (shape.n_unique() > 1)
        | (known.str.extract(_OFFSET).n_unique() > 1)
        | known.str.contains(r"^\d\d?[-/.]\d\d?[-/.]\d|(?i)\d ?[ap]\.?m\b").any()
    )
    if dates_only:
        bad = unsorted | ~known.str.contains(r"^\d{4}\D").all()
    else:
        bad = unsorted & known.str.contains(r"^\d+($|[-/.: ])").all()
    message = (
        f"order_by column {column.name!r} is text such as {VALUES}, which does not sort in time order. "
        "Parse it with str.to_date or str.to_datetime, or write the dates as 2024-01-31, "
        "with an offset on all times or on none."
    )
    return key, [Check(bad, message, (text.drop_nulls().first(),))]


def dated(time: pl.Expr, example: pl.Series, what: str) -> pl.Expr:
    """Dates as they are, and text that starts with the year as dates. `example` holds the first of them."""
    if is_text(example.dtype):
        text = (
            _in_utc(time.cast(pl.String))
            .str.replace(r"^(\d{4})\D(\d\d)$", "${1}-${2}-01")
            .str.replace(r"^(\d{4})\D(\d\d)\D", "${1}-${2}-")
        )
        day = text.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False)
        clocks = (
            text.str.slice(0, size).str.to_datetime(f"%Y-%m-%d {clock}", time_unit="us", strict=False)
            for size, clock in ((19, "%H:%M:%S"), (16, "%H:%M"))
        )
        parsed = pl.coalesce(*clocks, day) if len(str(example[0])) > 10 else day
        message = f"{what} holds {VALUES}, which is no date that starts with the year. Parse it, as with str.to_date."
        return guarded(parsed, [Check(parsed.is_null() & time.is_not_null(), message, (time.cast(pl.String),))])
    if example.dtype not in (pl.Date, pl.Datetime):
        raise InputError(f"{what} is {example.dtype}, but must hold dates. Make it a Date, as with pl.date.")
    return time
