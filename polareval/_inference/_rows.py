"""From test rows in memory to `Estimates`: by the metric's influence if it has one, and else by the bootstrap."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polareval._core.arrays import Floats, Mask
from polareval._inference._bootstrap import by_expression, from_resamples, on_resamples
from polareval._inference._estimates import Estimates, Spread, Test
from polareval._inference._influence import ONE_UNIT, Units, discordant_counts, from_influence, of_pairs, power_sums
from polareval._inference._sample import SLICE, Sample, numbered
from polareval._inference._time import two_way
from polareval._measuring import PART, Influence, Outputs, Statistic, options_of
from polareval.metrics import Metric

_RESAMPLES = 1_000
_FEW_RESAMPLES = 200  # for many rows, and for a metric whose expression runs on every resample
_RESAMPLED_REPEATS = 10  # more would hardly narrow an interval


def _over_repeats(values: Floats, repeats: int) -> tuple[Floats, Floats]:
    """From values per model and part: their mean per slice and model, and each part's share in it."""
    values = values.reshape(len(values), -1, repeats)
    defined = ~np.isnan(values)
    shares = defined / np.maximum(defined.sum(axis=-1, keepdims=True), 1)
    return (np.nansum(values, axis=-1) / defined.sum(axis=-1)).T, shares.reshape(len(values), -1)


def _from_influence(
    sample: Sample, outputs: Outputs, influence: Influence, units: Units, paired: bool, correlated: bool, **known: Any
) -> Estimates:
    repeats, (unit, count) = sample.repeats, sample.units
    values, shares = _over_repeats(influence.values, repeats)
    # Only repeats of k-fold test every unit again, and so show how much its influence depends on the training rows.
    again = bool(sample.k) and repeats > 1
    by_unit, by_test, instability = np.empty((sample.models, count)), list[Any](), None
    for model in range(sample.models):
        column = influence.column(model)
        if np.ptp(shares[model]) > 0:
            column *= outputs.at_rows(shares[model, :, None], 0)
        elif shares[model, 0] != 1:
            column *= shares[model, 0]
        by_unit[model] = column if unit is None else np.bincount(unit, column, count)
        if again and sample.grouped:
            column = np.asarray(np.bincount(sample.unit * repeats + sample.repeat, column, count * repeats), float)
        by_test += [column] * again
    if again:
        # The sum of the units' variances between repeats, from the squares of their parts and of their totals.
        parts = power_sums(by_test, units.starts * repeats if sample.grouped else sample.starts, paired)
        factor = (sample.k - 1) * repeats / (repeats - 1)
        instability = [
            factor * (repeats * part[0] - total[0]).clip(0)
            for part, total in zip(parts, power_sums(by_unit, units.starts, paired), strict=True)
        ]
    if influence.unseen is not None:
        known["unseen"] = (influence.unseen * shares).reshape(2, sample.models, -1, repeats).sum(axis=-1).swapaxes(1, 2)
    if correlated and sample.grouped:
        from scipy import sparse

        own, group = np.empty((2, count), np.intp)
        own[unit], group[unit] = sample.slice, numbered(sample.table[sample.unit_column].to_numpy())[0]
        matrix = sparse.csr_array((by_unit[0], (own, group)))
        products = (matrix @ matrix.T).toarray()
        known["correlation"] = np.nan_to_num(products / np.sqrt(np.outer(products.diagonal(), products.diagonal())))
    known |= {"unbiased": influence.unbiased, "inflation": sample.inflation, "instability": instability}
    return from_influence(values, by_unit, units, paired=paired, **known)


def values_of(sample: Sample, metric: Metric) -> Floats:
    """Per slice and model, by the metric's expression."""
    outputs = sample.outputs(metric)
    exprs, rows = (
        [sample.measure(metric, model).alias(str(model)) for model in range(sample.models)],
        outputs.table.lazy(),
    )
    query = rows.group_by(PART).agg(exprs) if outputs.parts > 1 else rows.select(pl.lit(0).alias(PART), *exprs)
    with metric.explained():
        table = query.collect(engine="in-memory")
    values = np.full((sample.models, outputs.parts), np.nan)
    values[:, table[PART]] = table.drop(PART).to_numpy().T
    with np.errstate(invalid="ignore"):
        return _over_repeats(values, sample.repeats)[0]


def _resampled(sample: Sample, metric: Metric, resamples: int, seed: int, groups: int | None) -> Floats:
    """One slice's values on resamples of its own units or, so that slices share them, of all the `groups`."""
    unit, units = (sample.unit, sample.units[1]) if groups is None else (sample.table["group"].to_numpy(), groups)
    pieces, weighted = [(sample, unit)], []
    if sample.repeats > 1:
        rows = (sample.repeat == repeat for repeat in np.unique(sample.repeat)[:_RESAMPLED_REPEATS])
        pieces = [(sample.among(sample.table.filter(own).drop("repeat")), unit[own]) for own in rows]
    for piece, own in pieces:
        statistic = metric.form.statistic(piece.outputs(metric), options_of(metric, sample.positive))
        for model in range(sample.models):
            weighted.append(statistic.weighted(model, own, units) or by_expression(piece, metric, model, own, units))
    values = on_resamples(weighted, units, resamples, seed).reshape(len(pieces), sample.models, -1)
    defined = np.isfinite(values)
    return np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)


