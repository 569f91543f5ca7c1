"""What was predicted for which row, and how the rows were split."""

from polareval._record._counts import FOLDS, WEIGHTS, WHOLE, Counts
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
from polareval._record._outside import read_outside
from polareval._record._problem import (
    HALF,
    PREDICTION_COLUMNS,
    SUMMARY,
    Metrics,
    Problem,
    define,
    for_folds,
    listed,
    may_rank,
    metric_columns,
    mixes_classes,
    unrankable,
)
from polareval._record._record import FIT, FITS_SCHEMA, Record
from polareval._record._streamed import Mapper, counted_again, held_record, streamed_record
from polareval._record._unsaved import is_computable, unsaved_function

__all__ = [
    "FIT",
    "FITS_SCHEMA",
    "FOLDS",
    "HALF",
    "PREDICTION_COLUMNS",
    "SUMMARY",
    "WEIGHTS",
    "WHOLE",
    "Counts",
    "Facts",
    "Mapper",
    "Metrics",
    "Problem",
    "Record",
    "Split",
    "Variance",
    "check_slices",
    "counted_again",
    "define",
    "dropped_notes",
    "for_folds",
    "group_numbers",
    "held_record",
    "is_computable",
    "item_problem",
    "item_record",
    "known_columns",
    "listed",
    "may_rank",
    "metric_columns",
    "mixes_classes",
    "own_columns",
    "present_rows",
    "read_outside",
    "renamed_columns",
    "slice_names",
    "spelling_notes",
    "streamed_record",
    "unrankable",
    "unsaved_function",
]
