"""How far one model's metric on a set of test rows can be trusted."""

from polareval.intervals._calibration import calibration
from polareval.intervals._intervals import bootstrap, delong
from polareval.intervals._roc import roc

__all__ = ["bootstrap", "calibration", "delong", "roc"]
