"""The files of a spec's `[data]`, and results from the tables that a kind reads by itself."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from polareval._core.columns import col
from polareval._core.files import as_path
from polareval._core.options import listing
from polareval._core.warn import warn
from polareval._files import Request, Source, logs_at, one_metric
from polareval._record import check_slices
from polareval.errors import InputError
from polareval.experiment import Results
from polareval.spec._schema import Data, Layout


def source_of(
    data: Data,
    home: Path,
    steering: Sequence[str] = (),
    ids: Sequence[str] = (),
    features: Sequence[str] = (),
    *,
    whole: bool = False,
    classes: bool = True,
) -> Source:
    """Only the columns in use are read, so a stray note in another does no harm. With `whole`, all are in use.

    `steering` columns guide the split or are costs, and `features` are those that single models name.
    """
    scores = list(data.named_scores.values())
    roles = (data.target, data.weight, data.fold, data.order_by or None, *scores, *data.keep, *ids, *steering)
    request = Request(
        **data.model_dump(
            include={"path", "target", "drop", "text", "sheet", "separator", "decimal", "encoding", "columns"}
        ),
        wanted=[*data.named, *features, *steering, *ids],
        prefixes=list(data.proba.values()),
        everything=whole or not (scores or data.proba or data.features),
        roles=[name for name in roles if name is not None],
        ids=[*ids, *(name for name in data.keep if name not in steering)],  # a kept column is only carried along
        labels=[*[data.target] * classes, *data.by, *([data.fold] if data.fold else ())],
        predicted=scores,
    )
    return Source.open(request, home)


def _held(data: Data, home: Path, ids: Sequence[str], *numbers: str | None, whole: bool = False) -> pl.DataFrame:
    """Names of models, items and series stay as they are written."""
    others = [name for name in numbers if name is not None]
    source = source_of(
        data.model_copy(update={"features": [data.target]}),
        home,
        others,
        [*ids, *data.group],
        whole=whole,
        classes=False,
    )
    frame = source.held(target=data.target, named=[*ids, *others], group=data.group, by=data.by, text=data.text)
    check_slices(frame.lazy(), data.by, {})
    return frame


def _of_items(data: Data, home: Path, **options: Any) -> Results:
    assert data.model is not None
    ids = [data.model, *data.item, *filter(None, [data.task])]
    frame = _held(data, home, ids, data.trusted)
    if data.repeats is None and frame.select(map(col, dict.fromkeys(ids))).is_duplicated().any():
        with suppress(InputError):  # the refusal can then name the columns that tell the rows apart
            frame = _held(data.model_copy(update={"text": []}), home, ids, data.trusted, whole=True)
    options |= data.model_dump(
        include={"model", "item", "task", "average", "weight", "repeats", "trusted", "group", "by", "missing"}
    )
    return Results.from_scores(frame, data.target, higher_is_better=not data.lower_is_better, **options)


def _of_logs(data: Data, home: Path, **options: Any) -> Results:
    table, logs = logs_at(home / as_path(str(data.path)))
    table, higher_is_better = one_metric(table, logs, list(data.named_scores))
    repeats, rules = data.repeats, {log.repeats for log in logs}
    if repeats is None and (table["repeat"] > 1).any():
        repeats = rules.pop() if len(rules) == 1 and min(rules).startswith("pass") else "mean"
        if rules - {"mean"}:
            warn(
                f"the logs reduce their epochs by {listing(sorted(rules))}, but here the mean is taken. To change that, pass --repeats."
            )
    name = (
        table["metric"][0] if table["metric"].n_unique() == 1 and table["metric"][0] not in table.columns else "score"
    )
    options |= {"missing": "drop", "repeats": repeats, "average": data.average, "group": data.group}
    options |= {"task": "task"} if table["task"].n_unique() > 1 else {}
    higher_is_better = higher_is_better and not data.lower_is_better
    return Results.from_scores(
        table.rename({"score": name}),
        name,
        model="model",
        item="item",
        by=data.by,
        higher_is_better=higher_is_better,
        **options,
    )


def _of_battles(data: Data, home: Path, **options: Any) -> Results:
    frame = _held(data, home, [data.a, data.b, data.target])
    return Results.from_battles(frame, a=data.a, b=data.b, winner=data.target, group=data.group, by=data.by, **options)


def _of_forecasts(data: Data, home: Path, **options: Any) -> Results:
    def read(path: str | None, *times: str) -> pl.DataFrame:
        own = data.model_copy(update={"path": path, **({} if path == data.path else {"sheet": None, "columns": None})})
        return source_of(own, home, times, [data.series or "unique_id"], whole=True, classes=False).held(
            truth=data.target, time=times
        )

    backtest, history = (
        read(data.path, data.time, data.cutoff),
        None if data.history is None else read(data.history, data.time),
    )
    options |= data.model_dump(include={"time", "cutoff", "season", "by", "weight"})
    series = data.series or ("unique_id" if "unique_id" in backtest else None)
    return Results.from_forecasts(
        backtest, history, truth=data.target, models=data.named_scores or None, series=series, **options
    )


READERS: dict[Layout, Callable[..., Results]] = {
    "items": _of_items,
    "logs": _of_logs,
    "battles": _of_battles,
    "forecasts": _of_forecasts,
}
