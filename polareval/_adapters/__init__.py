"""Estimators of other libraries as learners."""

from polareval._adapters._adapting import as_learner, fit_model, fits_frames
from polareval._adapters._boosters import library_of
from polareval._adapters._class_options import labels_named
from polareval._adapters._column_options import refuse_shifted_columns
from polareval._adapters._encoding import OneHot
from polareval._adapters._preparation import Prepared, copies_leak, unfitted_copy
from polareval._adapters._sklearn import Sklearn, gives_margins, margins_of
from polareval._adapters._stopping import passed_through, set_aside
from polareval._adapters._walk import Walk

__all__ = [
    "OneHot",
    "Prepared",
    "Sklearn",
    "Walk",
    "as_learner",
    "copies_leak",
    "fit_model",
    "fits_frames",
    "gives_margins",
    "labels_named",
    "library_of",
    "margins_of",
    "passed_through",
    "refuse_shifted_columns",
    "set_aside",
    "unfitted_copy",
]
