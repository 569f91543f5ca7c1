"""A digest of data and objects that is the same in every process, so that a checkpoint can tell what it is for."""

import functools
import hashlib
import pickle
import sys
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

_PLAIN = str | bytes | int | float | complex | date | timedelta | PurePath | range | None


def _of_frame(frame: pl.DataFrame) -> object:
    # A Categorical's codes depend on what else the process has seen.
    rows = frame.with_columns(cs.categorical().cast(pl.String)).hash_rows() if frame.width else pl.Series([0])
    return [pl.__version__, repr(frame.schema), hashlib.sha256(rows.to_numpy().tobytes()).hexdigest()]


def _of_code(thing: FunctionType | type) -> object:
    """The name, its package's version, and the code, so that an edited class or function counts as another."""
    version = getattr(sys.modules.get(thing.__module__.partition(".")[0]), "__version__", None)
    if isinstance(thing, type):
        methods = [value for kind in thing.__mro__ for value in vars(kind).values() if isinstance(value, FunctionType)]
        return [thing.__qualname__, thing.__module__, str(version), methods if version is None else None]
    if version is not None:
        return [
            thing.__qualname__,
            thing.__module__,
            str(version),
            thing.__closure__ and [c.cell_contents for c in thing.__closure__],
        ]
    used = [thing.__globals__.get(name) for name in thing.__code__.co_names]
    constants = [value for value in used if isinstance(value, str | int | float | tuple | FunctionType)]
    return [thing.__code__, thing.__defaults__, [cell.cell_contents for cell in thing.__closure__ or ()], constants]


def _parts(thing: Any) -> object:
    if isinstance(thing, pl.DataFrame | pl.Series):
        return _of_frame(pl.DataFrame(thing))
    if isinstance(thing, pl.Expr | pl.DataType):
        return str(thing) if isinstance(thing, pl.DataType) or "python" in str(thing) else thing.meta.serialize()
    if isinstance(thing, np.ndarray | np.generic):
        return [str(thing.dtype), thing.shape, thing.tolist() if thing.dtype == object else thing.tobytes()]
    if isinstance(thing, FunctionType | type):
        return _of_code(thing)
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, MethodType | functools.partial):
        return list(thing.__reduce__()[1:])
    if isinstance(thing, ModuleType):
        return thing.__name__
    if hasattr(thing, "get_params"):
        return [type(thing), thing.get_params(deep=False)]
    if getattr(thing, "__dict__", None) is not None:
        return [type(thing), vars(thing)]
    try:
        return pickle.dumps(thing)
    except Exception:
        return repr(thing)


def fingerprint(thing: Any, within: tuple[int, ...] = ()) -> str:
    if isinstance(thing, _PLAIN) or id(thing) in within:
        text = repr(thing) if isinstance(thing, _PLAIN) else "itself"
    elif isinstance(thing, Mapping | list | tuple | set | frozenset):
        items = thing.items() if isinstance(thing, Mapping) else thing
        digests = [fingerprint(item, (*within, id(thing))) for item in items]
        text = str(sorted(digests) if isinstance(thing, set | frozenset) else digests)
    else:
        text = fingerprint(_parts(thing), (*within, id(thing)))
    return hashlib.sha256(text.encode()).hexdigest()[:24]
