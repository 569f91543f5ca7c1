"""Forecasts from a backtest: for some series, from some cutoffs, some steps ahead."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polareval._core.columns import col, name_of
from polareval._core.options import listing
from polareval._inference import Measured, Sample, Spread, estimates_of, time_codes
from polareval._kinds._problem import KindMetric, Predictions
from polareval._kinds._regression import Regression
from polareval._measuring import within_bounds
from polareval.errors import InputError
from polareval.metrics import Metric, get

SCALES = {"mase": "scale", "rmsse": "squared_scale"}  # the column of the predictions that each reads
_OF_BOUNDS = re.compile(r"(coverage|interval_score)_(\d+(?:\.\d+)?)")


@dataclass(frozen=True, eq=False, kw_only=True)
class Forecasts(Regression):
    """The predictions also hold `window`, which numbers the pairs of series and cutoff, the `SCALES`, and the bounds.

    Attributes:
        series: With `time`, `cutoff` and `step`, a column of the predictions. It is None for a lone series.
        levels: Those of the bounds, as they are spelt in `lower_80` and `upper_80`.
        season: That of the scales, if there is a history.
        cosines: The most that the target times allow, given how far ahead the forecasts reach; 0 if they allow no test.
            None if the series are the units.
    """

    series: str | None
    time: str
    cutoff: str
    step: str
    levels: Sequence[str] = ()
    season: int | None = None
    cosines: int | None = None

    name = "forecasts"
    unit = "forecast"
    source = "forecasts"
    read_by = "from_forecasts"
    sections = ("steps", "cutoffs", "worst series", "bias", "bounds")

    @property
    def own_columns(self) -> list[str]:
        bounds = [f"{side}_{level}" for level in self.levels for side in ("lower", "upper")]
        return ["window", *SCALES.values(), *bounds, self.cutoff]

    @property
    def outlook(self) -> str:
        return "At later dates" if self.cosines is not None else "For similar series, and these dates only"

    def described(self) -> list[tuple[str, str]]:
        units = (
            "the series, so the verdict holds for these dates"
            if self.cosines is None
            else "the target times, allowing for errors that persist"
        )
        return [("Independent units", units), *([("Season", str(self.season))] if self.season else [])]

    def default_metrics(self, *, ranking: bool, labels: bool) -> list[Metric]:
        names = ["wape", "mae", "bias"] if self.season is None else ["mase", "wape", "bias"]
        names += [f"{name}_{level}" for level in self.levels for name in ("coverage", "interval_score")]
        return [self.other_metric(name) for name in names]

    def _own_metric(self, name: str) -> Metric | None:
        if name in SCALES:
            if self.season is None:
                raise InputError(f"metric {name!r} is scaled by each series' past. Pass history= and season=.")
            return KindMetric.named(name, name.upper(), False, (0, math.inf))
        if (found := _OF_BOUNDS.fullmatch(name)) is None:
            return None
        if found[2] not in self.levels:
            raise InputError(
                f"metric {name!r} needs columns named like model-lo-{found[2]}. The levels at hand are {listing(self.levels)}."
            )
        plain = get(found[1])
        return KindMetric.named(name, f"{found[2]}% {plain.title.lower()}", plain.higher_is_better, plain.bounds)

    def other_metric(self, wanted: str | Metric, known: pl.DataFrame | None = None) -> Metric:
        own = (
            self._own_metric(wanted if isinstance(wanted, str) else wanted.name)
            if isinstance(wanted, str | KindMetric)
            else None
        )
        return own or super().other_metric(wanted, known)

    def restored(self) -> "Forecasts":
        return replace(
            self,
            metrics=tuple((None if each.builtin else self._own_metric(each.name)) or each for each in self.metrics),
        )

    def _term(self, metric: Metric, keys: Sequence[str]) -> pl.Expr:
        """What each row adds to one of this kind's own metrics, which is the weighted mean of that."""
        error, window = pl.col("prediction") - pl.col("truth"), ["window", *keys]
        if found := _OF_BOUNDS.fullmatch(metric.name):
            level = None if found[1] == "coverage" else float(found[2]) / 100
            return within_bounds(pl.col("truth"), pl.col(f"lower_{found[2]}"), pl.col(f"upper_{found[2]}"), level)
        if metric.name == "mase":
            return error.abs() / pl.col("scale")
        # The root of a window's mean square, shared among its rows by the slope of the root.
        square, weight = (
            error**2 / pl.col("squared_scale"),
            pl.col("weight") if self.weighted else pl.col("truth") * 0 + 1,
        )
        root = ((square * weight).sum() / weight.sum()).sqrt().over(window)
        return pl.when(root > 0).then((root + square / root) / 2).otherwise(0.0)

    def measured(self, record: Predictions, metric: Metric, slices: Sequence[pl.Expr], paired: bool) -> Measured:
        keys, is_own, is_scaled = (
            list(map(name_of, slices)),
            isinstance(metric, KindMetric),
            isinstance(metric, KindMetric) and metric.name in SCALES,
        )
        usable = [*[pl.col("weight") > 0] * self.weighted, *[pl.col("scale").is_not_null()] * is_scaled]
        rows = [
            record.predictions_of(name).filter(*usable or [pl.lit(True)]).with_columns(slices) for name in record.models
        ]
        unit = (
            col(self.time).alias("time")
            if self.cosines is not None
            else pl.lit(record.groups).gather("row").alias("group")
        )
        shared = [*keys, unit, pl.lit(0.0).alias("truth") if is_own else pl.col("truth"), *["weight"] * self.weighted]
        if is_scaled:  # each window counts alike, or as much as its mean weight
            shared[len(keys) + 2 :] = [
                ((pl.col("weight") if self.weighted else 1) / pl.len().over("window", *keys)).alias("weight")
            ]
        output = self._term(metric, keys) if is_own else pl.col("prediction")
        table, *outputs = pl.collect_all(
            [rows[0].select(shared), *(own.select(output.alias(str(n))) for n, own in enumerate(rows))],
            engine="in-memory",
        )
        if table.is_empty():
            raise InputError(
                f"no series has a scale, so {metric.name} is undefined: each history is flat, or no longer than the season. Use wape or mae."
            )
        lacking = np.array([own.to_series().has_nulls() for own in outputs])
        table = table.hstack([own.to_series().fill_null(0) for own in outputs])
        table = table if self.cosines is None else table.with_columns(time_codes(table["time"]))
        sample = Sample(
            table, len(rows), None, grouped=self.cosines is None, most_cosines=self.cosines or None
        ).by_slice(keys)
        found = estimates_of(sample, get("bias") if is_own else metric, paired=paired)
        untested = np.nan if self.cosines == 0 else 0
        found = replace(
            found,
            values=np.where(lacking, np.nan, found.values.clip(*metric.bounds)),
            own=Spread(found.own.variance + untested, found.own.degrees_of_freedom),
            pairs=found.pairs and Spread(found.pairs.variance + untested, found.pairs.degrees_of_freedom),
            bounds=metric.bounds,
            is_share=metric.bounds == (0, 1),
        )
        sizes = np.diff(sample.starts, append=len(table))[:, None]
        return Measured(found, sample.slice_keys, sizes, np.ones((1, 1)), "series as units" * (self.cosines is None))
