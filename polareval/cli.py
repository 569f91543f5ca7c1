"""The command line. Exit codes: 0 done, 2 bad input, 1 anything else.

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


Margin = Annotated[float | None, _option("D", "The least difference in the first metric that matters.")]
File = Annotated[
    str,
    typer.Argument(
        help="CSV, TSV, JSON Lines (each also as .gz), .xlsx, .ods, Parquet or Arrow; a quoted glob reads several."
    ),
]
By = Annotated[list[str] | None, _option("COLUMN", "Slice the report by it. May be repeated.")]
Sheet = Annotated[str | None, _option("NAME", "Of a workbook, if several hold the columns.")]
Separator = Annotated[str | None, _option("C", "Between cells, if not a comma, semicolon, tab or bar.")]
Encoding = Annotated[str, _option("NAME", "Of the file's text. Default: utf-8.")]
Decimal = Annotated[str | None, _option("MARK", "'.' or ',', where the file leaves it in doubt.")]
Text = Annotated[list[str] | None, _option("COLUMN", "Read it as text, exactly as it is written.")]
Names = Annotated[list[str] | None, _option("A,B,...", "The names of all the columns, for a file without a header.")]
To = Annotated[list[Path] | None, _option("FILE", "Also write a report there: .html, .xlsx or .md. May be repeated.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and all else to standard error.")]


def _folder_for(file: str, out: Path | None) -> Path:
    from polareval._core.files import as_path
    from polareval.spec import stem_of

    return as_path(out or Path("results") / (stem_of(Path(file)).strip("*?") or "scores"))


def _reading(columns: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The reader's flags as keys of `[data]`."""
    flags["columns"] = None if columns is None else ",".join(columns).split(",")
    return {key: value for key, value in flags.items() if value is not None}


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

    Exit codes: 0 done, 2 bad input, 1 anything else.
    """


@app.command()
def run(
    spec: Annotated[Path, typer.Argument(help="A TOML file, such as specs/quickstart.toml.")],
    out: Out = None,
    jobs: Annotated[
        int | None, _option("N", "Processes to fit in; -1 for one per core. Default: the spec's, or 1.")
    ] = None,
    scheduler: Annotated[str | None, _option("ADDRESS", "Fit on the Dask cluster of this scheduler.")] = None,
    margin: Margin = None,
    save_model: Annotated[bool, typer.Option("--save-model", help="Also pickle the winner as model.pkl.")] = False,
    to: To = None,
    json: Json = False,
) -> None:
    """Run the experiment that a spec describes. An interrupted run resumes by itself.

    A spec imports and runs the classes that it names. Trust it as you would a script.
    """
    start_bundle()
    from polareval._core.files import as_path
    from polareval._core.options import check_number
    from polareval._running import dask_client
    from polareval.spec import output_of, read_spec, run_into

    spec = as_path(spec)
    described, out = read_spec(spec), as_path(out or Path("results") / spec.stem)
    if margin is not None:
        check_number("margin", margin)
        described = described.model_copy(update={"margin": margin})
    with output_of(to, json) as output, nullcontext() if scheduler is None else dask_client(scheduler) as client:
        run_into(described, spec.parent, out, output, save_model=save_model, jobs=jobs, executor=client)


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
    weight: Annotated[str | None, _option("COLUMN", "Each row's weight.")] = None,
    by: By = None,
    metric: Annotated[
        list[str] | None,
        _option("NAME", "A metric, or NAME:OPTION=VALUE,...; the first picks the winner. May be repeated."),
    ] = None,
    margin: Margin = None,
    variance: Annotated[
        str, _option("FROM", "With --fold: rows (the default), or folds for the corrected t.")
    ] = "rows",
    weak_slices: Annotated[
        bool, typer.Option("--weak-slices", help="Look in the other columns for where the winner fails.")
    ] = False,
    kind: Annotated[str, _option("KIND", "classification (the default) or regression.")] = "classification",
    missing: Annotated[str, _option("WHAT", "raise (the default), or drop the rows that lack a value.")] = "raise",
    sheet: Sheet = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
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
    start_bundle()
    from polareval._running import dask_client
    from polareval.spec import output_of, run_into, spec_of

    if not (score or proba):
        raise InputError("there is no model to score. Pass --score COLUMN or --proba NAME=PREFIX for each.")
    if unnamed := [entry for entry in proba or () if "=" not in entry]:
        raise InputError(f"--proba {unnamed[0]} lacks a name. Write it as NAME=PREFIX, such as --proba model=p_.")
    data = {"path": file, "target": truth, "scores": score, "proba": dict(e.split("=", 1) for e in proba or ())}
    flags = {"positive": positive, "fold": fold, "group": group, "weight": weight, "by": by, "missing": missing}
    flags["reverse"] = reverse
    reading = _reading(sheet=sheet, separator=separator, encoding=encoding, decimal=decimal, text=text, columns=columns)
    given = {key: value for key, value in {**data, **flags, **reading}.items() if value is not None}
    options = {"metrics": metric, "threshold": threshold, "kind": kind, "margin": margin, "variance": variance}
    spec = spec_of({"data": given, "weak_slices": weak_slices, **options}, "the flags")
    with output_of(to, json) as output, nullcontext() if scheduler is None else dask_client(scheduler) as client:
        run_into(spec, Path(), _folder_for(file, out), output, executor=client, predictions=not no_predictions)


@app.command()
def rank(
    file: File,
    score: Annotated[str, _option("COLUMN", "A model's score on an item.")],
    model: Annotated[str, _option("COLUMN", "Whose score it is.")],
    item: Annotated[
        list[str], _option("COLUMN", "The question that was scored. Repeat it if several columns name one.")
    ],
    group: Annotated[list[str] | None, _option("COLUMN", "Items that share it are not independent.")] = None,
    by: By = None,
    lower_is_better: Annotated[bool, typer.Option("--lower-is-better", help="For an error or a cost.")] = False,
    margin: Margin = None,
    sheet: Sheet = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    text: Text = None,
    columns: Names = None,
    out: Out = None,
    to: To = None,
    json: Json = False,
) -> None:
    """Rank models from a long file of one score per model and item.

    Example: polareval rank graded.csv --score correct --model system --item question --group topic
    """
    start_bundle()
    from polareval._core.options import check_number
    from polareval.spec import data_of, output_of, rank_into

    if margin is not None:
        check_number("margin", margin)
    reading = _reading(sheet=sheet, separator=separator, encoding=encoding, decimal=decimal, text=text, columns=columns)
    data = data_of({"path": file, "target": score, "group": group or [], "by": by or [], **reading}, "the flags")
    with output_of(to, json) as output:
        rank_into(
            data, model, item, _folder_for(file, out), output, higher_is_better=not lower_is_better, margin=margin
        )


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of saved results.")],
    to: Annotated[
        list[Path] | None, _option("FILE", "Write the report there instead: .html, .xlsx or .md. May be repeated.")
    ] = None,
    json: Json = False,
) -> None:
    """Print saved results and write their report.html again.

    Example: polareval report results/quickstart --to comparison.xlsx
    """
    if not to:
        start_bundle()
    from polareval._core.files import as_path
    from polareval.spec import output_of, report_on

    with output_of(to, json) as output:
        report_on(as_path(folder), output)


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
