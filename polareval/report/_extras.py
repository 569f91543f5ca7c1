"""What a user adds to a report: text, frames and charts under headings of their own."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from polareval._core.frames import to_eager
from polareval.errors import InputError

Extras = dict[str, list[Any]]
_MOST_ROWS = 5_000  # of a table in a page or in Markdown


def _plain(frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers stay, and all else becomes text."""
    columns = (
        own.cast(pl.Float64 if own.dtype == pl.Decimal else own.dtype)
        if own.dtype.is_numeric()
        else pl.Series(own.name, [None if value is None else str(value) for value in own.to_list()], pl.String)
        for own in frame
    )
    return pl.DataFrame(columns)


def _part(heading: str, part: Any) -> Any:
    if isinstance(part, str) or (hasattr(part, "to_dict") and hasattr(part, "to_html") and not hasattr(part, "iloc")):
        return part
    if hasattr(part, "iloc") and hasattr(part, "columns") and type(part.index).__name__ != "RangeIndex":
        part = part.reset_index()  # as of `describe` or a pivot, whose rows the index names
    try:
        return _plain(to_eager(part))
    except InputError:
        raise InputError(
            f"extras holds an object of type {type(part).__name__} under {heading!r}. Pass text, a frame, an Altair chart or a list of them."
        ) from None


def checked_extras(extras: Mapping[str, Any] | None) -> Extras:
    if extras is not None and not (isinstance(extras, Mapping) and all(isinstance(heading, str) for heading in extras)):
        raise InputError("extras must map headings to text, frames or charts, such as {'Data': 'Loans of 2026.'}.")
    return {
        heading: [_part(heading, part) for part in (parts if isinstance(parts, list | tuple) else [parts])]
        for heading, parts in (extras or {}).items()
    }


def readable(heading: str, frame: pl.DataFrame) -> pl.DataFrame:
    if len(frame) > _MOST_ROWS:
        raise InputError(
            f"the frame under {heading!r} has {len(frame):,} rows, but a page takes {_MOST_ROWS:,}. Summarise it, or write a workbook."
        )
    return frame
