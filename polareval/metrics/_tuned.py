"""Faster routes to the ranking metrics, which tests hold equal to their formulas."""

import numpy as np
import polars as pl

from polareval._core.columns import ratio
from polareval._core.learner import Floats
from polareval.metrics._sweep import Side, Steps, Tuned


def _roc_auc(positives: Side, negatives: Side) -> pl.Expr:
    return 1 - ratio(positives.mean(negatives.reaching + negatives.above), 2 * negatives.weight)


def _average_precision(positives: Side, negatives: Side) -> pl.Expr:
    return positives.mean(1 / (1 + negatives.reaching / positives.reaching))


def _break_even(positives: Side, negatives: Side) -> pl.Expr:
    above = positives.above + negatives.above
    tied = positives.reaching + negatives.reaching - above
    return positives.mean(((positives.weight - above) / tied).fill_nan(0).clip(0, 1))


def _mean(steps: Steps, credit: Floats) -> Floats:
    return np.einsum("ij,ij->j", steps.hits, credit) / steps.hits.sum(axis=0)


def _resampled_roc_auc(steps: Steps) -> Floats:
    inversions = np.einsum("ij,ij->j", steps.hits, steps.fp if steps.tied is None else steps.fp - steps.tied / 2)
    return 1 - inversions / (steps.hits.sum(axis=0) * steps.negatives)


def _resampled_average_precision(steps: Steps) -> Floats:
    tp = np.cumsum(steps.hits, axis=0)
    return _mean(steps, tp / np.maximum(tp + steps.fp, 1e-300))


def _resampled_break_even(steps: Steps) -> Floats:
    tie = np.maximum(steps.hits if steps.tied is None else steps.hits + steps.tied, 1e-300)
    room = steps.hits.sum(axis=0) - (np.cumsum(steps.hits, axis=0) + steps.fp)
    return _mean(steps, np.clip(room / tie + 1, 0, 1))


ROC_AUC = Tuned(_roc_auc, _resampled_roc_auc)
AVERAGE_PRECISION = Tuned(_average_precision, _resampled_average_precision)
BREAK_EVEN = Tuned(_break_even, _resampled_break_even)
