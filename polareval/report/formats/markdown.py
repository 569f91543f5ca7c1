"""The verdict and the table as Markdown, for a pull request or a paper."""

import re
from collections.abc import Iterable

from polareval._analysis import DataSets, Findings
from polareval._display import on_one_line
from polareval.report._digest import BEATEN, digest_of
from polareval.report._remarks import Remark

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


def as_markdown(results: Findings | DataSets) -> str:
    digest = digest_of(results)
    columns = digest.columns
    table = [
        _row(["Model", *(_text(column.title) for column in columns), "Verdict"]),
        _row([":--", *("--:" for _ in columns), ":--"]),
    ]
    for row, (model, status) in enumerate(digest.standings.select("model", "status").rows()):
        table.append(
            _row([_text(model), *(column.cells[row] for column in columns), "" if status == BEATEN else status])
        )
    reason, *more = digest.verdict
    blocks = [
        *(f"> {_remark(leak)}" for leak in digest.leaks),
        f"**{_text(digest.headline)}.** {_text(reason)}",
        _text(" ".join(more)),
        "\n".join(table),
        f"Table: {_text(digest.caption)}",
        "\n".join(f"- {_remark(remark)}" for remark in [*digest.remarks, *digest.warnings]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
