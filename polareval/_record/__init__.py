"""What was predicted for which row, and how the rows were split."""

from polareval._record._counts import WHOLE, Counts, can_count, key_of
from polareval._record._facts import Facts, Split, Variance
from polareval._record._inputs import (
    check_slices,
    dropped_notes,
    group_numbers,
    known_columns,
    own_columns,
    present_rows,
    renamed_columns,
    slice_names,
    spelling_notes,
)
from polareval._record._items import item_problem, item_record
from polareval._record._outside import outside_record
from polareval._record._problem import (
    HALF,
    PREDICTION_COLUMNS,
    SUMMARY,
    Metrics,
    Problem,
    define,
    listed,
    metric_columns,
)
from polareval._record._record import FIT, FITS_SCHEMA, Record
from polareval._record._streamed import Mapper, held_record, streamed_record
from polareval._record._unsaved import is_computable, unsaved_function

__all__ = [
    "FIT",
    "FITS_SCHEMA",
    "HALF",
    "PREDICTION_COLUMNS",
    "SUMMARY",
    "WHOLE",
    "Counts",
    "Facts",
    "Mapper",
    "Metrics",
    "Problem",
    "Record",
    "Split",
    "Variance",
    "can_count",
    "check_slices",
    "define",
    "dropped_notes",
    "group_numbers",
    "held_record",
    "is_computable",
    "item_problem",
    "item_record",
    "key_of",
    "known_columns",
    "listed",
    "metric_columns",
    "outside_record",
    "own_columns",
    "present_rows",
    "renamed_columns",
    "slice_names",
    "spelling_notes",
    "streamed_record",
    "unsaved_function",
]
