"""Input checks that run inside a query and raise `InputError`.

The flags are computed natively. Only they pass through Python, once per batch and never once per group.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polareval._core.options import listing
from polareval.errors import InputError

VALUES = "<values>"


@dataclass(frozen=True, eq=False)
class Check:
    """Raise `message` where `bad` is true. `VALUES` in the message stands for the values of `shown` there."""

    bad: pl.Expr
    message: str
    shown: tuple[pl.Expr, ...] = ()

    def reduced(self) -> "Check":
        """The same check on one value per group, for a check written on one value per row."""
        examples = [pl.when(self.bad).then(values) for values in self.shown]
        # With two shown columns, the first gives its least offender and the second its greatest.
        ends = tuple(example.max() if i else example.min() for i, example in enumerate(examples))
        return Check(self.bad.any(), self.message, ends)


def passes(checks: Sequence[Check]) -> pl.Expr:
    """True, in the shape of the checks, unless it raises."""
    layout = [(check.message, len(check.shown)) for check in checks]

    def inspect(batch: Sequence[pl.Series]) -> pl.Series:
        columns = iter(batch)
        for message, count in layout:
            bad, shown = next(columns), [next(columns) for _ in range(count)]
            if bad.any():
                found = pl.concat([values.filter(bad) for values in shown] or [bad]).unique().sort()
                raise InputError(message.replace(VALUES, listing(found[:8])))
        # A check of a literal is one value, whatever the number of rows.
        return next((flags for flags in batch if len(flags) != 1), batch[0]).is_null() | True

    inputs = [expr for check in checks for expr in (check.bad, *check.shown)]
    return pl.map_batches([e.alias(str(i)) for i, e in enumerate(inputs)], inspect, pl.Boolean, is_elementwise=True)


def guarded(value: pl.Expr, checks: Sequence[Check]) -> pl.Expr:
    """`value`, in a form from which the optimiser cannot remove the checks."""
    return pl.when(passes(checks)).then(value) if checks else value
