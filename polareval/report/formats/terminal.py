"""The table and the verdict as plain text, for a terminal of some width and encoding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from polareval._analysis import DataSets, Findings
from polareval._display import on_one_line
from polareval.report._digest import FAILED, TIED, UNRANKED, WINNER, Column, digest_of

_MARKS = {WINNER: "*", TIED: "=", UNRANKED: "x", FAILED: "x"}
_LEGEND = {"*": "the {}", "=": "too close to call against it", "x": "cannot win"}
_PLAIN = {"\N{EN DASH}": "-", "\N{SUPERSCRIPT TWO}": "2"}
_GAP = "  "
_SHORT, _LONG = 10, 20  # a title wraps to the width of its cells, or to one between these


def _filled(pieces: Iterable[str], width: int, between: str = " ") -> list[str]:
    """As many pieces to a line as fit."""
    lines: list[str] = []
    for piece in pieces:
        if lines and cell_len(longer := lines[-1] + between + piece) <= width:
            lines[-1] = longer
        else:
            lines.append(piece)
    return lines or [""]


def _wrapped(pieces: Iterable[str], width: int) -> list[str]:
    """The same, and a piece that is wider than a line is cut."""
    return _filled((part for piece in pieces for part in _filled(piece, width, "")), width)


def _title(column: Column) -> list[str]:
    words = column.title.split(" ")
    wanted = max(*map(cell_len, words), cell_len(column.title) // 2, _SHORT)
    return _wrapped(words, max(*map(cell_len, column.cells), min(wanted, _LONG)))


def _span(column: Column) -> int:
    """With the gap before it."""
    return len(_GAP) + max(map(cell_len, [*_title(column), *column.cells]))


def _fitted(columns: Sequence[Column], room: int) -> list[Column]:
    """From the right, columns lose their intervals and then their place. The first keeps both."""
    shown = list(columns)
    for place in reversed(range(1, len(shown))):
        if sum(map(_span, shown)) > room:
            shown[place] = shown[place].without_intervals()
    while len(shown) > 1 and sum(map(_span, shown)) > room:
        shown.pop()
    return shown


def _grid(marks: Sequence[str], names: Sequence[list[str]], columns: Sequence[Column]) -> list[str]:
    """`names` has the lines of each model's name."""
    grid = Table(box=None, padding=(0, 0, 0, len(_GAP)), pad_edge=False)
    labels = [f"{mark} " + "\n  ".join(name) for mark, name in zip(marks, names, strict=True)]
    rule = "-" * max(cell_len(part) for name in [["Model"], *names] for part in name)
    grid.add_column(Text(f"  Model\n  {rule}"))
    for column in columns:
        grid.add_column(Text("\n".join([*_title(column), "-" * (_span(column) - len(_GAP))])), justify="right")
    for row, label in enumerate(labels):
        grid.add_row(Text(label), *(Text(column.cells[row]) for column in columns))
    lines = Console(width=100_000, color_system=None, legacy_windows=False).render_lines(grid, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


@dataclass(frozen=True)
class _Screen:
    width: int
    encoding: str

    def spelt(self, text: str) -> str:
        """As it will be shown, so that it can be measured."""
        for letter, plain in _PLAIN.items():
            if not letter.encode(self.encoding, "ignore"):
                text = text.replace(letter, plain)
        return on_one_line(text).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def prose(self, pieces: Sequence[str], indent: str = "") -> list[str]:
        first, *rest = _wrapped(map(self.spelt, pieces), self.width - len(indent))
        return [first, *(indent + line for line in rest)]

    def table(
        self, models: Sequence[str], statuses: Sequence[str], columns: Sequence[Column], caption: str, first: str
    ) -> list[str]:
        columns = [Column(self.spelt(each.title), [self.spelt(cell) for cell in each.cells]) for each in columns]
        marks = [_MARKS.get(status, " ") if len(models) > 1 else " " for status in statuses]
        names = [_wrapped([self.spelt(name)], max(self.width - 2 - _span(columns[0]), 20)) for name in models]
        taken = 2 + max(cell_len(part) for name in [["Model"], *names] for part in name)
        shown = _fitted(columns, self.width - taken)
        below = _filled(
            [f"{mark} {meaning.format(first)}" for mark, meaning in _LEGEND.items() if mark in marks], self.width, "   "
        )
        if shown != columns:
            lacking = ["the other intervals"] if shown != columns[: len(shown)] else []
            lacking += [column.title for column in columns[len(shown) :]]
            below += self.prose(f"Only in the report and --json, for want of room: {', '.join(lacking)}.".split(" "))
        lines = [*self.prose(caption.split(" ")), "", *_grid(marks, names, shown)]
        return [*lines, "", *filter(None, below)] if any(below) else lines


def as_text(results: Findings | DataSets, width: int, encoding: str, *, wraps: bool = False) -> str:
    """The table, any leak, the verdict, and the other findings. Unless it `wraps`, the verdict is one line, for a script to find."""
    digest, screen = digest_of(results), _Screen(width, encoding)
    models, statuses = (digest.standings[name].to_list() for name in ("model", "status"))
    leaks, gates, remarks = (
        [line for remark in some for line in screen.prose([f"{remark.label}:", *remark.pieces], _GAP)]
        for some in (digest.leaks, digest.gates, digest.remarks)
    )
    reason, caption = " ".join(digest.verdict), f"{digest.caption} {digest.meanings[0]}"
    verdict = screen.prose(reason.split(" ")) if wraps else [screen.spelt(reason)]
    parts = [screen.table(models, statuses, digest.columns, caption, digest.first), leaks, verdict, gates, remarks]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)
