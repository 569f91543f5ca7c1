"""The bootstrap's counts and a metric's values on them, for tests that hold these against a slow version."""

import numpy as np

from polareval._inference._bootstrap import by_expression
from polareval._inference._bootstrap import drawn_counts as _drawn_counts
from polareval._inference._sample import Sample
from polareval._measuring.forms.expressions import options_of


def drawn_counts(stream, units, resamples):
    return _drawn_counts(stream, units, resamples).astype(float)


def on_counts_of(table, metric, unit, counts):
    """`table` has `truth`, the column "0" and perhaps `weight`."""
    sample, units = Sample(table, 1, None), len(counts)
    statistic = metric.form.statistic(sample.outputs(metric), options_of(metric, None))
    with np.errstate(divide="ignore", invalid="ignore"):
        return (statistic.weighted(0, unit, units) or by_expression(sample, metric, 0, unit, units)).value(counts)
