"""How far one model's metric on a set of test rows can be trusted."""

from polareval.intervals._calibration import calibration
from polareval.intervals._intervals import bootstrap, delong
from polareval.intervals._roc import roc

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.intervals._calibration import calibration_line as calibration_line

__all__ = ["bootstrap", "calibration", "delong", "roc"]
