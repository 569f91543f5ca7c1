"""The metrics and the scheme that a spec describes."""

import inspect
from collections.abc import Mapping
from typing import Any

from polareval import metrics, split
from polareval._core.options import check_choice, suggestion
from polareval.errors import InputError
from polareval.spec._schema import MetricEntry

SCHEMES = {
    scheme.name: scheme
    for scheme in (split.KFold, split.Holdout, split.Bootstrap, split.LeaveOneOut, split.TimeOrdered, split.Predefined)
}


def construct(kind: type, arguments: Mapping[str, Any], where: str) -> Any:
    parameters = inspect.signature(kind).parameters
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        for key in arguments:
            if key not in parameters:
                raise InputError(f"in {where}, the key {key!r} is not known. {suggestion(key, parameters)}")
    try:
        return kind(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"in {where}: {error}") from None


def metric_of(entry: MetricEntry, key: str = "name") -> metrics.Metric:
    if isinstance(entry, str):
        return metrics.get(entry)
    options = dict(entry)
    if key not in options:
        raise InputError(f'the metric {entry} has no key {key!r}. Add it, as in {{ {key} = "f_score", beta = 2 }}.')
    return metrics.get(options.pop(key), name=options.pop("alias", None), **options)


def scheme_of(table: Mapping[str, Any] | None) -> split.Scheme:
    arguments = dict(table or {})
    name = arguments.pop("scheme", "kfold")
    check_choice("scheme", name, SCHEMES)
    return construct(SCHEMES[name], arguments, "[split]")
