"""Whether a score is too good to be true, and where a model fails."""

from polareval.diagnose._leaks import leaks
from polareval.diagnose._weak_slices import weak_slices

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.diagnose._finding import table_of as table_of
from polareval.diagnose._leaks import run_checks as run_checks
from polareval.diagnose._skill import result_checks as result_checks
from polareval.diagnose._weak_run import weak_slices_of as weak_slices_of

__all__ = ["leaks", "weak_slices"]
