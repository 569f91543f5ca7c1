"""The front: `evaluate`, `learning_curve`, `Results`, `load`, `combine` and `table`. It has no statistics of its own."""

from polareval._analysis import Final, Selection
from polareval.experiment._combine import combine
from polareval.experiment._evaluate import evaluate
from polareval.experiment._learning_curve import learning_curve
from polareval.experiment._load import load
from polareval.experiment._results import Results
from polareval.experiment._table import table

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.experiment._outside import outside_findings as outside_findings
from polareval.experiment._results import findings_of as findings_of
from polareval.experiment._results import with_findings as with_findings

__all__ = ["Final", "Results", "Selection", "combine", "evaluate", "learning_curve", "load", "table"]
