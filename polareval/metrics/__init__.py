"""Metrics as native Polars expressions. Each reduces to one value in `select`, `group_by().agg` and `over`."""

from polareval._core.docstrings import with_shared_arguments
from polareval._measuring import Metric, get, proba
from polareval.metrics._labels.agreement import accuracy, balanced_accuracy, error_rate, mcc
from polareval.metrics._labels.binary import (
    confusion,
    cost,
    f_score,
    false_positive_rate,
    g_mean,
    precision,
    recall,
    specificity,
)
from polareval.metrics._labels.kappa import kappa
from polareval.metrics._labels.rates import npv, positive_rate, sensitivity, youden
from polareval.metrics._probability.calibration import calibration_slope, ece, net_benefit
from polareval.metrics._probability.losses import brier, log_loss
from polareval.metrics._ranking.areas import average_precision, break_even, gini, ks, roc_auc, top_k_accuracy
from polareval.metrics._ranking.operating_points import lift, precision_at, recall_at, specificity_at
from polareval.metrics._ranking.retrieval import ndcg, reciprocal_rank
from polareval.metrics._regression.errors import (
    mae,
    mape,
    median_absolute_error,
    mse,
    pinball,
    poisson_deviance,
    r2,
    rmse,
)
from polareval.metrics._regression.forecasts import bias, coverage, interval_score, smape, wape

__all__ = [
    "Metric",
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "bias",
    "break_even",
    "brier",
    "calibration_slope",
    "confusion",
    "cost",
    "coverage",
    "ece",
    "error_rate",
    "f_score",
    "false_positive_rate",
    "g_mean",
    "get",
    "gini",
    "interval_score",
    "kappa",
    "ks",
    "lift",
    "log_loss",
    "mae",
    "mape",
    "mcc",
    "median_absolute_error",
    "mse",
    "ndcg",
    "net_benefit",
    "npv",
    "pinball",
    "poisson_deviance",
    "positive_rate",
    "precision",
    "precision_at",
    "proba",
    "r2",
    "recall",
    "recall_at",
    "reciprocal_rank",
    "rmse",
    "roc_auc",
    "sensitivity",
    "smape",
    "specificity",
    "specificity_at",
    "top_k_accuracy",
    "wape",
    "youden",
]

_SHARED = {
    "truth": "The column of true labels: a name or an expression.",
    "prediction": "The column of predicted labels, or of scores if there is a `threshold`.",
    "positive": "The positive label; every other label is negative. With None, truth must be Boolean or 0/1.",
    "threshold": (
        "A number or a column. A row is predicted positive when its score is at least this. With None, "
        "`prediction` holds labels."
    ),
    "weight": "A column of how many rows each row counts as. None counts each once.",
    "missing": '`"raise"` refuses a null or NaN in any of the columns. `"drop"` leaves those rows out.',
    "score": "The column of scores. Higher means more likely positive.",
    "average": (
        'How to combine the classes that occur in truth or prediction, each taken against the rest. `"macro"`'
        ' counts them equally, `"weighted"` by their true rows, and `"micro"` pools their counts. None '
        "measures the positive class alone."
    ),
}
with_shared_arguments((globals()[name] for name in __all__), _SHARED)
