"""Results as tables and plain data: format version 1. Nothing is pickled, and loading imports nothing."""

import json
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from polareval._core.labels import label_from_text, label_text, plain
from polareval._core.options import listing
from polareval.errors import InputError
from polareval.experiment import _folder
from polareval.experiment._problem import Problem
from polareval.experiment._record import Final, Record
from polareval.experiment._selection import Rule
from polareval.experiment._statistics import Statistics
from polareval.metrics import Metric, get

_LEVEL = 0.95
MODEL = "model.pkl"
TABLES = ("predictions", "scores", "fits", "summary", "estimates", "comparisons")


@dataclass(frozen=True, eq=False)
class Saved:
    statistics: Statistics
    rule: Rule
    warnings: list[str]
    final: Final | None


def _not_saved(name: str, *columns: pl.Expr, **options: object) -> NoReturn:
    raise InputError(
        f"metric {name!r} is your own function, which is not saved, so only its stored results are at hand. "
        "Pass the Metric itself to compute more."
    )


def is_computable(metric: Metric) -> bool:
    return getattr(metric.function, "func", None) is not _not_saved


def _metric_entry(metric: Metric) -> dict[str, Any]:
    options = {name: plain(value) for name, value in metric.options.items()}
    simple = all(isinstance(value, str | int | float | None) for value in options.values())
    return {
        "name": metric.name,
        "builtin": metric.builtin if simple else None,
        "options": options if simple and metric.builtin else {},
        "needs": metric.needs,
        "higher_is_better": metric.higher_is_better,
        "bounds": [None if math.isinf(bound) else bound for bound in metric.bounds],
    }


def _metric_from(entry: dict[str, Any]) -> Metric:
    low, high = entry["bounds"]
    return Metric(
        entry["name"],
        get(entry["builtin"]).function if entry["builtin"] else partial(_not_saved, entry["name"]),
        needs=entry["needs"],
        higher_is_better=entry["higher_is_better"],
        bounds=(-math.inf if low is None else low, math.inf if high is None else high),
        options=entry["options"],
    )


def save(folder: Path, format: str, saved: Saved, model: bytes | None = None) -> None:
    statistics, record = saved.statistics, saved.statistics.record
    problem = record.problem
    tables: dict[str, pl.DataFrame | bytes | None] = {
        MODEL: model,
        "predictions": record.predictions,
        "scores": statistics.scores,
        "fits": record.fits,
        "summary": statistics.summary(problem.metrics, None, _LEVEL),
        "estimates": pl.concat(statistics.estimates(metric) for metric in problem.metrics),
        "comparisons": pl.concat(_compared(statistics, m) for m in problem.metrics),
        "groups": None if record.groups is None else record.groups.to_frame(),
        "apparent": record.apparent,
        "final_summary": saved.final.summary if saved.final else None,
        "final_predictions": saved.final.predictions if saved.final else None,
    }
    contents = {
        "design": record.design,
        "rule": saved.rule,
        "classes": None if problem.classes is None else problem.fields,
        "positive": None if problem.positive is None else label_text(problem.positive),
        "threshold": problem.threshold,
        "weighted": problem.weighted,
        "metrics": [_metric_entry(metric) for metric in problem.metrics],
        "final": saved.final and saved.final.name,
        "warnings": saved.warnings,
        "facts": json.loads(json.dumps(record.facts, default=str)),
    }
    _folder.write(folder, format, {name: table for name, table in tables.items() if table is not None}, contents)


def _compared(statistics: Statistics, metric: Metric) -> pl.DataFrame:
    return statistics.compare(metric).select(pl.lit(metric.name).alias("metric"), pl.all())


def load(folder: Path) -> Saved:
    manifest, tables = _folder.read(folder)
    if "data_sets" in manifest:
        raise InputError(
            f"{folder} holds several data sets. Load one of its folders: {listing(manifest['data_sets'].values())}."
        )
    try:
        dtype = tables["predictions"]["truth"].dtype
        classes, positive = manifest["classes"], manifest["positive"]
        if classes is not None:
            classes = pl.Series(manifest["facts"]["target"], [label_from_text(t, dtype) for t in classes], dtype)
        positive = None if positive is None else label_from_text(positive, dtype)
        metrics = tuple(_metric_from(entry) for entry in manifest["metrics"])
        record = Record(
            Problem(classes, positive, manifest["threshold"], metrics, manifest["weighted"]),
            manifest["design"],
            tables["predictions"],
            tables["fits"],
            tables["groups"].to_series() if "groups" in tables else None,
            tables.get("apparent"),
            manifest["facts"],
        )
        statistics = Statistics(record, tables["scores"])
        for metric in metrics:
            own = pl.col("metric") == metric.name
            statistics.summaries[metric.name, _LEVEL] = tables["estimates"].filter(own)
            statistics.comparisons[metric.name, _LEVEL] = tables["comparisons"].filter(own).drop("metric")
        final = None
        if manifest["final"] is not None:
            final = Final(manifest["final"], None, tables["final_summary"], tables["final_predictions"])
        return Saved(statistics, manifest["rule"], manifest["warnings"], final)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / _folder.MANIFEST} is damaged ({error!r}). Save the results again.") from None
