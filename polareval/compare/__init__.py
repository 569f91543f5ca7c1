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

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.compare._folds import corrected_mean as corrected_mean
from polareval.compare._gaps import GAPS as GAPS
from polareval.compare._gaps import between_columns as between_columns
from polareval.compare._gaps import gaps_of as gaps_of
from polareval.compare._margin import MARGIN as MARGIN
from polareval.compare._margin import implied_error as implied_error
from polareval.compare._margin import with_margin as with_margin
from polareval.compare._no_spread import name_of_test as name_of_test
from polareval.compare._no_spread import widened_pairs as widened_pairs
from polareval.compare._no_spread import without_certainty as without_certainty
from polareval.compare._pairs import PAIRWISE as PAIRWISE
from polareval.compare._pairs import holm as holm
from polareval.compare._pairs import named as named
from polareval.compare._pairs import pair_table as pair_table
from polareval.compare._pairs import pairwise as pairwise
from polareval.compare._pairs import with_second as with_second
from polareval.compare._pairs import with_t_interval as with_t_interval
from polareval.compare._pairs import with_t_test as with_t_test
from polareval.compare._rows import delong_pairs as delong_pairs
from polareval.compare._rows import mcnemar_pairs as mcnemar_pairs
from polareval.compare._rows import resampled_pairs as resampled_pairs
from polareval.compare._stored import differences as differences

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
