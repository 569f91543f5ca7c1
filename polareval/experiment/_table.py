"""`table`: results on several data sets, side by side."""

from collections.abc import Mapping

import polars as pl

from polareval._analysis import estimates_table
from polareval.errors import InputError
from polareval.experiment._results import Results, findings_of
from polareval.metrics import Metric


def table(results: Mapping[str, Results], metric: str | Metric | None = None) -> pl.DataFrame:
    """Each model's estimate on each of several data sets, as the tests of `pe.compare` across data sets read them.

    Arguments:
        results: Each data set's name and its results. All must have the same models.
        metric: A name or a `Metric`. None takes the first that all the results have.

    Returns:
        A row per data set, with `dataset` and then a column of estimates per model. An estimate is null where the model
            could not win.

    Examples:
        >>> import polareval as pe
        >>> north = pl.DataFrame({"late": [0, 0, 1, 1], "old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.4, 0.6, 0.9]})
        >>> south = pl.DataFrame({"late": [0, 0, 1, 1], "old": [0.1, 0.9, 0.4, 0.6], "new": [0.1, 0.6, 0.4, 0.9]})
        >>> runs = {
        ...     "north": pe.Results.from_predictions(north, "late", ["old", "new"], metrics="roc_auc"),
        ...     "south": pe.Results.from_predictions(south, "late", ["old", "new"], metrics="roc_auc"),
        ... }
        >>> pe.table(runs).rows(named=True)
        [{'dataset': 'north', 'old': 0.75, 'new': 1.0}, {'dataset': 'south', 'old': 0.5, 'new': 0.75}]
    """
    if not isinstance(results, Mapping) or not results or not all(isinstance(r, Results) for r in results.values()):
        raise InputError("table takes a mapping from each data set's name to its Results.")
    return estimates_table({name: findings_of(each) for name, each in results.items()}, metric)
