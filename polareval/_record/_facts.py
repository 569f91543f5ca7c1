"""What was run, as far as the analysis and the report need to know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl

from polareval._core.version import __version__
from polareval._display import without_addresses

Variance = Literal["folds", "rows"]


@dataclass(frozen=True)
class Split:
    """How the rows were split: a scheme's name and arguments, as plain data."""

    settings: Mapping[str, Any]

    @property
    def scheme(self) -> str:
        return self.settings["scheme"]

    @property
    def seed(self) -> int:
        return self.settings.get("seed", 0)

    @property
    def repeats(self) -> int:
        return self.settings.get("repeats", 1)

    @property
    def estimator(self) -> str:
        return self.settings.get("estimator", "out_of_bag")

    def __str__(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.settings.items())


def _versions() -> dict[str, str]:
    return {"polareval": __version__, "polars": pl.__version__, "numpy": np.__version__}


@dataclass(frozen=True, kw_only=True)
class Facts:
    target: str
    rows: int  # of the input
    rows_split: int  # those among which the folds were drawn
    split: Split
    by: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)  # what the predictions call a `by` whose name they use
    features: Sequence[str] | None = None  # None for predictions made elsewhere
    learners: Mapping[str, str] = field(default_factory=dict)  # each model's repr
    variance: Variance = "rows"
    needs_threshold: bool = False  # whether the scores lie outside 0 to 1, and were given no threshold
    reverse: Mapping[str, float] = field(default_factory=dict)  # a reversed model's `score` is this less the given one
    champion: str | None = None  # the model in use
    order_by: str | None = None  # the column of the predictions that holds the rows' time
    versions: Mapping[str, str] = field(default_factory=_versions)

    def __post_init__(self) -> None:
        # Here it also reaches the text that a saved folder holds.
        object.__setattr__(self, "learners", {name: without_addresses(text) for name, text in self.learners.items()})
