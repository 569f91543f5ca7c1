"""One model over time: each period's estimate against that of the reference periods, and the drift of its inputs."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polareval import compare
from polareval._analysis._sources import HeldRows
from polareval._analysis._statistics import Statistics
from polareval._core import limits
from polareval._core.columns import col, is_text
from polareval._core.options import listing
from polareval._core.random import Stream
from polareval._core.times import dated
from polareval._inference import Estimates, Measured, Spread, change_from, holm, summed_name
from polareval._kinds import PREDICTION_COLUMNS
from polareval._record import Record, counted_again, held_record
from polareval.errors import InputError
from polareval.metrics import Metric

REFERENCE, INCOMPLETE, ONE_CLASS, NO_TRUTH, FEW = "reference", "incomplete", "one class", "no truth yet", "too few rows"
_PERIOD = pl.col("__period")
_DRIFT_ROWS = 20_000  # per slice. With more, a PSI would change in the fourth decimal at most.
_COSINES = 24  # of all periods together. The slowest of each say most about how far its mean can stray.
_LATE = 0.1  # the share of a period's truths that may be missing, beyond the usual share
_WAITING = 2  # periods with some truth that may await the rest


def unjudged_periods(table: pl.DataFrame) -> str | None:
    """Why the latest tested period of `Periods.table` no longer speaks for the present, if it does not."""
    later = table.filter(pl.col("rows") > 0, pl.col("period") > pl.col("period").filter(pl.col("note").is_null()).max())
    notes = listing(later["note"].unique(maintain_order=True))
    return (
        f"the {len(later):,} periods after it cannot be judged, being marked {notes}" if len(later) > _WAITING else None
    )


def _instant(reference: Any, dtype: pl.DataType) -> pl.Expr:
    try:
        if not isinstance(reference, date):
            reference = datetime.fromisoformat(reference + "-01" * (len(reference) == 7))
    except (TypeError, ValueError):
        raise InputError(f"reference={reference!r} is no date. Write it as 2024-01-31.") from None
    instant = pl.lit(reference).cast(pl.Datetime("us")) if not isinstance(reference, datetime) else pl.lit(reference)
    zone = getattr(dtype, "time_zone", None)
    return (instant.dt.replace_time_zone(zone) if getattr(reference, "tzinfo", None) is None else instant).cast(dtype)


def drift_between(rows: pl.LazyFrame, record: Record, key: pl.Expr, is_reference: pl.Expr) -> pl.DataFrame:
    """`slice, column, psi, ks, p_value` for one model's output and the carried columns. `key` names the slices.

    Of a slice with many rows a fixed sample is read, so it streams.
    """
    output, schema = "score" if record.problem.output == "score" else "prediction", rows.collect_schema()
    skipped = {*PREDICTION_COLUMNS, record.facts.order_by, *key.meta.root_names(), *record.problem.own_columns}
    columns = [output, *(name for name, dtype in schema.items() if name not in skipped and not dtype.is_nested())]
    rows = rows.select(*map(col, columns), __slice=key, __reference=is_reference).with_row_index("__row")
    sizes = rows.group_by("__slice").len().collect(engine="streaming")
    stride = pl.col("__slice").replace_strict(sizes["__slice"], (sizes["len"] - 1) // _DRIFT_ROWS + 1)
    sample = rows.filter(Stream.of(0, "drift").at(pl.col("__row")) % stride == 0).collect(engine="streaming")
    # Names and numbers of rows always drift, and say nothing.
    ids = [
        name
        for name in columns[1:]
        if sample[name].n_unique()
        > (limits.SLICES.value if is_text(schema[name]) else len(sample) - schema[name].is_integer())
    ]
    reference, columns = sample.filter("__reference").drop("__slice"), [name for name in columns if name not in ids]
    table = compare.drift(reference, sample, columns=columns, by="__slice").rename({"__slice": "slice"})
    return table.with_columns(pl.col("column").replace({kept: name for name, kept in record.facts.renamed.items()}))


@dataclass(frozen=True, eq=False)
class Periods:
    record: Record
    model: str
    every: str
    reference: Any

    @cached_property
    def _rows(self) -> pl.LazyFrame:
        """The model's test rows and then those that await a truth, with `__time, __period, __known`."""
        record = self.record
        if record.time is None or record.facts.order_by is None:
            raise InputError(
                "these results have no time order, so they have no periods. Pass order_by= when the rows are scored."
            )
        if not record.has_predictions:
            raise InputError("periods need the predictions, which were not saved. Score the files again, with --every.")
        parts = [record.tested(model=self.model).with_columns(__known=True)]
        if "pending" in record.beside:
            parts.append(record.beside["pending"].filter(model=self.model).with_columns(__known=False))
        time = col(record.facts.order_by)
        time = dated(
            time, parts[0].select(time).head(1).collect().to_series(), f"order_by column {record.facts.order_by!r}"
        )
        try:
            start = time.dt.truncate(self.every)
            fits = parts[0].head(1).select(start.dt.offset_by(self.every) > start).collect().item()
        except (pl.exceptions.PolarsError, TypeError):
            fits = False
        if not fits:
            raise InputError(
                f"every={self.every!r} is no duration that fits these times. Write it as '1d', '1w', '1mo' or '1q'."
            )
        rows = pl.concat(parts, how="diagonal_relaxed", parallel=False).filter(time.is_not_null())
        return rows.with_columns(__time=time, __period=time.dt.truncate(self.every))

    @cached_property
    def calendar(self) -> pl.DataFrame:
        """`period, rows, is_reference, note`, in time order."""
        known, label = pl.col("__known"), self.record.problem.class_of_row
        classes = pl.lit(False) if label is None else label.min() == label.max()
        table = (
            self._rows.group_by(period=_PERIOD)
            .agg(rows=known.sum().cast(pl.Int64), late=1 - known.mean(), last=pl.max("__time"), one_class=classes)
            .sort("period")
            .collect(engine="streaming")
        )
        limits.PERIODS.check(len(table), f"every={self.every!r} makes {len(table):,} periods", "Use longer ones.")
        period, has_truth = pl.col("period"), pl.col("rows") > 0
        if self.reference is None:
            is_reference = has_truth.cum_sum() <= ((has_truth.sum() + 1) // 4).clip(1)
        else:
            is_reference = period < _instant(self.reference, table["period"].dtype)
        # The last period is cut short if its rows end clearly earlier than those of the periods before it.
        end = period.dt.offset_by(self.every)
        left = (end - pl.col("last")) / (end - period)
        cut_short = (period == period.max()) & (left > left.shift().max() + 0.02)
        note = (
            pl.when(~has_truth)
            .then(pl.lit(NO_TRUTH))
            .when(is_reference)
            .then(pl.lit(REFERENCE))
            .when(cut_short | (pl.col("late") > pl.col("late").filter(is_reference).median() + _LATE))
            .then(pl.lit(INCOMPLETE))
            .when("one_class")
            .then(pl.lit(ONE_CLASS))
        )
        table = table.select("period", "rows", is_reference=is_reference & has_truth, note=note)
        if not table["is_reference"].any() or table["is_reference"].all():
            raise InputError(
                f"the periods of {self.every} begin from {table['period'][0]} to {table['period'][-1]}, and "
                "some must lie before the reference and some after it. Change every= or reference=."
            )
        return table

    @property
    def _in_reference(self) -> pl.Expr:
        return _PERIOD <= self.calendar.filter("is_reference")["period"].max()

    def _measured(self, metric: Metric, key: pl.Expr, rows: pl.LazyFrame) -> list[Measured]:
        """In the slices of `key`: with the rows taken as independent, and then in their order."""
        record, slices = self.record, [pl.col("__key")]
        facts = replace(record.facts, by=["__key"], champion=None)
        predictions = rows.filter("__known").with_columns(__key=key)
        own = replace(
            record,
            problem=replace(record.problem, metrics=(metric,)),
            fits=record.fits.filter(model=self.model),
            facts=facts,
            predictions=predictions,
            most_cosines=max(1, _COSINES // len(self.calendar)),
        )
        if record.counts is not None and summed_name(metric, record.problem.positive) and not metric.columns:
            both = (replace(own, facts=replace(facts, order_by=time)) for time in (None, facts.order_by))
            return [Statistics(counted_again(each)).measured(metric, slices, paired=False) for each in both]
        if record.problem.source != "rows":
            return [Statistics(own).measured(metric, slices, paired=False)] * 2
        own = held_record(own, f"metric {metric.name!r} does not stream", "Use one that does.")
        held = HeldRows(replace(own, predictions=own.predictions.collect(engine="in-memory").lazy()))
        with held.sharing():
            return [held.measure(metric, slices, False, in_time=in_time) for in_time in (False, True)]

    @np.errstate(divide="ignore", invalid="ignore")
    def table(self, metric: Metric, level: float = 0.95) -> pl.DataFrame:
        """A period has too few times to show by itself how long errors persist, so all periods settle that together."""
        calendar, (apart, timed) = self.calendar, self._measured(metric, _PERIOD, self._rows)
        ratio = (timed.estimates.own.variance / apart.estimates.own.variance)[:, 0]
        degrees = np.where(np.isfinite(ratio), timed.estimates.own.degrees_of_freedom[:, 0], 0)
        factor = max(np.nansum(ratio * degrees) / degrees.sum(), 1) if degrees.sum() else 1
        sureness = degrees.sum() / (1 - 1 / factor) if factor > 1 else np.inf

        def widened(measured: Measured) -> Estimates:
            own = measured.estimates.own
            spread = Spread(own.variance * factor, 1 / (1 / own.degrees_of_freedom + 1 / sureness))
            test = "time_t" if factor > 1 else measured.estimates.test
            return replace(measured.estimates, own=spread, test=test)

        periods = widened(apart)
        base = widened(self._measured(metric, pl.lit(0), self._rows.filter(self._in_reference))[0])
        change, p_value = change_from(base, periods)
        figures = {"estimate": periods.values, **dict(zip(("lower", "upper"), periods.intervals(level), strict=True))}
        found = pl.DataFrame(
            {**{name: own[:, 0] for name, own in figures.items()}, "change": change, "p_value": p_value},
            nan_to_null=True,
        )
        table = calendar.join(
            found.with_columns(period=apart.keys.to_series()), "period", "left", maintain_order="left"
        )
        table = table.with_columns(pl.col("note").fill_null(pl.when(pl.col("p_value").is_null()).then(pl.lit(FEW))))
        tested = table.select(pl.when(pl.col("note").is_null()).then("p_value")).to_numpy()[:, 0]
        adjusted = pl.lit(pl.Series(holm(tested), nan_to_null=True))
        moved = pl.lit(True) if not metric.has_direction else pl.col("change") * metric.sign < 0
        alert = ((adjusted < 1 - level) & moved).fill_null(False)
        return table.select("period", "rows", *figures, "change", p_adjusted=adjusted, alert=alert, note="note")

    def drift(self) -> pl.DataFrame:
        rows = self._rows.drop("__time", "__known")
        table = drift_between(rows, self.record, _PERIOD, self._in_reference)
        return table.select(pl.col("slice").alias("period"), "column", "psi", "p_value")
