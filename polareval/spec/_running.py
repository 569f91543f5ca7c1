"""From a spec to results."""

from collections.abc import Sequence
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
from polareval._files import Request, Source, class_columns, spelt_as_in
from polareval._kinds import HALF, Metrics, metric_columns
from polareval._record import check_slices, own_columns
from polareval._running import dask_mapper
from polareval.errors import InputError
from polareval.experiment import Results, evaluate, learning_curve, outside_findings, with_findings
from polareval.metrics import Metric, proba
from polareval.spec._metric_text import as_tables
from polareval.spec._objects import metric_of, scheme_of
from polareval.spec._schema import Data, Spec
from polareval.split import Scheme

_BYTES_PER_CELL = 50  # that reading takes at its peak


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
    roles = (data.target, data.weight, data.fold, *scores, *data.keep, *ids, *steering)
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


def _required(data: Data) -> dict[str, Any]:
    roles = {"target": data.target, "score": list(data.named_scores.values())}
    return roles | data.model_dump(include={"weight", "fold", "group", "by", "keep", "text", "drop"})


def _sample(data: Data) -> pl.DataFrame:
    frame: pl.DataFrame = getattr(datasets, str(data.sample))()
    require(frame.columns, target=data.target, drop=data.drop)
    return frame.select(col(name) for name in frame.columns if name not in data.drop)


def _scores(data: Data, rows: pl.DataFrame, truth: pl.Series) -> dict[str, str | pl.Expr]:
    taken = [data.target, data.weight or "", data.fold or "", *data.by, *data.group, *data.text]
    classes = {name: proba(class_columns(prefix, rows, truth, taken)) for name, prefix in data.proba.items()}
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


def rank_data(data: Data, model: str, item: list[str], higher_is_better: bool) -> Results:
    """The results from a file of scores, which `data` has as its target. Names of models and items stay as written."""
    source = source_of(
        data.model_copy(update={"features": [data.target]}), Path(), ids=[model, *item, *data.group], classes=False
    )
    frame = source.held(score=data.target, model=model, item=item, group=data.group, by=data.by, text=data.text)
    check_slices(frame.lazy(), data.by, {})
    return Results.from_scores(
        frame, data.target, model=model, item=item, group=data.group, by=data.by, higher_is_better=higher_is_better
    )


def _options(spec: Spec, data: Data, metrics: Metrics, truth: pl.Series) -> dict[str, Any]:
    options: dict[str, Any] = {"metrics": metrics, "rule": spec.rule, "positive": _positive(data.positive, truth)}
    options |= {"weight": data.weight, "by": data.by, "keep": _kept(data), "kind": data.kind or spec.kind}
    if not spec.models:
        options |= {"kind": options["kind"] or "classification", "reverse": data.reverse}
    threshold = HALF if spec.threshold is None else spec.threshold
    return options | {"missing": data.missing, "variance": spec.variance, "threshold": threshold}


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
    options.update(fold=data.fold, group=data.group, mapper=None if client is None else dask_mapper(client))
    results = Results(outside_findings(rows, scans, data.target, scores, **options))
    return with_findings(results, margin=spec.margin)


def run_data(spec: Spec, data: Data, home: Path, scratch: Path, **execution: Any) -> tuple[Results, pl.DataFrame]:
    """The results on one of the spec's data sets, and its rows. `execution` says where and how the fits run.

    Rows that stream are read from the folder `scratch` for as long as the results are in use.
    """
    metrics = None if spec.metrics is None else [metric_of(entry) for entry in as_tables(spec.metrics)]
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
        steering, classes = [*_steering(scheme, final_test), *costs], (data.kind or spec.kind) != "regression"
        source = source_of(data, home, steering, ids, features, whole=spec.weak_slices and not models, classes=classes)
        if _streams(source, spec, data, client):
            scans = source.streamed(scratch if client is None else None, **_required(data))
            return _streamed(spec, data, scans, metrics, client), pl.DataFrame()
        frame = source.held(**_required(data))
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
            shared = {name: value for name, value in options.items() if name not in ("rule", "by")}
            shared |= {} if spec.learning_curve is True else {"shares": spec.learning_curve}
            shared |= {**execution, "checkpoint": None}
            curve = learning_curve(frame, data.target, models, checks=False, **shared)
    else:
        scores = _scores(data, frame, truth)
        results = Results.from_predictions(frame, data.target, scores, fold=data.fold, group=data.group, **options)
    weak = results.weak_slices(frame) if spec.weak_slices else None
    return with_findings(results, margin=spec.margin, weak_slices=weak, learning_curve=curve), frame
