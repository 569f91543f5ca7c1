"""Features as a matrix of numbers, with an encoding learnt from the training rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polareval._core import limits
from polareval._core.arrays import Floats
from polareval._core.columns import col, dtypes_of, is_text, of_type, values_of
from polareval._learning import Types, as_number, conformed


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean


def _clocks(frame: pl.DataFrame, schema: Types) -> dict[str, tuple[float, float]]:
    """Trees work in Float32, in which days since 1970 are minutes apart. So a Datetime counts from its median.

    It counts in days or, if all its values lie within one, in seconds.
    """
    clocks = {}
    for name in of_type(schema, lambda dtype: dtype == pl.Datetime):
        days = as_number(name, schema[name])
        origin, span = frame.select(origin=days.median(), span=days.max() - days.min()).fill_null(0).row(0)
        clocks[name] = origin, 86_400.0 if 0 < span < 1 else 1.0
    return clocks


@dataclass(frozen=True)
class OneHot:
    """Text gets a column per training value, null included; a value never seen is 0 in all of them."""

    dtypes: Mapping[str, pl.DataType]
    categories: Mapping[str, list[str | None]]
    clocks: Mapping[str, tuple[float, float]]  # each Datetime's origin, and its units per day

    @classmethod
    def fit(cls, frame: pl.DataFrame, features: Sequence[str]) -> "OneHot":
        schema, categories = dtypes_of(frame, features), {}
        for name in of_type(schema, is_text):
            values = values_of(frame, name).unique().cast(pl.String)
            limits.CATEGORIES.check(
                len(values),
                f"feature column {name!r} has {len(values):,} categories to one-hot encode",
                "If it is an id, leave it out with keep= (drop in a spec); if it holds numbers, cast it.",
            )
            categories[name] = values.sort(nulls_last=True).to_list()
        return cls(schema, categories, _clocks(frame, schema))

    @property
    def widths(self) -> dict[str, int]:
        """How many columns of the matrix each feature takes."""
        return {name: len(self.categories[name]) if name in self.categories else 1 for name in self.dtypes}

    def _encoded(self, text: pl.Expr, categories: list[str | None]) -> list[pl.Expr]:
        return [text.eq_missing(value) for value in categories]

    def _columns(self, frame: pl.DataFrame, schema: Types, plain: set[str]) -> pl.DataFrame:
        columns: list[pl.Expr | pl.Series] = []
        for name, dtype in schema.items():
            if name in self.categories:
                columns += self._encoded(col(name).cast(pl.String), self.categories[name])
            elif name in self.clocks:
                origin, per_day = self.clocks[name]
                columns.append((as_number(name, dtype) - origin) * per_day)
            else:
                columns.append(frame[name] if name in plain else as_number(name, dtype))
        return frame.select(column.alias(str(i)) for i, column in enumerate(columns))

    def matrix(self, frame: pl.DataFrame) -> Floats:
        return self._matrix(*conformed(frame, self.dtypes))

    def training_matrix(self, frame: pl.DataFrame) -> Floats:
        """`matrix` of the very frame that this was fitted on, whose types are known."""
        return self._matrix(frame, self.dtypes)

    def _matrix(self, frame: pl.DataFrame, schema: Types) -> Floats:
        if not schema:
            return np.empty((len(frame), 0))
        if set(map(type, schema.values())) == {pl.Float64}:
            table = frame[list(schema)]
        else:
            plain = of_type(schema, _is_plain)  # these need no expression
            table = frame[plain] if len(plain) == len(schema) else self._columns(frame, schema, set(plain))
            table = table.cast(pl.Float64)
        return table.to_numpy(order="c", writable=True)


@dataclass(frozen=True)
class Codes(OneHot):
    """Text gets one column: its place among the sorted training values. Null, or a value never seen, is NaN."""

    @classmethod
    def fit(cls, frame: pl.DataFrame, features: Sequence[str]) -> "Codes":
        schema = dtypes_of(frame, features)
        categories = {
            name: values_of(frame, name).unique().drop_nulls().cast(pl.String).sort().to_list()
            for name in of_type(schema, is_text)
        }
        return cls(schema, categories, _clocks(frame, schema))

    @property
    def widths(self) -> dict[str, int]:
        return dict.fromkeys(self.dtypes, 1)

    @property
    def places(self) -> list[int]:
        """The columns of the matrix that hold categories."""
        return [place for place, name in enumerate(self.dtypes) if name in self.categories]

    def _encoded(self, text: pl.Expr, categories: list[str | None]) -> list[pl.Expr]:
        return [text.cast(pl.Enum(pl.Series(categories, dtype=pl.String)), strict=False).to_physical()]
