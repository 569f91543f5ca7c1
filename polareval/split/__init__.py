"""Splits: expressions that make one draw, and schemes that repeat draws for `evaluate`."""

from polareval._splitting import (
    Bootstrap,
    Holdout,
    KFold,
    LeaveOneOut,
    Predefined,
    Scheme,
    TimeOrdered,
    bootstrap,
    holdout,
    kfold,
    leave_one_out,
    partition,
)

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
