"""Running a spec into a folder, and what the terminal shows of it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from polareval._analysis import DataSets, Findings, outlook, statistics_of
from polareval._core.files import as_path
from polareval._core.terminal import printable
from polareval._running import discard_checkpoint
from polareval._storage import check_can_save, folder_names, save_findings, save_ranking, writing
from polareval.errors import InputError
from polareval.experiment import Results, findings_of
from polareval.spec._running import rank_data, run_data
from polareval.spec._schema import Data, Spec

_REPORT, _CHECKPOINT = "report.html", ".checkpoint"


def _show(table: pl.DataFrame) -> None:
    style: dict[str, Any] = {"tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": -1, "fmt_str_lengths": 200}
    style |= {"tbl_hide_dataframe_shape": True, "tbl_hide_column_data_types": True, "float_precision": 4}
    with pl.Config(tbl_formatting="ASCII_MARKDOWN", **style):
        print(printable(table), end="\n\n")


def _check_report_is_ours(folder: Path) -> None:
    if (folder / _REPORT).exists():
        with (folder / _REPORT).open("rb") as file:
            if b'<meta name="generator" content="polareval">' not in file.read(500):
                raise InputError(
                    f"{folder / _REPORT} exists and polareval did not write it. Move it, or use another folder."
                )


def present(results: Findings | DataSets, folder: Path) -> None:
    """Print the summary and the selection, and write the report."""
    from polareval.report import write_report

    _check_report_is_ours(folder)
    if isinstance(results, DataSets):
        _show(results.table)
        print(printable(results.reason))
    else:
        _show(results.summary())
        if results.record.problem.of_items:
            print("Ranking:")
            _show(results.ranking())
        for title, table in (("Weak slices", results.weak_slices), ("Learning curve", results.learning_curve)):
            if table is not None and len(table):
                print(f"{title}:")
                _show(table)
        if results.final:
            print("Final test:")
            _show(results.final.summary)
        for severity, detail in [] if results.checks is None else results.checks.select("severity", "detail").rows():
            print(printable(f"{severity.title()}: {detail}"))
        print(printable("\n".join([str(results.select()), *outlook(results)])))
    print(printable(f"Results and report: {write_report(results, folder / _REPORT)}"))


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
    record = replace(record, predictions=record.predictions.clear(), counts=counts)
    warnings = [*findings.warnings, "the predictions were not saved, so that table is empty."]
    return replace(findings, statistics=statistics_of(record), warnings=warnings)


def rank_into(data: Data, model: str, item: str, out: Path, *, higher_is_better: bool, margin: float | None) -> None:
    check_can_save(out, with_model=False)
    _check_report_is_ours(out)
    findings = replace(findings_of(rank_data(data, model, item, higher_is_better)), margin=margin)
    with writing(out):
        save_findings(out, "parquet", findings)
        present(findings, out)


def run_into(
    spec: Spec,
    home: Path,
    out: Path,
    *,
    save_model: bool = False,
    jobs: int | None = None,
    executor: Any = None,
    predictions: bool = True,
) -> None:
    """With several data sets, each gets a folder inside `out`, and `out` gets their ranking.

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
    everything = {}
    for name, data, place, folder in zip(names, spec.data, places, folders, strict=True):
        if len(names) > 1:
            print(printable(f"\n# {name}\n"))
        checkpoint = folder / _CHECKPOINT if spec.checkpoint is None else home / as_path(spec.checkpoint) / place
        results, frame = run_data(
            spec, data, home, jobs=jobs, executor=executor, checkpoint=checkpoint, progress=spec.progress
        )
        findings = findings_of(results)
        findings = findings if predictions else _without_predictions(findings)
        model = _winner(results, frame) if save_model else None
        with writing(folder):  # the report belongs to the same run as the tables
            save_findings(folder, "parquet", findings, model)
            present(findings, folder)
        everything[name] = findings
    if len(names) > 1:
        print("\n# Across the data sets\n")
        ranking = DataSets(everything)
        with writing(out):
            save_ranking(out, ranking)
            present(ranking, out)
    for folder in folders:
        discard_checkpoint(folder / _CHECKPOINT)
