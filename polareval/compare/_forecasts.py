"""The textbook's test of forecasts along one series."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from polareval._core.columns import Column, named, sources
from polareval._core.frames import By, Frame, to_eager
from polareval._core.options import check_share, check_whole, listing
from polareval._core.warn import warn
from polareval._inference import PAIRWISE, Differences, pairwise
from polareval._splitting import times_of
from polareval.errors import InputError
from polareval.metrics import Metric, get

_MEAN_LOSSES = ("mse", "mae", "mape", "smape", "pinball", "poisson_deviance")


def diebold_mariano(
    frame: Frame,
    truth: Column,
    models: Sequence[Column] | Mapping[str, Column],
    *,
    order_by: Column,
    horizon: int = 1,
    metric: str | Metric = "mse",
    level: float = 0.95,
) -> pl.DataFrame:
    """Whether forecasts of one series differ in their loss: the Diebold-Mariano test with Harvey's correction.

    It allows only for errors that overlap within the `horizon`. `Results.from_forecasts` allows for any that persist.

    Arguments:
        truth: The column of true values: a name or an expression.
        models: A column of forecasts per model, or a mapping from names to columns.
        order_by: The column of times. Each must have one row, so take one series and one step.
        horizon: How many steps ahead the forecasts were made.
        metric: A mean of losses, such as `"mse"` or `"mae"`.

    Returns:
        A row per pair, with `a, b, test, difference, lower, upper, statistic, p_value, p_adjusted`. A pair whose
            variance comes out negative gets nulls and a warning.

    Examples:
        >>> import polareval as pe
        >>> rows = pl.DataFrame({"day": range(6), "sold": [5] * 6, "old": [8, 1, 9, 2, 8, 1], "new": [6, 4, 5, 7, 4, 5]})
        >>> pe.compare.diebold_mariano(rows, "sold", ["old", "new"], order_by="day")["p_value"].round(3).item()
        0.002
    """
    check_whole("horizon", horizon, 1)
    check_share("level", level)
    columns, chosen = dict(named(models, least=2)), get(metric)
    if chosen.builtin not in _MEAN_LOSSES:
        raise InputError(f"metric {chosen.name!r} is no mean of losses. Choose from {listing(_MEAN_LOSSES)}.")
    frame = to_eager(frame, sources(truth, order_by, list(columns.values())))
    times, size = times_of(frame, order_by), len(frame)
    if times.n_unique() < size or size <= horizon:
        raise InputError(
            f"the test needs one row per time, and more than {horizon} of them. Keep one series and one step, or use Results.from_forecasts."
        )
    each = (chosen(truth, column).alias(str(n)) for n, column in enumerate(columns.values()))
    losses = frame.group_by(times.alias("__time")).agg(each).sort("__time").drop("__time").to_numpy()
    i, j = np.triu_indices(len(columns), 1)
    difference = (gaps := losses[:, i] - losses[:, j]).mean(axis=0)
    gaps -= difference
    lagged = sum((2 if lag else 1) * (gaps[lag:] * gaps[: size - lag]).sum(axis=0) for lag in range(horizon))
    variance = lagged / size / (size + 1 - 2 * horizon + horizon * (horizon - 1) / size)
    if np.any(variance < 0):
        warn("the Diebold-Mariano variance of a pair is negative, so it has no test. Results.from_forecasts has one.")
    errors = np.sqrt(np.where(variance < 0, np.nan, variance))
    table = Differences.plain(difference, errors, np.full(len(i), size - 1.0)).columns("diebold_mariano", level)
    names = pl.Series(list(columns))
    return pairwise(table.with_columns(a=names.gather(i), b=names.gather(j)), By(frame, None, PAIRWISE))
