"""Whether a score is too good to be true, and where a model fails."""

from polareval._diagnosis import leaks, suspect_labels, weak_slices

__all__ = ["leaks", "suspect_labels", "weak_slices"]
