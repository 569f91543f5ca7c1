"""Missing values. To impute inside a cross-validation, use the step `pe.models.Impute`."""

from polareval.impute._expressions import adjacent, category, mean, median, mode, previous, regression
from polareval.impute._frames import drop_columns, drop_rows, fractional, summary

__all__ = [
    "adjacent",
    "category",
    "drop_columns",
    "drop_rows",
    "fractional",
    "mean",
    "median",
    "mode",
    "previous",
    "regression",
    "summary",
]
