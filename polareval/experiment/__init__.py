"""The front: `evaluate`, `learning_curve`, `Results`, `load`, `combine` and `table`. It has no statistics of its own."""

from polareval._analysis import Final, Gate, Selection
from polareval.experiment._combine import combine
from polareval.experiment._evaluate import evaluate
from polareval.experiment._learning_curve import learning_curve
from polareval.experiment._load import load
from polareval.experiment._outside import outside_findings
from polareval.experiment._results import Results, findings_of, with_findings
from polareval.experiment._table import table

__all__ = [
    "Final",
    "Gate",
    "Results",
    "Selection",
    "combine",
    "evaluate",
    "findings_of",
    "learning_curve",
    "load",
    "outside_findings",
    "table",
    "with_findings",
]
