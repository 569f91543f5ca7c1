"""Files in, calls to the library out: TOML specs and data files. The command line is the way in."""

from polareval._files import stem_of
from polareval.spec._output import output_of, rank_into, report_on, run_into
from polareval.spec._schema import data_of, read_spec, spec_of

__all__ = ["data_of", "output_of", "rank_into", "read_spec", "report_on", "run_into", "spec_of", "stem_of"]