def _from_bootstrap(
    sample: Sample,
    metric: Metric,
    units: Units,
    paired: bool,
    correlated: bool,
    resamples: int,
    seed: int,
    **known: Any,
) -> Estimates:
    values = values_of(sample, metric)
    groups = int(sample.table["group"].to_numpy().max()) + 1 if correlated and sample.grouped else None
    with metric.explained():
        resampled = np.array([_resampled(rows, metric, resamples, seed, groups) for rows in sample.slices()])
    if groups is not None and sample.units[1] > sample.table["group"].n_unique():
        known["correlation"] = np.ma.corrcoef(np.ma.masked_invalid(resampled[:, 0, 1:])).filled(0).clip(-1, 1)  # type: ignore[no-untyped-call]
    return from_resamples(values, resampled, units, paired=paired, inflation=sample.inflation, **known)


def _constant(sample: Sample) -> Mask:
    """Per slice and model, whether the scores are the same throughout each fold."""
    keys = [pl.lit(pl.Series(SLICE, sample.slice)), *(name for name in ("repeat", "fold") if name in sample.table)]
    each = (pl.col(name).eq(pl.col(name).first()).all() for name in sample.columns)
    folds = sample.table.group_by(keys).agg(each)
    return folds.group_by(SLICE).agg(pl.col(sample.columns).all()).sort(SLICE).drop(SLICE).to_numpy()


def named_test(estimates: Estimates, metric: Metric, *, plain: bool, grouped: bool, two_classes: bool) -> Estimates:
    """With what depends on the metric. Two AUCs on `plain` rows, independent and of equal weight, keep DeLong's test."""
    placement, pairs = metric.form.placement(options_of(metric, None)), estimates.pairs
    test: Test = "cluster_t" if grouped else "paired_t"
    if estimates.test == "bootstrap":
        test = "bootstrap"
    elif estimates.discordant is not None:
        test = "mcnemar"
    elif plain and two_classes and placement and placement[0].within_folds:
        test, pairs = "delong", pairs and Spread(pairs.variance, pairs.degrees_of_freedom * np.inf)
    own = estimates.own
    if metric.form.ranks and two_classes:  # all its pairs share the one row or group of a class
        lone = np.where(estimates.trials < ONE_UNIT, np.nan, 0)
        own = Spread(own.variance + lone, own.degrees_of_freedom)
        pairs = pairs and Spread(pairs.variance + of_pairs(lone, np.add), pairs.degrees_of_freedom)
    is_share = metric.form.trials is not None
    return replace(
        estimates,
        values=estimates.values.clip(*metric.bounds),
        own=own,
        pairs=pairs,
        test=test,
        bounds=metric.bounds,
        is_share=is_share,
    )


def estimates_of(sample: Sample, metric: Metric, *, in_time: bool = True, **options: Any) -> Estimates:
    """The metric for each of the sample's slices and models. Unless `in_time`, any order of the rows is ignored."""
    if "time" not in sample.table or not in_time:
        return _of_units(sample, metric, **options)
    timed = _of_units(sample.in_units("time"), metric, **options)
    if not sample.grouped:
        return timed if timed.test == "bootstrap" else replace(timed, test="time_t")
    return two_way(_of_units(sample, metric, **options), timed, _of_units(sample.in_units("row"), metric, **options))


@np.errstate(divide="ignore", invalid="ignore")
def _of_units(
    sample: Sample,
    metric: Metric,
    *,
    paired: bool = True,
    correlated: bool = False,
    seed: int = 0,
    resamples: int | None = None,
    always_resample: bool = False,
) -> Estimates:
    """`paired` also gives what differences between models need, and `correlated` what those between slices need. With
    `always_resample` the variance is the bootstrap's, also for a metric that has an influence.
    """
    outputs = sample.outputs(metric)
    statistic = metric.form.statistic(outputs, options_of(metric, sample.positive))
    units = sample.units_of(*statistic.strata())
    influence = statistic.influence(units.sizes.swapaxes(0, 1).repeat(sample.repeats, axis=1))
    if influence is not None:
        right = statistic.outcomes() if sample.is_plain and not always_resample else None
        discordant = None if right is None else discordant_counts(right, sample.starts)
        found = _from_influence(
            sample, outputs, influence, units, paired, correlated, test="paired_t", discordant=discordant
        )
    if influence is None or always_resample:
        if sample.unit_column == "time":
            sample = sample.in_stretches()
            units = sample.units_of(*statistic.strata())
        elif sample.unit_column != "group":
            sample = replace(sample, table=sample.table.drop("group"))
        usual = _RESAMPLES * 50_000 // len(sample.table) if type(statistic) is not Statistic else 0
        resamples = resamples or min(max(usual, _FEW_RESAMPLES), _RESAMPLES)
        drawn = _from_bootstrap(sample, metric, units, paired, correlated, resamples, seed)
        if influence is not None:
            own = Spread(drawn.own.variance, found.own.degrees_of_freedom)
            pairs = drawn.pairs and found.pairs and Spread(drawn.pairs.variance, found.pairs.degrees_of_freedom)
            drawn = replace(drawn, own=own, pairs=pairs, unseen=found.unseen, bias=None)
        found = drawn
    two_classes = units.sizes.shape[-1] <= 2
    found = named_test(found, metric, plain=sample.is_plain, grouped=sample.grouped, two_classes=two_classes)
    if metric.form.ranks and (flat := found.flat).any():
        found = replace(found, certain=flat & _constant(sample))
    return found
