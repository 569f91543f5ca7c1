"""Checks of plain arguments, and the wording that their errors share."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real

from polareval.errors import InputError


def quoted(value: object) -> str:
    """A name or label in prose. Unlike `repr`, it adds no backslash to text that can be printed as it is."""
    if isinstance(value, str) and value.isprintable():
        return f'"{value}"' if "'" in value and '"' not in value else f"'{value}'"
    return repr(value)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Values as prose: ``'a', 'b' and 'c'``."""
    shown = [quoted(value) for value in values]
    if len(shown) > most:
        return f"{', '.join(shown[:most])} and {len(shown) - most:,} more"
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]])) or "none"


def spoken(name: str) -> str:
    """A model's name in a sentence for a reader."""
    return name if name.isprintable() and name.strip() == name and name else quoted(name)


def brief_listing(models: Collection[str], many: str = "models") -> str:
    """Their names for a reader, or their number if the names would drown the sentence."""
    if len(models) > 1 and (len(models) > 3 or sum(map(len, models)) > 90):
        return f"{len(models):,} {many}"
    names = list(map(spoken, models))
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def suggestion(name: object, known: Collection[str], most: int = 30, *, likeness: float = 0.6) -> str:
    """The nearest known name, if one is near, and then the known names."""
    folded = {option.strip().casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name).strip().casefold(), folded, n=1, cutoff=likeness)
    guess = f"Did you mean {folded[nearest[0]]!r}? " if nearest else ""
    return f"{guess}Choose from {listing(known, most)}."


def check_choice(argument: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{argument}={value!r} is not known. {suggestion(value, choices)}")


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def check_whole(argument: str, value: int, least: int | None = None) -> None:
    if not is_whole(value) or (least is not None and value < least):
        bound = "" if least is None else f" of at least {least}"
        raise InputError(f"{argument}={value!r} cannot be used. Pass a whole number{bound}.")


def check_number(argument: str, value: float, least: float = 0, most: float = math.inf) -> None:
    if not is_number(value) or math.isinf(value) or not least <= value <= most:
        bounds = f"of at least {least}" if math.isinf(most) else f"from {least} to {most}"
        raise InputError(f"{argument}={value!r} cannot be used. Pass a finite number {bounds}.")


def check_share(argument: str, value: float) -> None:
    if not is_number(value) or not 0 < value < 1:
        raise InputError(f"{argument}={value!r} cannot be used. Pass a share strictly between 0 and 1.")
