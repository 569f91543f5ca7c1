"""Learners that fit and predict on frames."""

from polareval._adapters import Sklearn
from polareval._learning import Learner, Model
from polareval.models._baseline import Baseline
from polareval.models._columns import Columns
from polareval.models._given import Given
from polareval.models._pipeline import Pipeline
from polareval.models._steps import Impute, Scale

__all__ = ["Baseline", "Columns", "Given", "Impute", "Learner", "Model", "Pipeline", "Scale", "Sklearn"]
