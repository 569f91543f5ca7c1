"""Test rows whose true probabilities are known: a normal marker that is `signal` higher among the positives."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special, stats


@dataclass(frozen=True)
class Population:
    """A group shares its class and half of its marker's variance. The score's logit is `stretch` times the true one."""

    rows: int = 500
    positives: float = 0.3
    signal: float = 1.2
    group_size: int = 1
    stretch: float = 1.0
    weighted: bool = False

    @property
    def options(self):
        return {"group": "group" if self.group_size > 1 else None, "weight": "weight" if self.weighted else None}

    def draw(self, seed):
        rng, group = np.random.default_rng(seed), np.arange(self.rows) // self.group_size
        y = (rng.random(self.rows) < self.positives)[group]
        marker = (rng.normal(size=self.rows) + rng.normal(size=self.rows)[group]) / np.sqrt(2) + self.signal * y
        # Without a signal the score still varies, as a fitted model's would.
        evidence = self.signal * (marker - self.signal / 2) if self.signal else marker / 2
        score = special.expit(self.stretch * (special.logit(self.positives) + evidence))
        return pl.DataFrame({"y": y, "score": score, "group": group, "weight": rng.exponential(size=self.rows)})

    def tpr(self, fpr):
        return stats.norm.cdf(self.signal + stats.norm.ppf(fpr))
