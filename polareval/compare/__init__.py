"""Tests of whether models differ. They read stored results and never refit."""

from polareval.compare._folds import corrected_t

__all__ = ["corrected_t"]
