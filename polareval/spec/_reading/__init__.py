"""The file reader: a `[data]` table in, a typed frame out."""

from polareval.spec._reading._classes import class_columns, spelt_as_in
from polareval.spec._reading._files import paths_of, read_data
from polareval.spec._reading._formats import stem_of
from polareval.spec._reading._scanning import scan_data

__all__ = ["class_columns", "paths_of", "read_data", "scan_data", "spelt_as_in", "stem_of"]
