"""Metrics as native Polars expressions. Each reduces to one value in `select`, `group_by().agg` and `over`."""

from polareval.metrics._agreement import accuracy, balanced_accuracy, error_rate, mcc
from polareval.metrics._kappa import kappa
from polareval.metrics._labels import (
    confusion,
    cost,
    f_score,
    false_positive_rate,
    g_mean,
    precision,
    recall,
    specificity,
)
from polareval.metrics._operating import lift, precision_at, recall_at, specificity_at
from polareval.metrics._probability import brier, ece, log_loss
from polareval.metrics._ranking import average_precision, break_even, gini, ks, roc_auc, top_k_accuracy
from polareval.metrics._rates import npv, positive_rate, sensitivity, youden
from polareval.metrics._registry import Metric, get
from polareval.metrics._regression import mae, mape, median_absolute_error, mse, pinball, poisson_deviance, r2, rmse
from polareval.metrics._retrieval import ndcg, reciprocal_rank
from polareval.metrics._scores import proba

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.metrics._bins import calibration_bin as calibration_bin
from polareval.metrics._counts import NAMES as NAMES
from polareval.metrics._expression import measure as measure
from polareval.metrics._forms import OnCounts as OnCounts
from polareval.metrics._forms import OnMeans as OnMeans
from polareval.metrics._forms import OnVariance as OnVariance
from polareval.metrics._forms import mean_amount as mean_amount
from polareval.metrics._native import formula_of as formula_of
from polareval.metrics._native import options_of as options_of
from polareval.metrics._placements import PLACEMENTS as PLACEMENTS
from polareval.metrics._placements import ScoreRanks as ScoreRanks
from polareval.metrics._placements import Walk as Walk
from polareval.metrics._predictions import as_stored as as_stored
from polareval.metrics._predictions import comparable as comparable
from polareval.metrics._predictions import reaches as reaches
from polareval.metrics._ranked import class_correction as class_correction
from polareval.metrics._registry import with_threshold as with_threshold
from polareval.metrics._scores import binary_score as binary_score
from polareval.metrics._scores import class_scores as class_scores
from polareval.metrics._statistic import FOLD as FOLD
from polareval.metrics._statistic import PART as PART
from polareval.metrics._statistic import Influence as Influence
from polareval.metrics._statistic import Outputs as Outputs
from polareval.metrics._statistic import Statistic as Statistic
from polareval.metrics._statistic import WeightedMetric as WeightedMetric
from polareval.metrics._statistic import cell_matrix as cell_matrix
from polareval.metrics._statistic import in_threads as in_threads
from polareval.metrics._sums import Formula as Formula
from polareval.metrics._sums import Terms as Terms
from polareval.metrics._sums import right_rows as right_rows
from polareval.metrics._trial import tried as tried

__all__ = [
    "Metric",
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "break_even",
    "brier",
    "confusion",
    "cost",
    "ece",
    "error_rate",
    "f_score",
    "false_positive_rate",
    "g_mean",
    "get",
    "gini",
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
    "specificity",
    "specificity_at",
    "top_k_accuracy",
    "youden",
]
