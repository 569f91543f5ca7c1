"""The command line. Exit codes: 0 done, 2 bad input, 1 anything else."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from polareval.errors import PolarevalError
from polareval.experiment._data_sets import DataSets, folder_names
from polareval.experiment._run import EVERY_MODEL_FAILED, describe
from polareval.spec._running import run_data
from polareval.spec._schema import read_spec

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _polareval() -> None:
    """Decide which model is best, and how sure you can be."""


@app.command()
def run(spec: Path, out: Annotated[Path | None, typer.Option()] = None) -> None:
    """Run the experiment that a TOML spec describes."""
    described, out = read_spec(spec), out or Path("results") / spec.stem
    names = [str(data.name) for data in described.data]
    everything = {}
    for name, place, data in zip(names, folder_names(names), described.data, strict=True):
        folder = out if len(names) == 1 else out / place
        results = everything[name] = run_data(described, data, spec.parent)
        results.save(folder)
        with pl.Config(tbl_rows=-1, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, float_precision=4):
            print(results.summary())
        print(results.select())
        print(f"Report: {results.report(folder / 'report.html')}")
    if len(names) > 1:
        ranking = DataSets(everything)
        ranking.save(out)
        print(ranking.reason)


def main() -> None:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        try:
            app(prog_name="polareval")
        except Exception as error:
            failed = [note for note in getattr(error, "__notes__", ()) if note.startswith(EVERY_MODEL_FAILED)]
            if not (failed or isinstance(error, PolarevalError)):
                raise
            print(f"error: {' '.join([*failed, describe(error)]) if failed else error}", file=sys.stderr)
            sys.exit(2)
