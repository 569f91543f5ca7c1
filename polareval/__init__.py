"""Decide which model is best, and how sure you can be."""

import importlib
from typing import TYPE_CHECKING

from polareval._core.version import __version__
from polareval.errors import InputError, PolarevalError, PolarevalWarning

if TYPE_CHECKING:
    from polareval import (
        balance,
        charts,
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
    from polareval._files._logs import read_logs
    from polareval._learning import Task
    from polareval.experiment import Final, Gate, Results, Selection, combine, evaluate, learning_curve, load, table
    from polareval.metrics import Metric
else:
    # Each name loads on first use, so a command or a worker pays only for the parts that it needs.
    _HOMES = {
        "Task": "_learning",
        "Metric": "metrics",
        "read_logs": "_files._logs",
        **dict.fromkeys(
            ("Final", "Gate", "Results", "Selection", "combine", "evaluate", "learning_curve", "load", "table"),
            "experiment",
        ),
    }

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            globals()[name] = getattr(importlib.import_module(f"polareval.{_HOMES[name]}"), name)
            return globals()[name]
        if name in __all__ or name == "experiment":
            return importlib.import_module(f"polareval.{name}")
        raise AttributeError(f"module 'polareval' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Final",
    "Gate",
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
    "read_logs",
    "split",
    "table",
    "tree",
    "tune",
]
