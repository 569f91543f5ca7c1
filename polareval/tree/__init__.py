"""A C4.5-class decision tree, grown by group-by aggregations."""

from polareval.tree._fitted import FittedTree, load
from polareval.tree._learner import DecisionTree, split_scores

__all__ = ["DecisionTree", "FittedTree", "load", "split_scores"]
