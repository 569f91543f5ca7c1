"""What was predicted for which row, and how the rows were split."""

from polareval._record._counts import FOLDS, WEIGHTS, WHOLE, StreamedSums
from polareval._record._elsewhere import outside_record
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
from polareval._record._order import carrying, with_champion
from polareval._record._rankable import for_folds, may_rank, mixes_classes, unrankable
from polareval._record._readings import record_from
from polareval._record._record import FIT, FITS_SCHEMA, Record
from polareval._record._streamed import Mapper, counted_again, held_record
from polareval._record._unsaved import is_computable, unsaved_function

__all__ = [
    "FIT",
    "FITS_SCHEMA",
    "FOLDS",
    "WEIGHTS",
    "WHOLE",
    "Facts",
    "Mapper",
    "Record",
    "Split",
    "StreamedSums",
    "Variance",
    "carrying",
    "check_slices",
    "counted_again",
    "dropped_notes",
    "for_folds",
    "group_numbers",
    "held_record",
    "is_computable",
    "known_columns",
    "may_rank",
    "mixes_classes",
    "outside_record",
    "own_columns",
    "present_rows",
    "record_from",
    "renamed_columns",
    "slice_names",
    "spelling_notes",
    "unrankable",
    "unsaved_function",
    "with_champion",
]
