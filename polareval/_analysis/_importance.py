"""Permutation importance: each model compared with itself on shuffled columns, by the statistics of `compare`."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from polareval._analysis._statistics import Statistics
from polareval._record import FIT, Record, Split

_NUMBERS = dict.fromkeys(("estimate", "lower", "upper"), pl.Float64)
_AT_ONCE = 12  # a comparison is quadratic in its models, and a call for each set would be all overhead
_INTACT = "intact"


def _plain(record: Record) -> Record:
    """The record as judged by its first metric on its test rows alone."""
    settings = {name: value for name, value in record.facts.split.settings.items() if name != "estimator"}
    facts = replace(record.facts, split=Split(settings), champion=None, order_by=None)
    return replace(
        record, problem=replace(record.problem, metrics=record.problem.metrics[:1]), facts=facts, apparent=None
    )


def _units(record: Record, own: pl.DataFrame, extras: pl.DataFrame) -> list[pl.Series]:
    """Each way in which the predictions depend on each other, as a number for each of them."""
    if record.groups is None and not record.repeated:
        return [extras["pair"]]
    return [rows if record.groups is None else record.groups.gather(rows) for rows in (own["row"], extras["donor"])]


def _worsening(
    record: Record, own: pl.DataFrame, fits: pl.DataFrame, outputs: pl.DataFrame, units: Sequence[pl.Series]
) -> pl.DataFrame:
    """`a, estimate, lower, upper` for each column of `outputs`.

    A unit sways the result through its own rows and through those that took its values. However the two are
    correlated, the sum of their half widths bounds that of both.
    """
    metric = record.problem.metrics[0]
    output = record.problem.reads(metric)
    own, units = (
        own.with_columns(row=pl.int_range(pl.len())),
        units if record.facts.variance == "rows" or record.is_one_set else units[:1],
    )
    versions = {_INTACT: own[output], **outputs.to_dict()}
    rivals = replace(
        record,
        predictions=pl.concat(
            own.with_columns(values.alias(output), model=pl.lit(name)) for name, values in versions.items()
        ).lazy(),
        fits=pl.concat(fits.with_columns(model=pl.lit(name)) for name in versions),
    )
    tables = [Statistics(replace(rivals, groups=each)).compare(metric, against=_INTACT) for each in units]
    change = pl.col("difference").first()
    lower, upper = (
        pl.when(~pl.col(bound).has_nulls()).then(change + (pl.col(bound) - change).sum()).otherwise(None)
        for bound in ("lower", "upper")
    )
    if metric.sign > 0:
        change, lower, upper = 0 - change, 0 - upper, 0 - lower
    table = pl.concat(tables).group_by("a").agg(estimate=change, lower=lower, upper=upper)
    # Where no prediction moved, a metric without bounds has no interval to stand in, and the worsening is exactly 0.
    unused = pl.col("a").is_in([each.name for each in outputs if each.equals(own[output])])
    return table.with_columns(
        pl.col("estimate").replace(-0.0, 0.0),
        pl.col("lower", "upper").fill_null(pl.when(unused).then(pl.col("estimate").abs())),
    )


def importance_of(record: Record, names: Sequence[str]) -> pl.DataFrame:
    """`model, feature, estimate, lower, upper`, from a record whose extras are shuffles of the sets `names`."""
    plain, tables = _plain(record), []
    sets = pl.DataFrame({"a": [str(place) for place in range(len(names))], "feature": names})
    for model in record.models:
        found = [pl.DataFrame(schema={"a": pl.String, **_NUMBERS})]
        if model in record.succeeded and record.extras is not None:
            own = record.predictions.filter(model=model).collect(engine="in-memory")
            extras, fits = record.extras.filter(model=model), record.fits.filter(model=model)
            units = _units(plain, own, extras)
            outputs = [each for each in extras.drop(*FIT, "donor", "pair") if not each.has_nulls()]
            for first in range(0, len(outputs), _AT_ONCE):
                found.append(_worsening(plain, own, fits, pl.DataFrame(outputs[first : first + _AT_ONCE]), units))
        table = sets.join(pl.concat(found), on="a", how="left", maintain_order="left")
        table = table.select(pl.lit(model).alias("model"), "feature", *_NUMBERS)
        tables.append(table.sort("estimate", descending=True, nulls_last=True, maintain_order=True))
    return pl.concat(tables)
