"""The logs of lm-evaluation-harness and of Inspect as one table of scores."""

import hashlib
import json
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from polareval._core import limits
from polareval._core.files import PathLike, as_path
from polareval._core.options import listing, quoted
from polareval._core.warn import warn
from polareval._files._paths import paths_of
from polareval.errors import InputError

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_SAMPLES = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SCHEMA = {"item": pl.String, "repeat": pl.Int64, "metric": pl.String, "score": pl.Float64, "document": pl.String}


@dataclass(eq=False)
class Log:
    """One model on one task. `settings` may tell it from another run of the same, and `refused` are its metrics that are no means."""

    path: Path
    model: str
    task: str
    settings: Mapping[str, Any]
    rows: pl.DataFrame
    refused: set[str] = field(default_factory=set)
    lower_is_better: set[str] = field(default_factory=set)
    repeats: str = "mean"

    def refuse_unless_mean(self, metric: str, reported: Sequence[Any]) -> None:
        """The tool's own figure shows whether it took the mean over the items."""
        mean = self.rows.filter(metric=metric).group_by("item").agg(pl.mean("score"))["score"].mean()
        numbers = [value for value in reported if isinstance(value, int | float) and math.isfinite(value)]
        if (
            isinstance(mean, float)
            and numbers
            and not any(math.isclose(value, mean, rel_tol=1e-3, abs_tol=1e-3) for value in numbers)
        ):
            self.refused.add(metric)


def _number(value: Any) -> float | None:
    """As Inspect reads a score. A value that is no number raises."""
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    return None if value is None or math.isnan(number := float(value)) else number


def _log(
    path: Path, model: str, task: str, settings: Mapping[str, Any], scores: Iterator[tuple[Any, int, str, Any, Any]]
) -> Log:
    """`scores` are the columns of `_SCHEMA`, as they were read."""
    rows, refused = [], set()
    for item, repeat, metric, value, document in scores:
        try:
            rows.append((str(item), repeat, metric, _number(value), document))
        except (TypeError, ValueError):
            refused.add(metric)
    return Log(path, model, task, settings, pl.DataFrame(rows, _SCHEMA, orient="row"), refused)


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by name. The harness once kept its model's as one text, `name=value,name=value`."""
    tables = {
        name: dict(re.findall(r"([^,=]+)=([^,]*)", value)) if isinstance(value, str) and "=" in value else value
        for name, value in settings.items()
    }
    return {
        key: own
        for name, value in tables.items()
        for key, own in (value.items() if isinstance(value, dict) else [(name, value)])
    }


def _harness_log(path: Path, task: str, stamp: str) -> Log:
    def scores() -> Iterator[tuple[Any, int, str, Any, Any]]:
        with path.open(
            "rb"
        ) as file:  # a line is a whole document, with NaN and keys of its own, which only `json` reads
            while text := file.readline(limits.LINE.value + 1):
                limits.LINE.check(
                    len(text), f"a line of {path} has {len(text):,} bytes or more", "Check that it is a log."
                )
                line = json.loads(text) if text.strip() else {"metrics": []}
                for metric in line["metrics"]:
                    yield (
                        line["doc_id"],
                        1,
                        f"{metric},{line.get('filter', 'none')}",
                        line.get(metric),
                        line.get("doc_hash"),
                    )

    beside = path.with_name(f"results_{stamp}.json")
    results = json.loads(beside.read_bytes()) if beside.is_file() else {}
    config, definition = results.get("config", {}), results.get("configs", {}).get(task, {})
    settings = {
        "num_fewshot": definition.get("num_fewshot"),
        **{key: config.get(key) for key in ("model_args", "gen_kwargs")},
    }
    log = _log(path, results.get("model_name") or path.resolve().parent.name, task, _flat(settings), scores())
    aggregations = {"perplexity": "perplexity"} | {
        entry.get("metric"): entry["aggregation"]
        for entry in definition.get("metric_list", ())
        if "aggregation" in entry
    }
    for metric in log.rows["metric"].unique():
        name, reported = metric.partition(",")[0], results.get("results", {}).get(task, {}).get(metric)
        if aggregations.get(name) in ("perplexity", "median", "bypass"):
            log.refused.add(metric)
        log.refuse_unless_mean(metric, [reported])
        if results.get("higher_is_better", {}).get(task, {}).get(name) is False:
            log.lower_is_better.add(metric)
    return log


