"""`time_ignored`: a split that lets the future into the training rows."""

import re
from collections.abc import Iterator
from statistics import NormalDist

import polars as pl

from polareval._core.columns import of_type, values_of
from polareval._diagnosis.leak_checks.finding import FALSE_ALARMS, Finding
from polareval._diagnosis.leak_checks.rows import RunRows
from polareval.split import Predefined, TimeOrdered

_DRIFT = 0.05  # chi-squared per row: for two classes, the share of the variance that the period explains
_BIRTH = re.compile(r"birth|(^|[\W_])(dob|born)($|[\W_])", re.IGNORECASE)  # an age, not the time of the row


def _drift(rows: RunRows, feature: str, tries: int) -> float | None:
    """The G statistic per row of period against class, less its mean under chance; None unless beyond chance."""
    cells = rows.labelled(feature).drop_nulls("value")
    units = cells["group"].n_unique()
    periods = min(10, units // 15)
    if periods < 2:
        return None
    period = ((pl.col("value").rank() - 0.5) * periods / pl.len()).floor()
    counts = cells.group_by(period.alias("period"), "label").agg(seen=pl.len().cast(pl.Float64))
    seen = pl.col("seen")
    expected = seen.sum().over("period") * seen.sum().over("label") / seen.sum()
    per_row = counts.select(2 * (seen * (seen / expected).log()).sum() / seen.sum()).item()
    degrees_of_freedom = (counts["period"].n_unique() - 1) * (counts["label"].n_unique() - 1)
    if not degrees_of_freedom:
        return None
    # Wilson and Hilferty's chi-squared quantile, at a tenth of the level, since G runs high in small cells.
    z, spread = -NormalDist().inv_cdf(FALSE_ALARMS / 10 / tries), 2 / (9 * degrees_of_freedom)
    critical = degrees_of_freedom * (1 - spread + z * spread**0.5) ** 3
    return float(per_row - degrees_of_freedom / units) if per_row * units > critical else None


def _earlier_final(rows: RunRows, final: pl.DataFrame, name: str) -> Finding | None:
    train, test = (values_of(frame, name).drop_nulls() for frame in (rows.frame, final))
    if min(len(train), len(test)) < 8:
        return None
    last, first = test.sort()[-1], train.sort()[0]
    if last > first or test.min() == train.max():
        return None
    detail = (
        f"by column {name!r}, the final test ends at {last} and the training rows start at {first}, so the model "
        "learns from the test's future. Mark the latest rows as final_test."
    )
    return Finding("time_ignored", "leak", name, detail)


def ignored_times(rows: RunRows, profile: pl.DataFrame, final: pl.DataFrame | None) -> Iterator[Finding]:
    dates = of_type(rows.dtypes, lambda dtype: isinstance(dtype, pl.Date | pl.Datetime))
    dates = [feature for feature in dates if not _BIRTH.search(rows.name(feature))]
    if not dates or isinstance(rows.scheme, TimeOrdered):
        return
    # Given folds are blocks of time if few neighbours in time lie in different ones.
    mixed = set(profile.filter(pl.col("pairs") > pl.col("present") / 10)["feature"])
    for feature in dates:
        name = rows.name(feature)
        shuffled = feature in mixed or not isinstance(rows.scheme, Predefined)
        if shuffled and (drift := _drift(rows, feature, len(dates))) and drift > _DRIFT:
            detail = (
                f"the target drifts along column {name!r} (chi-squared per row {drift:.2f} between periods, where 0 is "
                "no drift), but the split trains on rows from after the test rows. If the model is meant for later "
                f"rows, pass split=pe.split.TimeOrdered(order_by={name!r})."
            )
            yield Finding("time_ignored", "leak", name, detail)
        if final is not None and (finding := _earlier_final(rows, final, name)):
            yield finding
