"""The verdict and the table as Markdown, for a pull request or a paper."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from polareval._analysis import DataSets, Findings
from polareval._display import on_one_line, with_intervals
from polareval.report._alerts import named_periods
from polareval.report._digest import BEATEN, TIED, WINNER, Digest, DigestAcross, digest_of
from polareval.report._extras import Extras, readable
from polareval.report._remarks import Remark
from polareval.report._tables import Table

# An underscore between letters is no markup, and names have many. The dot of "www." would start a link.
_AFTER_BACKSLASH = r"[\\`*\[\]{}|#]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\."
# Not every dialect lets a backslash escape these. A colon within a word would start a link or an emoji.
_AS_ENTITY = r"[&<>~^$@]|:(?=\S)"
_NAMED = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_SPECIAL = re.compile(f"({_AFTER_BACKSLASH})|{_AS_ENTITY}", re.IGNORECASE)


def _escape(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found[1] else _NAMED.get(found[0], f"&#{ord(found[0])};")


def _text(text: str) -> str:
    """Text that stays text, anywhere but at the start of a line."""
    return _SPECIAL.sub(_escape, on_one_line(text))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _remark(remark: Remark) -> str:
    return f"**{remark.label}:** {_text(remark.prose)}"


def _paragraphs(text: str) -> list[str]:
    """A user's text. At the start of a line, a dash or a number would begin a list."""
    return [re.sub(r"^\s*(\d*)([-+=.)])", r"\1\\\2", _text(own).strip()) for own in re.split(r"\n\s*\n", text)]


def _table(frame: pl.DataFrame) -> str:
    table = Table.of(frame)
    rule = ("--:" if dtype.is_numeric() else ":--" for dtype in frame.dtypes)
    return "\n".join(
        map(_row, [map(_text, frame.columns), rule, *((_text(cell.text) for cell in row) for row in table.cells)])
    )


def _periods(digest: Digest | DigestAcross) -> str:
    if not isinstance(digest, Digest) or digest.results.periods is None:
        return ""
    table = named_periods(digest.results)
    cells = with_intervals(table.select("estimate", "lower", "upper").rows(), digest.results.decimals(digest.metric))
    finding = pl.when("alert").then(pl.lit("alert")).otherwise(pl.col("note").fill_null(""))
    return _table(
        table.select(Period="name", Rows="rows", **{f"{digest.metric.title} ": pl.Series(cells)}, Finding=finding)
    )


def _extras(extras: Extras) -> Iterator[str]:
    for heading, parts in extras.items():
        yield f"## {_text(heading)}"
        for part in parts:
            if isinstance(part, pl.DataFrame):
                yield _table(readable(heading, part))
            else:
                yield from _paragraphs(part if isinstance(part, str) else "The HTML report has a chart here.")


def as_markdown(results: Findings | DataSets, extras: Extras | None = None) -> str:
    digest = digest_of(results)
    columns, words = digest.columns, {BEATEN: "", WINNER: digest.first, TIED: "too close to call"}
    table = [
        _row(["Model", *(_text(column.title) for column in columns), "Verdict"]),
        _row([":--", *("--:" for _ in columns), ":--"]),
    ]
    for row, (model, status) in enumerate(digest.standings.select("model", "status").rows()):
        table.append(
            _row(
                [
                    _text(model),
                    *(column.cells[row] for column in columns),
                    words.get(status, status) * (len(digest.standings) > 1),
                ]
            )
        )
    headline, *more = digest.verdict
    blocks = [
        f"# {_text(digest.title)}" if digest.title else "",
        *(f"> {_remark(remark)}" for remark in [*digest.leaks, *digest.gates]),
        f"**{_text(headline)}** {_text(' '.join(more))}",
        *_paragraphs(digest.notes or ""),
        "\n".join(table),
        f"Table: {_text(' '.join([digest.caption, *digest.meanings]))}",
        _periods(digest),
        "\n".join(f"- {_remark(remark)}" for remark in [*digest.remarks, *digest.warnings]),
        *_extras(extras or {}),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
