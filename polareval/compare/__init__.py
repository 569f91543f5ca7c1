"""Tests of whether models differ. They read stored results and never refit.

Pairwise tests return a row per pair, in the order given: `a, b, test, difference` (a minus b), `lower, upper, statistic,
p_value` (two-sided) and `p_adjusted` (Holm, over all rows of the result).
"""

from polareval.compare._data_sets import friedman, nemenyi, ranks, wilcoxon
from polareval.compare._dominance import dominates
from polareval.compare._drift import drift
from polareval.compare._folds import corrected_t, five_by_two
from polareval.compare._gaps import gaps
from polareval.compare._joint import delong_joint
from polareval.compare._rows import bootstrap, delong, mcnemar

__all__ = [
    "bootstrap",
    "corrected_t",
    "delong",
    "delong_joint",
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
