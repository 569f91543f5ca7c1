"""The warning for a model that Harrell's correction flatters."""

import math

import polars as pl

from polareval._core.options import quoted
from polareval._record import Record
from polareval.metrics import Metric

_NEARLY = 0.01  # of a metric that runs from 0 to 1
_SHARE = 0.4  # of the out-of-bag score's distance from a perfect one


def _is_near_perfect(metric: Metric, apparent: float, out_of_bag: float) -> bool:
    perfect = metric.bounds[1] if metric.higher_is_better else metric.bounds[0]
    if math.isinf(perfect):  # a user's metric may state no bounds
        perfect = 1.0 if metric.higher_is_better else 0.0
    short = abs(perfect - apparent)
    return short <= _SHARE * abs(perfect - out_of_bag) or (1 in metric.bounds and short <= _NEARLY)


def memorising_notes(record: Record, apparent: pl.DataFrame) -> list[str]:
    """A warning per model that is near perfect in `apparent`, its predictions for the rows that it was fitted on."""
    notes: dict[str, str] = {}
    for metric in record.problem.metrics:
        held_out = record.score([metric]).group_by("model", maintain_order=True).agg(pl.col("value").mean())
        with metric.explained():
            own = apparent.group_by("model").agg(own=record.problem.measure(metric))
        for model, out_of_bag, score in held_out.join(own, on="model", maintain_order="left").drop_nulls().rows():
            if model not in notes and _is_near_perfect(metric, score, out_of_bag):
                notes[model] = (
                    f"model {quoted(model)} is near perfect on its training rows ({metric.name} {score:.3g}, and "
                    f"{out_of_bag:.3g} out of bag). The optimism correction flatters a model that memorises its rows. "
                    "Use estimator='.632+'."
                )
    return list(notes.values())
