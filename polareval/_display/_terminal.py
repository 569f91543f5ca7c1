"""Text on its way to a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_BREAK = re.compile(r"[\n\u2028\u2029]")


def _spelt(found: re.Match[str]) -> str:
    return repr(found[0])[1:-1]


def printable(text: object) -> str:
    """Control characters in a user's names are spelt out, so that the terminal does not obey them."""
    return _CONTROL.sub(_spelt, str(text))


def on_one_line(text: str) -> str:
    """Printable, and with line breaks spelt out too."""
    return _BREAK.sub(_spelt, printable(text))
