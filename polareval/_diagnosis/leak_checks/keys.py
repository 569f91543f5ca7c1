"""`identifier` and `shared_entity`: columns that say which row, or whose row, this is."""

import re
from collections.abc import Iterator

import polars as pl

from polareval._core.columns import is_text, of_type
from polareval._diagnosis.leak_checks.finding import Finding, evidence_needed, leave_out
from polareval._diagnosis.leak_checks.rows import RunRows
from polareval.split import TimeOrdered

_ALL_DIFFER = 0.99
_MANY_VALUES = 50
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|rownames?)$)|[a-z](Id|ID)$")


def _keys(rows: RunRows, profile: pl.DataFrame) -> pl.DataFrame:
    names = of_type(rows.dtypes, lambda dtype: dtype.is_integer() or is_text(dtype))
    return profile.filter(pl.col("feature").is_in(names))


def _target(rows: RunRows) -> str:
    return "lie in the same quarter of the target" if rows.task.kind == "regression" else "have the same class"


def _numbers_rows(rows: RunRows, feature: str) -> bool:
    """Whether a column's values all differ, and it is neither a measurement nor prose."""
    values = rows.features.get_column(feature).drop_nulls()
    if values.n_unique() < _ALL_DIFFER * len(values):
        return False
    if is_text(values.dtype):
        return bool((values.head(1000).cast(pl.String).str.count_matches(" ") <= 1).all())
    numbers = values.cast(pl.Float64)
    dense = numbers.max() - numbers.min() < 2 * len(values)  # type: ignore[operator]
    return bool(dense or values.is_sorted() or _ID_NAME.search(rows.name(feature)))


def row_names(rows: RunRows, profile: pl.DataFrame) -> list[str]:
    """The features that name or number the rows."""
    differing = _keys(rows, profile).filter(pl.col("values") >= _ALL_DIFFER * pl.col("present"), pl.col("values") > 5)
    return [feature for feature in differing["feature"] if _numbers_rows(rows, feature)]


def identifiers(rows: RunRows, profile: pl.DataFrame, names: list[str]) -> Iterator[Finding]:
    if not names or isinstance(rows.scheme, TimeOrdered):
        return
    telling = profile.filter(
        pl.col("feature").is_in(names),
        pl.col("near_kappa") > 0.1,
        pl.col("near_evidence") > evidence_needed(len(names)),
    )
    for feature, share, chance in telling.select("feature", "near_share", "near_chance").rows():
        name = rows.name(feature)
        detail = (
            f"column {name!r} differs on every row, as an id does, yet predicts the target: {share:.0%} of the rows "
            f"next to each other in its order {_target(rows)}, against {chance:.0%} by chance. "
            f"If it only numbers or names the rows, {leave_out(name)}"
        )
        yield Finding("identifier", "leak", name, detail)


def shared_entities(rows: RunRows, profile: pl.DataFrame) -> Iterator[Finding]:
    if rows.grouped:
        return
    many = _keys(rows, profile).filter(pl.col("values") > _MANY_VALUES)
    telling = many.filter(pl.col("tied_kappa") > 0.2, pl.col("tied_evidence") > 2 * evidence_needed(len(many)))
    columns = ["feature", "tied_kappa", "near_kappa", "tied_share", "tied_chance"]
    for feature, tied, near, share, chance in telling.select(columns).rows():
        name, values = rows.name(feature), rows.features.get_column(feature).drop_nulls()
        # A measurement predicts as well from neighbouring values. A name has no honest neighbours.
        is_name = bool(_ID_NAME.search(name)) or (is_text(values.dtype) and tied > 0.9)
        if (not is_name and tied - max(near, 0) < max(0.2, tied / 2)) or (
            values.unique_counts() > len(values) / 10
        ).any():
            continue
        if values.n_unique() > 0.9 * len(values):  # too few rows share a value to move a score
            continue
        detail = (
            f"column {name!r} has {values.n_unique():,} values that recur across the folds, and {share:.0%} of the rows "
            f"that share one {_target(rows)}, against {chance:.0%} by chance. "
            f"If the model is meant for values that it has not seen, pass group={name!r} to the split."
        )
        # In time order, an entity's past is there to be used.
        sure = not isinstance(rows.scheme, TimeOrdered)
        # A number that seldom recurs, such as a survey weight, can be a fingerprint without being anyone's id.
        sure &= is_name or is_text(values.dtype) or len(values) >= 1.8 * values.n_unique()
        yield Finding("shared_entity", "leak" if sure else "note", name, detail)
