"""How far one model's metric on a set of test rows can be trusted."""

from polareval._core.docstrings import with_shared_arguments
from polareval.intervals._calibration import calibration
from polareval.intervals._intervals import bootstrap, delong
from polareval.intervals._roc import roc

__all__ = ["bootstrap", "calibration", "delong", "roc"]

_SHARED = {
    "frame": "The test rows: a Polars or pandas frame, or an Arrow table.",
    "truth": "The column of true labels: a name or an expression.",
    "positive": "The positive label; every other label is negative. With None, truth must be Boolean or 0/1.",
    "weight": "A column of row weights. The bounds count rows or groups, never weight. None weighs all rows alike.",
    "by": (
        "A column or a list, whose slices each get their own rows. These columns come first in the result. "
        "None takes all rows together."
    ),
    "level": "How often an interval holds the true value, between 0 and 1.",
    "missing": '`"raise"` refuses a null or NaN in truth, score or weight. `"drop"` leaves those rows out.',
}
with_shared_arguments((globals()[name] for name in __all__), _SHARED)
