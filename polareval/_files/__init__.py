"""The file reader. A library parses each format into a lazy frame, and one pass checks and types what it gives."""

from polareval._files._classes import class_columns, spelt_as_in
from polareval._files._logs import is_log, logs_at, one_metric
from polareval._files._paths import paths_of, stem_of
from polareval._files._request import Request
from polareval._files._source import Source

__all__ = [
    "Request",
    "Source",
    "class_columns",
    "is_log",
    "logs_at",
    "one_metric",
    "paths_of",
    "spelt_as_in",
    "stem_of",
]
