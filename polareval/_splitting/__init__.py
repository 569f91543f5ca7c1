"""The draws and the schemes that `split` offers, and the splits that learners make inside a fit."""

from polareval._splitting._draws import bootstrap, holdout, kfold, leave_one_out, partition
from polareval._splitting._fixed_schemes import LeaveOneOut, Predefined, TimeOrdered, times_of, training_mark
from polareval._splitting._inner import as_scheme, held_out, inner_scheme, settled
from polareval._splitting._nested import Nested
from polareval._splitting._random_schemes import DRAWS, Bootstrap, Holdout, KFold
from polareval._splitting._scheme import Design, Fold, Scheme, Shuffled, check_groups_whole
from polareval._splitting._splitter import POSITION, Splitter

__all__ = [
    "DRAWS",
    "POSITION",
    "Bootstrap",
    "Design",
    "Fold",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "Nested",
    "Predefined",
    "Scheme",
    "Shuffled",
    "Splitter",
    "TimeOrdered",
    "as_scheme",
    "bootstrap",
    "check_groups_whole",
    "held_out",
    "holdout",
    "inner_scheme",
    "kfold",
    "leave_one_out",
    "partition",
    "settled",
    "times_of",
    "training_mark",
]
