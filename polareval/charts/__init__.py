"""Plain Altair charts of the frames that the rest of polareval returns.

A `by` column keeps its name as a field if that is a plain word, so `.facet("region")` works; otherwise it is `_by0`,
`_by1` and so on. The user's names show as titles either way.
"""

from polareval.charts._curves import calibration, gains, net_benefit, pr, roc, thresholds
from polareval.charts._estimates import critical_difference, differences, ranking, summary, tuning
from polareval.charts._explanations import importance, learning_curve, weak_slices
from polareval.charts._grids import codebook, confusion_matrix, drift, folds, missing
from polareval.charts._tree import tree

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.charts._axes import Rows as Rows
from polareval.charts._axes import numbers_axis as numbers_axis
from polareval.charts._data import base as base
from polareval.charts._data import layered as layered
from polareval.charts._data import once as once
from polareval.charts._data import plain_spec as plain_spec
from polareval.charts._data import tip as tip
from polareval.charts._data import unvalidated as unvalidated
from polareval.charts._looks import GREY as GREY

__all__ = [
    "calibration",
    "codebook",
    "confusion_matrix",
    "critical_difference",
    "differences",
    "drift",
    "folds",
    "gains",
    "importance",
    "learning_curve",
    "missing",
    "net_benefit",
    "pr",
    "ranking",
    "roc",
    "summary",
    "thresholds",
    "tree",
    "tuning",
    "weak_slices",
]
