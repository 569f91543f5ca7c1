"""Plain Altair charts of the frames that the rest of polareval returns.

A `by` column keeps its name as a field if that is a plain word, so `.facet("region")` works; otherwise it is `_by0`,
`_by1` and so on. The user's names show as titles either way.
"""

from polareval.charts._curves import calibration, gains, net_benefit, pr, roc, thresholds
from polareval.charts._estimates import critical_difference, differences, ranking, summary, tuning
from polareval.charts._explanations import importance, learning_curve, weak_slices
from polareval.charts._grids import codebook, confusion_matrix, drift, folds, missing
from polareval.charts._time import forecast, over_time
from polareval.charts._tree import tree

__all__ = [
    "calibration",
    "codebook",
    "confusion_matrix",
    "critical_difference",
    "differences",
    "drift",
    "folds",
    "forecast",
    "gains",
    "importance",
    "learning_curve",
    "missing",
    "net_benefit",
    "over_time",
    "pr",
    "ranking",
    "roc",
    "summary",
    "thresholds",
    "tree",
    "tuning",
    "weak_slices",
]
