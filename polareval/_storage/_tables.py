"""Results as tables and plain data. Nothing is pickled, and loading imports nothing."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from polareval._analysis import Final, Findings, Gate, Statistics, StoredTables
from polareval._core.arrays import Floats
from polareval._core.labels import label_from_text, label_text, plain
from polareval._core.options import listing
from polareval._kinds import KINDS, Problem
from polareval._record import Facts, Record, Split, StreamedSums, unsaved_function
from polareval._storage import _folder
from polareval._storage._upgrades import counts_of_version_2, upgraded
from polareval.errors import InputError
from polareval.metrics import Metric, get

_MODEL = "model.pkl"
_OPTIONAL = (
    "importance",
    "checks",
    "weak_slices",
    "learning_curve",
    "periods",
    "period_drift",
    "slice_gaps",
    "drift",
)  # fields of the findings
_TABLES = ("predictions", "scores", "fits", "summary", "estimates", "comparisons")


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
        get(entry["builtin"]).function if entry["builtin"] else unsaved_function(entry["name"]),
        needs=entry["needs"],
        higher_is_better=entry["higher_is_better"],
        bounds=(-math.inf if low is None else low, math.inf if high is None else high),
        options=entry["options"],
    )


def save_findings(folder: Path, format: str, saved: Findings, model: bytes | None = None) -> None:
    statistics, record = saved.statistics, saved.statistics.record
    problem = record.problem
    tables: dict[str, pl.DataFrame | pl.LazyFrame | bytes | None] = {
        _MODEL: model,
        "predictions": record.predictions.collect(engine="in-memory") if record.counts is None else record.predictions,
        "scores": statistics.scores,
        "fits": record.fits,
        "summary": statistics.summary(problem.metrics, None, 0.95),
        "estimates": pl.concat(statistics.estimates(metric) for metric in problem.metrics),
        "comparisons": pl.concat(_compared(statistics, m) for m in problem.metrics),
        "groups": None if record.groups is None else record.groups.to_frame(),
        "apparent": record.apparent,
        **{name: getattr(saved, name) for name in _OPTIONAL},
        **{f"beside_{name}": rows if record.counts else rows.collect() for name, rows in record.beside.items()},
        "gate": saved.gate.table if saved.gate is not None else None,
        "final_summary": saved.final.summary if saved.final else None,
        "final_predictions": saved.final.predictions if saved.final else None,
    }
    contents = {
        "kind": problem.name,
        "settings": problem.settings,
        "design": record.design,
        "rule": saved.rule,
        "margin": saved.margin,
        "classes": None if problem.classes is None else problem.fields,
        "positive": None if problem.positive is None else label_text(problem.positive),
        "threshold": problem.threshold,
        "weighted": problem.weighted,
        "metrics": [_metric_entry(metric) for metric in problem.metrics],
        "final": saved.final and saved.final.name,
        "final_threshold": saved.final and saved.final.threshold,
        "gate": None if saved.gate is None else {"passed": saved.gate.passed, "reason": saved.gate.reason},
        "watched": saved.watched,
        "title": saved.title,
        "notes": saved.notes,
        "warnings": list(saved.warnings),
        "facts": {**vars(record.facts), "split": record.facts.split.settings},
    }
    if record.counts is not None:
        tables |= {name: table for name, table in _counted(record.counts).items() if table.collect_schema()}
        lazy = [name for name, table in tables.items() if isinstance(table, pl.LazyFrame)]
        contents |= {"streamed": lazy, "binned": record.counts.binned, "times": record.counts.times}
    check = record.counts.check_source if record.counts is not None and record.has_predictions else None
    _folder.write(folder, format, {name: table for name, table in tables.items() if table is not None}, contents, check)


def check_can_save(folder: Path, *, with_model: bool) -> None:
    """Raise now if a save would overwrite a file that polareval did not write."""
    names = [f"{table}.parquet" for table in _TABLES]
    _folder.check_writable(folder, [*names, _MODEL] if with_model else names)


def _compared(statistics: Statistics, metric: Metric) -> pl.DataFrame:
    return statistics.pairs(metric).select(pl.lit(metric.name).alias("metric"), pl.all())


def _problem_from(manifest: dict[str, Any], predictions: pl.LazyFrame) -> Problem:
    metrics = tuple(_metric_from(entry) for entry in manifest["metrics"])
    kind, classes, positive = KINDS[manifest["kind"]], manifest["classes"], manifest["positive"]
    if classes is not None:
        dtype = predictions.collect_schema()["truth"]
        classes = pl.Series("values", [label_from_text(text, dtype) for text in classes], dtype)
        positive = None if positive is None else label_from_text(positive, dtype)
    stored = {
        "threshold": manifest["threshold"],
        "weighted": manifest["weighted"],
        "target": manifest["facts"]["target"],
    }
    return kind(
        metrics=metrics, classes=classes, positive=positive, **stored, **manifest.get("settings", {})
    ).restored()


def _counted(counts: StreamedSums) -> dict[str, pl.DataFrame | pl.LazyFrame]:
    arrays = [(by, name, array) for by, own in counts.sums.items() for name, array in own.items()]
    schema: dict[str, Any] = {"by": pl.Int64, "name": pl.String, "shape": pl.List(pl.Int64)}
    sums = pl.DataFrame([(by, name, list(array.shape)) for by, name, array in arrays], schema, orient="row")
    sums = sums.with_columns(
        pl.Series("values", [pl.Series(array.ravel()) for *_, array in arrays], pl.List(pl.Float64))
    )
    groups = {} if counts.groups is None else {"counted_groups": counts.groups}
    return {"counted_sums": sums, "counted_bins": counts.bins, "counted_slices": counts.slices, **groups}


def _counts_from(
    manifest: dict[str, Any], tables: dict[str, pl.DataFrame], scans: dict[str, pl.LazyFrame], problem: Problem
) -> StreamedSums:
    groups, stored = scans.get("counted_groups"), tables["counted_sums"]
    if manifest["format_version"] == 2:
        return counts_of_version_2(tables, problem, groups, not scans["predictions"].head(1).collect().is_empty())
    sums: dict[int, dict[str, Floats]] = {}
    for (by, name, shape), values in zip(stored.drop("values").rows(), stored["values"], strict=True):
        sums.setdefault(by, {})[name] = values.to_numpy().reshape(shape)
    bins, slices = (tables.get(f"counted_{name}", pl.DataFrame()) for name in ("bins", "slices"))
    return StreamedSums(sums, bins, slices, groups, manifest.get("times", 0), manifest["binned"])


def load_findings(folder: Path) -> Findings:
    manifest, tables = _folder.read(folder)
    if "data_sets" in manifest:
        raise InputError(
            f"{folder} holds several data sets. Load one of its folders: {listing(manifest['data_sets'].values())}."
        )
    try:
        scans = {name: _folder.scan(folder, manifest, name) for name in manifest.get("streamed", ())}
        predictions = scans["predictions"] if scans else tables["predictions"].lazy()
        if not (is_current := manifest["format_version"] == _folder.VERSION):
            upgraded(manifest, tables)
        problem = _problem_from(manifest, predictions)
        record = Record(
            problem,
            manifest["design"],
            predictions,
            tables["fits"],
            Facts(**{**manifest["facts"], "split": Split(manifest["facts"]["split"])}),
            tables["groups"].to_series() if "groups" in tables else None,
            tables.get("apparent"),
            counts=_counts_from(manifest, tables, scans, problem) if scans else None,
            beside={
                name.removeprefix("beside_"): rows.lazy()
                for name, rows in (tables | scans).items()
                if name.startswith("beside_")
            },
        )
        # Earlier versions stored the plain means of models that lack items, and ranked by adjusted ones.
        shown = {name: tables[name] for name in ("scores", "summary", "estimates", "comparisons")}
        statistics = Statistics(record, StoredTables(**shown, decides=is_current or not record.lacks_items))
        final = None
        if manifest["final"] is not None:
            tested = tables["final_summary"], tables["final_predictions"]
            final = Final(manifest["final"], None, *tested, manifest.get("final_threshold"))
        optional: dict[str, Any] = {name: tables.get(name) for name in _OPTIONAL}
        return Findings(
            statistics,
            manifest["rule"],
            manifest["warnings"],
            final,
            manifest.get("margin"),
            **optional,
            **{name: manifest.get(name) for name in ("watched", "title", "notes")},
            gate=Gate(table=tables["gate"], **manifest["gate"]) if "gate" in tables else None,
        )
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / _folder.MANIFEST} is damaged ({error!r}). Save the results again.") from None
