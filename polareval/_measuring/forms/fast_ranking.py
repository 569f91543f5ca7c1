"""Faster routes to the ranking metrics, which tests hold equal to their formulas."""

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import ratio
from polareval._measuring.forms.sweep import FastFormula, Side, Steps


def _roc_auc(positives: Side, negatives: Side) -> pl.Expr:
    return (1 - ratio(positives.mean(negatives.reaching + negatives.above), 2 * negatives.weight)).clip(0, 1)


def _average_precision(positives: Side, negatives: Side) -> pl.Expr:
    return positives.mean(1 / (1 + negatives.reaching / positives.reaching)).clip(0, 1)


def _break_even(positives: Side, negatives: Side) -> pl.Expr:
    above = positives.above + negatives.above
    tied = positives.reaching + negatives.reaching - above
    return positives.mean(((positives.weight - above) / tied).fill_nan(0).clip(0, 1)).clip(0, 1)


def _ks(positives: Side, negatives: Side) -> pl.Expr:
    # Within a tie the running weight falls short of the gap at the tie's end, so it cannot raise the largest.
    tp, odds = positives.running, ratio(positives.whole, negatives.whole)
    ahead = tp - negatives.reaching * odds
    behind = negatives.above * odds - (tp - positives.each)
    return ratio(pl.max_horizontal(ahead.max(), behind.max()), positives.whole).clip(0, 1)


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


def _resampled_ks(steps: Steps) -> Floats:
    tp = np.cumsum(steps.hits, axis=0)
    odds = tp[-1] / steps.negatives
    ahead = tp - steps.fp * odds
    arriving = steps.hits if steps.tied is None else steps.hits - steps.tied * odds
    return np.maximum(ahead.max(axis=0), (arriving - ahead).max(axis=0)) / np.where(steps.negatives > 0, tp[-1], np.nan)


ROC_AUC = FastFormula(_roc_auc, _resampled_roc_auc)
GINI = FastFormula(lambda *sides: 2 * _roc_auc(*sides) - 1, lambda steps: 2 * _resampled_roc_auc(steps) - 1)
KS = FastFormula(_ks, _resampled_ks)
AVERAGE_PRECISION = FastFormula(_average_precision, _resampled_average_precision)
BREAK_EVEN = FastFormula(_break_even, _resampled_break_even)
