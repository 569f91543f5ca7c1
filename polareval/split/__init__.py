"""Splits: expressions that make one draw, and schemes that repeat draws for `evaluate`."""

from polareval.split._draws import bootstrap, holdout, kfold, leave_one_out, partition
from polareval.split._fixed_schemes import LeaveOneOut, Predefined, TimeOrdered
from polareval.split._random_schemes import Bootstrap, Holdout, KFold
from polareval.split._scheme import Scheme

__all__ = [
    "Bootstrap",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "Predefined",
    "Scheme",
    "TimeOrdered",
    "bootstrap",
    "holdout",
    "kfold",
    "leave_one_out",
    "partition",
]
