"""What a reader must know about failed fits and undefined estimates."""

import numpy as np
import polars as pl

from polareval._analysis._optimism import refuse_memorising
from polareval._analysis._statistics import Statistics
from polareval._core.options import listing, quoted
from polareval._measuring import options_of
from polareval._record import Record, spelling_notes

_NOTABLE = 0.2  # share of a class


def _failures(record: Record, failure: str) -> list[str]:
    errors = record.fits.group_by("model", maintain_order=True).agg(
        pl.col("error").count().alias("count"), pl.len(), pl.col("error").drop_nulls().first()
    )
    return [
        f"model {quoted(model)} failed in {count} of {fits} fits, so {failure}. First error: {error}"
        for model, count, fits, error in errors.filter(pl.col("count") > 0).rows()
    ]


def _undefined_folds(statistics: Statistics) -> list[str]:
    """For a mean of the folds' scores."""
    record, null, notes = statistics.record, pl.col("value").is_null(), []
    scores = statistics.scores.filter(~pl.col("model").is_in(record.failed))
    holes = scores.with_columns(everywhere=null.all().over("metric", "repeat", "fold")).filter(null)
    for (name, everywhere), rows in holes.group_by("metric", "everywhere", maintain_order=True):
        count = rows.n_unique(["repeat", "fold"])
        where = f"{count} {'fold' if count == 1 else 'folds'}"
        if everywhere:
            left_out = record.tested().join(rows.lazy(), on=["model", "repeat", "fold"], how="semi")
            size = left_out.select(pl.col("row").n_unique()).collect().item()
            notes.append(
                f"{name} is undefined for every model on {where}, left out of its estimate. Rows left out: {size:,}."
            )
        else:
            models = listing(rows["model"].unique(maintain_order=True))
            notes.append(f"{name} is undefined on {where} for {models}, which cannot win by that metric.")
    return notes


def _unpaired_rows(record: Record) -> list[str]:
    """A warning if folds of one class take rows of the rarer class out of an AUC."""
    problem, folds = record.problem, record.classes_per_fold
    placements = ((each, each.form.placement(options_of(each, problem.positive))) for each in problem.metrics)
    names = [metric.name for metric, placement in placements if placement and placement[0].within_folds]
    if (
        not names
        or folds is None
        or record.is_one_set
        or not len(alone := folds.filter(pl.len().over("repeat", "fold") == 1))
    ):
        return []
    rarest = folds.group_by("class").agg(pl.sum("rows")).sort("rows", "class").head(1)
    if (lost := alone.join(rarest, on="class", how="semi")["rows"].sum() / rarest["rows"].item()) < _NOTABLE:
        return []
    return [
        f"{listing(names)} compares rows within a fold, so it leaves out the {lost:.0%} of the "
        "rarest class that lie in folds with no other class. Use fewer folds."
    ]


def cautions(statistics: Statistics, failure: str = "it cannot win") -> list[str]:
    """It computes each metric, so that bad input is refused now. `failure` is what a failed fit means for a model."""
    record = statistics.record
    if not record.problem.has_truth:
        return []
    if record.facts.split.estimator == "optimism":
        refuse_memorising(record)
    notes = spelling_notes(record.problem.classes) + (_failures(record, failure) if record.failed else [])
    if not statistics.pooled:
        return notes + _undefined_folds(statistics)
    with statistics.held.sharing():
        for metric in record.problem.metrics:
            values = dict(zip(record.models, statistics.values(metric), strict=True))
            if len(undefined := [name for name in record.succeeded if np.isnan(values[name])]) == len(record.succeeded):
                notes.append(f"{metric.name} is undefined for every model on the test rows.")
            elif undefined:
                notes.append(
                    f"{metric.name} is undefined on the test rows for {listing(undefined)}, which cannot win by that metric."
                )
    return notes + _unpaired_rows(record)
