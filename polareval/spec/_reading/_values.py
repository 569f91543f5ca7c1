"""Columns of text as the numbers, dates, Booleans and labels that they spell. What is ambiguous is refused."""

from collections.abc import Callable
from typing import Literal

import polars as pl

from polareval._core.columns import col, values_of
from polareval._core.labels import label_key
from polareval._core.warn import warn
from polareval.errors import InputError

Decimal = Literal[".", ","]
_MISSING = ["na", "n/a", "n.a.", "#n/a", "<na>", "?", "nan", "null", "none", "-", "\N{EN DASH}", "\N{EM DASH}", "."]
POINT = "\uffff"  # not a character: it stands for the decimal point of a cell that its file stores as a number
_FEW = 10  # values such as '36 months' and '60 months' work as categories
_SURELY_MISSING = _MISSING[:7]
_NUMBER_LIKE = r"(?i)^[-+(<>~]?[$€£¥]? ?-?([.,]?\d[\d.,' ]*(e[-+]?\d+)?|inf|infinity) ?[$€£¥%)-]?$"
_DATE_LIKE = r"^(\d{1,4}([-/.]\d{1,2}[-/.]|[- ][A-Za-z]{3,9}\.?[- ])|[A-Za-z]{3,9}\.? \d{1,2},? )\d{1,4}([ T]\d.*)?$"
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"]
_DAYS += ["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]
_DAYS += [day.replace("%Y", "%y") for day in _DAYS[3:]]
_TIMES = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z"]


def _as_text(name: str) -> str:
    return f"If the column is meant as categories, say so: text = [{name!r}] in a spec, or --text."


def _with_mark(cells: pl.Series, mark: Decimal) -> pl.Series:
    """Float64 with `mark` as the decimal mark, and null where that does not fit."""
    plain = cells
    if cells.str.contains(r"[,' $€£¥%]" if mark == "." else r"[.,' $€£¥%]").any():
        group = r"[,' ]" if mark == "." else r"[.' ]"
        plain = cells.str.replace(r"^([-+]?)[$€£¥] ?", "${1}").str.replace(r" ?[$€£¥%]$", "")
        grouped = plain.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{mark}]\d*)?$")
        plain = plain.str.replace_all(group, "").zip_with(grouped.fill_null(False), plain)
        plain = plain.str.replace_many([",", "."], [".", "!"]) if mark == "," else plain
        plain = (plain + "e-2").zip_with(cells.str.ends_with("%").fill_null(False), plain)
    return plain.cast(pl.Float64, strict=False)


def _prepared(cells: pl.Series) -> pl.Series:
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells
    cells = cells.set(cells.str.to_lowercase().is_in(_MISSING).fill_null(False), None)
    return cells.str.replace_many(["\N{MINUS SIGN}", "\xa0", "\u202f", "\u2019"], ["-", " ", " ", "'"])


def decimal_mark(columns: list[pl.Series], separator: str | None) -> Decimal | None:
    """The mark that the file's plainly fractional cells use, if they agree. Without any, a comma file uses the point."""
    cells = pl.concat([column.head(10_000) for column in columns] or [pl.Series(dtype=pl.String)])
    marks: list[Decimal] = [
        mark for mark in (".", ",") if cells.str.contains(rf"^[-+]?(0[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}}))$").any()
    ]
    return marks[0] if len(marks) == 1 else "." if not marks and separator != ";" else None


def with_one_mark(cells: pl.DataFrame, decimal: Decimal | None, is_typed: Callable[[str], bool]) -> pl.DataFrame:
    """Stored numbers take the decimal mark of the numbers that are stored as text, so that one rule reads both."""
    mark = decimal or decimal_mark([values_of(cells, name) for name in cells.columns if is_typed(name)], None) or "."
    return cells.select(
        col(name).str.replace(POINT, mark if is_typed(name) else ".", literal=True) for name in cells.columns
    )


