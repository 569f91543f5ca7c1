"""Curves and tables from a frame of predictions. A LazyFrame gives a LazyFrame; anything else a DataFrame."""

from polareval.curves._areas import areas
from polareval.curves._calibration import calibration
from polareval.curves._confusion import confusion_matrix, per_class
from polareval.curves._decisions import gains, net_benefit
from polareval.curves._measures import measures
from polareval.curves._thresholds import best_threshold, pr, roc, sweep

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
