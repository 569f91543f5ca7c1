"""One walk of a learner: every part of it and every option, at any depth.

It goes through pipelines, searches and their grids, meta-estimators, `cv` objects and our own wrappers. All that is
decided about an estimator is read off this walk. It does not import scikit-learn.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from polareval._adapters._boosters import library_of
from polareval._adapters._boosters.base import Booster
from polareval._core.columns import sources
from polareval._learning import is_ours
from polareval.metrics import Metric

_GRIDS = ("grid", "param_grid", "param_distributions", "search_spaces")
_HGB_ROWS = 10_000  # beyond this, early_stopping="auto" holds rows out


@dataclass(frozen=True)
class Place:
    """Where in the estimator something lies."""

    frozen: bool = False  # inside a FrozenEstimator, which is never fitted or copied
    transformed: bool = False  # after a step that may add, drop or mix columns
    validated: bool = False  # inside a Sklearn that hands it validation rows


@dataclass(frozen=True, eq=False)
class Part:
    """An estimator, a step, a splitter or one of our wrappers."""

    thing: Any
    options: Mapping[str, Any]
    place: Place

    @property
    def name(self) -> str:
        return type(self.thing).__name__

    def is_from(self, package: str) -> bool:
        return any(kind.__module__.partition(".")[0] == package for kind in type(self.thing).__mro__)

    @property
    def library(self) -> type[Booster] | None:
        return library_of(self.thing)

    @property
    def cross_validates(self) -> bool:
        wraps = getattr(self.thing, "splits_inside", False) and "learner" in self.options
        return not self.place.frozen and (wraps or "cv" in self.options)

    def splits(self, rows: int) -> bool:
        """Whether fitting it on that many rows holds some of them out."""
        options = self.options
        if self.place.frozen or self.place.validated or self.name == "FrozenEstimator":
            return False
        if getattr(self.thing, "splits_inside", False) or "cv" in options or options.get("probability") is True:
            return True
        stopping = options.get("early_stopping", options.get("n_iter_no_change"))
        return rows > _HGB_ROWS if stopping == "auto" else bool(stopping)


@dataclass(frozen=True, eq=False)
class Option:
    """A parameter of a part, or one value of a grid. `put` changes it in place, so walk a copy for that."""

    name: str
    value: Any
    put: Callable[[Any], object]
    place: Place
    searched: bool = False


def _options_of(thing: Any) -> dict[str, Any] | None:
    """None for a plain value."""
    if isinstance(thing, type):
        return None
    if hasattr(thing, "get_params"):
        try:
            return dict(thing.get_params(deep=False))
        except TypeError:  # a get_params of the user's own need not take `deep`
            return dict(thing.get_params())
    if is_ours(thing) and dataclasses.is_dataclass(thing):
        return {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
    if hasattr(thing, "get_n_splits"):
        return {"random_state": thing.random_state} if getattr(thing, "shuffle", True) and _seedable(thing) else {}
    if hasattr(thing, "fit"):
        return {name: getattr(thing, name) for name in ("learner", "estimator") if hasattr(thing, name)}
    return None


def stops_early(thing: Any) -> bool:
    """Whether it is a `Sklearn` with `validation`."""
    return is_ours(thing) and hasattr(thing, "estimator") and getattr(thing, "validation", None) is not None


def _seedable(splitter: Any) -> bool:
    return hasattr(splitter, "random_state")


def _set(thing: Any, name: str, value: Any) -> None:
    if hasattr(thing, "set_params"):
        thing.set_params(**{name: value})
    else:
        setattr(thing, name, value)


def _keeps_columns(step: Any) -> bool:
    one_to_one = any(kind.__name__ == "OneToOneFeatureMixin" for kind in type(step).__mro__)
    return step is None or isinstance(step, str) or one_to_one or hasattr(step, "fit_resample")


def _replace_value(grid: Any, key: str, index: int, value: Any) -> None:
    grid[key] = [*grid[key][:index], value, *grid[key][index + 1 :]]


def _in_grid(grids: Any, place: Place, seen: set[int]) -> Iterator[Part | Option]:
    for grid in grids if isinstance(grids, list | tuple) else [grids]:
        for key, values in list(grid.items()) if isinstance(grid, Mapping) else ():
            name = str(key).replace("__", ".").rpartition(".")[2]
            listed = hasattr(values, "__len__") and not isinstance(values, range)  # a range may be vast
            for index, value in enumerate(values) if listed else [(0, values)]:
                yield Option(name, value, partial(_replace_value, grid, key, index), place, searched=True)
                yield from _within(value, place, seen)


def _within(thing: Any, place: Place, seen: set[int]) -> Iterator[Part | Option]:
    if isinstance(thing, list | tuple):
        for item in thing:
            yield from _within(item, place, seen)
        return
    if id(thing) in seen or (options := _options_of(thing)) is None:
        return
    seen.add(id(thing))
    yield Part(thing, options, place)
    if type(thing).__name__ == "FrozenEstimator":
        place = replace(place, frozen=True)
    if stops_early(thing):
        place = replace(place, validated=True)
    for name, value in options.items():
        yield Option(name, value, partial(_set, thing, name), place)
        if name in _GRIDS:
            # A grid's values stand in for any step of the estimator that is searched.
            searched = _within(options.get("estimator"), place, set())
            behind = place.transformed or any(found.place.transformed for found in searched)
            yield from _in_grid(value, replace(place, transformed=behind), seen)
        elif name == "steps" and isinstance(value, list | tuple):
            here = place
            for entry in value:
                step = entry[-1] if isinstance(entry, tuple) else entry
                yield from _within(step, here, seen)
                here = here if _keeps_columns(step) else replace(place, transformed=True)
        else:
            takes_other_columns = name in ("transformers", "final_estimator")
            yield from _within(value, replace(place, transformed=True) if takes_other_columns else place, seen)


@dataclass(frozen=True, eq=False)
class Walk:
    parts: list[Part]
    options: list[Option]

    @classmethod
    def of(cls, learner: Any) -> "Walk":
        found = list(_within(learner, Place(), set()))
        return cls([f for f in found if isinstance(f, Part)], [f for f in found if isinstance(f, Option)])

    def named(self, *names: str) -> list[Option]:
        """The options of these names that still have an effect. A booster's alias comes under the name asked for."""
        aliases: dict[str, str] = {}
        for part in self.boosters:
            main = part.library.main_names(part.thing) if part.library else {}
            asked = {main[name]: name for name in names if name in main}
            aliases |= {alias: asked[own] for alias, own in main.items() if own in asked and alias not in names}
        found = (
            each for each in self.options if not each.place.frozen and (each.name in names or each.name in aliases)
        )
        return [replace(option, name=aliases[option.name]) if option.name in aliases else option for option in found]

    def with_arguments(self, arguments: dict[str, Any]) -> "Walk":
        """With the arguments of `fit` as further options."""
        passed = [Option(name, each, partial(arguments.__setitem__, name), Place()) for name, each in arguments.items()]
        return Walk(self.parts, [*self.options, *passed])

    @cached_property
    def boosters(self) -> list[Part]:
        return [part for part in self.parts if part.library and not part.place.frozen]

    @property
    def tunes_by_run(self) -> bool:
        """Whether it has a search that takes its metric from the run."""
        return any(getattr(part.thing, "follows_default_metric", False) for part in self.parts)

    @property
    def frozen(self) -> list[Part]:
        return [part for part in self.parts if part.name == "FrozenEstimator"]

    def splitter(self, rows: int) -> str | None:
        """The name of a part that holds out some of that many rows, if there is one."""
        if found := [part.name for part in self.parts if part.splits(rows)]:
            return found[0]
        tried = [option for option in self.named("early_stopping", "probability") if not option.place.validated]
        return self.parts[0].name if any(option.value is True for option in tried) else None

    @property
    def stops_early(self) -> bool:
        return any(part.place.validated for part in self.parts)

    @property
    def cost_columns(self) -> list[str]:
        """The columns that the metrics of its searches read."""
        metrics = (option.value for option in self.named("metric") if isinstance(option.value, Metric))
        return list(dict.fromkeys(sources([column for metric in metrics for column in metric.columns.values()])))

    @property
    def picks_by_type(self) -> bool:
        """Whether it has a `make_column_selector`, which reads pandas frames only."""
        entries = (entry for option in self.options if option.name == "transformers" for entry in option.value)
        return any(type(entry[-1]).__name__ == "make_column_selector" for entry in entries)

    @property
    def fitted_names(self) -> list[str]:
        """The columns that a prefitted part was fitted on, where it takes the input and knows them."""
        heads = (part.thing for part in self.frozen if not part.place.transformed)
        return next((list(head.feature_names_in_) for head in heads if hasattr(head, "feature_names_in_")), [])

    @property
    def reads_text(self) -> bool:
        """Whether it has an encoder or picks columns, and so should get the frame as it is rather than numbers."""
        return any("transformers" in part.options or part.name.endswith("Encoder") for part in self.parts)


def deciders(estimator: Any) -> list[Any]:
    """A fitted estimator, and in turn each that it leaves its predictions to."""
    if type(estimator).__name__ == "FrozenEstimator":
        inner = estimator.estimator
    elif hasattr(estimator, "steps"):
        inner = estimator.steps[-1][1]
    else:
        # An ensemble's `estimator_` is only the template of its members.
        names = ["best_estimator_", "final_estimator_", *([] if hasattr(estimator, "estimators_") else ["estimator_"])]
        inner = next((getattr(estimator, name) for name in names if hasattr(estimator, name)), None)
    return [estimator, *([] if inner is None or inner is estimator else deciders(inner))]
