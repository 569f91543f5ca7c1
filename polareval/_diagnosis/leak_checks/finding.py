"""What a check reports, and how much evidence it needs."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import polars as pl

FALSE_ALARMS = 1e-3  # the most that chance alone may set off one check, over all the columns that it tries


class Finding(NamedTuple):
    check: str
    severity: Literal["fault", "leak", "note"]
    column: str | None
    detail: str


def table_of(findings: Iterable[Finding]) -> pl.DataFrame:
    """Leaks come first."""
    ordered = sorted(findings, key=lambda finding: finding.severity)
    return pl.DataFrame(ordered, schema=dict.fromkeys(Finding._fields, pl.String), orient="row")


def evidence_needed(tries: int) -> float:
    """Evidence is minus the logarithm of a probability under chance. This is Bonferroni's bound on that scale."""
    return math.log(max(tries, 1) / FALSE_ALARMS)


def leave_out(name: str) -> str:
    return f"drop it, or pass keep={name!r} to carry it without learning from it."
