"""A range of a spec's grid, from which a search draws."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from polareval._core.arrays import Floats
from polareval._core.options import check_number, is_whole
from polareval.errors import InputError


@dataclass(frozen=True)
class Between:
    """Uniform from `low` to `high`, or uniform in the logarithm. Whole bounds give whole numbers, both included."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        check_number("low", self.low, -math.inf)
        check_number("high", self.high, -math.inf)
        if not isinstance(self.log, bool):
            raise InputError(f"log={self.log!r} cannot be used. Pass true or false.")
        if self.low >= self.high:
            raise InputError(f"low={self.low!r} is not below high={self.high!r}. Swap them, or list the one value.")
        if self.log and self.low <= 0:
            raise InputError(f"low={self.low!r} has no logarithm. Raise it above 0, or leave log out.")

    def ppf(self, shares: Floats) -> Any:
        whole = is_whole(self.low) and is_whole(self.high)
        low, end = self.low, self.high + 1 if whole else self.high
        values = low * (end / low) ** shares if self.log else low + (end - low) * shares
        values = values.clip(low, self.high)
        return np.floor(values).astype(np.int64) if whole else values
