"""Curves and tables from a frame of predictions. A LazyFrame gives a LazyFrame; anything else a DataFrame."""

from polareval.curves._areas import areas
from polareval.curves._calibration import calibration
from polareval.curves._confusion import confusion_matrix, per_class
from polareval.curves._decisions import gains, net_benefit
from polareval.curves._measures import measures
from polareval.curves._thresholds import best_threshold, pr, roc, sweep

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.curves._criteria import SubjectTo as SubjectTo
from polareval.curves._criteria import threshold_constraints as threshold_constraints
from polareval.curves._criteria import threshold_objective as threshold_objective
from polareval.curves._sorted_runs import Scores as Scores
from polareval.curves._sorted_runs import SortedRuns as SortedRuns

__all__ = [
    "areas",
    "best_threshold",
    "calibration",
    "confusion_matrix",
    "gains",
    "measures",
    "net_benefit",
    "per_class",
    "pr",
    "roc",
    "sweep",
]
