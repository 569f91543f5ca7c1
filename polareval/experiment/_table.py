"""`table`: results on several data sets, side by side."""

from collections.abc import Mapping

import polars as pl

from polareval._analysis import estimates_table
from polareval.errors import InputError
from polareval.experiment._results import Results, findings_of
from polareval.metrics import Metric


def table(results: Mapping[str, Results], metric: str | Metric | None = None) -> pl.DataFrame:
    """The column `dataset`, then a column of estimates per model: null where a model could not win.

    By default the metric is the first that all the results have.
    """
    if not isinstance(results, Mapping) or not results or not all(isinstance(r, Results) for r in results.values()):
        raise InputError("table takes a mapping from each data set's name to its Results.")
    return estimates_table({name: findings_of(each) for name, each in results.items()}, metric)
