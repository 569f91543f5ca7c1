"""What every metric is built from: its declaration, its inputs and the forms of its formula."""

from polareval._measuring._bins import calibration_bin
from polareval._measuring._bounds import within_bounds
from polareval._measuring._expression import measure, total
from polareval._measuring._metric import Metric, given
from polareval._measuring._predictions import as_stored, comparable, reaches
from polareval._measuring._registry import builtin, get, with_threshold
from polareval._measuring._scores import (
    binary_score,
    class_scores,
    distributions,
    has_classes,
    own_score,
    proba,
    probability_to_check,
)
from polareval._measuring._trial import tried
from polareval._measuring.forms.confusion import NAMES, Counts
from polareval._measuring.forms.expressions import (
    Average,
    Threshold,
    formula_of,
    on_counts,
    on_means,
    on_thresholds,
    options_of,
)
from polareval._measuring.forms.forms import Form, OnCounts, OnMeans, OnThresholds, OnVariance, mean_amount
from polareval._measuring.forms.placements import PLACEMENTS, ScorePass, ScoreRanks
from polareval._measuring.forms.ranked import class_correction
from polareval._measuring.forms.statistic import (
    FOLD,
    PART,
    Influence,
    Outputs,
    Statistic,
    WeightedMetric,
    cell_matrix,
    in_threads,
)
from polareval._measuring.forms.sums import UNSEEN_ROWS, Formula, Terms, right_rows
from polareval._measuring.forms.sweep import Side, Sweep

__all__ = [
    "FOLD",
    "NAMES",
    "PART",
    "PLACEMENTS",
    "UNSEEN_ROWS",
    "Average",
    "Counts",
    "Form",
    "Formula",
    "Influence",
    "Metric",
    "OnCounts",
    "OnMeans",
    "OnThresholds",
    "OnVariance",
    "Outputs",
    "ScorePass",
    "ScoreRanks",
    "Side",
    "Statistic",
    "Sweep",
    "Terms",
    "Threshold",
    "WeightedMetric",
    "as_stored",
    "binary_score",
    "builtin",
    "calibration_bin",
    "cell_matrix",
    "class_correction",
    "class_scores",
    "comparable",
    "distributions",
    "formula_of",
    "get",
    "given",
    "has_classes",
    "in_threads",
    "mean_amount",
    "measure",
    "on_counts",
    "on_means",
    "on_thresholds",
    "options_of",
    "own_score",
    "proba",
    "probability_to_check",
    "reaches",
    "right_rows",
    "total",
    "tried",
    "with_threshold",
    "within_bounds",
]
