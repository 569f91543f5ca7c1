"""Which interval and test fit a record and a metric, and what they are called."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from polareval._record import Record
from polareval.metrics import Metric

Test = Literal["corrected_t", "delong", "mcnemar", "bootstrap", "jackknife", "rows", "paired_t", "cluster_t"]
BOOTSTRAP_ROWS = 50_000  # beyond this the block jackknife stands in, at a small fraction of the cost
_INTERVALS: dict[Test, str] = {
    "corrected_t": "corrected t",
    "delong": "DeLong",
    "mcnemar": "Wilson interval, McNemar test",
    "bootstrap": "paired bootstrap",
    "jackknife": "block jackknife, in place of the bootstrap",
    "rows": "doubled variance of resampled rows",
    "paired_t": "t over items",
    "cluster_t": "cluster-robust t",
}
_IN_PROSE: dict[Test, str] = {
    "corrected_t": "the corrected t test",
    "delong": "DeLong's test",
    "mcnemar": "McNemar's test",
    "bootstrap": "the paired bootstrap",
    "jackknife": "the paired block jackknife",
    "rows": "the doubled variance of resampled rows",
    "paired_t": "the paired t test",
    "cluster_t": "the cluster-robust t test",
}


@dataclass(frozen=True)
class Method:
    test: Test
    caveat: str | None = None
    of_groups: bool = False

    def _with_caveat(self, text: str) -> str:
        return text if self.caveat is None else f"{text} ({self.caveat})"

    @property
    def test_name(self) -> str:
        """For the column `test`."""
        return self._with_caveat(self.test)

    @property
    def _of_groups(self) -> str:
        return ", in groups" if self.test == "rows" else " of groups"

    @property
    def interval_name(self) -> str:
        """For the column `method`."""
        return self._with_caveat(_INTERVALS[self.test] + (self._of_groups if self.of_groups else ""))

    @property
    def in_prose(self) -> str:
        return self._with_caveat(_IN_PROSE[self.test])


def fold_method(record: Record) -> Method:
    caveat = "approximate" if record.design == "time_ordered" else None
    if (estimator := record.facts.split.estimator) != "out_of_bag":
        caveat = f"{estimator}, approximate"
    return Method("rows", caveat, record.groups is not None) if record.doubled else Method("corrected_t", caveat)


def pooling_caveat(record: Record) -> str | None:
    """What to say of a method that takes the record's test rows as one set."""
    if record.pooled:
        return "approximate" if record.design == "leave_one_out" else None
    return f"pooled {'out-of-bag rows' if record.design == 'bootstrap' else 'folds'}, approximate"


def row_method(record: Record, metric: Metric, rows: int) -> Method:
    """For one set of that many test rows. Under folds, that is a slice whose folds are pooled."""
    grouped, problem = record.groups is not None, record.problem
    if record.doubled:
        return Method("rows", pooling_caveat(record), grouped)
    simple = not (record.design == "leave_one_out" or grouped or record.repeated or problem.weighted)
    test: Test = "jackknife" if rows > BOOTSTRAP_ROWS else "bootstrap"
    equals = metric.form.equals if simple and metric.builtin and not metric.settings else None
    if equals == "auc" and metric.options.get("positive", problem.positive) is not None:
        test = "delong"
    elif equals in ("share_right", "share_wrong"):
        test = "mcnemar"
    return Method(test, pooling_caveat(record), grouped)


def method_of(record: Record, metric: Metric) -> Method:
    """For all the test rows."""
    if record.counts is not None:
        return Method("jackknife", of_groups=record.counts.groups is not None)
    if record.problem.of_items:
        return Method("paired_t" if record.groups is None else "cluster_t")
    if not record.pooled:
        return fold_method(record)
    rows = record.tested(model=record.succeeded[0]).select(pl.len())
    return row_method(record, metric, rows.collect(engine="in-memory").item())
