"""A digest of data and objects that is the same in every process, so that a checkpoint can tell what it is for.

A library's name and version stand for its code. A user's code can depend on anything, so its digest is never the whole truth.
"""

import copyreg
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from inspect import isroutine
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

_PLAIN = str | bytes | int | float | complex | date | timedelta | PurePath | range | None
_STANDARD = {"builtins", "abc", "collections", "copyreg", "datetime", "decimal", "enum", "fractions", "functools"}
_STANDARD |= {"math", "numbers", "operator", "_operator", "re", "types", "typing"}
_LIBRARIES = {"polareval", "polars", "numpy", "scipy", "pandas", "pyarrow"}
_LIBRARIES |= {"sklearn", "imblearn", "lightgbm", "xgboost", "catboost"}
_KEPT_BY_CLONE = ("_sklearn_output_config", "_metadata_request")


def without_addresses(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _package(thing: Any) -> str:
    """Where code was written. A decorated function may claim another module than that."""
    module = thing.__globals__.get("__name__") if isinstance(thing, FunctionType) else getattr(thing, "__module__", "")
    return str(module).partition(".")[0]


def _version(thing: Any) -> object:
    return getattr(sys.modules.get(_package(thing)), "__version__", None)


def _methods(kind: type) -> list[FunctionType]:
    members = [
        getattr(member, "fget", None) if isinstance(member, property) else member for member in vars(kind).values()
    ]
    members = [member.__func__ if isinstance(member, staticmethod | classmethod) else member for member in members]
    return [member for member in members if isinstance(member, FunctionType)]


def _is_library(code: Any) -> bool:
    if isinstance(code, type) and _package(code) in _STANDARD:  # as a class that is made at run time may claim
        return all(_package(method) in _STANDARD for method in _methods(code))
    return _package(code) in _LIBRARIES or _package(code) in _STANDARD


def _of_frame(frame: pl.DataFrame) -> object:
    # A Categorical's codes depend on what else the process has seen.
    rows = frame.with_columns(cs.categorical().cast(pl.String)).hash_rows() if frame.width else pl.Series([0])
    return [pl.__version__, repr(frame.schema), hashlib.sha256(rows.to_numpy().tobytes()).hexdigest()]


def _of_array(array: Any) -> object:
    if array.dtype.names:  # the bytes between a record's fields are arbitrary
        return {name: array[name] for name in array.dtype.names}
    return [str(array.dtype), array.shape, array.tolist() if array.dtype.hasobject else array.tobytes()]


def _enclosed(function: FunctionType) -> list[object]:
    try:
        return [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # a variable that has no value yet
        return []


def _of_source(code: FunctionType | type) -> object:
    """What can be read of a user's class or function, so that most edits make it another."""
    if isinstance(code, type):
        return [code.__bases__, _methods(code)]
    used = [code.__globals__.get(name) for name in code.__code__.co_names]
    constants = [value for value in used if isinstance(value, str | int | float | tuple | FunctionType | type)]
    return [code.__code__, code.__defaults__, code.__kwdefaults__, _enclosed(code), constants]


def _is_learned(value: object) -> bool:
    """Arrays, trees and inner estimators, but not the timings that a search also keeps."""
    if isinstance(value, list):
        return all(_is_learned(item) for item in value)
    return isinstance(value, np.ndarray) or hasattr(value, "get_params") or hasattr(value, "node_count")


@dataclass
class Reader:
    """Takes digests. It stays `complete` while all that it has met is data, library code and unfitted estimators."""

    complete: bool = True
    _read: dict[object, int] = field(default_factory=dict)

    def digest(self, thing: Any, within: tuple[int, ...] = ()) -> str:
        # A function or class is judged by where it was written, and any other object by its class.
        self.complete &= _is_library(type(thing)) or isroutine(thing) or isinstance(thing, type)
        inside = (*within, id(thing))
        if isinstance(thing, _PLAIN):
            text = repr(thing)
        elif id(thing) in within:
            text = "itself"
        elif isinstance(thing, Mapping | list | tuple | set | frozenset):
            items = thing.items() if isinstance(thing, Mapping) else thing
            digests = [self.digest(item, inside) for item in items]
            text = type(thing).__name__ + str(sorted(digests) if isinstance(thing, set | frozenset) else digests)
        else:
            text = self.digest(self._parts(thing), inside)
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]

    def _parts(self, thing: Any) -> object:
        if isinstance(thing, pl.DataFrame | pl.Series):
            return _of_frame(pl.DataFrame(thing))
        if isinstance(thing, pl.DataType):
            return str(thing)
        if isinstance(thing, pl.Expr):
            return self._unreadable(str(thing)) if "python" in str(thing) else thing.meta.serialize()
        if isinstance(thing, np.ndarray | np.generic):
            return _of_array(thing)
        if isinstance(thing, FunctionType | type):
            return self._of_code(thing)
        if isinstance(thing, CodeType):
            return [thing.co_code, thing.co_consts, thing.co_names]
        if isinstance(thing, MethodType):
            return [thing.__self__, thing.__func__]
        if isinstance(thing, ModuleType | pl.LazyFrame):
            return self._unreadable(getattr(thing, "__name__", "query"))
        if hasattr(thing, "get_params"):
            return self._of_estimator(thing)
        return self._of_object(thing)

    def _unreadable(self, parts: object) -> object:
        self.complete = False
        return parts

    def _of_code(self, code: FunctionType | type) -> object:
        name = [code.__qualname__, code.__module__, str(_version(code))]
        self.complete &= _is_library(code)
        if _is_library(code) or _version(code) is not None:
            return [name, _enclosed(code) if isinstance(code, FunctionType) else None]
        if code in self._read:
            return self._read[code]
        self._read[code] = len(self._read)
        return [name, _of_source(code)]

    def _of_estimator(self, estimator: Any) -> object:
        state = getattr(estimator, "__dict__", {})
        fitted = {name: value for name, value in state.items() if name.endswith("_") and not name.startswith("_")}
        if fitted or state.get("_Booster") is not None:
            self.complete = False
        learned = {name: value for name, value in fitted.items() if _is_learned(value)}
        return [type(estimator), estimator.get_params(deep=False), [state.get(n) for n in _KEPT_BY_CLONE], learned]

    def _of_object(self, thing: Any) -> object:
        kind, state = type(thing), getattr(thing, "__dict__", None)
        if state and _package(kind) not in {*_LIBRARIES, *sys.stdlib_module_names}:
            return [kind, {name: value for name, value in state.items() if name != "_random_state"}]
        try:
            recipe = copyreg.dispatch_table[kind](thing) if kind in copyreg.dispatch_table else thing.__reduce_ex__(4)
        except Exception:
            return self._unreadable([kind, state or without_addresses(repr(thing))])
        if isinstance(recipe, str):  # a compiled or cached function, known by its name
            self.complete &= isinstance(thing, np.ufunc) or _is_library(thing)
            return [recipe, _package(thing), str(_version(thing)), getattr(thing, "__wrapped__", None)]
        parts = [list(part) if isinstance(part, Iterator) else part for part in recipe]
        if _package(kind) == "scipy" and len(parts) > 2 and isinstance(parts[2], dict):
            # A distribution holds NumPy's global generator, but a search draws from it with its own.
            parts[2] = {name: value for name, value in parts[2].items() if name != "_random_state"}
        return [kind, parts]


def fingerprint(thing: Any) -> str:
    return Reader().digest(thing)
