"""Telling a table's rows from other lines, so that none is lost in a quoted cell or above the header."""

from collections.abc import Collection, Sequence

import polars as pl

from polareval._core.warn import warn
from polareval.errors import InputError

QUOTE_FIX = 'Remove the stray quote, or put the cell in quotes and double the one inside it: """like this".'


def line_at(text: str, offset: int) -> str:
    number = text.count("\n", 0, offset) + 1
    return f"line {number:,}"


def _forms(cells: pl.DataFrame) -> pl.DataFrame:
    """Each filled cell's row and column, and its text with every run of digits as one."""
    form = pl.col("value").str.strip_chars().str.strip_prefix("-").str.replace_all(r"\d+", "9")
    return cells.with_row_index("row").unpivot(index="row").with_columns(form).filter(pl.col("value") != "")


def familiar(lines: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """For each line, how many of its cells are written like one in the same column of `rows`, digits aside."""
    alike = _forms(lines).join(_forms(rows), on=["variable", "value"], how="semi")["row"].value_counts()
    return pl.int_range(len(lines), eager=True).replace_strict(alike["row"], alike["count"], default=0)


def check_closed(text: str, start: int, separator: str) -> None:
    """Refuse a quote that opens a cell and runs past the end of its line, unless another ends that cell."""
    if text.find('"', start) < 0:
        return
    end = rf"\x{{{ord(separator):x}}}\n"
    quoted, bare = rf'"(?:[^"]|"")*"[ \t&&[^{end}]]*', rf'(?:"(?:[^"\n]|"")*")?[^"{end}][^{end}]*'
    rest = pl.Series([text[start:]]).str.replace(rf"^(?:(?:{quoted}|{bare})?[{end}])*", "").item()
    if rest:
        raise InputError(
            f"on {line_at(text, len(text) - len(rest))}, the quote that starts {rest[:40].splitlines()[0]!r} "
            f"is not closed at the end of a cell, so it would swallow the rows below it. {QUOTE_FIX}"
        )


def check_no_rows_in_cells(
    cells: pl.DataFrame, header: Sequence[str], text: str, separator: str, as_written: Collection[str]
) -> None:
    """Two stray quotes in one column make a valid cell of the rows between them. Its lines give it away."""
    broken = pl.all().str.contains("\n", literal=True)
    records = cells.filter(pl.any_horizontal(broken))
    if records.is_empty():
        return
    unquoted = pl.when(broken).then(pl.all()).otherwise(pl.all().str.replace_all(separator, "_", literal=True))
    lines = (
        records.select(line=pl.concat_str(unquoted, separator=separator).str.split("\n"))
        .with_row_index("record")
        .explode("line")
        .filter(pl.col("line").str.strip_chars(f" \t{separator}") != "")
        .select("record", parts=pl.col("line").str.split(separator), lines=pl.len().over("record"))
        .filter(pl.col("parts").list.len() == cells.width)
    )
    most = (pl.len().over("record") > 1) & (pl.len().over("record") * 2 > pl.col("lines"))
    if (lines := lines.filter(most)).is_empty():
        return
    parts = lines.select(pl.col("parts").list.get(i).alias(name) for i, name in enumerate(cells.columns))
    swallowed = lines.filter(familiar(parts, cells) > 0).filter(most)["record"].unique(maintain_order=True)
    found = records[swallowed].unpivot().filter(pl.col("value").str.contains("\n", literal=True))
    for column, cell in found.unique("variable", keep="first", maintain_order=True).rows():
        name, offset = header[int(column)], text.find('"' + cell.rstrip(" \t").replace('"', '""'))
        closing = offset + 1 + len(cell.replace('"', '""'))
        cause = (
            f"a quote on {line_at(text, offset)} pairs with one on {line_at(text, closing)}, "
            "which makes one cell of lines that look like rows."
        )
        if name not in as_written:
            raise InputError(f"{cause} {QUOTE_FIX} If it is one cell, say so: text = [{name!r}] in a spec, or --text.")
        warn(f"in column {name!r}, {cause}")
