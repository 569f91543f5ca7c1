"""Python's text for an object, without its place in memory, which tells a reader nothing and differs from run to run."""

import re

_ADDRESS = r" at 0x[0-9A-Fa-f]{6,}"
_FUNCTION = re.compile(rf"<function (?:\S+\.)?(\S+){_ADDRESS}>")
_OBJECT = re.compile(rf"<(?:[\w.]|<locals>)*?(\w+) object{_ADDRESS}>")


def without_addresses(text: str) -> str:
    """A function or a plain object goes by its name: `<function cost at 0x7f3a5c1e>` is `cost`."""
    return re.sub(_ADDRESS, "", _OBJECT.sub(r"\1", _FUNCTION.sub(r"\1", text)))
