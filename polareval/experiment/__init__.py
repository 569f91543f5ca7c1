"""Running models on folds, analysing the results, and storing them."""

from polareval.experiment._data_sets import table
from polareval.experiment._evaluate import evaluate
from polareval.experiment._record import Final
from polareval.experiment._results import Results, load
from polareval.experiment._selection import Selection

__all__ = ["Final", "Results", "Selection", "evaluate", "load", "table"]
