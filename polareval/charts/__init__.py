"""Plain Altair charts of the frames that the rest of polareval returns."""

from polareval.charts._curves import pr, roc
from polareval.charts._estimates import summary

__all__ = ["pr", "roc", "summary"]
