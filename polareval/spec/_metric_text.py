"""A metric with its options in one piece of text, as a flag gives it: `recall_at:specificity=0.9`."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from typing import Any

from polareval.errors import InputError
from polareval.spec._schema import MetricEntry


def _value(text: str) -> Any:
    """A number, a Boolean or quoted text as TOML spells it; anything else is text, such as a column's name."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _table(text: str) -> dict[str, Any]:
    name, _, options = text.partition(":")
    table = {"name": name.strip()}
    for option in options.split(","):
        key, equals, value = option.partition("=")
        if not equals:
            raise InputError(
                f"the metric {text!r} has the option {option!r} without a value. "
                "Write NAME:OPTION=VALUE,OPTION=VALUE, such as recall_at:specificity=0.9."
            )
        table[key.strip()] = _value(value.strip())
    return table


def as_tables(entries: Sequence[MetricEntry]) -> list[MetricEntry]:
    """Text with options as a table. A metric that is listed more than once goes by its whole text."""
    names = Counter(entry.partition(":")[0].strip() for entry in entries if isinstance(entry, str))
    tables: list[MetricEntry] = []
    for entry in entries:
        if isinstance(entry, str) and ":" in entry:
            table = _table(entry)
            tables.append({"alias": entry, **table} if names[table["name"]] > 1 else table)
        else:
            tables.append(entry)
    return tables
