"""The checks for leaks, and the search for weak slices."""

from polareval._diagnosis._suspect_labels import suspect_labels, suspects_of
from polareval._diagnosis.leak_checks.checks import leaks, run_checks
from polareval._diagnosis.leak_checks.finding import table_of
from polareval._diagnosis.leak_checks.skill import result_checks, reversed_scores
from polareval._diagnosis.slice_search.confirmation import weak_slices
from polareval._diagnosis.slice_search.of_a_run import weak_slices_of

__all__ = [
    "leaks",
    "result_checks",
    "reversed_scores",
    "run_checks",
    "suspect_labels",
    "suspects_of",
    "table_of",
    "weak_slices",
    "weak_slices_of",
]
