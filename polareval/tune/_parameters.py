"""A copy of a learner with other parameters, however deeply they are wrapped."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any

from polareval._adapters import Walk, library_of, unfitted_copy
from polareval._core.options import suggestion
from polareval.errors import InputError
from polareval.models import Sklearn


def _parameters(thing: Any) -> dict[str, Any]:
    if isinstance(thing, list | tuple):
        # A step goes by its place or by the name of its class.
        by_class = {type(step).__name__.lower(): step for step in reversed(thing)}
        return {**{str(i): step for i, step in enumerate(thing)}, **by_class}
    if hasattr(thing, "get_params"):
        library = library_of(thing)  # a booster also takes options that its class does not list
        return {**dict.fromkeys(library.main_names(thing) if library else ()), **thing.get_params()}
    return {name: getattr(thing, name) for name in inspect.signature(type(thing)).parameters if hasattr(thing, name)}


def _replaced(thing: Any, name: str, value: Any) -> Any:
    if isinstance(thing, list | tuple):
        place = int(name) if name.isdecimal() else [type(step).__name__.lower() for step in thing].index(name)
        return [*thing[:place], value, *thing[place + 1 :]]
    if hasattr(thing, "set_params"):
        if library := library_of(thing):
            library.refuse_alias(thing, name)
        clone = unfitted_copy(thing)
        clone.set_params(**{name: value})
        return clone
    if dataclasses.is_dataclass(thing):
        return dataclasses.replace(thing, **{name: value})  # type: ignore[type-var]
    parameters = _parameters(thing)
    hidden = [key for key in inspect.signature(type(thing)).parameters if key not in parameters]
    if hidden and repr(vars(type(thing)(**parameters))) != repr(vars(thing)):
        raise InputError(
            f"{type(thing).__name__} does not keep its argument {hidden[0]!r} under that name, so a candidate would "
            f"lose it. Store it as self.{hidden[0]}."
        )
    return type(thing)(**{**copy.deepcopy(parameters), name: value})


def _inner(thing: Any, name: str) -> str | None:
    """The parameter that holds the learner which `thing` wraps, where `name` is to be looked for next."""
    if hasattr(thing, "get_params"):
        known = name in _parameters(thing)
        return None if known else thing.steps[-1][0] if hasattr(thing, "steps") else None
    if isinstance(thing, Sklearn):
        return "estimator"
    return "learner" if "learner" in _parameters(thing) else None


def _set(thing: Any, path: list[str], value: Any, whole: str) -> Any:
    name, parameters = path[0], _parameters(thing)
    bare = "." not in whole
    if (bare or name not in parameters) and (inner := _inner(thing, name)):
        return _replaced(thing, inner, _set(parameters[inner], path, value, whole))
    if name not in parameters:
        owner = "the steps" if isinstance(thing, list | tuple) else type(thing).__name__
        within = "" if bare else f" (in {whole!r})"
        raise InputError(f"{owner} has no parameter {name!r}{within}. {suggestion(name, parameters, 60)}")
    return _replaced(thing, name, _set(parameters[name], path[1:], value, whole) if path[1:] else value)


def with_params(learner: Any, params: Mapping[str, Any]) -> Any:
    """A bare name goes to the innermost learner. A dotted path, such as `steps.0.k`, starts at `learner`."""

    def turn(name: str) -> tuple[bool, int]:
        # A step that is swapped in comes before the values meant for it, or it would take their place.
        return not Walk.of(params[name]).parts, name.count(".") + name.count("__")

    for name in sorted(params, key=turn):
        learner = _set(learner, name.split("."), params[name], name)
    return learner
