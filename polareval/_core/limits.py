"""Limits that turn a likely mistake into a quick refusal. An environment variable raises each."""

import os
from dataclasses import dataclass

from polareval.errors import InputError


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable, str(self.default))
        if not text.isdecimal():
            raise InputError(f"{self.variable}={text!r} cannot be used. Set it to a whole number.")
        return int(text)

    def check(self, count: int, problem: str, fix: str) -> None:
        if count > self.value:
            raise InputError(
                f"{problem}, over the limit of {self.value:,}. {fix} "
                f"To raise the limit, set the environment variable {self.variable}={count}."
            )


CLASSES = Limit("POLAREVAL_MAX_CLASSES", 200)
CATEGORIES = Limit("POLAREVAL_MAX_CATEGORIES", 2_000)
FOLDS = Limit("POLAREVAL_MAX_FOLDS", 5_000)
GRID = Limit("POLAREVAL_MAX_GRID", 2_000)
NODES = Limit("POLAREVAL_MAX_NODES", 5_000_000)
SLICES = Limit("POLAREVAL_MAX_SLICES", 200)
PERIODS = Limit("POLAREVAL_MAX_PERIODS", 2_000)
RATED = Limit("POLAREVAL_MAX_RATED", 2_000)  # models in votes
COPIES = Limit("POLAREVAL_MAX_COPIES", 5_000)
HELD = Limit("POLAREVAL_MAX_HELD", 5_000_000)  # predictions; beyond this they stream
UNPACKED = Limit("POLAREVAL_MAX_UNPACKED", 2_000_000_000)  # bytes of a gzip file, or of a part of a workbook
LINE = Limit("POLAREVAL_MAX_LINE", 100_000_000)  # bytes
CELLS = Limit("POLAREVAL_MAX_CELLS", 30_000_000)  # from A1 to a sheet's last row and column
DEPTH = Limit("POLAREVAL_MAX_DEPTH", 100)  # of JSON
STRATA = Limit("POLAREVAL_MAX_STRATA", 1_000)
