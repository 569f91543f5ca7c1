"""A decision tree for classes, after C4.5, or for numbers, grown by group-by aggregations."""

from polareval.tree._fitted import FittedTree, load
from polareval.tree._learner import DecisionTree, split_scores

__all__ = ["DecisionTree", "FittedTree", "load", "split_scores"]
