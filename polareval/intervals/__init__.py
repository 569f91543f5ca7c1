"""How far one model's metric on a set of test rows can be trusted."""

from polareval.intervals._intervals import bootstrap, delong

__all__ = ["bootstrap", "delong"]
