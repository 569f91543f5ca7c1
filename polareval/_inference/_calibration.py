"""The figures of calibration, with their intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polareval._core import logistic
from polareval._core.arrays import Floats
from polareval._inference._influence import from_influence
from polareval._inference._sample import Sample
from polareval._inference._shares import normal_quantile, wilson
from polareval.metrics import Metric

CALIBRATION = {"metric": pl.String, "estimate": pl.Float64, "lower": pl.Float64, "upper": pl.Float64}


_MOST_UNCERTAIN = 0.25


class _Figure(NamedTuple):
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """One slice. `weight` has a mean of 1."""

    sample: Sample
    actual: Floats
    score: Floats
    weight: Floats
    level: float

    @classmethod
    def of(cls, sample: Sample, level: float) -> "_Outcomes":
        actual, score = (sample.table[name].cast(pl.Float64).clip(0, 1).to_numpy() for name in ("truth", "0"))
        weight = np.ones(len(actual)) if sample.weights is None else sample.weights
        return cls(sample, actual, score, weight / weight.mean(), level)

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weight))

    def half_width(self, influence: Floats) -> float:
        """Of the interval of an estimate on which the rows have that influence. NaN for one unit."""
        by_unit, units = np.bincount(self.sample.unit, influence)[None], self.sample.units_of()
        estimates = from_influence(np.zeros((1, 1)), by_unit - by_unit.mean(), units, paired=False, test="paired_t")
        return 0 if estimates.flat.item() else estimates.intervals(self.level)[1].item()

    def half_width_of_mean(self, values: Floats) -> float:
        return self.half_width(self.weight * (values - self.mean(values)) / len(values))

    def rate_bounds(self) -> tuple[float, float]:
        """Wilson's interval for the share of positives, on as many plain rows as would be equally precise."""
        rate, trials = self.mean(self.actual), self.sample.units_of().effective
        if not self.sample.is_plain and not (half_width := self.half_width_of_mean(self.actual)) < 1e-12:
            trials = rate * (1 - rate) * (normal_quantile(self.level) / half_width) ** 2
        lower, upper = wilson(np.array([rate]), trials, self.level)
        return lower.item(), upper.item()

    def figure(self, fit: logistic.Coefficient, model_holds: bool) -> _Figure:
        """The intercept's model fixes the slope at 1, so its own variance would be right only if the slope is."""
        half_width = self.half_width(fit.influence)
        if model_holds and self.sample.is_plain:
            half_width = float(normal_quantile(self.level) * np.sqrt(fit.variance))
        return _Figure(fit.estimate, fit.estimate - half_width, fit.estimate + half_width)


def _line(sample: Sample, level: float) -> tuple[_Figure, _Figure, str | None]:
    """The intercept, the slope, and why either is null."""
    from scipy import special

    if sample.table["truth"].n_unique() < 2:
        cause = "intercept and slope are null, because the rows with a score between 0 and 1 lack a class"
        return _Figure(), _Figure(), f"{cause}. Check positive=, or add rows."
    rows = _Outcomes.of(sample, level)
    logit = special.logit(rows.score)
    intercept = rows.figure(logistic.intercept(logit, rows.actual, rows.weight), model_holds=False)
    if np.ptp(logit) <= 1e-9:
        return intercept, _Figure(), "slope is null, because the scores are all the same."
    if logistic.separates(logit, rows.actual == 1):
        cause = "slope is null, because the scores separate the classes perfectly, which no finite slope fits"
        return intercept, _Figure(), f"{cause}. Add rows, or look for a leak."
    return intercept, rows.figure(logistic.slope(logit, rows.actual, rows.weight), model_holds=True), None


