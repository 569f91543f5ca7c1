"""The time order of predictions that were made elsewhere: the column that was named, or a date along which errors persist."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from polareval._core.columns import Column, as_list, col, name_of, sources
from polareval._core.frames import free_names
from polareval._core.options import check_choice
from polareval._inference import FEW_TIMES, persists
from polareval._kinds import PREDICTION_COLUMNS
from polareval._record._record import Record
from polareval._splitting import times_of
from polareval.errors import InputError

_LOOKED_AT = 20  # models, whose errors are tested for persistence


def lone_date(frame: pl.DataFrame | pl.LazyFrame, roles: list[str]) -> str | None:
    """The frame's only date column, if it has no gaps and none of the `roles`."""
    rows = frame.lazy()
    dates = [name for name, dtype in rows.collect_schema().items() if dtype in (pl.Date, pl.Datetime)]
    if len(dates) != 1 or dates[0] in roles:
        return None
    return None if rows.select(col(dates[0]).has_nulls()).collect(engine="streaming").item() else dates[0]


def carrying(order_by: Column, options: Mapping[str, Any]) -> tuple[list[Column], str]:
    """`keep` with the time in it, and the time's name among the predictions."""
    if not isinstance(order_by, str | pl.Expr):
        raise InputError(f"order_by={order_by!r} cannot be used. Name the column of times, or pass False for none.")
    keep, name = as_list(options["keep"]), name_of(order_by)
    carried = [*as_list(options["by"]), *keep]
    if (
        isinstance(order_by, str)
        and name not in PREDICTION_COLUMNS
        and any(isinstance(own, str) and own == name for own in carried)
    ):
        return keep, name
    taken = [*PREDICTION_COLUMNS, *map(name_of, carried), *(f"{own}_" for own in sources(options["by"]))]
    name = free_names([name], taken).get(name, name)
    return [*keep, col(order_by).alias(name)], name


def errors_persist(record: Record, time: pl.Expr) -> bool:
    """Whether the models' losses, or their differences, are autocorrelated along `time`."""
    models = record.models[:_LOOKED_AT]
    loss = record.problem.loss_of_rows(scores_are_probabilities=not record.facts.needs_threshold)
    rows = record.tested().filter(pl.col("model").is_in(models)).select("model", __time=time, loss=loss)
    sums = rows.group_by("model", "__time").agg(pl.sum("loss"), pl.len()).collect(engine="streaming")
    if len(sums) < FEW_TIMES * len(models):
        return False
    # About the mean, so that a time with many rows does not stand out by that.
    mean = (pl.sum("loss") / pl.sum("len")).over("model")
    excess = sums.sort("model", "__time").select((pl.col("loss") - pl.col("len") * mean) / pl.col("len").sqrt() + mean)
    return persists(excess.to_numpy().reshape(len(models), -1))


def in_time_order(record: Record, name: str) -> Record:
    """The record with that carried column as its time, which must be complete and sort rightly."""
    times_of(record.predictions_of(record.succeeded[0]).select(col(name)).collect(engine="in-memory"), name)
    return replace(record, facts=replace(record.facts, order_by=name))


def with_champion(record: Record, champion: str | None) -> Record:
    if champion is None:
        return record
    check_choice("champion", champion, record.models)
    return replace(record, facts=replace(record.facts, champion=champion))