def _inspect_log(path: Path, header: Mapping[str, Any], samples: Iterator[Mapping[str, Any]]) -> Log:
    def scores() -> Iterator[tuple[Any, int, str, Any, Any]]:
        for sample in samples:
            asked = (
                sample["input"]
                if isinstance(sample["input"], str)
                else [message.get("content") for message in sample["input"]]
            )
            document = hashlib.sha256(json.dumps([asked, sorted(sample.get("choices") or ())]).encode()).hexdigest()
            for scorer, score in (sample.get("scores") or {"": {"value": None}}).items():
                parts = score["value"] if isinstance(score["value"], dict) else {"": score["value"]}
                for key, value in parts.items():
                    yield sample["id"], sample["epoch"], "/".join(filter(None, [scorer, key])), value, document

    run, steps = header["eval"], header.get("plan", {}).get("steps", ())
    settings = {key: run.get(key) for key in ("model_args", "model_generate_config", "task_args")}
    log = _log(
        path,
        run["model"],
        run["task"],
        _flat(settings | {"solver": "+".join(step["solver"] for step in steps)}),
        scores(),
    )
    # A sample that crashed has no scores, so it gets a null for each.
    metrics = log.rows.filter(pl.col("metric") != "").select("metric").unique(maintain_order=True)
    grid = (
        log.rows.select("item", "repeat", "document")
        .unique(maintain_order=True)
        .join(metrics, how="cross", maintain_order="left_right")
    )
    log.rows = grid.join(log.rows, grid.columns, "left", maintain_order="left").select(*_SCHEMA)
    for score in (header.get("results") or {}).get("scores", ()):
        name = (
            score["name"]
            if score.get("scorer", score["name"]) == score["name"]
            else f"{score['scorer']}/{score['name']}"
        )
        if score.get("reducer") in (None, "mean") and (
            figures := [each["value"] for key, each in score["metrics"].items() if not re.search("std|var", key)]
        ):
            log.refuse_unless_mean(name, figures)
    reducer = (run.get("config", {}).get("epochs_reducer") or ["mean"])[0]
    log.repeats = re.sub(r"^pass_k_(\d+)$", r"pass^\1", re.sub(r"^pass_at_(\d+)$", r"pass@\1", reducer))
    if header.get("status", "success") != "success":
        warn(
            f"the run in {path.name} has the status {header['status']!r}, so samples that it never reached are absent."
        )
    return log


def _packed_log(path: Path) -> Log:
    with zipfile.ZipFile(path) as archive:
        members = {member.filename: member for member in archive.infolist()}  # of a sample that was retried, the last

        def read(name: str) -> Any:
            limits.UNPACKED.check(
                members[name].file_size,
                f"{name} in {path} unpacks to {members[name].file_size:,} bytes",
                "Convert the log to JSON.",
            )
            return json.loads(archive.read(members[name]))

        header = (
            read("header.json") if "header.json" in members else {**read("_journal/start.json"), "status": "started"}
        )
        return _inspect_log(
            path, header, map(read, (name for name in members if re.fullmatch(r"samples/.*\.json", name)))
        )


