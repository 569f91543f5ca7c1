"""The command line. Exit codes: 0 done, 2 bad input, 3 a failed gate, 1 anything else.

A command starts on the report's script before it imports what it needs, so that the two run side by side.
"""

import atexit
import gc
import io
import re
import shlex
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from polareval._core.version import __version__
from polareval._display import printable, start_bundle
from polareval.errors import InputError, PolarevalError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Out = Annotated[
    Path | None, _option("DIR", "Folder for the results and report.html. Default: results/ and the file's name.")
]


Margin = Annotated[float | None, _option("D", "The least difference in the first metric that matters, also to a gate.")]
File = Annotated[
    str,
    typer.Argument(
        help="CSV, TSV, JSON Lines (each also as .gz), .xlsx, .ods, Parquet or Arrow; a quoted glob reads several."
    ),
]
By = Annotated[list[str] | None, _option("COLUMN", "Slice the report by it. May be repeated.")]
Sheet = Annotated[str | None, _option("NAME", "Of a workbook, if several hold the columns.")]
Separator = Annotated[str | None, _option("C", "Between cells, if not a comma, semicolon, tab or bar.")]
Encoding = Annotated[str | None, _option("NAME", "Of the file's text. Default: utf-8.")]
Decimal = Annotated[str | None, _option("MARK", "'.' or ',', where the file leaves it in doubt.")]
Text = Annotated[list[str] | None, _option("COLUMN", "Read it as text, exactly as it is written.")]
Names = Annotated[list[str] | None, _option("A,B,...", "The names of all the columns, for a file without a header.")]
To = Annotated[list[Path] | None, _option("FILE", "Also write a report there: .html, .xlsx or .md. May be repeated.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and all else to standard error.")]
Champion = Annotated[str | None, _option("MODEL", "The model in use. It stays unless another is shown to be better.")]
Require = Annotated[
    str | None,
    _option("RULE", "Exit with 3 unless the best challenger is better or not-worse, or the periods are stable."),
]
Guard = Annotated[
    list[str] | None, _option("METRIC=D", "The gate also fails unless this metric is shown to fall by less than D.")
]
GuardBy = Annotated[list[str] | None, _option("COLUMN", "The gate must also hold in each of its slices.")]
Every = Annotated[str | None, _option("LENGTH", "Watch the model in periods of that length, such as 1w or 1mo.")]
Reference = Annotated[
    str | None, _option("DATE", "The periods before it are the reference. Default: the first quarter.")
]
Gaps = Annotated[list[str] | None, _option("COLUMN=VALUE", "Compare the winner's other slices with that one.")]
Drift = Annotated[list[str] | None, _option("COLUMN=VALUE", "Measure the drift of the other slices from that one.")]
Title = Annotated[str | None, _option("TEXT", "The report's title.")]
Notes = Annotated[str | None, _option("TEXT", "Text of your own, for the report.")]
Metrics = Annotated[
    list[str] | None,
    _option("NAME", "A metric, or NAME:OPTION=VALUE,...; the first picks the winner. May be repeated."),
]
Weight = Annotated[str | None, _option("COLUMN", "Each row's weight.")]
Missing = Annotated[str | None, _option("WHAT", "raise (the default), or drop the rows that lack a value.")]


def _folder_for(file: str, out: Path | None) -> Path:
    from polareval._core.files import as_path
    from polareval.spec import stem_of

    return as_path(out or Path("results") / (stem_of(Path(file)).strip("*?{}") or "scores"))


def _pairs(flag: str, entries: list[str]) -> dict[str, Any]:
    if odd := [entry for entry in entries if "=" not in entry]:
        example = {"proba": "NAME=PREFIX", "guard": "METRIC=D"}.get(flag, "COLUMN=VALUE")
        raise InputError(f"--{flag} {odd[0]} lacks a name or a value. Write it as {example}.")
    pairs = dict(entry.rsplit("=", 1) if flag == "guard" else entry.split("=", 1) for entry in entries)
    try:
        return {name: float(value) for name, value in pairs.items()} if flag == "guard" else pairs
    except ValueError:
        raise InputError("--guard needs a number after the =, as in --guard recall=0.02.") from None


