"""The flags that several commands share, with their help."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Out = Annotated[
    Path | None, option("DIR", "Folder for the results and report.html. Default: results/ and the file's name.")
]
Margin = Annotated[float | None, option("D", "The least difference in the first metric that matters, also to a gate.")]
File = Annotated[
    str,
    typer.Argument(
        help="CSV, TSV, JSON Lines (each also as .gz), .xlsx, .ods, Parquet or Arrow; a quoted glob reads several."
    ),
]
By = Annotated[list[str] | None, option("COLUMN", "Slice the report by it. May be repeated.")]
Sheet = Annotated[str | None, option("NAME", "Of a workbook, if several hold the columns.")]
Separator = Annotated[str | None, option("C", "Between cells, if not a comma, semicolon, tab or bar.")]
Encoding = Annotated[str | None, option("NAME", "Of the file's text. Default: utf-8.")]
Decimal = Annotated[str | None, option("MARK", "'.' or ',', where the file leaves it in doubt.")]
Text = Annotated[list[str] | None, option("COLUMN", "Read it as text, exactly as it is written.")]
Names = Annotated[list[str] | None, option("A,B,...", "The names of all the columns, for a file without a header.")]
To = Annotated[list[Path] | None, option("FILE", "Also write a report there: .html, .xlsx or .md. May be repeated.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and all else to standard error.")]
Champion = Annotated[str | None, option("MODEL", "The model in use. It stays unless another is shown to be better.")]
Require = Annotated[
    str | None,
    option("RULE", "Exit with 3 unless the best challenger is better or not-worse, or the periods are stable."),
]
Guard = Annotated[
    list[str] | None, option("METRIC=D", "The gate also fails unless this metric is shown to fall by less than D.")
]
GuardBy = Annotated[list[str] | None, option("COLUMN", "The gate must also hold in each of its slices.")]
Every = Annotated[str | None, option("LENGTH", "Watch the model in periods of that length, such as 1w or 1mo.")]
Reference = Annotated[
    str | None, option("DATE", "The periods before it are the reference. Default: the first quarter.")
]
Gaps = Annotated[list[str] | None, option("COLUMN=VALUE", "Compare the winner's other slices with that one.")]
Drift = Annotated[list[str] | None, option("COLUMN=VALUE", "Measure the drift of the other slices from that one.")]
Title = Annotated[str | None, option("TEXT", "The report's title.")]
Notes = Annotated[str | None, option("TEXT", "Text of your own, for the report.")]
Metrics = Annotated[
    list[str] | None,
    option("NAME", "A metric, or NAME:OPTION=VALUE,...; the first picks the winner. May be repeated."),
]
Weight = Annotated[str | None, option("COLUMN", "Each row's weight.")]
Missing = Annotated[str | None, option("WHAT", "raise (the default), or drop the rows that lack a value.")]