def _read(path: Path) -> Log | None:
    """None for a file that is no log of either tool."""
    try:
        if found := _SAMPLES.fullmatch(path.name):
            return _harness_log(path, found[1], found[2])
        if path.suffix.lower() == ".eval":
            return _packed_log(path)
        document = (
            json.loads(path.read_bytes())
            if path.suffix.lower() == ".json" and not path.name.startswith("results_")
            else None
        )
        return (
            _inspect_log(path, document, iter(document.get("samples") or ()))
            if isinstance(document, dict) and "eval" in document
            else None
        )
    except InputError:
        raise
    except Exception as error:  # each of JSON, ZIP and Zstandard has errors of its own
        raise InputError(
            f"{path} is cut short, damaged or no log ({type(error).__name__}: {error}). Copy it again, or leave it out."
        ) from None


def _named_apart(logs: Sequence[Log]) -> list[str]:
    """Names for one model's logs, under which no task is run twice: by their settings, or else by their folders."""
    model, twice = logs[0].model, [task for task, count in Counter(log.task for log in logs).items() if count > 1]
    rivals = [[log for log in logs if log.task == task] for task in twice]
    keys = sorted(
        {
            key
            for own in rivals
            for log in own
            for key in log.settings
            if len({str(each.settings.get(key)) for each in own}) > 1
        }
    )
    by_settings = [
        ", ".join(f"{key}={log.settings.get(key)}" for key in keys if not re.search("key|token$|secret|password", key))
        for log in logs
    ]
    by_folder = [[log.path.resolve().parent.parts[-depth:][0] for log in logs] for depth in (1, 2, 3)]
    for marks in ([""] * len(logs), by_settings, *by_folder):
        if len({(mark, log.task) for mark, log in zip(marks, logs, strict=True)}) == len(logs):
            return [f"{model} ({mark})" if mark else model for mark in marks]
    raise InputError(
        f"model {quoted(model)} was run on {quoted(twice[0])} more than once with the same settings, in {listing(log.path.name for log in rivals[0])}. "
        "Keep one run, or put each in a folder of its own."
    )


def _paired(rows: pl.DataFrame) -> pl.DataFrame:
    """Where logs hold other documents under one id, each document becomes an item of its own."""
    document = pl.col("document").fill_null(pl.col("document").drop_nulls().first().over("task", "item"))
    rows = rows.with_columns(document).with_columns(differs=pl.col("document").n_unique().over("task", "item") > 1)
    if len(odd := rows.filter("differs").unique(["task", "item"])):
        warn(
            f"{len(odd):,} items of {listing(odd['task'].unique().sort())} hold other documents in some logs than in others, so they are not paired. Run all models on the same data."
        )
    items = rows.select(
        pl.when("differs").then(pl.format("{} ({})", "item", pl.col("document").str.head(8))).otherwise("item")
    ).to_series()
    numbers = items.cast(pl.Int64, strict=False)
    return rows.with_columns(item=numbers if numbers.cast(pl.String).equals(items) else items)


def is_log(path: Path) -> bool:
    """Whether a path or a pattern names logs, and not a table."""
    return path.is_dir() or path.suffix.lower() in (".eval", ".json") or bool(_SAMPLES.fullmatch(path.name))


def logs_at(path: PathLike) -> tuple[pl.DataFrame, list[Log]]:
    """The table of `read_logs`, and the logs that it comes from."""
    folder = as_path(path)
    paths = (
        sorted(each for each in folder.rglob("*") if each.is_file()) if folder.is_dir() else paths_of(str(path), Path())
    )
    logs = list(filter(None, map(_read, paths)))
    if not logs:
        raise InputError(
            f"{path} holds no log of lm-evaluation-harness or Inspect. The harness writes its samples_*.jsonl only with --log_samples."
        )
    if empty := [log.path.name for log in logs if log.rows.is_empty() and not log.refused]:
        if len(empty) == len(logs):
            raise InputError(f"{listing(empty)} holds no scores. Score the log first.")
        warn(f"{listing(empty)} holds no scores, and is left out.")
    logs, tables = [log for log in logs if log.path.name not in empty], []
    for model in dict.fromkeys(log.model for log in logs):
        own = [log for log in logs if log.model == model]
        for log, name in zip(own, _named_apart(own), strict=True):
            tables.append(
                log.rows.filter(~pl.col("metric").is_in(log.refused)).with_columns(
                    model=pl.lit(name), task=pl.lit(log.task)
                )
            )
    return _paired(pl.concat(tables)).select("model", "task", "item", "repeat", "metric", "score"), logs


