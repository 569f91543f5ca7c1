"""The checks for leaks, and the search for weak slices."""

from polareval._diagnosis.leaks.checks import run_checks
from polareval._diagnosis.leaks.finding import table_of
from polareval._diagnosis.leaks.skill import result_checks
from polareval._diagnosis.weak_slices.of_a_run import weak_slices_of

__all__ = ["result_checks", "run_checks", "table_of", "weak_slices_of"]
