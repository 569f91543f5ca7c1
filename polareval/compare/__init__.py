"""Tests of whether models differ. They read stored results and never refit.

Pairwise tests return a row per pair, in the order given: `a, b, test, difference` (a minus b), `lower, upper, statistic,
p_value` (two-sided) and `p_adjusted` (Holm, over all rows of the result).
"""

from polareval._core.docstrings import with_shared_arguments
from polareval.compare._data_sets import friedman, nemenyi, ranks, wilcoxon
from polareval.compare._dominance import dominates
from polareval.compare._drift import drift
from polareval.compare._folds import corrected_t, five_by_two
from polareval.compare._forecasts import diebold_mariano
from polareval.compare._gaps import gaps
from polareval.compare._joint import delong_joint
from polareval.compare._rows import bootstrap, delong, mcnemar

__all__ = [
    "bootstrap",
    "corrected_t",
    "delong",
    "delong_joint",
    "diebold_mariano",
    "dominates",
    "drift",
    "five_by_two",
    "friedman",
    "gaps",
    "mcnemar",
    "nemenyi",
    "ranks",
    "wilcoxon",
]

_SHARED = {
    "frame": "The test rows: a Polars or pandas frame, or an Arrow table.",
    "truth": "The column of true labels: a name or an expression.",
    "models": "Two or more columns of scores, one per model: a list, or a mapping from names to columns.",
    "positive": "The positive label, which high scores stand for. With None, truth must be Boolean or 0/1.",
    "by": (
        "A column or a list, for a comparison within each of its slices. These columns come first in the "
        "result. None takes all rows together."
    ),
    "level": "How often an interval holds the true difference, between 0 and 1.",
    "missing": '`"raise"` refuses a null or NaN among the scores. `"drop"` leaves such a row out for every model.',
}
with_shared_arguments((globals()[name] for name in __all__), _SHARED)