def _keys(flags: dict[str, Any], table: Any) -> dict[str, Any]:
    """Those of the flags that were given and are keys of that table of a spec."""
    keys = {
        name: value
        for name, value in flags.items()
        if name in table.model_fields and value is not None and value is not False
    }
    keys |= {name: _pairs(name, keys[name]) for name in ("proba", "guard", "gaps", "drift") if name in keys}
    return keys | ({"columns": ",".join(keys["columns"]).split(",")} if "columns" in keys else {})


def _run_on_file(flags: dict[str, Any], data: dict[str, Any], **execution: Any) -> None:
    """The spec that a command's flags amount to. `data` has the keys of `[data]` that go by other names."""
    from polareval.spec import Data, Questions, Spec, checked, output_of, run_into

    data = (
        _keys(flags, Data) | {"path": flags["file"]} | {key: value for key, value in data.items() if value is not None}
    )
    top = {name: flags[name] for name in ("threshold", "variance", "weak_slices") if flags.get(name) is not None}
    top |= {"metrics": flags["metric"]} if flags.get("metric") else {}
    spec = checked(Spec, {"data": data, **top, **_keys(flags, Questions)}, "the flags")
    with output_of(flags["to"], flags["json"]) as output:
        _exit_unless(run_into(spec, Path(), _folder_for(flags["file"], flags["out"]), output, **execution))


def _exit_unless(passed: bool) -> None:
    if not passed:
        raise typer.Exit(3)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"polareval {__version__}")
        raise typer.Exit


