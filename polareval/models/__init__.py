"""Learners that fit and predict on frames."""

from polareval._core.learner import Learner, Model
from polareval.models._baseline import Baseline
from polareval.models._pipeline import Pipeline
from polareval.models._sklearn import Sklearn
from polareval.models._steps import Impute, Scale

__all__ = ["Baseline", "Impute", "Learner", "Model", "Pipeline", "Scale", "Sklearn"]
