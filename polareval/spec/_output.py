"""Running a spec into a folder, and what the terminal shows of it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from polareval._analysis import DataSets, Findings, Statistics
from polareval._core.files import as_path
from polareval._core.warn import warn
from polareval._display import printable
from polareval._files import paths_of
from polareval._running import discard_checkpoint
from polareval._storage import (
    REPORT,
    check_can_save,
    folder_names,
    has_our_report,
    load_any,
    save_findings,
    save_ranking,
    writing,
)
from polareval.errors import InputError
from polareval.experiment import Results, findings_of
from polareval.report import as_json, as_text, format_of, write_report
from polareval.spec._questions import answered
from polareval.spec._running import run_data
from polareval.spec._schema import Data, Questions, Spec

_CHECKPOINT = ".checkpoint"
_WIDTH = 100  # of output that goes to a file or a pipe


@dataclass(frozen=True)
class Output:
    """What a command hands over besides its folder."""

    to: Sequence[Path] = ()  # further reports
    json: TextIO | None = None  # where JSON goes, in place of the table


@contextmanager
def output_of(to: Sequence[Path] | None, json: bool) -> Iterator[Output]:
    """Refuse a report's name before any work. With `json`, all else that is printed goes to standard error."""
    paths = [as_path(path) for path in to or ()]
    for path in paths:
        format_of(path)
    if not json:
        yield Output(paths)
        return
    with ExitStack() as stack:
        stream = sys.stdout
        if stream is sys.__stdout__:
            # C code and workers write to the descriptor. It is never given back, because C flushes its buffer at exit.
            stream = stack.enter_context(open(os.dup(1), "w", encoding="ascii"))
            os.dup2(2, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield Output(paths, stream)


def _check_report_is_ours(folder: Path) -> None:
    if (folder / REPORT).exists() and not has_our_report(folder):
        raise InputError(f"{folder / REPORT} exists and polareval did not write it. Move it, or use another folder.")


def _check_data_stays(output: Output, data: Data, home: Path) -> None:
    taken = [path for path in output.to if path.exists()]
    for source in paths_of(data.path, home) if taken and data.path and data.layout != "logs" else ():
        if any(source.samefile(path) for path in taken):
            raise InputError(f"--to would replace {source}, which holds the data. Give the report another name.")


def _present(results: Findings | DataSets, folder: Path, output: Output, *, page: bool = True) -> None:
    """Write the reports, and then print: whoever reads the output may close it early, as `head` does."""
    reports = [folder / REPORT, *output.to] if page else output.to
    for path in reports:
        write_report(results, path, folder)
    if output.json is not None:
        print(as_json(results, folder=str(folder), reports=list(map(str, reports))), file=output.json)
        return
    width = max(shutil.get_terminal_size().columns, 40) if sys.stdout.isatty() else _WIDTH
    print(as_text(results, width, sys.stdout.encoding or "utf-8", wraps=sys.stdout.isatty()), end="\n\n")
    for path in reports:
        print(printable(f"{'Report' if path in output.to else 'Results and report'}: {path}"))


def _passed(everything: Iterable[Findings], asked: Questions) -> bool:
    return asked.require is None or all(findings.gate for findings in everything)


def report_on(folder: Path, asked: Questions, output: Output) -> bool:
    """Present saved results, and say whether they pass any gate that is asked for. Their folder is left as it is if the report is to go elsewhere."""
    results = load_any(folder)
    if not output.to:
        _check_report_is_ours(folder)
    if isinstance(results, DataSets):
        results = DataSets({name: answered(each, asked) for name, each in results.results.items()})
    else:
        results = answered(results, asked)
    for findings in (everything := list(results.results.values()) if isinstance(results, DataSets) else [results]):
        for warning in findings.warnings:
            warn(warning)
    _present(results, folder, output, page=not output.to)
    return _passed(everything, asked)


def _winner(results: Results, frame: pl.DataFrame) -> bytes:
    """The model that the final test scored or, without one, the winner fitted on all the rows."""
    import cloudpickle

    return cloudpickle.dumps(results.final.model if results.final else results.refit(frame))


def _without_predictions(findings: Findings) -> Findings:
    """For streamed results, whose counts are all that the statistics and the report need."""
    record, counts = findings.record, findings.record.counts
    if counts is None:
        raise InputError("--no-predictions is for files that stream, and these are held in memory. Leave it out.")
    counts = replace(counts, groups=None if counts.groups is None else counts.groups.clear())
    record = replace(record, predictions=record.predictions.clear(), counts=counts, beside={})
    warnings = [*findings.warnings, "the predictions were not saved, so that table is empty."]
    return replace(findings, statistics=Statistics(record), warnings=warnings)


def run_into(
    spec: Spec,
    home: Path,
    out: Path,
    output: Output,
    *,
    save_model: bool = False,
    jobs: int | None = None,
    executor: Any = None,
    predictions: bool = True,
) -> bool:
    """Whether any gate was passed. With several data sets, each gets a folder inside `out`, and `out` gets their ranking.

    Finished fits are kept in each folder until everything is saved, so an interrupted run resumes by itself.
    A checkpoint that the spec names stays. `jobs` or an `executor` overrides the spec's jobs.
    """
    if save_model and not spec.models:
        raise InputError("--save-model needs [models], but the spec has predictions made elsewhere. Leave it out.")
    names = [str(data.name) for data in spec.data]
    places = [""] if len(names) == 1 else folder_names(names)
    folders = [out / place for place in places]
    if jobs is None:
        jobs = spec.jobs if executor is None else 1
    for folder in {out, *folders}:  # refuse before the fits, not after them
        check_can_save(folder, with_model=save_model)
        _check_report_is_ours(folder)
    for data in spec.data:
        _check_data_stays(output, data, home)
    everything: dict[str, Findings] = {}
    with tempfile.TemporaryDirectory(prefix="polareval-rows-") as scratch:
        for name, data, place, folder in zip(names, spec.data, places, folders, strict=True):
            checkpoint = folder / _CHECKPOINT if spec.checkpoint is None else home / as_path(spec.checkpoint) / place
            results, frame = run_data(
                spec,
                data,
                home,
                Path(scratch),
                jobs=jobs,
                executor=executor,
                checkpoint=checkpoint,
                progress=spec.progress,
            )
            findings = answered(findings_of(results), spec)
            findings = findings if predictions else _without_predictions(findings)
            model = _winner(results, frame) if save_model else None
            with writing(folder):  # the report belongs to the same run as the tables
                save_findings(folder, "parquet", findings, model)
                if len(names) > 1:
                    write_report(findings, folder / REPORT, data_set=name)
                else:
                    _present(findings, folder, output)
            everything[name] = findings
        if len(names) > 1:
            ranking = DataSets(everything)
            with writing(out):
                save_ranking(out, ranking)
                _present(ranking, out, output)
    for folder in folders:
        discard_checkpoint(folder / _CHECKPOINT)
    return _passed(everything.values(), spec)
