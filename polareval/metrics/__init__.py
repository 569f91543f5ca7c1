"""Metrics as native Polars expressions. Each reduces to one value in `select`, `group_by().agg` and `over`."""

from polareval.metrics._labels import (
    accuracy,
    balanced_accuracy,
    confusion,
    cost,
    error_rate,
    f_score,
    false_positive_rate,
    g_mean,
    kappa,
    mcc,
    precision,
    recall,
    specificity,
)
from polareval.metrics._probability import brier, log_loss
from polareval.metrics._ranking import average_precision, break_even, roc_auc, top_k_accuracy
from polareval.metrics._registry import Metric, get
from polareval.metrics._regression import mae, mse, r2, rmse
from polareval.metrics._scores import proba

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.metrics._bins import calibration_bin as calibration_bin
from polareval.metrics._counts import NAMES as NAMES
from polareval.metrics._counts import Counts as Counts
from polareval.metrics._expression import measure as measure
from polareval.metrics._forms import OnCounts as OnCounts
from polareval.metrics._forms import OnMeans as OnMeans
from polareval.metrics._forms import OnThresholds as OnThresholds
from polareval.metrics._forms import OnVariance as OnVariance
from polareval.metrics._forms import cells_of as cells_of
from polareval.metrics._forms import mean_amount as mean_amount
from polareval.metrics._native import formula_of as formula_of
from polareval.metrics._predictions import as_stored as as_stored
from polareval.metrics._predictions import comparable as comparable
from polareval.metrics._predictions import predicted_positive as predicted_positive
from polareval.metrics._predictions import reaches as reaches
from polareval.metrics._registry import criterion as criterion
from polareval.metrics._registry import is_criterion as is_criterion
from polareval.metrics._scores import ClassScore as ClassScore
from polareval.metrics._scores import binary_score as binary_score
from polareval.metrics._scores import class_scores as class_scores
from polareval.metrics._scores import has_classes as has_classes
from polareval.metrics._sweep import Steps as Steps
from polareval.metrics._sweep import Sweep as Sweep

__all__ = [
    "Metric",
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "break_even",
    "brier",
    "confusion",
    "cost",
    "error_rate",
    "f_score",
    "false_positive_rate",
    "g_mean",
    "get",
    "kappa",
    "log_loss",
    "mae",
    "mcc",
    "mse",
    "precision",
    "proba",
    "r2",
    "recall",
    "rmse",
    "roc_auc",
    "specificity",
    "top_k_accuracy",
]
