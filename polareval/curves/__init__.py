"""Curves and tables from a frame of predictions. A LazyFrame gives a LazyFrame; anything else a DataFrame."""

from polareval._core.docstrings import with_shared_arguments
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

_SHARED = {
    "frame": "The predictions: a Polars or pandas frame, or an Arrow table. A LazyFrame gives a LazyFrame.",
    "truth": "The column of true labels: a name or an expression.",
    "score": "The column of scores. Higher means more likely positive.",
    "positive": "The positive label; every other label is negative. With None, truth must be Boolean or 0/1.",
    "by": (
        "A column or a list, whose groups each get their own rows. These columns come first in the result. "
        "None takes all rows together."
    ),
    "weight": "A column of how many rows each row counts as. None counts each once.",
    "missing": '`"raise"` refuses a null or NaN in truth, score or weight. `"drop"` leaves those rows out.',
}
with_shared_arguments((globals()[name] for name in __all__), _SHARED)
