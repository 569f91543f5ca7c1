"""Names as labels that fit a phone's screen and still tell their owners apart. Tooltips and the data keep them whole."""

import json
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

# In pixels. A chart may be fitted to its container, so labels are laid out for the narrowest one.
NARROWEST = 320
BESIDE = 132  # a line of a label beside the plot
WHOLE = 236  # a label in all: one line of a legend, or two beside the plot
LINE = 11
_WORD = re.compile(r"(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12}(?![a-z])|\d[\d.]{0,11}|.)[\s_,/=-]?", re.DOTALL)

Lines = Mapping[str, Sequence[str]]


def _letter(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw%@…":
        return 10
    return 7 if letter.isupper() else 3.5 if letter in " .,:;'()ijlft" else 6.2


def width_of(label: str) -> float:
    """About the pixels that a label takes, in a wide font."""
    return sum(map(_letter, label))


def widest(lines: Lines) -> float:
    return max((width_of(line) for label in lines.values() for line in label), default=0)


def _spelled(words: Sequence[str], kept: Collection[int]) -> str:
    return "".join(word if i in kept else "…" for i, word in enumerate(words) if i in kept or i == 0 or i - 1 in kept)


def _cut(words: Sequence[str], telling: Sequence[int], room: float) -> str:
    """The telling words, then as much as fits of the start and the end."""
    kept: set[int] = set()
    # The word before a telling one is often its key, as in "depth 3".
    runs: list[Iterable[int]] = [*([i] for i in telling), [0], *([i - 1] for i in telling if i), [len(words) - 1]]
    for run in (*runs, range(len(words)), reversed(range(len(words)))):
        for i in run:
            if width_of(_spelled(words, kept | {i})) > room:
                break
            kept.add(i)
    return _spelled(words, kept)


def shortened(names: Iterable[str], room: float = WHOLE) -> dict[str, str]:
    """A different label for each name. One that is too wide loses words that it shares with the others."""
    split = {name: tuple(_WORD.findall(name)) for name in sorted(set(names))}
    sharing = Counter(words[:i] for words in split.values() for i in range(len(words) + 1))
    labels = {name: name for name in split if width_of(name) <= room}
    taken = Counter(labels.values())
    for name, words in split.items():
        if name not in labels:
            forks = [i for i in reversed(range(len(words))) if sharing[words[: i + 1]] < sharing[words[:i]]]
            # A short word, such as "the", tells little without the next.
            after = [i + 1 for i in forks if i + 1 < len(words) and re.fullmatch(r"[a-z]{1,3} ", words[i])]
            label = _cut(words, [*forks, *after], room)
            taken[label] += 1
            labels[name] = label if taken[label] == 1 else f"{label} #{taken[label]}"
    return labels


def wrapped(label: str, room: float) -> list[str]:
    """Lines that end between words."""
    if width_of(label) <= room:
        return [label]
    lines = [""]
    for word in _WORD.findall(label):
        if lines[-1] and width_of(lines[-1] + word.rstrip()) > room:
            lines.append("")
        lines[-1] += word
    return lines


def in_lines(names: Iterable[str], room: float = BESIDE) -> Lines:
    return {name: wrapped(label, room) for name, label in shortened(names).items()}


def titled(title: str, room: float) -> str | list[str]:
    """An axis title, in lines if it would reach past the plot. Titles are bold, and a size larger than labels."""
    room /= 1.2
    if width_of(title) <= room:
        return title
    return textwrap.wrap(title, max(8, int(len(title) * room / width_of(title))))


def literal(value: object) -> str:
    """The value in Vega's expression language."""
    return json.dumps(value).replace("<", "\\u003c")


def lookup(values: Mapping[str, object], otherwise: str) -> str:
    """An expression for what belongs to a label's name."""
    return f"{literal(list(values.values()))}[indexof({literal(list(values))}, datum.value)] || ({otherwise})"


def relabelled(lines: Lines) -> dict[str, Any]:
    """The option that makes an axis, a legend or a header show those lines."""
    changed = {name: label[0] if len(label) == 1 else label for name, label in lines.items() if list(label) != [name]}
    return {"labelExpr": lookup(changed, "datum.label")} if changed else {}
