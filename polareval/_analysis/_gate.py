"""The gate: whether a challenger is shown to be good enough to replace another model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import polars as pl

from polareval._analysis._statistics import Statistics
from polareval._core.columns import Columns
from polareval._core.options import check_choice, check_number, check_share, listing, quoted, spoken
from polareval._display import roughly, with_intervals
from polareval.errors import InputError
from polareval.metrics import Metric

Margins = float | Mapping[str, float] | None
_COLUMNS = ("metric", "difference", "lower", "upper", "passed")
_ENOUGH = 60  # rows on which two models agree exactly, so that they differ on under 5% of all such rows
_POWER = NormalDist().inv_cdf(0.8)


@dataclass(frozen=True, eq=False)
class Gate:
    """Whether a challenger passed, and why. `Results.gate` returns it. It is true if it passed, and prints as its reason.

    Arguments:
        passed: Whether every row of `table` did.
        table: Any slices, then `metric, difference, lower, upper, passed`. The difference is the challenger less the other.
        reason: In plain sentences. A failure is for being worse, or for want of rows.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"late": [0, 0, 1, 1], "old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.4, 0.6, 0.9]})
        >>> pe.Results.from_predictions(rows, "late", ["old", "new"], champion="old").gate("new").passed
        False
    """

    passed: bool
    table: pl.DataFrame = field(repr=False)
    reason: str

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.reason


def leads_needed(require: str, margin: Margins, metrics: Sequence[Metric]) -> list[float]:
    """For each metric, the lead that the challenger must be shown to exceed. One that may fall short has a negative."""
    check_choice("require", require := str(require).replace("-", "_"), ("better", "not_worse"))
    names = [metric.name for metric in metrics]
    margins = dict(margin) if isinstance(margin, Mapping) else {} if margin is None else dict.fromkeys(names, margin)
    if stray := [name for name in margins if name not in names]:
        raise InputError(f"margin names {stray[0]!r}, but the gate's metrics are {listing(names)}. Add it to metrics=.")
    if require == "not_worse" and (lacking := [name for name in names if name not in margins]):
        raise InputError(
            f"'not worse' needs a margin for {listing(lacking)}: no number of rows shows that a model is not worse at all. "
            "Pass margin= with the largest loss that you accept."
        )
    for value in margins.values():
        check_number("margin", value, -math.inf if require == "better" and isinstance(margin, Mapping) else 0)
    return [margins.get(name, 0) * (1 if require == "better" else -1) for name in names]


def _tested(
    statistics: Statistics,
    metric: Metric,
    needed: float,
    pair: tuple[str, str],
    slices: Sequence[pl.Expr],
    level: float,
) -> pl.DataFrame:
    """The pair's rows of `Statistics.differences` with `passed`, and with `room`: how far the estimate is past what is needed."""
    metric.check_direction("what passes a gate")
    measured = statistics.measured(metric, slices)
    table = statistics.table_of(measured, metric, level).filter(model=pair[0]).select("rows")
    table = table.hstack(statistics.differences_of(measured, level, pair[1]).filter(a=pair[0]))
    worst, best = (pl.col(side) * metric.sign for side in ("lower", "upper")[:: metric.sign])
    same = (pl.col("difference") == 0) & (pl.col("p_value") == 1) & (pl.col("rows") >= _ENOUGH) & (needed < 0)
    return table.with_columns(
        metric=pl.lit(metric.name),
        title=pl.lit(metric.title),
        needed=pl.lit(needed, pl.Float64),
        passed=(worst > needed).fill_null(same).fill_null(False),
        falls_short=(best < needed).fill_null(False),
        room=pl.col("difference") * metric.sign - needed,
    )


def _finding(row: dict[str, Any], other: str, names: dict[str, str], unit: str, level: float) -> str:
    """What one row of `_tested` shows, as the rest of a sentence on the challenger."""
    where = " and ".join(f"{name} is {quoted(row[key])}" for key, name in names.items() if key in row)
    measure, needed = row["title"] + (f" where {where}" if where else ""), row["needed"]
    if row["difference"] is None:
        return f"cannot be compared with {other} in {measure}, which has no value there. More {unit}s are needed."
    [figure] = with_intervals([(row["difference"], row["lower"], row["upper"])])
    claim = f"better than {other}" + (f" by more than {needed:g}" if needed else "")
    claim = f"within {-needed:g} of {other}, or better," if needed < 0 else claim
    if row["passed"]:
        return f"is shown to be {claim} in {measure}. The difference is {figure}."
    if row["falls_short"]:
        short = f"worse than {other}" + (f" by more than {-needed:g}" if needed else "")
        short = f"short of a lead of {needed:g} over {other}" if needed > 0 else short
        worse = row["lower"] * row["upper"] > 0 and row["room"] + needed < 0
        return f"is shown to be {f'worse than {other}' if needed > 0 and worse else short} in {measure}. The difference is {figure}."
    text = f"is not shown to be {claim} in {measure}, for want of {unit}s. The difference is {figure}."
    if not row["room"] or not row["standard_error"]:
        return f"{text} More than these {row['rows']:,} {unit}s are needed."
    errors = NormalDist().inv_cdf((1 + level) / 2) + _POWER
    rows = max(row["rows"] * (errors * row["standard_error"] / row["room"]) ** 2, 2 * row["rows"])
    outcome = "" if row["room"] > 0 else ", probably against it"
    return f"{text} About {roughly(rows)} {unit}s, in place of {row['rows']:,}, would settle it{outcome}."


def gate_of(
    statistics: Statistics,
    challenger: str,
    against: str | None,
    needed: Mapping[Metric, float],
    by: Columns,
    level: float,
) -> Gate:
    """Every test must hold, so none needs an adjustment for their number."""
    record = statistics.record
    if (against := against or record.facts.champion) is None:
        raise InputError(
            "a gate needs a model to test against. Pass against=, or champion= when the models are scored."
        )
    check_choice("challenger", challenger, record.models)
    check_choice("against", against, record.models)
    check_share("level", level)
    if challenger == against:
        raise InputError(f"{challenger!r} cannot be tested against itself. Name another challenger.")
    slices = statistics.slices_of(by, _COLUMNS)

    def tests(exprs: Sequence[pl.Expr]) -> pl.DataFrame:
        return pl.concat(_tested(statistics, *each, (challenger, against), exprs, level) for each in needed.items())

    rows = table = tests(())
    if slices.keys:
        table = tests(slices.exprs)
        if not table["passed"].all():
            rows = table
        elif not rows["passed"].all():  # as an AUC can, whose slices score on different scales
            table = pl.concat([table, rows.filter(~pl.col("passed"))], how="diagonal")
    failed = rows.filter(~pl.col("passed")).sort("falls_short", descending=True, maintain_order=True)
    names = dict(zip(slices.keys, slices.names, strict=True))
    finding = _finding(
        (failed if len(failed) else rows).row(0, named=True), spoken(against), names, record.problem.unit, level
    )
    reason = f"{spoken(challenger)} {'fails' if len(failed) else 'passes'} the gate: it {finding}"
    if len(table) > 1:
        held = table["passed"].sum()
        reason += (
            f" All {len(table):,} tests hold."
            if held == len(table)
            else f" Of the {len(table):,} tests, {len(table) - held:,} failed."
        )
    return Gate(failed.is_empty(), slices.restore(table.lazy()).collect(), reason)
