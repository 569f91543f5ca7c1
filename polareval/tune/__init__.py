"""Choosing parameters, calibrations and thresholds on training rows alone."""

from polareval.tune._calibrated import Calibrated
from polareval.tune._grid import grid, span
from polareval.tune._threshold import Threshold
from polareval.tune._tuned import Tuned

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.tune._sampling import Between as Between

__all__ = ["Calibrated", "Threshold", "Tuned", "grid", "span"]
