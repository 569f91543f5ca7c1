"""Choosing parameters, calibrations and thresholds on training rows alone."""

from polareval.tune._calibrated import Calibrated
from polareval.tune._grid import grid, span
from polareval.tune._threshold import Threshold
from polareval.tune._tuned import Tuned

__all__ = ["Calibrated", "Threshold", "Tuned", "grid", "span"]
