"""Files in, calls to the library out: TOML specs and data files. The command line is the way in."""

from polareval._files import is_log, stem_of
from polareval.spec._output import output_of, report_on, run_into
from polareval.spec._schema import Data, Questions, Spec, checked, read_spec

__all__ = [
    "Data",
    "Questions",
    "Spec",
    "checked",
    "is_log",
    "output_of",
    "read_spec",
    "report_on",
    "run_into",
    "stem_of",
]
