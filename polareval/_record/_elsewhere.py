"""Predictions that were made elsewhere as a record: held or streamed, with their time order and the rows that await a truth."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import polars as pl

from polareval._core.columns import Column, as_list, col, name_of, named, sources
from polareval._core.frames import Frame, checked_select, require, to_eager, typed
from polareval._core.rows import Rows
from polareval._kinds import metric_columns
from polareval._record._order import carrying, errors_persist, in_time_order, lone_date
from polareval._record._outside import Outside, read_outside
from polareval._record._record import Record
from polareval._record._streamed import Mapper, streamed_record


def _pending(rows: pl.LazyFrame, truth: Column, scores: Any, found: Outside, options: dict[str, Any]) -> pl.LazyFrame:
    """The models' outputs and the carried columns of the rows that have no truth yet."""
    record, carried = (
        found.record,
        {name_of(column): col(column) for column in (*as_list(options["keep"]), *as_list(options["by"]))},
    )
    rows = rows.filter(typed(rows, "target", truth).missing).select(
        *(col(column).alias(str(i)) for i, (_, column) in enumerate(named(scores, least=1))),
        *(column.alias(f"__{name}") for name, column in carried.items()),
    )
    shared = [col(f"__{name}").alias(record.facts.renamed.get(name, name)) for name in carried]
    each = zip(record.models, found.outputs, strict=True)
    return pl.concat(rows.select(pl.lit(name).alias("model"), *own, *shared) for name, own in each)


def _check_all_but_truth(rows: pl.LazyFrame, truth: Column, scores: Any, weight: Column | None) -> None:
    roles = [("score", column) for _, column in named(scores, least=1)] + [("weight", own) for own in as_list(weight)]
    known = rows.filter(~typed(rows, "target", truth).missing)
    checked = Rows({str(i): typed(rows, *role) for i, role in enumerate(roles)}, "raise")
    checked_select(known, checked, pl.lit(0)).select(pl.len()).collect(engine="streaming")


def outside_record(
    frame: Frame,
    parts: Sequence[pl.LazyFrame] | None,
    truth: Column,
    scores: Any,
    mapper: Mapper | None = None,
    order_by: Column | Literal[False] | None = None,
    awaits_truth: bool = False,
    **options: Any,
) -> tuple[Record, list[str]]:
    """The record and its warnings. `parts`, if given, are `frame` in lazy pieces, which are streamed if they are large.

    With `awaits_truth`, a row may lack its truth whatever `missing` says. `options` are those of `read_outside`.
    """
    given = None if order_by is False else order_by
    outputs = [column for _, column in named(scores, least=1)]
    roles = sources(truth, outputs, options["fold"], options["weight"], metric_columns(options["metrics"]))
    if not isinstance(frame, pl.LazyFrame):
        frame = to_eager(
            frame,
            [
                *roles,
                *sources(options["group"], options["by"], options["keep"]),
                *([given] if isinstance(given, str) else []),
            ],
        )
    time, name, keep = given, None, as_list(options["keep"])
    if order_by is None and not as_list(options["group"]):
        time = lone_date(frame, roles)
    if time is not None:
        options["keep"], name = carrying(time, options)
        require(frame.collect_schema(), order_by=time)
    if only_truth := awaits_truth and options["missing"] == "raise":
        _check_all_but_truth(frame.lazy(), truth, scores, options["weight"])
        options["missing"] = "drop"
    found = None if parts is None else streamed_record(parts, truth, scores, mapper, name, given is None, **options)
    if found is None:
        found = read_outside(frame, truth, scores, **options)
        if name is not None and (given is not None or errors_persist(found.record, col(name))):
            found = replace(found, record=in_time_order(found.record, name))
    record, notes = found.record, [note for note in found.notes if not (only_truth and note.startswith("missing="))]
    if record.facts.order_by is None:
        added = len(as_list(options["keep"])) > len(keep)
        return replace(
            record,
            predictions=record.predictions.drop(pl.selectors.by_name(str(name))) if added else record.predictions,
        ), notes
    if given is None:
        notes.append(
            f"the errors come in runs along the column {time!r}, so it is taken as the rows' time, and the intervals "
            "allow for that. To decline, pass order_by=False (--no-order)."
        )
    if record.facts.rows_split < record.facts.rows:
        pending = _pending(frame.lazy(), truth, scores, found, options)
        record = replace(record, beside={"pending": pending if record.counts else pending.collect().lazy()})
    return record, notes
