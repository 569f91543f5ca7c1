"""Choosing parameters and thresholds on training rows alone."""

from polareval.tune._grid import grid, span
from polareval.tune._threshold import Threshold
from polareval.tune._tuned import Tuned

__all__ = ["Threshold", "Tuned", "grid", "span"]
