"""Missing values. To impute inside a cross-validation, use the step `pe.models.Impute`."""

from polareval._core.docstrings import with_shared_arguments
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

_SHARED = {
    "column": "The column whose nulls and NaNs are filled: a name or an expression.",
    "by": "A column or a list, whose groups are each filled from their own rows. None takes all rows together.",
    "fit_on": (
        "A Boolean column, true on the rows to learn from, such as the training rows. All rows are filled. "
        "None learns from all."
    ),
    "frame": "A Polars or pandas frame, or an Arrow table.",
}
with_shared_arguments((globals()[name] for name in __all__), _SHARED)
