"""Text and numbers on their way to a reader. It loads no Polars, so a command can use it first of all."""

from polareval._display._addresses import without_addresses
from polareval._display._bundle import bundle, start_bundle
from polareval._display._figures import MISSING, alike, decimals_for, p_value, percent, with_intervals, written
from polareval._display._progress import is_watched, progress_bar
from polareval._display._secrets import masked
from polareval._display._terminal import on_one_line, printable

__all__ = [
    "MISSING",
    "alike",
    "bundle",
    "decimals_for",
    "is_watched",
    "masked",
    "on_one_line",
    "p_value",
    "percent",
    "printable",
    "progress_bar",
    "start_bundle",
    "with_intervals",
    "without_addresses",
    "written",
]
