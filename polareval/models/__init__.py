"""Learners that fit and predict on frames."""

from polareval._core.fitted import Model
from polareval._core.learner import Learner
from polareval.models._baseline import Baseline
from polareval.models._columns import Columns
from polareval.models._pipeline import Pipeline
from polareval.models._sklearn import Sklearn
from polareval.models._steps import Impute, Scale

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.models._adapting import as_learner as as_learner
from polareval.models._adapting import fit_model as fit_model
from polareval.models._boosters import library_of as library_of
from polareval.models._class_options import labels_named as labels_named
from polareval.models._encoding import OneHot as OneHot
from polareval.models._preparation import unfitted_copy as unfitted_copy
from polareval.models._sklearn import gives_margins as gives_margins
from polareval.models._sklearn import margins_of as margins_of
from polareval.models._stopping import set_aside as set_aside
from polareval.models._walk import Walk as Walk

__all__ = ["Baseline", "Columns", "Impute", "Learner", "Model", "Pipeline", "Scale", "Sklearn"]
