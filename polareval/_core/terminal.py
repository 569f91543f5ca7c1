"""Text on its way to a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """Control characters in a user's names are spelt out, so that the terminal does not obey them."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))