def _observed_over_expected(rows: _Outcomes) -> _Figure:
    observed, expected = rows.mean(rows.actual), rows.mean(rows.score)
    if expected == 0:
        return _Figure()
    estimate = observed / expected
    if (
        0 < observed < 1
        and not (half_width := rows.half_width_of_mean(rows.actual / observed - rows.score / expected)) < 1e-12
    ):
        with np.errstate(over="ignore"):
            return _Figure(estimate, estimate * np.exp(-half_width), min(estimate * np.exp(half_width), 1 / expected))
    lower, upper = rows.rate_bounds()
    return _Figure(estimate, lower / expected, upper / expected)


def _uncertainty(rows: _Outcomes) -> _Figure:
    rate, (lower, upper) = rows.mean(rows.actual), rows.rate_bounds()
    ends = lower * (1 - lower), upper * (1 - upper)
    return _Figure(rate * (1 - rate), min(ends), _MOST_UNCERTAIN if lower <= 0.5 <= upper else max(ends))


def _recalibrated(rows: _Outcomes) -> Floats:
    """Each row's probability by isotonic regression, in which tied scores stay together."""
    from scipy import optimize

    tie = np.unique(rows.score, return_inverse=True)[1]
    mass = np.bincount(tie, rows.weight)
    return optimize.isotonic_regression(np.bincount(tie, rows.weight * rows.actual) / mass, weights=mass).x[tie]


def _discrimination(rows: _Outcomes, best: Floats) -> _Figure:
    if np.ptp(best) == 0:
        return _Figure(0.0)
    rate, miss = rows.mean(rows.actual), rows.actual - best
    estimate, half_width = rows.mean((best - rate) ** 2), rows.half_width_of_mean((rows.actual - rate) ** 2 - miss**2)
    if not half_width > 1e-12:
        return _Figure(estimate)
    # Each step of the isotonic fit gains the variance of its own mean by chance alone.
    cells = pl.DataFrame({"step": best, "unit": rows.sample.unit, "miss": rows.weight * miss, "mass": rows.weight})
    per_unit = cells.group_by("step", "unit", maintain_order=True).sum()
    chance = per_unit.select((pl.col("miss") ** 2 / pl.col("mass").sum().over("step")).sum()).item() / len(best)
    # The spread grows with the true value, so the upper bound is taken on the scale of the square root.
    upper = (estimate + half_width / 2) ** 2 / estimate
    return _Figure(estimate, max(estimate - chance - half_width, 0), min(upper, _MOST_UNCERTAIN))


def _table(figures: dict[str, _Figure]) -> pl.DataFrame:
    table = pl.DataFrame([(name, *figure) for name, figure in figures.items()], CALIBRATION, orient="row").fill_nan(
        None
    )
    has_width = pl.col("upper") - pl.col("lower") > 1e-10 * pl.col("estimate").abs().clip(lower_bound=0.01)
    return table.with_columns(pl.when(has_width).then(pl.col("lower", "upper")))


def calibration_line(sample: Sample, level: float) -> tuple[pl.DataFrame, str | None]:
    """The first three rows of `calibration`, and why any is null. Truth is Boolean, and no row weighs nothing."""
    inner = sample.table.filter(pl.col("0").is_between(0, 1, closed="none"))
    intercept, slope, caution = _line(sample.among(inner), level)
    ratio = _observed_over_expected(_Outcomes.of(sample, level))
    return _table({"intercept": intercept, "slope": slope, "observed_over_expected": ratio}), caution


def calibration_figures(sample: Sample, ece: Metric, level: float) -> tuple[pl.DataFrame, str | None]:
    rows = _Outcomes.of(sample, level)
    line, caution = calibration_line(sample, level)
    best = _recalibrated(rows)
    figures = {
        "ece": _Figure(sample.table.select(sample.measure(ece, 0)).item()),
        "miscalibration": _Figure(max(rows.mean((rows.actual - rows.score) ** 2 - (rows.actual - best) ** 2), 0)),
        "discrimination": _discrimination(rows, best),
        "uncertainty": _uncertainty(rows),
    }
    return pl.concat([line, _table(figures)]), caution
