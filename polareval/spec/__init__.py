"""Files in, calls to the library out: TOML specs and data files. The command line is the way in."""

from polareval.spec._output import present, printable, run_into
from polareval.spec._schema import read_spec, spec_of

__all__ = ["present", "printable", "read_spec", "run_into", "spec_of"]
