"""The errors and the warning that polareval raises."""

import re

_QUERY_PLAN = re.compile(r"\n+(?:This error occurred |Resolved plan until failure).*", re.DOTALL)


class PolarevalError(Exception):
    """The base of every error that polareval raises on purpose.

    Arguments:
        message: What is wrong, and what to do about it.

    Examples:
        >>> import polareval as pe
        >>> try:
        ...     pe.split.KFold(1)
        ... except pe.PolarevalError as error:
        ...     print(type(error).__name__)
        InputError
    """

    def __init__(self, message: str = "") -> None:
        # Polars rebuilds an error raised inside a query with the plan appended, which buries the message.
        super().__init__(_QUERY_PLAN.sub("", message))


class InputError(PolarevalError, ValueError):
    """An argument, a column or a file cannot be used. It is also a `ValueError`.

    Arguments:
        message: Names the cause and the fix.

    Examples:
        >>> import polareval as pe
        >>> try:
        ...     pe.tune.span(1, 5, -1)
        ... except pe.InputError as error:
        ...     print(error)
        step=-1 does not lead from 1 to 5. Change its sign or size.
    """


class PolarevalWarning(UserWarning):
    """A result was computed, but needs care. The message says why.

    `Results.warnings` keeps the messages of a run. Python's filters silence the category, or turn it into an error.

    Examples:
        >>> import polareval as pe
        >>> import warnings
        >>> import polars as pl
        >>> rows = pl.DataFrame({"age": [30, 40], "debt": [None, None], "late": [0, 1]})
        >>> with warnings.catch_warnings(record=True, action="always", category=pe.PolarevalWarning) as caught:
        ...     step = pe.models.Impute().fit(rows, "late")
        >>> print(caught[0].message)
        feature 'debt' has no known value in the training rows, so Impute leaves it out.
    """
