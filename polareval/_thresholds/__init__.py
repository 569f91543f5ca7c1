"""Counts per threshold, for a frame and on disk, and the criteria that choose among thresholds."""

from polareval._thresholds._counting import (
    FP,
    NEGATIVES,
    POSITIVES,
    TP,
    as_cuts,
    at_every_score,
    at_thresholds,
    batches,
    filled,
    folded,
    tallied,
)
from polareval._thresholds._criteria import (
    ROUNDING,
    SubjectTo,
    shared_positive,
    threshold_constraints,
    threshold_objective,
)
from polareval._thresholds._scored import ACTUAL, SCORE, Scored, scored
from polareval._thresholds._sorted_runs import ScoreRun, SortedRuns

__all__ = [
    "ACTUAL",
    "FP",
    "NEGATIVES",
    "POSITIVES",
    "ROUNDING",
    "SCORE",
    "TP",
    "ScoreRun",
    "Scored",
    "SortedRuns",
    "SubjectTo",
    "as_cuts",
    "at_every_score",
    "at_thresholds",
    "batches",
    "filled",
    "folded",
    "scored",
    "shared_positive",
    "tallied",
    "threshold_constraints",
    "threshold_objective",
]