def _numbers(cells: pl.Series, name: str, decimal: Decimal | None, forced: bool) -> pl.Series | None:
    """None if the column is not one of numbers."""
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count():
        return whole
    if cells.str.contains(r"^\d+$").all():
        return None  # ids too long for Int64, which Float64 would merge
    marks: list[Decimal] = [decimal] if decimal and (forced or decimal == ".") else [".", ","]
    readings = {mark: _with_mark(cells, mark) for mark in marks}
    if not forced and len(marks) == 1 and readings["."].null_count() > cells.null_count():
        readings[","] = _with_mark(cells, ",")
    fitting = {mark: values for mark, values in readings.items() if values.null_count() == cells.null_count()}
    if len(fitting) == 2 and decimal is None and not fitting["."].equals(fitting[","]):
        example = cells.filter(fitting["."] != fitting[","])[0]
        raise InputError(
            f"in column {name!r}, {example!r} could have a decimal mark or a thousands mark. "
            "Name the decimal mark: decimal in a spec, or --decimal."
        )
    if fitting:
        mark = decimal if decimal in fitting else next(iter(fitting))
        whole_numbers = not cells.head(1_000).str.contains(f"(?i)[{mark}%en]").any() and (fitting[mark] % 1 == 0).all()
        return (
            fitting[mark].cast(pl.Int64)
            if whole_numbers and (fitting[mark].abs() < 2**53).all()
            else fitting[mark].fill_nan(None)
        )
    units = cells.str.extract(r"^[-+]?\d[\d.,]* ?([^\d\s]{1,8})$")
    if units.count() == cells.count() and units.drop_nulls().n_unique() == 1 and cells.n_unique() > _FEW:
        raise InputError(
            f"column {name!r} holds numbers with a unit, such as {cells.drop_nulls()[0]!r}. "
            f"Move the unit to the header. {_as_text(name)}"
        )
    if cells.str.contains(_NUMBER_LIKE).sum() * 2 > cells.count() and not cells.str.contains(_DATE_LIKE).any():
        values = min(readings.values(), key=pl.Series.null_count)
        row = (values.is_null() & cells.is_not_null()).arg_max() or 0
        raise InputError(
            f"column {name!r} holds numbers, but also {cells[row]!r} in data row {row + 1:,}. "
            f"Correct that cell, or empty it if the value is missing. {_as_text(name)}"
        )
    return None


def _dates(cells: pl.Series, name: str) -> pl.Series | None:
    distinct = cells.drop_nulls().unique(maintain_order=True)
    if distinct.str.contains(_DATE_LIKE).sum() * 2 <= len(distinct):
        return None
    spelling = distinct.str.replace(r"(\d)T(\d)", "${1} ${2}")
    timed, readings = spelling.str.contains(":").any(), []
    for day in _DAYS:
        if day.endswith("%y") == spelling.str.contains(r"(^|[^.:\d])\d{4}\b|^\S*\d{4}").any():
            continue  # %Y would read a two-digit year as the first century
        tries = [spelling.str.to_datetime(day + time, time_unit="us", strict=False) for time in _TIMES if timed]
        tries.append(spelling.str.to_date(day, strict=False))
        if timed:
            tries = [each.cast(pl.Datetime("us")) for each in tries]
        reading = pl.select(pl.coalesce(tries)).to_series()
        if not reading.has_nulls():
            readings.append(reading)
    if not readings or not all(reading.equals(readings[0]) for reading in readings):
        cause = "could have the day or the month first" if readings else "are not all valid and spelt one way"
        raise InputError(
            f"the dates in column {name!r}, such as {distinct[0]!r}, {cause}. Write them as 2024-01-31. {_as_text(name)}"
        )
    return cells.replace_strict(distinct, readings[0], default=None)


def typed_values(cells: pl.Series, name: str, decimal: Decimal | None, forced: bool) -> pl.Series:
    """The column in the type that all its cells spell, or unchanged if it is text."""
    values = _prepared(cells)
    if not values.count():
        return values.cast(pl.Float64)
    if (numbers := _numbers(values, name, decimal, forced)) is not None:
        return numbers
    if values.str.contains("(?i)^(true|false)$").all():
        return values.str.to_lowercase() == "true"
    dates = _dates(values, name)
    return cells if dates is None else dates


def one_spelling(cells: pl.Series, name: str, *, is_target: bool, like: pl.Series | None = None) -> pl.Series:
    """Labels that differ only in letter case or spaces, in the spelling of `like` or else their commonest."""
    counts = cells.drop_nulls().alias("label").value_counts().sort("count", "label", descending=[True, False])
    spellings = (
        counts["label"] if like is None else pl.concat([like.drop_nulls().unique().alias("label"), counts["label"]])
    )
    table = pl.DataFrame({"label": spellings, "key": label_key(spellings)})
    if marks := table.filter(pl.col("key").is_in(_SURELY_MISSING))["label"].to_list():
        if is_target:
            raise InputError(
                f"column {name!r} holds {marks[0]!r}, which looks like a missing label. Remove those rows. {_as_text(name)}"
            )
        warn(f"column {name!r} holds {marks[0]!r}, which is kept as a category. Empty those cells if they are missing.")
    chosen = pl.col("label").first().over("key").str.normalize("NFC")
    changed = (
        table.with_columns(chosen=chosen)
        .filter(pl.col("label") != pl.col("chosen"))
        .unique("label", maintain_order=True)
    )
    if len(changed):
        warn(
            f"in column {name!r}, {changed['label'][0]!r} is read as {changed['chosen'][0]!r}: "
            f"labels that differ only in letter case or spaces are one. To keep them apart, list the column under text."
        )
    return cells.replace(changed["label"], changed["chosen"]) if len(changed) else cells
