"""Wilson's interval, and its use in place of an interval of no width. Resamples or folds that all agree prove nothing."""

import math
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from polareval._core.arrays import Floats
from polareval._core.frames import rows_of
from polareval.intervals._sample import Sample
from polareval.metrics import Metric, predicted_positive

ModelRows = Callable[[int], Sample]  # from a model's place to its rows alone
LOWER, UPPER, TRIALS, FLAT = pl.col("lower"), pl.col("upper"), pl.col("trials"), pl.col("flat")
_NOISE = 1e-10  # a width below this share of the scale is rounding


def normal_reach(level: float) -> float:
    from scipy import special

    return float(special.ndtri((1 + level) / 2))


def wilson(share: pl.Expr, trials: pl.Expr, level: float) -> tuple[pl.Expr, pl.Expr]:
    z = normal_reach(level)
    centre, reach = share * trials + z * z / 2, z * (share * (1 - share) * trials + z * z / 4).sqrt()
    return ((centre - reach) / (trials + z * z)).clip(0, share), ((centre + reach) / (trials + z * z)).clip(share, 1)


def effective_size(weights: Floats) -> float:
    """How many units of equal weight are as precise as these (Kish, 1965)."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares @ shares))


def span_of(metric: Metric) -> float:
    """The length of the metric's range, or 0 if it has no end."""
    span = float(metric.bounds[1] - metric.bounds[0])
    return span if math.isfinite(span) else 0.0


def has_no_width(centre: str, span: float = 0.0) -> pl.Expr:
    return (UPPER - LOWER <= _NOISE * pl.col(centre).abs().clip(lower_bound=span)).fill_null(False)


def _strata(sample: Sample, metric: Metric) -> pl.Expr | None:
    """The sets of rows whose shares make up the metric: a value per set, and null on rows that are in none.

    None for a metric without bounds, and for a user's own, of which it is not known which rows count.
    """
    trials, average, threshold = metric.form.trials, metric.options.get("average"), metric.options.get("threshold")
    if trials is None or not span_of(metric):
        return None
    if trials == "rows" or average == "micro":
        return pl.col("truth").is_not_null()
    positive = metric.options.get("positive", sample.positive)
    rows = rows_of(sample.table, "raise", {"truth": "truth", "prediction": "0"})
    by_class = average is not None or trials == "classes"
    if positive is None and (by_class or rows["prediction"].dtype.is_nested()):
        return pl.col("truth")
    actual = rows.is_positive("truth", positive)
    if by_class:
        return actual
    if trials in ("positives", "negatives"):
        return pl.when(actual if trials == "positives" else ~actual).then(True)
    predicted = predicted_positive(rows, positive, None if threshold is None else pl.lit(threshold))
    among = {"predicted_positives": predicted, "predicted_negatives": ~predicted, "not_tn": predicted | actual}
    return pl.when(among[trials]).then(True)


def _trials(sample: Sample, metric: Metric) -> pl.DataFrame:
    """Per slice, the rows or groups in the metric's smallest set. Unequal ones count as fewer (Kish, 1965)."""
    strata, keys, mass = _strata(sample, metric), sample.keys, pl.col("mass")
    if strata is None:
        return sample.table.select(*keys, trials=pl.lit(None, pl.Float64)).clear()
    weight = pl.col("weight") / pl.col("weight").max() if "weight" in sample.table else pl.lit(1.0)
    units = sample.table.lazy().with_columns(stratum=strata, mass=weight).drop_nulls("stratum")
    if "group" in sample.table:
        units = units.group_by(*keys, "stratum", "group").agg(mass.sum())
    sets = units.group_by(*keys, "stratum").agg(trials=mass.sum() ** 2 / (mass**2).sum())
    return (sets.group_by(keys).agg(TRIALS.min()) if keys else sets.select(TRIALS.min())).collect(engine="in-memory")


def trials_of(models: Iterable[int], rows: ModelRows, metric: Metric) -> pl.DataFrame:
    """The keys, `i` and `trials`."""
    return pl.concat(_trials(rows(i), metric).with_columns(i=pl.lit(i, pl.Int64)) for i in models)


def widened(table: pl.DataFrame, keys: Sequence[str], rows: ModelRows, metric: Metric, level: float) -> pl.DataFrame:
    """Estimates with Wilson's bounds, or none, in place of bounds that coincide. `flat` marks those rows."""
    low, span = metric.bounds[0], span_of(metric)
    table = table.with_columns(flat=has_no_width("estimate", span))
    if not table["flat"].any():
        return table
    trials = trials_of(table.filter(FLAT)["i"].unique(), rows, metric)
    lower, upper = wilson(((pl.col("estimate") - low) / span).fill_nan(None).clip(0, 1), TRIALS, level)
    return (
        table.join(trials, on=[*keys, "i"], how="left", nulls_equal=True, maintain_order="left")
        .with_columns(
            lower=pl.when(FLAT).then(low + span * lower).otherwise(LOWER),
            upper=pl.when(FLAT).then(low + span * upper).otherwise(UPPER),
        )
        .drop("trials")
    )
