"""Text and numbers on their way to a reader. It loads no Polars, so a command can use it first of all."""

from polareval._display._addresses import without_addresses
from polareval._display._bundle import bundle, start_bundle
from polareval._display._figures import (
    MISSING,
    Figures,
    alike,
    decimals_for,
    decimals_of,
    p_value,
    percent,
    period_names,
    roughly,
    with_intervals,
    written,
)
from polareval._display._progress import is_watched, progress_bar
from polareval._display._secrets import masked
from polareval._display._terminal import on_one_line, printable

__all__ = [
    "MISSING",
    "Figures",
    "alike",
    "bundle",
    "decimals_for",
    "decimals_of",
    "is_watched",
    "masked",
    "on_one_line",
    "p_value",
    "percent",
    "period_names",
    "printable",
    "progress_bar",
    "roughly",
    "start_bundle",
    "with_intervals",
    "without_addresses",
    "written",
]
