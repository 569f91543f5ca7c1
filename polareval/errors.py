"""The errors and the warning that polareval raises."""

import re

_QUERY_PLAN = re.compile(r"\n+(?:This error occurred |Resolved plan until failure).*", re.DOTALL)


class PolarevalError(Exception):
    """The base of every error that polareval raises on purpose."""

    def __init__(self, message: str = "") -> None:
        # Polars rebuilds an error raised inside a query with the plan appended, which buries the message.
        super().__init__(_QUERY_PLAN.sub("", message))


class InputError(PolarevalError, ValueError):
    """An argument, a column or a file cannot be used. The message names the cause and the fix."""


class PolarevalWarning(UserWarning):
    """A result was computed, but needs care. The message says why."""
