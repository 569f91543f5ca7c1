"""The commands. Each starts on the report's script before it imports what it needs, so that the two run side by side."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from polareval._core.version import __version__
from polareval._display import start_bundle
from polareval.cli._flags import (
    By,
    Champion,
    Decimal,
    Drift,
    Encoding,
    Every,
    File,
    Gaps,
    Guard,
    GuardBy,
    Json,
    Margin,
    Metrics,
    Missing,
    Names,
    Notes,
    Out,
    Reference,
    Require,
    Separator,
    Sheet,
    Text,
    Title,
    To,
    Weight,
    option,
)
from polareval.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
        int | None, option("N", "Processes to fit in; -1 for one per core. Default: the spec's, or 1.")
    ] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Fit on the Dask cluster of this scheduler.")] = None,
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
    truth: Annotated[str, option("COLUMN", "The true labels or values.")],
    score: Annotated[
        list[str] | None, option("COLUMN", "A model's scores, labels or values. Repeat it for each model.")
    ] = None,
    proba: Annotated[
        list[str] | None, option("NAME=PREFIX", "A model with a column per class, named PREFIX and the label.")
    ] = None,
    reverse: Annotated[
        list[str] | None, option("COLUMN", "A score on which lower means positive. May be repeated.")
    ] = None,
    positive: Annotated[str | None, option("LABEL", "The positive class, unless truth is 0/1 or Boolean.")] = None,
    threshold: Annotated[float | None, option("T", "A score of T or more is positive. Default: 0.5.")] = None,
    fold: Annotated[str | None, option("COLUMN", "Each row's fold, if these are out-of-fold predictions.")] = None,
    group: Annotated[list[str] | None, option("COLUMN", "Rows that share it are not independent.")] = None,
    order_by: Annotated[
        str | None, option("COLUMN", "The rows' time, so that tests allow for errors that persist.")
    ] = None,
    no_order: Annotated[bool, typer.Option("--no-order", help="Take no date column as the rows' time.")] = False,
    weight: Weight = None,
    by: By = None,
    keep: Annotated[list[str] | None, option("COLUMN", "Carry it into the results, and watch its drift.")] = None,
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
        str | None, option("FROM", "With --fold: rows (the default), or folds for the corrected t.")
    ] = None,
    weak_slices: Annotated[
        bool, typer.Option("--weak-slices", help="Look in the other columns for where the winner fails.")
    ] = False,
    kind: Annotated[str, option("KIND", "classification (the default) or regression.")] = "classification",
    missing: Missing = None,
    sheet: Sheet = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    text: Text = None,
    columns: Names = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Count each file on the Dask cluster of this scheduler.")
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
        option("COLUMN", "A model's score on an item. Of logs, the metric; repeat it for tasks with others."),
    ] = None,
    model: Annotated[str | None, option("COLUMN", "Whose score it is.")] = None,
    item: Annotated[
        list[str] | None, option("COLUMN", "The question that was scored. Repeat it if several columns name one.")
    ] = None,
    task: Annotated[str | None, option("COLUMN", "The task that an item belongs to.")] = None,
    average: Annotated[
        str | None, option("KIND", "Over tasks: macro (the default), or micro to count items alike.")
    ] = None,
    repeats: Annotated[str | None, option("RULE", "For several samples of an item: mean, pass@K or pass^K.")] = None,
    trusted: Annotated[
        str | None, option("COLUMN", "People's scores on some items. --score is then a judge's.")
    ] = None,
    battles: Annotated[bool, typer.Option("--battles", help="The rows are votes on pairs of models.")] = False,
    a: Annotated[str | None, option("COLUMN", "Of votes, the model shown first. Default: model_a.", "--a")] = None,
    b: Annotated[str | None, option("COLUMN", "The other model. Default: model_b.", "--b")] = None,
    winner: Annotated[str | None, option("COLUMN", "The outcome of a vote. Default: winner.")] = None,
    group: Annotated[list[str] | None, option("COLUMN", "Items or votes that share it are not independent.")] = None,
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
    history: Annotated[str | None, option("FILE", "The series' past values, for MASE.")] = None,
    season: Annotated[
        int | None, option("N", "With --history: the times in a cycle, such as 12 for months, or 1.")
    ] = None,
    truth: Annotated[str | None, option("COLUMN", "The true values. Default: y.")] = None,
    model: Annotated[
        list[str] | None, option("COLUMN", "A model's forecasts. Default: all numbers without another role.")
    ] = None,
    series: Annotated[str | None, option("COLUMN", "The series' names. Default: unique_id, if it is there.")] = None,
    time: Annotated[str | None, option("COLUMN", "The time that is forecast. Default: ds.")] = None,
    cutoff: Annotated[str | None, option("COLUMN", "The last time that a forecast had seen. Default: cutoff.")] = None,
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
        list[Path] | None, option("FILE", "Write the report there instead: .html, .xlsx or .md. May be repeated.")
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
