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
