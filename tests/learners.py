"""Small learners whose behaviour the tests know."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Column:
    """Learns nothing: its probability for class 1 is a column."""

    name: str

    def fit(self, frame, task):
        return self

    def predict(self, frame):
        score = pl.col(self.name)
        return frame.with_columns(
            prediction=(score >= 0.5).cast(pl.Int64), proba=pl.struct(**{"0": 1 - score, "1": score})
        )


@dataclass(frozen=True)
class Spy(Column):
    """Notes the `id` of every row that it is fitted on or asked about."""

    knob: int = 0
    seen: ClassVar[list] = []

    def fit(self, frame, task):
        self.seen.append(("fit", frame["id"].to_list(), task))
        return self

    def predict(self, frame):
        self.seen.append(("predict", frame["id"].to_list(), None))
        return super().predict(frame)


class Broken:
    def fit(self, frame, task):
        raise RuntimeError("out of cheese")


def scored_rows(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.4).astype(int)
    scores = {name: 1 / (1 + np.exp(-rng.normal(size=rows) - shift * (2 * y - 1))) for name, shift in SHIFTS.items()}
    return pl.DataFrame(
        {"id": np.arange(rows), "y": y, **scores, "g": np.arange(rows) // 5, "region": rng.choice(["n", "s"], rows)}
    )


SHIFTS = {"good": 1.0, "close": 0.95, "poor": 0.1}


class Centroids:
    """An estimator and transformer in scikit-learn's style, so that a pickle of it outlives scikit-learn's releases."""

    def fit(self, x, y):
        self.classes_ = np.unique(y)
        self.centres = np.array([x[y == label].mean(axis=0) for label in self.classes_])
        return self

    def transform(self, x):
        return np.linalg.norm(x[:, None] - self.centres, axis=2)

    def predict(self, x):
        return self.classes_[self.transform(x).argmin(axis=1)]
