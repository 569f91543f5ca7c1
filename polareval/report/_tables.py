"""Tables for a reader: each column in one notation, and each cell with the number that it sorts by."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from polareval._display import MISSING, alike, p_value, percent, with_intervals

_SIDE_BY_SIDE = 4  # columns of estimates with intervals that fit across a sheet of paper


@dataclass(frozen=True)
class Cell:
    """Text that is ready to show. With a `key` it counts as a number, and sorts by that."""

    text: str
    key: float | None = None
    aside: str = ""  # follows in grey, such as an interval
    link: str | None = None
    code: bool = False


def _key(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else value


def estimates(frame: pl.DataFrame, centre: str = "estimate", decimals: int | None = None) -> list[Cell]:
    """Each row's `centre`, `lower` and `upper` as "0.73 (0.63 to 0.83)", in one notation."""
    rows = frame.select(centre, "lower", "upper").rows()
    parts = (text.partition(" ") for text in with_intervals(rows, decimals))
    return [Cell(text, _key(row[0]), aside) for row, (text, _, aside) in zip(rows, parts, strict=True)]


def p_values(values: Sequence[float | None] | pl.Series) -> list[Cell]:
    return [Cell(p_value(value), _key(value)) for value in values]


def percents(shares: Sequence[float | None] | pl.Series) -> list[Cell]:
    return [Cell(percent(share), share) for share in shares]


def _cells(values: Sequence[Any]) -> list[Cell]:
    if all(isinstance(value, int | float | None) and not isinstance(value, bool) for value in values):
        if any(isinstance(value, float) for value in values):
            return [Cell(text, _key(value)) for text, value in zip(alike(values), values, strict=True)]
        return [Cell(MISSING if value is None else f"{value:,}", value) for value in values]
    return [value if isinstance(value, Cell) else Cell(MISSING if value is None else str(value)) for value in values]


@dataclass(frozen=True)
class Table:
    """A value is a `Cell`, text or a number. The page lets a reader sort by any column."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    fold: str | None = None  # the words on which a long table opens
    caption: str | None = None
    marked: Sequence[int] = ()  # the places of the rows that stand out, such as the winner's

    @classmethod
    def of(cls, frame: pl.DataFrame, fold: str | None = None) -> "Table":
        return cls(frame.columns, frame.rows(), fold)

    @classmethod
    def by_column(cls, columns: Mapping[str, Any], **options: Any) -> "Table":
        return cls(list(columns), list(zip(*columns.values(), strict=True)), **options)

    @cached_property
    def cells(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(_cells(column) for column in zip(*self.rows, strict=True)), strict=True))

    @property
    def numeric(self) -> list[bool]:
        return [any(row[place].key is not None for row in self.cells) for place in range(len(self.columns))]


def per_model(
    models: Sequence[str],
    columns: Sequence[tuple[str, Sequence[Cell]]],
    caption: str | None,
    marked: Sequence[int],
    side_by_side: int = _SIDE_BY_SIDE,
) -> list[Table]:
    """A row per model, in as many tables as the titled `columns` need to fit the page."""
    tables, each = [], math.ceil(len(columns) / math.ceil(len(columns) / side_by_side))
    for start in range(0, len(columns), each):
        titles, cells = zip(*columns[start : start + each], strict=True)
        rows = list(zip(models, *cells, strict=True))
        tables.append(Table(["Model", *titles], rows, caption=None if start else caption, marked=marked))
    return tables
