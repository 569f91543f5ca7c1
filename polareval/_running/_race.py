"""Fitting fold by fold, and only the models that the folds so far have not shown to be worse."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._core.arrays import Floats
from polareval._inference import from_fold_scores
from polareval._running._job import Job, Key, Outcome
from polareval._running._run import folds_of, prediction_rows
from polareval.split import TimeOrdered

_ALPHA = 0.1


def can_race(job: Job) -> bool:
    """Whether an estimate is the plain mean of the folds' scores."""
    return job.scheme.design(job.drawn(0)) not in ("single", "leave_one_out") and job.estimator == "out_of_bag"


def shown_worse(merits: Floats, spared: float) -> NDArray[np.bool_]:
    """Which rows trail the best by more than `spared` of its standard deviations, in a one-sided t test.

    `merits` has a row per model and a column per fold, and higher is better. The variance of a difference is pooled
    over all pairs, as in a two-way analysis of variance (Kuhn, 2014), and so is known well enough after two folds.
    """
    from scipy import special

    models, folds = merits.shape
    if (degrees := (models - 1) * (folds - 1)) == 0:
        return np.zeros(models, dtype=bool)
    # The variances of all pairs add up to those of the models about their common mean, times their number.
    about_mean = from_fold_scores((merits - merits.mean(axis=0))[None], 0, paired=False)
    means, variance = merits.mean(axis=1), 2 * about_mean.own.variance.sum() / (models - 1)
    half_width = special.stdtrit(degrees, 1 - _ALPHA) * np.sqrt(variance)
    rounding = 1e-12 * abs(means.max())
    return np.asarray(means.max() - means - half_width > spared * merits[means.argmax()].std(ddof=1) + rounding)


@dataclass(eq=False)
class _Race:
    job: Job
    known: pl.DataFrame
    folds: list[tuple[int, int]]
    spared: float
    outcomes: dict[Key, Outcome] = field(default_factory=dict)
    merits: dict[Key, float | None] = field(default_factory=dict)

    def _merits(self, keys: list[Key]) -> Floats:
        """On one fold. NaN where the fit failed or the metric is undefined. No fit is done twice."""
        new = {key: self.job.run(key) for key in keys if key not in self.outcomes}
        self.outcomes |= new
        if outputs := {key: outcome.outputs for key, outcome in new.items() if outcome.outputs is not None}:
            tested, metric = self.known[self.job.fold_of(keys[0]).test_rows()], self.job.problem.metrics[0]
            rows = pl.concat(prediction_rows(key, tested, own) for key, own in outputs.items())
            merit = self.job.problem.measure(metric).cast(pl.Float64) * metric.sign
            with metric.explained():
                scores = rows.group_by("model", "repeat", "fold").agg(merit=merit)
            self.merits |= {Key(model, repeat, fold): value for model, repeat, fold, value in scores.rows()}
        return np.array([self.merits.get(key) for key in keys], dtype=float)

    def eliminated(self, runners: list[str]) -> list[str]:
        """Race to the end, or to the first fold that some runners fail or have no score on, and name those."""
        seen = np.empty((len(runners), 0))
        for fold in self.folds:
            keys = [Key(name, *fold) for name in runners]
            merits = self._merits(keys)
            failed = np.array([self.outcomes[key].error is not None for key in keys])
            out = failed if np.isnan(merits).all() else np.isnan(merits)
            if out.any():
                return [runners[place] for place in np.flatnonzero(out)]
            if np.isfinite(merits).all():
                seen = np.column_stack([seen, merits])
                kept = np.flatnonzero(~shown_worse(seen, self.spared))
                runners, seen = [runners[place] for place in kept], seen[kept]
        return []


def _error_per_deviation(job: Job, folds: list[tuple[int, int]]) -> float:
    """The corrected standard error of a mean over all the folds, if their scores have a standard deviation of 1."""
    sides = (job.fold(*fold) for fold in folds)
    test, train = np.sum([(np.count_nonzero(side.test), np.count_nonzero(side.train)) for side in sides], axis=0)
    return float(np.sqrt(1 / len(folds) + test / train))


def raced(job: Job, known: pl.DataFrame, *, one_se: bool) -> dict[Key, Outcome]:
    """The fits that a race needs. With `one_se`, a model must be worse by more than the leader's standard error."""
    folds = folds_of(job)
    if isinstance(job.scheme, TimeOrdered):
        folds.reverse()  # the first folds train on few rows, which favours models that are too simple
    race = _Race(job, known, folds, _error_per_deviation(job, folds) if one_se else 0.0)
    entrants = list(job.learners)
    # A model that cannot win must not put others out, so the race starts again without it.
    while entrants and (out := race.eliminated(entrants)):
        entrants = [name for name in entrants if name not in out]
    return race.outcomes
