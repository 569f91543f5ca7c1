"""Missing values. To impute inside a cross-validation, use the step `pe.models.Impute`."""

from polareval.impute._expressions import adjacent, category, mean, median, mode, previous, regression
from polareval.impute._frames import drop_columns, drop_rows, fractional, summary

# For the other layers. Only what `__all__` lists is public.
# isort: split
from polareval.impute._expressions import STATISTICS as STATISTICS
from polareval.impute._expressions import known as known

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
