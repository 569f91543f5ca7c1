"""The type of a curve: a LazyFrame gives a LazyFrame, and any other frame a DataFrame."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, Protocol, cast, overload

import polars as pl

from polareval._core.frames import Frame

_Rest = ParamSpec("_Rest")


class Curve(Protocol[_Rest]):
    @overload
    def __call__(self, frame: pl.LazyFrame, *args: _Rest.args, **kwargs: _Rest.kwargs) -> pl.LazyFrame: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, frame: object, *args: _Rest.args, **kwargs: _Rest.kwargs) -> pl.DataFrame: ...


def curve(function: Callable[Concatenate[Frame, _Rest], pl.DataFrame | pl.LazyFrame]) -> Curve[_Rest]:
    """Give a function the overloads of a curve. It is not wrapped."""
    return cast(Curve[_Rest], function)
