"""Weak slices: found on one half of the rows, and tested on the other."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polareval._core.arrays import Mask
from polareval._core.columns import Column, Columns, as_list, name_of, sources
from polareval._core.frames import Frame, require, to_eager, typed
from polareval._core.options import check_whole
from polareval._core.random import Stream
from polareval._core.warn import warn
from polareval._diagnosis.slice_search.bins import bins_of
from polareval._diagnosis.slice_search.search import LEAST_ROWS, LEAST_UNITS, search
from polareval._inference import Differences, Sample, from_influence
from polareval._learning import complete
from polareval._record import group_numbers
from polareval.errors import InputError

_NUMBERS = ("loss", "rest", "lower", "upper", "p_adjusted")
_SCHEMA = {"slice": pl.String, "rows": pl.Int64, **dict.fromkeys(_NUMBERS, pl.Float64)}
_ALPHA = 0.05
_SEARCHED_ROWS = 100_000


def feature_list(features: Sequence[str]) -> list[str]:
    names = [features] if isinstance(features, str) else list(features)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError("features must be one or more column names. Add computed features with with_columns first.")
    return list(dict.fromkeys(names))


def _contrast(losses: pl.DataFrame, inside: Mask) -> tuple[float, ...] | None:
    """A slice's rows, its mean loss and the rest's, and the standard error and degrees of freedom of their difference.

    The error is the larger of two: that of the units' influence, and that of rows which all have the same spread. With
    skewed losses the first is too small when the rest is small, and the second when the slice is.
    """
    sample, loss = Sample(losses.select("weight", group="unit"), 1, None), losses["loss"].to_numpy()
    if min(np.count_nonzero(np.bincount(sample.unit[side])) for side in (inside, ~inside)) < LEAST_UNITS:
        return None
    shares = np.array([inside, ~inside]) * losses["weight"].to_numpy()
    shares /= shares.sum(axis=1, keepdims=True)
    means, units = shares @ loss, sample.units_of([inside.view(np.uint8)], 2)
    influence = np.bincount(sample.unit, shares[0] * (loss - means[0]) - shares[1] * (loss - means[1]))
    spread = from_influence(np.zeros((1, 1)), np.array([influence], float), units, paired=False, test="cluster_t")
    variance = max(spread.own.variance.item() * (1 + 1 / units.trials.item()), loss.var(ddof=1) * (shares**2).sum())
    return int(inside.sum()), *means, np.sqrt(variance), max(units.trials.item() - 1, 1)


def confirmed_slices(features: pl.DataFrame, losses: pl.DataFrame, limit: int) -> pl.DataFrame:
    """`losses` has a `row` of `features`, its `loss`, its `weight`, and the `unit` that is independent of the others."""
    check_whole("limit", limit, 1)
    if not features.width:
        raise InputError("no column is left to make slices from. Name some in features=.")
    nothing = pl.DataFrame(schema=_SCHEMA)
    units = losses["unit"].rank("dense").to_numpy().astype(np.intp) - 1
    count = losses["unit"].n_unique()
    if len(losses) < 4 * LEAST_ROWS or count < 2 * LEAST_UNITS:
        warn(
            f"no slice was looked for: that takes {4 * LEAST_ROWS} rows and, if they are grouped, "
            f"{2 * LEAST_UNITS} groups."
        )
        return nothing
    finds = Stream.of(0, "weak slices").permutation(count)[units] < count // 2
    finding, testing = losses.filter(finds), losses.filter(~finds)
    if len(finding) > _SEARCHED_ROWS:
        finding = finding[np.sort(Stream.of(0, "searched rows").permutation(len(finding))[:_SEARCHED_ROWS])]
    rows, loss, weight, unit = (finding[name].to_numpy() for name in ("row", "loss", "weight", "unit"))
    columns = [bins for column in features.iter_columns() for bins in bins_of(column, rows, LEAST_ROWS)]
    tests = []
    for condition in search(columns, loss, weight, unit, limit):
        # The text itself picks the rows that are measured, so it cannot mean others.
        inside = features.select(pl.sql_expr(condition).fill_null(False).alias("inside")).to_series()
        if found := _contrast(testing, inside.gather(testing["row"]).to_numpy()):
            tests.append((condition, *found))
    if not tests:
        return nothing
    table = pl.DataFrame(tests, ["slice", "rows", "loss", "rest", "error", "degrees"], orient="row")
    excess = Differences.plain(*table.select(pl.col("loss") - pl.col("rest"), "error", "degrees").to_numpy().T)
    return (
        table.hstack(excess.columns("", 1 - _ALPHA))
        .filter(pl.col("p_adjusted") < _ALPHA, pl.col("difference") > 0)
        .sort("lower", descending=True, maintain_order=True)
        .select(pl.col(name).cast(dtype) for name, dtype in _SCHEMA.items())
    )


def weak_slices(
    frame: Frame, loss: Column, *, features: Sequence[str] | None = None, group: Columns = None, limit: int = 10
) -> pl.DataFrame:
    """Conditions on one or two columns under which the loss is high, confirmed on rows that did not suggest them.

    Arguments:
        frame: A row per prediction.
        loss: Each row's loss, such as its squared error. Higher is worse.
        features: The columns to make conditions from. None takes all that `loss` and `group` do not read.
        group: Rows that share a value are not independent, and stay in the same half. With None all are independent.
        limit: The most slices to test, and so to return.

    Returns:
        `slice, rows, loss, rest, lower, upper, p_adjusted`, the highest `lower` first. `slice` is a condition that
            `pl.sql_expr` reads. The numbers describe the half of the rows that tested it: how many of them are in the
            slice, their mean loss, that of the others, and 95% bounds of `loss - rest`. Only slices with Holm's
            `p_adjusted` under 0.05 are returned, so there may be none.

    Examples:
        >>> import polareval as pe
        >>> trips = pl.DataFrame({"city": ["Oslo", "Rome", "Lima", "Pune"] * 50, "error": [1.0, 4.0, 1.5, 0.5] * 50})
        >>> worst = pe.diagnose.weak_slices(trips, "error").row(0, named=True)
        >>> print(worst["slice"], round(worst["loss"], 2))
        "city" = 'Rome' 4.0
    """
    names = None if features is None else feature_list(features)
    roles = sources(loss, group)
    table = to_eager(frame, [*roles, *(names or ())])
    require(table.columns, loss=loss, group=group, feature=names)
    if table.is_empty():
        raise InputError("the frame has no rows. Check the filters and the file that it came from.")
    typed(table, "loss", loss).number()
    values = complete(table, "loss", loss).cast(pl.Float64)
    if values.is_infinite().any():
        raise InputError(f"loss column {name_of(loss)!r} holds an infinite value, which has no mean. Clip it.")
    row = pl.int_range(len(table), eager=True)
    unit = group_numbers(table, group) if as_list(group) else row
    losses = pl.DataFrame({"row": row, "loss": values, "unit": unit}).with_columns(weight=1.0)
    names = names or [name for name in table.columns if name not in roles]
    return confirmed_slices(pl.DataFrame([table[name] for name in names]), losses, limit)
