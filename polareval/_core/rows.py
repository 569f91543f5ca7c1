"""The rows that a metric or a curve counts: which take part, with what weight, after which checks."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from polareval._core.columns import Typed
from polareval._core.guards import VALUES, Check, guarded
from polareval._core.labels import Label, is_positive
from polareval._core.options import check_choice

Missing = Literal["raise", "drop"]
_ROUNDING = 5e-7  # four steps of Float32, in which a probability may have been computed whatever its type is here
_HALF_ROUNDING = 2e-3  # two steps of Float16


def is_no_probability(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Below 0 or above 1, by more than rounding explains."""
    slack = _HALF_ROUNDING if dtype == pl.Float16 else _ROUNDING
    return (values < -slack) | (values > 1 + slack)


def are_probabilities(values: pl.Series) -> bool:
    return not pl.select(is_no_probability(pl.lit(values), values.dtype).any()).item()


def mirror_of(scores: pl.Series) -> float:
    """What a reversed score is subtracted from: 1 for a probability, so that it stays one, and else 0."""
    return float(are_probabilities(scores))


def check_missing(missing: str) -> None:
    check_choice("missing", missing, ("raise", "drop"))


class Rows:
    """Typed columns by role. The role `weight` is optional; every other column must be complete."""

    def __init__(self, columns: Mapping[str, Typed], missing: Missing) -> None:
        check_missing(missing)
        self.columns = columns
        self.checks: list[Check] = []
        self.keep: pl.Expr | None = None
        self.weight: pl.Expr | None = None
        if missing == "drop":
            self.keep = ~pl.any_horizontal(column.missing for column in columns.values())
        else:
            fix = "Fill those rows, or pass missing='drop' to leave them out."
            self.checks += [Check(c.missing, f"{c} holds null or NaN. {fix}") for c in columns.values()]
        if weight := columns.get("weight"):
            self.weight = weight.float()
            unusable = (self.weight < 0) | self.weight.is_infinite()
            self.refuse(unusable, f"{weight} holds {VALUES}. Weights must be finite and not negative.", self.weight)
            self.keep = self.kept(self.weight > 0)

    def __getitem__(self, role: str) -> Typed:
        return self.columns[role]

    def kept(self, where: pl.Expr) -> pl.Expr:
        """`where`, and false on rows that take no part."""
        return where if self.keep is None else self.keep & where

    def only(self, values: pl.Expr) -> pl.Expr:
        """`values`, and null on rows that take no part."""
        return values if self.keep is None else pl.when(self.keep).then(values)

    def refuse(self, bad: pl.Expr, message: str, *shown: pl.Expr) -> None:
        self.checks.append(Check(self.kept(bad), message, shown))

    def is_positive(self, role: str, positive: Label | None) -> pl.Expr:
        flag, checks = is_positive(self[role], positive)
        for check in checks:
            self.refuse(check.bad, check.message, *check.shown)
        return flag

    def probability(self, column: Typed) -> pl.Expr:
        values = column.float()
        message = f"{column} holds {VALUES}, which is no probability. Pass scores from 0 to 1."
        self.refuse(is_no_probability(values, column.dtype), message, values)
        return values.clip(0, 1)

    def amount(self, column: Typed) -> pl.Expr:
        values = column.float()
        message = f"{column} holds {VALUES}. Costs must be finite and not negative."
        self.refuse((values < 0) | values.is_infinite(), message, values)
        return values

    def count(self, where: pl.Expr | None = None) -> pl.Expr:
        """The weight of the rows, or of those `where` holds, as Float64."""
        flag = self.keep if where is None else self.kept(where)
        if flag is None:
            return next(iter(self.columns.values())).expr.len().cast(pl.Float64)
        return flag.sum().cast(pl.Float64) if self.weight is None else pl.when(flag).then(self.weight).sum()

    def total(self, values: pl.Expr) -> pl.Expr:
        return self.only(values if self.weight is None else values * self.weight).sum()

    def checked(self, value: pl.Expr) -> pl.Expr:
        """An aggregate of these rows that raises if a check fails."""
        return guarded(value, [check.reduced() for check in self.checks])
