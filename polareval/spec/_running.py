"""From a spec to results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from polareval import datasets
from polareval._adapters import Walk
from polareval._core import limits
from polareval._core.columns import Column, col, sources, values_of
from polareval._core.frames import free_names, require
from polareval._core.labels import label_from_text, label_text
from polareval._core.memory import hold_in_memory
from polareval._core.warn import warn
from polareval._files import Source, class_columns, spelt_as_in
from polareval._kinds import HALF, Metrics, metric_columns
from polareval._record import check_slices, own_columns
from polareval._running import dask_mapper
from polareval.errors import InputError
from polareval.experiment import Results, evaluate, learning_curve, outside_findings, with_findings
from polareval.metrics import Metric, proba
from polareval.spec._metric_text import as_tables
from polareval.spec._objects import metric_of, scheme_of
from polareval.spec._schema import Data, Spec
from polareval.spec._tables import READERS, source_of
from polareval.split import Scheme

_BYTES_PER_CELL = 50  # that reading takes at its peak


def _required(data: Data) -> dict[str, Any]:
    roles = {"target": data.target, "score": list(data.named_scores.values()), "order_by": data.order_by or None}
    return roles | data.model_dump(include={"weight", "fold", "group", "by", "keep", "text", "drop"})


def _sample(data: Data) -> pl.DataFrame:
    frame: pl.DataFrame = getattr(datasets, str(data.sample))()
    require(frame.columns, target=data.target, drop=data.drop)
    return frame.select(col(name) for name in frame.columns if name not in data.drop)


def _scores(data: Data, rows: pl.DataFrame, truth: pl.Series) -> dict[str, str | pl.Expr]:
    taken = [data.target, data.weight or "", data.fold or "", *data.by, *data.group, *data.text]
    classes = {
        name: proba(class_columns(prefix, rows, truth.drop_nulls(), taken)) for name, prefix in data.proba.items()
    }
    return {**data.named_scores, **classes}


def _streams(source: Source, spec: Spec, data: Data, client: Any) -> bool:
    """Whether the files hold more predictions than are kept in memory, or a cluster is to share them."""
    if spec.models or (
        client is None and source.count * (len(data.named_scores) + len(data.proba)) <= limits.HELD.value
    ):
        return False
    if spec.weak_slices and client is not None:
        raise InputError("weak slices do not stream, so a cluster cannot share the work. Leave the scheduler out.")
    if spec.weak_slices:
        cells = source.count * len(source.tables[0].names)
        hold_in_memory(cells * _BYTES_PER_CELL, "weak slices do not stream", "A sample of the rows needs less.")
    return not spec.weak_slices


def _learners(spec: Spec, metric: Metric | None) -> dict[str, Any]:
    if not spec.models:
        return {}
    from polareval.spec._learners import learner_of

    return {name: learner_of(name, model, metric, spec.rule) for name, model in spec.models.items()}


def _check_features(spec: Spec, data: Data, columns: list[str]) -> None:
    for name, model in spec.models.items():
        for feature in model.features or ():
            if feature in (data.target, *data.drop) or feature not in (data.features or [feature]):
                raise InputError(
                    f"[models.{name}] features names {feature!r}, which [data] does not give as a feature. "
                    "Remove it, or change features or drop under [data]."
                )
        require(columns, **{f"[models.{name}] features": model.features})


def _positive(given: Any, truth: pl.Series) -> Any:
    """The label as the column holds it: a flag is always text, and a file's 1 may be a spec's "1"."""
    if given is None or not isinstance(given, str | int | float):
        return given
    label = label_from_text(spelt_as_in(truth, label_text(given)), truth.dtype)
    return given if label is None else label


def _steering(scheme: Scheme, final_test: object) -> list[str]:
    stratify = getattr(scheme, "stratify", None)
    marked = [final_test] if isinstance(final_test, str) else []
    return [*scheme.columns(), *sources(None if isinstance(stratify, bool) else stratify), *marked]


def _kept(data: Data) -> list[Column]:
    """A spec cannot give an alias, so a column named like one of the predictions' own gets one here."""
    names = [name for name in data.keep if name not in data.by]
    free = free_names(names, own_columns(data.weight is not None), data.by)
    return [col(name).alias(free[name]) if name in free else name for name in names]


def _options(spec: Spec, data: Data, metrics: Metrics, truth: pl.Series) -> dict[str, Any]:
    options: dict[str, Any] = {"metrics": metrics, "rule": spec.rule, "positive": _positive(data.positive, truth)}
    options |= {"weight": data.weight, "by": data.by, "keep": _kept(data), "kind": data.kind or spec.kind}
    if not spec.models:
        options |= {"kind": options["kind"] or "classification", "reverse": data.reverse}
        options |= {
            "order_by": data.order_by,
            "awaits_truth": spec.every is not None or bool(spec.drift),
            "fold": data.fold,
            "group": data.group,
        }
    threshold = HALF if spec.threshold is None else spec.threshold
    return options | {
        "missing": data.missing,
        "variance": spec.variance,
        "threshold": threshold,
        "champion": spec.champion,
    }


