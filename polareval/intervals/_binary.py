"""A sample as two classes and one score, for the intervals that need nothing else."""

from dataclasses import replace

import polars as pl

from polareval._core.columns import Column, name_of
from polareval._core.frames import checked_select, typed
from polareval._core.rows import Rows
from polareval._inference import Sample
from polareval._measuring import binary_score


def two_classes(sample: Sample, truth: Column, score: Column, *, probability: bool = False) -> Sample:
    """The sample with a Boolean `truth`, and numbers in column "0". Errors name the user's `truth` and `score`."""
    table = sample.table
    rows = Rows(
        {
            "truth": replace(typed(table, "truth", "truth"), name=name_of(truth)),
            "score": replace(typed(table, "score", "0"), name=name_of(score)),
        },
        "raise",
    )
    binary = binary_score(rows, sample.positive)
    if probability:
        rows.probability(binary.score)
    columns = binary.actual.alias("truth"), binary.score.number().alias("0")
    others = (pl.col(name) for name in table.columns if name not in ("truth", "0"))
    checked = checked_select(table.lazy(), rows, *columns, *others).collect(engine="in-memory")
    return replace(sample, table=checked, positive=None)
