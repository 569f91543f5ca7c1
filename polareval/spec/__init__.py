"""Files in, calls to the library out: TOML specs and data files. The command line is the way in."""

from polareval.spec._output import present, rank_into, run_into
from polareval.spec._schema import data_of, read_spec, spec_of

__all__ = ["data_of", "present", "rank_into", "read_spec", "run_into", "spec_of"]