def no_mean(metrics: Sequence[str]) -> str:
    return f"the metric {listing(sorted(metrics))} is no mean of a number per item, so no interval or test fits it."


def read_logs(path: PathLike) -> pl.DataFrame:
    """The scores in logs of lm-evaluation-harness or Inspect, as a table for `Results.from_scores`.

    Prompts and answers are not kept. A metric that is no mean over items, such as BLEU, is left out by name. Two runs of
    one model and task are named apart by their settings or their folders, or else refused.

    Arguments:
        path: A file, a folder or a glob. The harness's logs are its `samples_*.jsonl`, and Inspect's end in `.eval` or `.json`.

    Returns:
        `model, task, item, repeat, metric, score`. `metric` is Inspect's scorer, or the harness's metric and filter, as in
            `"exact_match,strict-match"`. `repeat` is the epoch. A sample that crashed has a null score.

    Examples:
        >>> import pathlib, tempfile
        >>> import polareval as pe
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     log = pathlib.Path(folder, "samples_sums_2026-01-31T12-00-00.jsonl")
        ...     _ = log.write_text('{"doc_id": 0, "filter": "none", "metrics": ["acc"], "acc": true}')
        ...     pe.read_logs(folder).drop("model").rows()
        [('sums', 0, 1, 'acc,none', 1.0)]
    """
    table, logs = logs_at(path)
    if refused := list({metric for log in logs for metric in log.refused}):
        if table.is_empty():
            raise InputError(f"{no_mean(refused)} Evaluate by one that is, such as accuracy.")
        warn(f"{no_mean(refused)} It is left out.")
    return table


def one_metric(table: pl.DataFrame, logs: Sequence[Log], wanted: Sequence[str]) -> tuple[pl.DataFrame, bool]:
    """The rows of one metric per task, and whether higher is better. A name may leave out its filter."""

    def named(metrics: Sequence[str]) -> list[str]:
        exact = [name for name in metrics if name in wanted]
        return exact or [name for name in metrics if name.partition(",")[0] in wanted]

    refused, chosen = list({metric for log in logs for metric in log.refused}), dict[str, str]()
    offered = dict(table.group_by("task", maintain_order=True).agg(pl.col("metric").unique(maintain_order=True)).rows())
    if (named(refused) and not named(table["metric"].unique().to_list())) or not offered:
        raise InputError(f"{no_mean(named(refused) or refused)} Name another with --score.")
    for task, metrics in offered.items():
        if len(own := named(metrics) if wanted else metrics) > 1:
            raise InputError(
                f"task {quoted(task)} has the metrics {listing(own, 20)}. Name one with --score; repeat that for tasks with other metrics."
            )
        chosen |= dict.fromkeys([task], own[0]) if own else {}
    if not chosen:
        raise InputError(
            f"no task has the metric {listing(wanted)}. Choose from {listing(table['metric'].unique().sort(), 20)}."
        )
    if left := sorted({log.task for log in logs} - set(chosen)):
        warn(
            f"{listing(left)} is left out, for want of a metric that was named and is a mean over items. Name one with --score."
        )
    directions = {chosen[log.task] not in log.lower_is_better for log in logs if log.task in chosen}
    if len(directions) > 1:
        raise InputError(
            f"of the metrics {listing(set(chosen.values()))}, some are better high and some low, so they have no average. Rank them apart."
        )
    return table.filter(pl.col("metric") == pl.col("task").replace_strict(chosen, default=None)), directions.pop()
