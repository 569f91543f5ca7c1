"""How much a job may hold, and saying so before it starts."""

import sys

from polareval._core.warn import warn
from polareval.errors import InputError


def _available() -> int:
    import psutil

    free = psutil.virtual_memory().available
    if sys.platform == "win32":
        return free
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS))
    return min([free, *(limit for limit in limits if limit != resource.RLIM_INFINITY)])


def check_fits(size: int, reason: str, fix: str) -> None:
    if size > (free := _available()):
        raise InputError(
            f"{reason}, so it would take about {size / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. {fix}"
        )


def hold_in_memory(size: int, reason: str, fix: str) -> None:
    """Warn that a large job does not stream, or refuse it if about `size` bytes will not fit."""
    check_fits(size, reason, fix)
    warn(f"{reason}, so every row is held in memory, about {size / 1e9:.1f} GB. {fix}")
