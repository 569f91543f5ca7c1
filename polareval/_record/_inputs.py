"""What `evaluate` and `Results.from_predictions` both read off the user's frame."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from polareval._core import limits
from polareval._core.columns import Column, Columns, as_list, col, is_text, name_of, sources, values_of
from polareval._core.frames import check_names, checked_select, free_names, require, typed
from polareval._core.labels import label_key
from polareval._core.options import listing
from polareval._core.rows import Missing, Rows
from polareval._kinds import PREDICTION_COLUMNS
from polareval._learning import Task
from polareval.errors import InputError
from polareval.split import leave_one_out


def own_columns(weighted: bool) -> list[str]:
    """The names that the predictions keep for themselves."""
    return [name for name in PREDICTION_COLUMNS if name != "weight" or weighted]


def renamed_columns(task: Task, by: Columns, keep: Columns) -> dict[str, str]:
    """For each `by` column that is named like one of the predictions' own, the name that it has among them."""
    return free_names(slice_names(by), own_columns(task.weight is not None), slice_names(keep))


def known_columns(
    frame: pl.DataFrame, task: Task, by: Columns = (), keep: Columns = (), costs: Columns = ()
) -> pl.DataFrame:
    """`row`, `truth`, `weight` if there is one, and the carried columns: `by`, `keep`, and those that `costs` read."""
    require(frame.columns, by=by, keep=keep)
    slices, renamed = slice_names(by), renamed_columns(task, by, keep)
    kept = [column for column in as_list(keep) if not (isinstance(column, str) and column in slices)]
    check_names("by", slices, ())
    check_names("keep", [name_of(column) for column in kept], [*own_columns(task.weight is not None), *slices])
    carried = {name_of(column): column for column in (*as_list(by), *kept)}
    for name in sources(costs):
        if name in own_columns(task.weight is not None) and not (name == "weight" and sources(task.weight) == [name]):
            raise InputError(f"cost column {name!r} has the name of a column of the predictions. Rename it.")
        if name != "weight" or task.weight is None:
            carried.setdefault(name, name)
    weights = task.weights(frame)
    return pl.DataFrame(
        [
            pl.Series("row", np.arange(len(frame), dtype=np.int64)),
            task.truth(frame).alias("truth"),
            *([] if weights is None else [weights.alias("weight")]),
            *(values_of(frame, column).alias(renamed.get(name, name)) for name, column in carried.items()),
        ]
    )


def present_rows(
    frame: pl.DataFrame, task: Task, scores: list[Column], missing: Missing, costs: Sequence[Column] = ()
) -> tuple[pl.DataFrame, pl.Series]:
    """The rows that have truth, weight, scores and costs, and their positions. Those of weight 0 stay."""
    roles = [("target", task.target), *(("score", score) for score in scores)]
    roles += [] if task.weight is None else [("weight", task.weight)]
    roles += [("cost", column) for column in costs]
    rows = Rows({str(i): typed(frame, *role) for i, role in enumerate(roles)}, missing)
    for column in rows.columns.values():
        if column.role == "cost":
            rows.amount(column)
    positions = checked_select(frame.lazy(), rows, row=pl.int_range(pl.len())).collect(engine="in-memory")["row"]
    if positions.is_empty():
        raise InputError("every row lacks a value, so none is left. Check the target, weight and score columns.")
    return frame if len(positions) == len(frame) else frame[positions], positions


def dropped_notes(rows: int, left: int) -> list[str]:
    """A warning for the rows that `present_rows` left out."""
    if left == rows:
        return []
    return [
        f"missing='drop' leaves out {rows - left:,} of {rows:,} rows, on which the target, the weight or "
        f"a model's score is missing. Every model is measured on the other {left:,}."
    ]


def group_numbers(frame: pl.DataFrame, group: Columns) -> pl.Series | None:
    return frame.select(leave_one_out(group=group).alias("group")).to_series() if as_list(group) else None


def slice_names(by: Columns) -> list[str]:
    return [name_of(column) for column in as_list(by)]


def check_slices(frame: pl.LazyFrame, by: Sequence[str], renamed: Mapping[str, str]) -> None:
    """Raise if a `by` column has more values than a report can show."""
    for name in by:
        column = renamed.get(name, name)
        require(frame.collect_schema(), by=column)
        count = frame.select(col(column).n_unique()).collect().item()
        limits.SLICES.check(count, f"by column {name!r} makes {count:,} slices in the report", "Bin it, or use keep.")


def spelling_notes(classes: pl.Series | None) -> list[str]:
    """A warning for classes that differ only in letter case or spaces."""
    if classes is None or not is_text(classes.dtype):
        return []
    labels = classes.cast(pl.String)
    alike = labels.filter(label_key(labels).is_duplicated())
    if alike.is_empty():
        return []
    return [f"the labels {listing(alike)} differ only in letter case or spaces, and count as different classes."]
