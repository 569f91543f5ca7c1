"""Which of the columns that start with a `proba` prefix are classes."""

from collections.abc import Collection

import polars as pl

from polareval._core.columns import is_text, values_of
from polareval._core.labels import Label, label_from_text, label_key, label_text
from polareval._core.options import listing
from polareval._core.rows import are_probabilities
from polareval._core.warn import warn
from polareval.errors import InputError

_ROUNDING = 0.005  # how far a probability that is written with two decimals can be off


def spelt_as_in(labels: pl.Series, text: str) -> str:
    """The label that differs from `text` only in letter case or spaces, or else `text`."""
    if not is_text(labels.dtype):
        return text
    distinct = labels.drop_nulls().unique().cast(pl.String)
    close = distinct.filter(label_key(distinct) == label_key(pl.Series([text]))[0])
    return close[0] if len(close) == 1 else text


def _by_label(prefix: str, columns: list[str], truth: pl.Series) -> dict[str, str]:
    """The columns that are named after a label of `truth`, each under that label's text."""
    labels = truth.drop_nulls().unique()
    known = set(labels)
    claims: dict[Label, list[str]] = {}
    for name in columns:
        if (label := label_from_text(spelt_as_in(labels, name[len(prefix) :]), truth.dtype)) in known:
            claims.setdefault(label, []).append(name)
    chosen = {}
    for label, names in claims.items():
        exact = prefix + label_text(label)
        if len(names) > 1 and exact not in names:
            raise InputError(f"the columns {listing(names)} could each be the class {label!r}. Name one {exact!r}.")
        chosen[label_text(label)] = exact if exact in names else names[0]
    return chosen


def _completing(own: dict[str, pl.Series], others: dict[str, pl.Series]) -> list[str] | None:
    """The other columns without which `own` would not sum to 1; None if they do not with any."""

    def size(gap: pl.Series) -> float:
        return float((gap * gap).sum())

    def numbers(column: pl.Series) -> pl.Series:
        return column.cast(pl.Float64).fill_nan(None)

    table = pl.DataFrame({str(i): numbers(column) for i, column in enumerate(own.values())})
    gap = 1 - table.sum_horizontal(ignore_nulls=False)
    shares = {name: numbers(column).fill_null(0) for name, column in others.items() if are_probabilities(column)}
    start, slack, taken = gap, _ROUNDING * (len(own) + len(shares)) + 1e-6, []
    while fitting := [name for name, share in shares.items() if (share <= gap + slack).all()]:
        name = min(fitting, key=lambda name: size(gap - shares[name]))
        if size(gap - shares[name]) >= size(gap):
            break
        gap = gap - shares.pop(name)
        taken.append(name)
    if size(gap) * 2 > size(start):  # what is missing is rounding, which no column accounts for
        gap, taken = start, []
    return taken if (gap.abs() <= _ROUNDING * (len(own) + len(taken)) + 1e-6).all() else None


def class_columns(prefix: str, frame: pl.DataFrame, truth: pl.Series, taken: Collection[str]) -> dict[str, str]:
    """A column per class: those named after a label, and any other that the probabilities need to sum to 1.

    `truth` holds all the labels, and `taken` the columns whose role rules out being a class.
    """
    starting = [name for name in frame.columns if name.casefold().startswith(prefix.casefold())]
    columns = [name for name in starting if name != prefix and name not in taken]
    classes = _by_label(prefix, columns, truth)
    own = {name: values_of(frame, name) for name in classes.values()}
    for name, column in own.items():
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            row = (
                column.cast(pl.String).cast(pl.Float64, strict=False).is_null() & column.is_not_null()
            ).arg_max() or 0
            raise InputError(
                f"column {name!r} is named after a class, but holds no numbers, or also {column[row]!r} in data row "
                f"{row + 1:,}. Check that cell and the prefix."
            )
    others = {name: values_of(frame, name) for name in columns if name not in own and frame[name].dtype.is_numeric()}
    needed = _completing(own, others) if own and others else []
    classes |= {name[len(prefix) :]: name for name in needed or ()}
    if len(classes) < 2:
        raise InputError(
            f"the prefix {prefix!r} should start a column per class, followed by its label: "
            f"{listing(truth.drop_nulls().unique().sort())}. The columns are {listing(frame.columns, 30)}."
        )
    if needed is None:
        warn(
            f"the columns {listing(classes.values())} do not sum to 1. They are the only classes, since no label of "
            f"the truth is named by {listing(others)}."
        )
    return classes
