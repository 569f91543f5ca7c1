"""Many classes from a binary learner, by code books."""

from polareval.multiclass._books import codebook, min_distance
from polareval.multiclass._decoding import decode
from polareval.multiclass._learners import ECOC, OneVsOne, OneVsRest

__all__ = ["ECOC", "OneVsOne", "OneVsRest", "codebook", "decode", "min_distance"]
