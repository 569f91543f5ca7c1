"""What all charts share: their data, axes, labels and looks."""

from polareval._drawing._axes import PLOT, RowAxis, columns_axis, metric_title, numbers_axis, per_metric
from polareval._drawing._data import (
    WIDTH,
    Series,
    base,
    checked,
    having,
    layered,
    once,
    plain_spec,
    text,
    thinned,
    tip,
    unvalidated,
)
from polareval._drawing._labels import BESIDE, relabelled, shortened, titled, width_of, wrapped
from polareval._drawing._looks import FAINT, GREY, INK, MUTED, PALETTE, PAPER, Looks, shades

__all__ = [
    "BESIDE",
    "FAINT",
    "GREY",
    "INK",
    "MUTED",
    "PALETTE",
    "PAPER",
    "PLOT",
    "WIDTH",
    "Looks",
    "RowAxis",
    "Series",
    "base",
    "checked",
    "columns_axis",
    "having",
    "layered",
    "metric_title",
    "numbers_axis",
    "once",
    "per_metric",
    "plain_spec",
    "relabelled",
    "shades",
    "shortened",
    "text",
    "thinned",
    "tip",
    "titled",
    "unvalidated",
    "width_of",
    "wrapped",
]
