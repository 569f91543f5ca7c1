"""Whether the columns of one frame are distributed as those of another."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from polareval._core.arrays import Floats
from polareval._core.columns import Column, Columns, Typed, as_list, is_text, name_of, sources
from polareval._core.frames import By, Frame, checked_select, rows_of, to_eager, typed
from polareval._core.options import check_whole, is_number, listing, suggestion
from polareval._core.rows import Missing, check_missing
from polareval._core.warn import warn
from polareval._inference import effective_size
from polareval.errors import InputError

_SCHEMA = {"column": pl.String, "psi": pl.Float64, "ks": pl.Float64, "p_value": pl.Float64}
_EMPTY = 1e-4  # the share of a bin without rows
_FEW_VALUES = 10
VALUE, WEIGHT = pl.col("value"), pl.col("weight")
Bins = int | list[float]


def _checked_bins(bins: int | Iterable[float]) -> Bins:
    if not isinstance(bins, Iterable):
        check_whole("bins", bins, 2)
        return bins
    edges = list(bins)
    if not edges or not all(map(is_number, edges)) or any(low >= high for low, high in pairwise(edges)):
        raise InputError(f"bins={bins!r} cannot be used. Pass a count, or a list of inner edges that rise.")
    return [float(edge) for edge in edges]


def _kind(column: Typed) -> str:
    dtype = column.dtype
    if dtype.is_numeric():
        return "numbers"
    if is_text(dtype):
        return "text"
    if dtype in (pl.Date, pl.Datetime):
        return "dates"
    if dtype in (pl.Boolean, pl.Duration, pl.Time, pl.Null):
        return dtype.base_type().__name__
    raise InputError(
        f"{column} is {dtype}, which has no distribution to compare. Cast it, or leave it out of columns=."
    )


def _comparable(old: Typed, new: Typed, bins: Bins) -> list[pl.Expr]:
    """Both columns in one type: text for categories, and otherwise a float with null for NaN."""
    kinds = {_kind(old), _kind(new)} - {"Null"}
    if len(kinds) > 1:
        raise InputError(
            f"column {old.name!r} is {old.dtype} in reference, but {new.dtype} in current. Cast them to one type."
        )
    if kinds <= {"text", "Boolean"}:
        return [column.expr.cast(pl.String) for column in (old, new)]
    if kinds == {"numbers"}:
        # A Float32's 0.1 is not a Float64's, so the coarser type decides.
        dtype = pl.Float32 if pl.Float32 in (old.dtype, new.dtype) else pl.Float64
        return [column.expr.cast(dtype).fill_nan(None) for column in (old, new)]
    if isinstance(bins, list):
        raise InputError(f"column {old.name!r} holds times, but the edges in bins are numbers. Pass a count for bins.")
    units: dict[str, pl.DataType] = {"dates": pl.Datetime("us"), "Duration": pl.Duration("us"), "Time": pl.Time()}
    return [column.expr.cast(units[min(kinds)]).to_physical().cast(pl.Float64) for column in (old, new)]


def _edges(old: pl.DataFrame, bins: Bins) -> pl.Series:
    if isinstance(bins, list):
        return pl.Series(bins).cast(old["value"].dtype).cast(pl.Float64)
    finite = old.filter(VALUE.is_finite()).cast(pl.Float64)
    if finite.is_empty():
        return pl.Series([0.0])
    values, shares = finite["value"].to_numpy(), np.arange(1, bins) / bins
    if finite["weight"].min() == finite["weight"].max():
        edges = np.quantile(values, shares)
    else:
        edges = np.quantile(values, shares, weights=finite["weight"].to_numpy(), method="inverted_cdf")
    # A highest value that many rows share gets a bin of its own. A flag that is mostly 1 would otherwise have one bin.
    if edges[-1] == values.max():
        edges = np.append(edges, np.nextafter(edges[-1], -math.inf))
    if edges[0] == values.min():  # likewise the lowest, or a move below it would not show
        edges = np.append(edges, np.nextafter(edges[0], -math.inf))
    return pl.Series(np.unique(edges))


def _shares(old: pl.DataFrame, new: pl.DataFrame, bin_of: pl.Expr) -> Floats:
    """A row per frame, and a column per bin that either has rows in."""
    a, b = (rows.group_by(bin_of.alias("bin")).agg(WEIGHT.sum()) for rows in (old, new))
    both = a.join(b, on="bin", how="full", nulls_equal=True, coalesce=True).sort("bin").drop("bin").fill_null(0)
    mass = both.to_numpy().T
    return mass / mass.sum(axis=1, keepdims=True)


def _psi(shares: Floats) -> float:
    old, new = np.where(shares == 0, _EMPTY, shares)
    return float((new - old) @ np.log(new / old))


def _chi_squared(shares: Floats, sizes: Floats) -> float:
    from scipy import special

    expected = sizes @ shares / sizes.sum()
    statistic = sizes @ ((shares - expected) ** 2 / expected).sum(axis=1)
    return float(special.chdtrc(len(expected) - 1, statistic)) if len(expected) > 1 else 1.0


def _kolmogorov_smirnov(old: pl.DataFrame, new: pl.DataFrame) -> tuple[float | None, float | None]:
    from scipy import stats

    old, new = old.drop_nulls(), new.drop_nulls()
    if old.is_empty() or new.is_empty():
        return None, None
    if all(rows["weight"].min() == rows["weight"].max() for rows in (old, new)):
        # scipy warns when it takes the asymptotic p-value in place of the exact one.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            test = stats.ks_2samp(old["value"].to_numpy(), new["value"].to_numpy())
        return float(test.statistic), float(test.pvalue)
    signed = pl.concat(rows.with_columns(WEIGHT * sign / WEIGHT.sum()) for sign, rows in ((1, old), (-1, new)))
    steps = signed.group_by("value").sum().sort("value")
    distance = steps.select(WEIGHT.cum_sum().abs().max().clip(0, 1)).item()
    size = 1 / sum(1 / effective_size(rows["weight"].to_numpy()) for rows in (old, new))
    return distance, float(stats.kstwo.sf(distance, max(round(size), 1)))


def _measures(old: pl.DataFrame, new: pl.DataFrame, bins: Bins) -> tuple[float | None, float | None, float | None]:
    """`psi, ks, p_value`, from two frames of `value` and `weight`."""
    if old.is_empty():
        return None, None, None
    sizes = np.array([effective_size(rows["weight"].to_numpy()) for rows in (old, new)])
    if old["value"].dtype == pl.String:
        shares = _shares(old, new, VALUE)
        return _psi(shares), None, _chi_squared(shares, sizes)
    place = pl.lit(_edges(old, bins)).search_sorted(VALUE.cast(pl.Float64), "left")
    shares, (distance, p_value) = (
        _shares(old, new, pl.when(VALUE.is_not_null()).then(place)),
        _kolmogorov_smirnov(old, new),
    )
    distinct = pl.concat([old["value"], new["value"]]).n_unique()
    if p_value is None:  # one side has no value
        p_value = _chi_squared(_shares(old, new, VALUE.is_null()), sizes)
    elif distinct <= min(_FEW_VALUES, max(sizes.min() / 5, 2)):  # ties leave Kolmogorov and Smirnov's test little power
        p_value = _chi_squared(_shares(old, new, VALUE), sizes)
    return _psi(shares), distance, p_value


def _fields(frame: pl.DataFrame, column: Column) -> list[Column]:
    """The column or, for a struct such as `proba`, each of its fields."""
    own = typed(frame, "current", column)
    if not isinstance(own.dtype, pl.Struct):
        return [column]
    return [own.expr.struct.field(field.name).alias(f"{own.name}.{field.name}") for field in own.dtype.fields]


def _known(frame: pl.DataFrame, role: str, column: Column) -> Typed:
    """A column without values can have come as any type."""
    own = typed(frame, role, column)
    return (
        replace(own, expr=pl.repeat(None, pl.len()), dtype=pl.Null()) if frame.select(own.missing.all()).item() else own
    )


def _shared(reference: pl.DataFrame, current: pl.DataFrame, taken: Sequence[str]) -> list[Column]:
    names = [name for name in dict.fromkeys([*reference.columns, *current.columns]) if name not in taken]
    both = set(reference.columns) & set(current.columns) - set(taken)
    if not both:
        raise InputError(
            "reference and current have no column in common to compare. Give their columns the same names."
        )
    if lone := [name for name in names if name not in both]:
        warn(f"only one of the frames has {listing(lone)}, which drift leaves out. Choose columns with columns=.")
    return [name for name in names if name in both]


def _table(
    role: str, frame: pl.DataFrame, exprs: Sequence[pl.Expr], weight: Column | None, missing: Missing
) -> pl.DataFrame:
    """The columns and `weight`, on the rows that take part."""
    if weight is None:
        table = frame.with_columns(*exprs, weight=pl.lit(1.0)).select(*map(name_of, exprs), "weight")
    else:
        rows = rows_of(frame, missing, {"weight": weight})
        table = checked_select(frame.lazy(), rows, *exprs, weight=rows["weight"].float()).collect()
    if table.is_empty():
        raise InputError(f"{role} has no rows to compare. Check its filters and weights.")
    return table


def drift(
    reference: Frame,
    current: Frame,
    *,
    columns: Columns = None,
    bins: int | Iterable[float] = 10,
    by: Columns = None,
    weight: Column | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """How far each column's distribution has moved between two frames.

    Arguments:
        reference: The rows to compare with, such as those that a model learnt from.
        current: The rows that may have moved.
        columns: The column, or columns, to compare. None takes all that both frames have, apart from `by` and `weight`,
            and warns of those that only one has.
        bins: For the PSI of numbers: a count of the reference's quantiles, or a list of inner edges. A bin holds its
            upper edge. Each category is a bin, and so are the nulls.
        by: Columns of `current`, whose slices are compared one by one: with the same slice of `reference` if that has
            the column, and else with all of it. None takes all rows together.
        weight: A column of row weights, in both frames. The tests count rows, never weight. None weighs all rows alike.
        missing: `"raise"` refuses a weight that is null or NaN. `"drop"` leaves those rows out.

    Returns:
        A row per column, with `column, psi, ks, p_value`. `psi` is the population stability index, in which an empty
            share counts as 1e-4. For numbers and times, `ks` and `p_value` are Kolmogorov and Smirnov's, on the values
            that are not null. For categories, and for numbers with at most ten values, `p_value` is that of Pearson's
            chi-squared test; categories have no `ks`. A struct, such as `proba`, gives a row per field. `p_value` is
            not adjusted for the number of columns. A slice that `reference` lacks gets nulls and a warning.

    Examples:
        >>> import polareval as pe
        >>> old, new = pl.DataFrame({"age": [20, 30, 40, 50]}), pl.DataFrame({"age": [30, 40, 50, 60]})
        >>> pe.compare.drift(old, new, bins=[35]).select("column", pl.col("psi", "ks").round(3)).row(0)
        ('age', 0.275, 0.25)
    """
    check_missing(missing)
    checked, reference, current = _checked_bins(bins), to_eager(reference), to_eager(current)
    chosen = _shared(reference, current, sources(by, weight)) if columns is None else as_list(columns)
    if not chosen:
        raise InputError("columns is empty. Name at least one, or leave it out for all.")
    for role, frame in (("reference", reference), ("current", current)):
        for name in sources(chosen, weight):
            if name not in frame:
                raise InputError(f"column {name!r} is not in {role}. {suggestion(name, frame.columns)}")
    slices = By(current, by, _SCHEMA)
    matched = [expr for expr in slices.exprs if set(sources(expr)) <= set(reference.columns)]
    chosen = [field for column in chosen for field in _fields(current, column)]
    values = [_comparable(_known(reference, "reference", c), _known(current, "current", c), checked) for c in chosen]
    old, new = (
        _table(role, frame, [*keys, *(both[side].alias(f"__{i}") for i, both in enumerate(values))], weight, missing)
        for side, (role, frame, keys) in enumerate(
            (("reference", reference, matched), ("current", current, slices.exprs))
        )
    )
    keys = [name_of(expr) for expr in matched]
    earlier = old.partition_by(keys, as_dict=True) if keys else {(): old}
    tables, unmatched = [], 0
    for part in new.partition_by(slices.keys) if slices.keys else [new]:
        base = earlier.get(tuple(part[key][0] for key in keys), old.clear())
        if base.is_empty():
            unmatched += len(part)
        rows = [
            (
                name_of(column),
                *_measures(base.select(WEIGHT, value=f"__{i}"), part.select(WEIGHT, value=f"__{i}"), checked),
            )
            for i, column in enumerate(chosen)
        ]
        table = pl.DataFrame(rows, _SCHEMA, orient="row")
        tables.append(table.with_columns(pl.lit(part[key][:1]).first() for key in slices.keys))
    if unmatched:
        warn(
            f"{unmatched:,} rows of current are in slices of {listing(slices.names)} that reference lacks, and get nulls. "
            "To compare each slice with all of reference, drop the column from reference."
        )
    whole = pl.concat(tables).lazy()
    return slices.restore(
        whole.sort(slices.keys, nulls_last=True, maintain_order=True) if slices.keys else whole
    ).collect()
