"""Warnings that point at the user's line, not at ours."""

import inspect
import warnings

from polareval.errors import PolarevalWarning


def warn(message: str, category: type[Warning] = PolarevalWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("polareval."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
