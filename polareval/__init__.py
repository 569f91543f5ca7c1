"""Decide which model is best, and how sure you can be."""

import importlib
from typing import TYPE_CHECKING

from polareval import (
    balance,
    compare,
    curves,
    datasets,
    diagnose,
    impute,
    intervals,
    metrics,
    models,
    multiclass,
    split,
    tree,
    tune,
)
from polareval._core.task import Task
from polareval._core.version import __version__
from polareval.errors import InputError, PolarevalError, PolarevalWarning
from polareval.experiment import Final, Results, Selection, combine, evaluate, learning_curve, load, table
from polareval.metrics import Metric

if TYPE_CHECKING:
    from polareval import charts
else:

    def __getattr__(name: str) -> object:
        # Altair takes longer to import than all the rest, so charts load on first use.
        if name == "charts":
            return importlib.import_module("polareval.charts")
        raise AttributeError(f"module 'polareval' has no attribute {name!r}")


__all__ = [
    "Final",
    "InputError",
    "Metric",
    "PolarevalError",
    "PolarevalWarning",
    "Results",
    "Selection",
    "Task",
    "__version__",
    "balance",
    "charts",
    "combine",
    "compare",
    "curves",
    "datasets",
    "diagnose",
    "evaluate",
    "impute",
    "intervals",
    "learning_curve",
    "load",
    "metrics",
    "models",
    "multiclass",
    "split",
    "table",
    "tree",
    "tune",
]
