"""Arguments that many functions share are documented once, and added to each docstring that leaves them out."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Mapping

_ARGUMENTS = re.compile(r"^Arguments:\n((?: .*\n?)*)\n?|(?=^(?:Returns|Examples):)", re.MULTILINE)
_ENTRY = re.compile(r"^    \*{0,2}(\w+): .*\n(?:        .*\n)*", re.MULTILINE)


def with_shared_arguments(functions: Iterable[object], shared: Mapping[str, str]) -> None:
    """Complete the docstrings of these functions and classes, in the order of their signatures."""
    for function in functions:
        text = inspect.cleandoc(function.__doc__ or "")
        if not callable(function) or not (section := _ARGUMENTS.search(text)):
            continue
        own = {entry[1]: entry[0] for entry in _ENTRY.finditer(section[1] or "")}
        names = [name for name in inspect.signature(function).parameters if name in own or name in shared]
        if set(names) - set(own):
            entries = (own.get(name) or textwrap.indent(f"{name}: {shared[name]}\n", "    ") for name in names)
            function.__doc__ = f"{text[: section.start()]}Arguments:\n{''.join(entries)}\n{text[section.end() :]}"
