"""scikit-learn's settings belong to one thread, so a job carries them to wherever its fits run."""

import functools
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

_COSMETIC = ("display", "print_changed_only")


@functools.cache
def _defaults() -> dict[str, Any]:
    with ThreadPoolExecutor(1) as untouched:
        return untouched.submit(sys.modules["sklearn"].get_config).result()


def changed_settings() -> dict[str, Any]:
    """What the calling thread has set. Nothing, if scikit-learn was never imported."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return {}
    settings = sklearn.get_config()
    return {name: value for name, value in settings.items() if name not in _COSMETIC and value != _defaults()[name]}


def applied(settings: Mapping[str, Any]) -> AbstractContextManager[None]:
    if not settings:
        return nullcontext()
    import sklearn

    return sklearn.config_context(**settings)