@app.callback()
def _polareval(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Decide which model is best, and how sure you can be.

    Exit codes: 0 done, 2 bad input, 3 a failed gate, 1 anything else.
    """


@app.command()
def run(
    spec: Annotated[Path, typer.Argument(help="A TOML file, such as specs/quickstart.toml.")],
    out: Out = None,
    jobs: Annotated[
        int | None, _option("N", "Processes to fit in; -1 for one per core. Default: the spec's, or 1.")
    ] = None,
    scheduler: Annotated[str | None, _option("ADDRESS", "Fit on the Dask cluster of this scheduler.")] = None,
    champion: Champion = None,
    require: Require = None,
    margin: Margin = None,
    guard: Guard = None,
    guard_by: GuardBy = None,
    every: Every = None,
    reference: Reference = None,
    gaps: Gaps = None,
    drift: Drift = None,
    title: Title = None,
    notes: Notes = None,
    save_model: Annotated[bool, typer.Option("--save-model", help="Also pickle the winner as model.pkl.")] = False,
    to: To = None,
    json: Json = False,
) -> None:
    """Run the experiment that a spec describes. An interrupted run resumes by itself.

    A spec imports and runs the classes that it names. Trust it as you would a script.
    """
    flags = dict(locals())
    start_bundle()
    from polareval._core.files import as_path
    from polareval._running import dask_client
    from polareval.spec import Questions, output_of, read_spec, run_into

    spec = as_path(spec)
    described, out = read_spec(spec, _keys(flags, Questions)), as_path(out or Path("results") / spec.stem)
    with output_of(to, json) as output, nullcontext() if scheduler is None else dask_client(scheduler) as client:
        _exit_unless(run_into(described, spec.parent, out, output, save_model=save_model, jobs=jobs, executor=client))


@app.command()
def score(
    file: File,
    truth: Annotated[str, _option("COLUMN", "The true labels or values.")],
    score: Annotated[
        list[str] | None, _option("COLUMN", "A model's scores, labels or values. Repeat it for each model.")
    ] = None,
    proba: Annotated[
        list[str] | None, _option("NAME=PREFIX", "A model with a column per class, named PREFIX and the label.")
    ] = None,
    reverse: Annotated[
        list[str] | None, _option("COLUMN", "A score on which lower means positive. May be repeated.")
    ] = None,
    positive: Annotated[str | None, _option("LABEL", "The positive class, unless truth is 0/1 or Boolean.")] = None,
    threshold: Annotated[float | None, _option("T", "A score of T or more is positive. Default: 0.5.")] = None,
    fold: Annotated[str | None, _option("COLUMN", "Each row's fold, if these are out-of-fold predictions.")] = None,
    group: Annotated[list[str] | None, _option("COLUMN", "Rows that share it are not independent.")] = None,
    order_by: Annotated[
        str | None, _option("COLUMN", "The rows' time, so that tests allow for errors that persist.")
    ] = None,
    no_order: Annotated[bool, typer.Option("--no-order", help="Take no date column as the rows' time.")] = False,
    weight: Weight = None,
    by: By = None,
    keep: Annotated[list[str] | None, _option("COLUMN", "Carry it into the results, and watch its drift.")] = None,
    metric: Metrics = None,
    champion: Champion = None,
    require: Require = None,
    margin: Margin = None,
    guard: Guard = None,
    guard_by: GuardBy = None,
    every: Every = None,
    reference: Reference = None,
    gaps: Gaps = None,
    drift: Drift = None,
    title: Title = None,
    notes: Notes = None,
    variance: Annotated[
        str | None, _option("FROM", "With --fold: rows (the default), or folds for the corrected t.")
    ] = None,
    weak_slices: Annotated[
        bool, typer.Option("--weak-slices", help="Look in the other columns for where the winner fails.")
    ] = False,
    kind: Annotated[str, _option("KIND", "classification (the default) or regression.")] = "classification",
    missing: Missing = None,
    sheet: Sheet = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    text: Text = None,
    columns: Names = None,
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Count each file on the Dask cluster of this scheduler.")
    ] = None,
    no_predictions: Annotated[
        bool, typer.Option("--no-predictions", help="Of files that stream, save the counts and not the rows.")
    ] = False,
    out: Out = None,
    to: To = None,
    json: Json = False,
) -> None:
    """Compare models from a file of their predictions.

    Example: polareval score scored.csv --truth status --positive bad --score old --score new
    """
    flags = dict(locals())
    start_bundle()
    from polareval._core.options import check_choice
    from polareval._running import dask_client

    if not (score or proba):
        raise InputError("there is no model to score. Pass --score COLUMN or --proba NAME=PREFIX for each.")
    check_choice("kind", kind, ("classification", "regression"))
    data = {"target": truth, "scores": score, "order_by": False if no_order else order_by}
    with nullcontext() if scheduler is None else dask_client(scheduler) as client:
        _run_on_file(flags, data, executor=client, predictions=not no_predictions)


@app.command()
def rank(
    file: Annotated[
        str,
        typer.Argument(
            help="A table of scores or of votes; or logs of lm-evaluation-harness or Inspect, such as their folder."
        ),
    ],
    score: Annotated[
        list[str] | None,
        _option("COLUMN", "A model's score on an item. Of logs, the metric; repeat it for tasks with others."),
    ] = None,
    model: Annotated[str | None, _option("COLUMN", "Whose score it is.")] = None,
    item: Annotated[
        list[str] | None, _option("COLUMN", "The question that was scored. Repeat it if several columns name one.")
    ] = None,
    task: Annotated[str | None, _option("COLUMN", "The task that an item belongs to.")] = None,
    average: Annotated[
        str | None, _option("KIND", "Over tasks: macro (the default), or micro to count items alike.")
    ] = None,
    repeats: Annotated[str | None, _option("RULE", "For several samples of an item: mean, pass@K or pass^K.")] = None,
    trusted: Annotated[
        str | None, _option("COLUMN", "People's scores on some items. --score is then a judge's.")
    ] = None,
    battles: Annotated[bool, typer.Option("--battles", help="The rows are votes on pairs of models.")] = False,
    a: Annotated[str | None, _option("COLUMN", "Of votes, the model shown first. Default: model_a.", "--a")] = None,
    b: Annotated[str | None, _option("COLUMN", "The other model. Default: model_b.", "--b")] = None,
    winner: Annotated[str | None, _option("COLUMN", "The outcome of a vote. Default: winner.")] = None,
    group: Annotated[list[str] | None, _option("COLUMN", "Items or votes that share it are not independent.")] = None,
    weight: Weight = None,
    by: By = None,
    lower_is_better: Annotated[bool, typer.Option("--lower-is-better", help="For an error or a cost.")] = False,
    missing: Missing = None,
    champion: Champion = None,
    require: Require = None,
    margin: Margin = None,
    guard: Guard = None,
    guard_by: GuardBy = None,
    title: Title = None,
    notes: Notes = None,
    sheet: Sheet = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    text: Text = None,
    columns: Names = None,
    out: Out = None,
    to: To = None,
    json: Json = False,
) -> None:
    """Rank models from a benchmark's logs, from a long file of one score per model and item, or from votes.

    Example: polareval rank graded.csv --score correct --model system --item question --group topic
    """
    flags = dict(locals())
    start_bundle()
    from polareval._core.files import as_path
    from polareval.spec import is_log

    if battles:
        _run_on_file(flags, {"kind": "battles", "target": winner, "scores": score})
    elif model is None and is_log(as_path(file)):
        _run_on_file(flags, {"kind": "logs", "scores": score})
    elif len(score or ()) != 1 or not (model and item):
        raise InputError(
            "a table of scores needs one --score, --model and --item, to name those columns. For votes, pass --battles."
        )
    else:
        _run_on_file(flags, {"kind": "items", "target": "".join(score or ())})


@app.command()
def backtest(
    file: File,
    history: Annotated[str | None, _option("FILE", "The series' past values, for MASE.")] = None,
    season: Annotated[
        int | None, _option("N", "With --history: the times in a cycle, such as 12 for months, or 1.")
    ] = None,
    truth: Annotated[str | None, _option("COLUMN", "The true values. Default: y.")] = None,
    model: Annotated[
        list[str] | None, _option("COLUMN", "A model's forecasts. Default: all numbers without another role.")
    ] = None,
    series: Annotated[str | None, _option("COLUMN", "The series' names. Default: unique_id, if it is there.")] = None,
    time: Annotated[str | None, _option("COLUMN", "The time that is forecast. Default: ds.")] = None,
    cutoff: Annotated[str | None, _option("COLUMN", "The last time that a forecast had seen. Default: cutoff.")] = None,
    weight: Weight = None,
    by: By = None,
    metric: Metrics = None,
    champion: Champion = None,
    require: Require = None,
    margin: Margin = None,
    guard: Guard = None,
    guard_by: GuardBy = None,
    every: Every = None,
    reference: Reference = None,
    title: Title = None,
    notes: Notes = None,
    sheet: Sheet = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    text: Text = None,
    columns: Names = None,
    out: Out = None,
    to: To = None,
    json: Json = False,
) -> None:
    """Compare forecasters from a backtest: a row per series, cutoff and time, and a column per model.

    Example: polareval backtest backtest.csv --history sales.csv --season 12
    """
    flags = {**locals(), "model": None}
    start_bundle()
    _run_on_file(flags, {"kind": "forecasts", "target": truth, "scores": model})


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of saved results.")],
    to: Annotated[
        list[Path] | None, _option("FILE", "Write the report there instead: .html, .xlsx or .md. May be repeated.")
    ] = None,
    champion: Champion = None,
    require: Require = None,
    margin: Margin = None,
    guard: Guard = None,
    guard_by: GuardBy = None,
    every: Every = None,
    reference: Reference = None,
    gaps: Gaps = None,
    drift: Drift = None,
    title: Title = None,
    notes: Notes = None,
    json: Json = False,
) -> None:
    """Print saved results and write their report.html again.

    Example: polareval report results/quickstart --to comparison.xlsx
    """
    flags = dict(locals())
    if not to:
        start_bundle()
    from polareval._core.files import as_path
    from polareval.spec import Questions, checked, output_of, report_on

    with output_of(to, json) as output:
        _exit_unless(report_on(as_path(folder), checked(Questions, _keys(flags, Questions), "the flags"), output))


def _as_flags(message: str, command: str) -> str:
    """A message's advice in the command's own flags, where it names Python's arguments."""
    known = typer.main.get_group(app).commands.get(command)
    flags = {flag for option in (known.params if known else ()) for flag in option.opts}
    advice = message.partition(". ")[2]
    named = [(f"--{name.replace('_', '-')}", value) for name, value in re.findall(r"\b(\w+)=(?:'([^']*)')?", advice)]
    usable = dict.fromkeys(f"{flag} {shlex.quote(value) if value else '...'}" for flag, value in named if flag in flags)
    return f"{message} As flags: {', '.join(usable)}" if usable and "--" not in advice else message


def _complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def main() -> None:
    # Imports make many objects and little garbage. Searching them for it, also at exit, takes a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
        try:
            app(prog_name="polareval", windows_expand_args=False)  # the reader expands a glob, as one argument
        except Exception as error:
            from polareval._running import EVERY_MODEL_FAILED, describe

            failed = [note for note in getattr(error, "__notes__", ()) if note.startswith(EVERY_MODEL_FAILED)]
            if not (failed or isinstance(error, PolarevalError | OSError)):
                raise
            message = f"{failed[-1]} {describe(error)}" if failed else _as_flags(str(error), "".join(sys.argv[1:2]))
            _complain(f"error: {message}")
            sys.exit(2 if failed or isinstance(error, InputError | PermissionError) else 1)