def _streamed(spec: Spec, data: Data, scans: list[pl.LazyFrame], metrics: Metrics, client: Any) -> Results:
    rows = pl.concat(scans)
    truth = rows.select(col(data.target))
    has_classes = (data.kind or spec.kind) != "regression"
    labels = (
        (truth.unique() if has_classes and (data.proba or data.positive is not None) else truth.clear())
        .collect(engine="streaming")
        .to_series()
        .alias("truth")
    )
    scores = _scores(data, rows.head(100_000 if data.proba else 0).collect(), labels)
    options = _options(spec, data, metrics, labels)
    mapper = None if client is None else dask_mapper(client)
    return Results(outside_findings(rows, scans, data.target, scores, mapper=mapper, **options))


def _rows(
    spec: Spec, data: Data, opened: Callable[[Data], Source], scratch: Path, client: Any
) -> tuple[Data, pl.DataFrame | list[pl.LazyFrame]]:
    """The files' rows, held or as queries. Their only date column is read too, since it may be their time."""

    def read(own: Data, source: Source) -> tuple[Data, pl.DataFrame | list[pl.LazyFrame]]:
        if _streams(source, spec, own, client):
            return own, source.streamed(scratch if client is None else None, **_required(own))
        return own, source.held(**_required(own))

    source, wants_time = (
        opened(data),
        not spec.models and data.order_by is None and (spec.every is not None or not data.group),
    )
    dates = source.dates() if wants_time else []
    if spec.every is not None and wants_time:
        if len(dates) != 1:
            raise InputError(
                f"periods need the rows' time, and the file has {len(dates)} columns of dates. Name one in order_by (--order-by)."
            )
        return read(timed := data.model_copy(update={"order_by": dates[0]}), opened(timed))
    if len(dates) == 1 and not source.request.uses(dates[0]):
        try:
            return read(data, opened(data.model_copy(update={"order_by": dates[0]})))
        except InputError as error:
            if repr(dates[0]) not in str(error):
                raise
            warn(f"{error} So the rows are taken to be in no time order.")
    return read(data.model_copy(update={"order_by": False}) if len(dates) > 1 else data, source)


def run_data(spec: Spec, data: Data, home: Path, scratch: Path, **execution: Any) -> tuple[Results, pl.DataFrame]:
    """The results on one of the spec's data sets, and its rows. `execution` says where and how the fits run.

    Rows that stream are read from the folder `scratch` for as long as the results are in use.
    """
    entries = None if spec.metrics is None else as_tables(spec.metrics)
    data = data.model_copy(
        update={
            "by": list(dict.fromkeys([*data.by, *spec.sliced])),
            "order_by": spec.order_by if data.order_by is None else data.order_by,
        }
    )
    if data.layout is not None:  # its kind knows names of its own
        named = {"metrics": [each if isinstance(each, str) else metric_of(each) for each in entries]} if entries else {}
        return READERS[data.layout](data, home, champion=spec.champion, **named), pl.DataFrame()
    metrics = None if entries is None else list(map(metric_of, entries))
    models = _learners(spec, metrics[0] if metrics else None)
    scheme, final_test = scheme_of(spec.split), spec.final_test if data.final_test is None else data.final_test
    ids = [*data.group, *sources(scheme.group, getattr(scheme, "key", None))]
    costs = [*sources(metric_columns(metrics)), *Walk.of(list(models.values())).cost_columns]
    client = None if models else execution.get("executor")
    if data.path is None:
        frame = _sample(data)
    else:
        features = [
            name for model in spec.models.values() for name in (*(model.features or ()), *filter(None, [model.score]))
        ]
        watched = data.keep if spec.every or spec.drift else []  # and so typed, not left as text
        steering, classes = [*_steering(scheme, final_test), *costs, *watched], (data.kind or spec.kind) != "regression"
        opened = partial(
            source_of,
            home=home,
            steering=steering,
            ids=ids,
            features=features,
            whole=spec.weak_slices and not models,
            classes=classes,
        )
        data, rows = _rows(spec, data, opened, scratch, client)
        if isinstance(rows, list):
            return _streamed(spec, data, rows, metrics, client), pl.DataFrame()
        frame = rows
    _check_features(spec, data, frame.columns)
    require(frame.columns, target=data.target)
    check_slices(frame.lazy(), data.by, {})
    truth = values_of(frame, data.target)
    options = _options(spec, data, metrics, truth)
    curve = None
    if models:
        options |= {"split": scheme, "features": data.features, "final_test": final_test}
        results = evaluate(
            frame, data.target, models, checks=spec.checks, importance=spec.importance, **options, **execution
        )
        if spec.learning_curve is not False:
            shared = {name: value for name, value in options.items() if name not in ("rule", "by", "champion")}
            shared |= {} if spec.learning_curve is True else {"shares": spec.learning_curve}
            shared |= {**execution, "checkpoint": None}
            curve = learning_curve(frame, data.target, models, checks=False, **shared)
    else:
        scores = _scores(data, frame, truth)
        results = Results(outside_findings(frame, None, data.target, scores, **options))
    weak = results.weak_slices(frame) if spec.weak_slices else None
    return with_findings(results, weak_slices=weak, learning_curve=curve), frame
