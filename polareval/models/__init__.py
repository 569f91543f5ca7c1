"""Learners that fit and predict on frames."""

from polareval._core.learner import Learner, Model
from polareval.models._baseline import Baseline
from polareval.models._sklearn import Sklearn

__all__ = ["Baseline", "Learner", "Model", "Sklearn"]
