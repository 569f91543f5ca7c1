"""An estimator's options that name a feature, by place or by name, rewritten for the matrix that it is fitted on."""

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np

from polareval._adapters._walk import Option, Walk
from polareval._core.options import suggestion
from polareval.errors import InputError

# A booster's other names for these come from its library.
PICKS = ("categorical_features", "cat_features")
_IGNORED = "ignored_features"
_SETS_OF_PICKS = ("interaction_cst", "interaction_constraints")
_DIRECTIONS = ("monotonic_cst", "monotone_constraints")
_FACTORS = ("feature_weights", "feature_contri")  # a feature that these do not name has 1
_PER_FEATURE = (
    *(*_FACTORS, "feature_types", "max_bin_by_feature", "min_categories"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
    *("first_feature_use_penalties", "per_object_feature_penalties"),
)
_ALL = (*PICKS, _IGNORED, *_SETS_OF_PICKS, *_DIRECTIONS, *_PER_FEATURE)


def parsed(value: Any) -> Any:
    """Boosting libraries also take their lists as text. A word such as "auto", or a lone number, names no column."""
    if isinstance(value, str):
        if value.startswith("name:"):
            return value.removeprefix("name:").split(",")
        if ":" in value:  # CatBoost's "age:1,3:-1"
            pairs = (pair.rpartition(":") for pair in value.split(","))
            return {int(key) if key.isdecimal() else key: ast.literal_eval(each) for key, _, each in pairs}
        if not any(character.isdigit() for character in value):
            return None
        value = ast.literal_eval(value)
        return value if isinstance(value, list | tuple) else [value]
    if isinstance(value, Mapping):
        return value
    return list(value) if hasattr(value, "__len__") and len(value) else None


def _has_names(value: Any) -> bool:
    return any(isinstance(item, str) or (hasattr(item, "__len__") and _has_names(item)) for item in value)


class _Columns:
    """Where each feature lies in the matrix: one column, or one per category."""

    def __init__(self, option: Option, widths: Mapping[str, int], text: set[str]) -> None:
        self.option, self.names, self.widths, self.text = option.name, list(widths), widths, text
        self.starts = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))

    def feature(self, key: Any) -> str:
        if key in self.widths:
            return str(key)
        if isinstance(key, int | np.integer) and 0 <= key < len(self.names):
            return self.names[key]
        raise InputError(f"{self.option} names the column {key!r}, which is no feature. {suggestion(key, self.names)}")

    def picks(self, keys: Any) -> list[int]:
        features = map(self.feature, keys)
        return [self.starts[name] + i for name in features for i in range(self.widths[name])]

    def per_column(self, values: Any) -> list[Any]:
        if isinstance(values, Mapping):
            given = {self.feature(key): value for key, value in values.items()}
            values = [given.get(name, int(self.option in _FACTORS)) for name in self.names]
        if len(values) > len(self.names):
            return list(values)  # it has a value per column of the matrix already
        pairs = list(zip(self.names, values, strict=False))
        if self.option in _DIRECTIONS and (unordered := [name for name, value in pairs if value and name in self.text]):
            raise InputError(
                f"{self.option} gives a direction to feature {unordered[0]!r}, which is text. Cast it to numbers in "
                "the order that you mean, or give it 0."
            )
        return [value for name, value in pairs for _ in range(self.widths[name])]


def follow_encoding(walk: Walk, widths: Mapping[str, int], text: set[str], *, coded: bool = False) -> None:
    """Change the options in place. `widths` says how many columns of the matrix each feature takes.

    With `coded`, text is one column of category numbers.
    """
    shifted = coded or any(width != 1 for width in widths.values())
    for option in walk.named(*_ALL):
        value = parsed(option.value)
        if value is None or not (shifted or (option.name != "feature_types" and _has_names(value))):
            continue
        if option.place.transformed:
            raise InputError(
                f"{option.name} names columns after a step that may change them, and text is one-hot encoded ahead of "
                "that step. Pass pe.models.Sklearn(estimator, encode=None), and encode the text in your pipeline."
            )
        columns = _Columns(option, widths, text)
        if option.name in _SETS_OF_PICKS:
            sets = [columns.picks(keys) for keys in value]
            # XGBoost reads a list as names, and text as places.
            option.put(sets if option.name == "interaction_cst" else str(sets).replace(" ", "")[_outer(walk)])
        elif option.name in (*PICKS, _IGNORED) and not isinstance(value[0], bool | np.bool_):
            option.put(columns.picks(value))
        else:
            values = columns.per_column(value)
            option.put(tuple(values) if option.name == "monotone_constraints" else values)


def marked_as_categories(walk: Walk) -> list[Any]:
    """The places, or the mask, of the columns that the options call categorical."""
    return [each for option in walk.named(*PICKS) for each in parsed(option.value) or ()]


def refuse_shifted_columns(walk: Walk, step: Any, width: int) -> None:
    """Refuse options that name features behind a step that made `width` columns of one-hot encoded ones."""
    for option in walk.named(*_ALL):
        value = parsed(option.value)
        if value is None or option.place.transformed:
            continue
        picks = option.name in (*_SETS_OF_PICKS, _IGNORED) or (
            option.name in PICKS and np.asarray(list(value)).dtype != bool
        )
        if picks or isinstance(value, Mapping) or len(value) != width:
            raise InputError(
                f"{option.name} names columns after {type(step).__name__}, which gets text one-hot encoded, so they "
                "have moved. Use pe.models.Scale or Impute, which keep the columns, or encode the text beforehand."
            )


def _outer(walk: Walk) -> slice:
    """LightGBM writes a list of lists without its outer brackets."""
    return slice(1, -1) if any(part.is_from("lightgbm") for part in walk.parts) else slice(None)
