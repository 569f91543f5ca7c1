"""What an estimator knows each class as, and its options that name a class, which must go on meaning that class."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polareval._adapters._boosters.histogram import Histogram
from polareval._adapters._boosters.xg_boost import XgBoost
from polareval._adapters._walk import Option, Walk
from polareval._core.labels import implied_positive
from polareval._core.options import listing
from polareval._core.warn import warn
from polareval._learning import Classes
from polareval.errors import InputError

_BY_LABEL = ("class_weight", "class_weights", "sampling_strategy", "weights")  # where they are mappings
_A_LABEL = ("pos_label", "constant")
_IN_CLASS_ORDER = ("priors", "class_prior", "class_weights")
# These speak of "the positive class", and take it to be the label that sorts last, or 1.
_FOR_THE_POSITIVE = (
    *("scale_pos_weight", "pos_bagging_fraction", "neg_bagging_fraction", "base_score"),
    *("monotonic_cst", "monotone_constraints"),
)
_RECODERS = {"VotingClassifier", "StackingClassifier", "BaggingClassifier"}  # their members see 0, 1, ...
_ONE_SIDED_SCORES = ("f1", "precision", "recall", "average_precision", "jaccard", "neg_brier_score")


def _scorers(option: Option) -> list[Any]:
    value = option.value
    return list(value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else [value])


def _assumes_positive(scorer: Any) -> bool:
    if isinstance(scorer, str):
        return scorer in _ONE_SIDED_SCORES or scorer.endswith("likelihood_ratio")
    if not hasattr(scorer, "_score_func") or {"pos_label", "average"} & set(scorer._kwargs):
        return False
    return "pos_label" in inspect.signature(scorer._score_func).parameters


def _one_sided(walk: Walk) -> list[str]:
    """The options that treat the positive class differently, without saying which it is."""
    names = [option.name for option in walk.named(*_FOR_THE_POSITIVE) if option.value is not None]
    return names + [option.name for option in walk.named("scoring") if any(map(_assumes_positive, _scorers(option)))]


def labels_named(walk: Walk) -> dict[str, list[Any]]:
    """The labels that options spell out, by the name of the option."""
    found: dict[str, list[Any]] = {}
    for option in walk.named(*_BY_LABEL, *_A_LABEL, "scoring"):
        if option.name == "scoring":
            labels = [s._kwargs["pos_label"] for s in _scorers(option) if "pos_label" in getattr(s, "_kwargs", ())]
        elif option.name in _A_LABEL:
            labels = [] if option.value is None else [option.value]
        else:
            labels = list(option.value) if isinstance(option.value, Mapping) else []
        if labels:
            found.setdefault(option.name, []).extend(labels)
    return found


def _named_behind_a_recoder(walk: Walk, labels: list[Any]) -> bool:
    """Whether options use the target's labels in an ensemble whose members never see those."""
    if walk.frozen or not any(kind.__name__ in _RECODERS for part in walk.parts for kind in type(part.thing).__mro__):
        return False
    named = [set(each) for each in labels_named(walk).values()]
    return bool(named) and all(each <= set(labels) or each >= set(labels) for each in named)


def _rename(walk: Walk, labels: list[Any], codes: list[int]) -> None:
    """Rewrite the options for an estimator that sees `codes` in place of `labels`."""
    code_of = dict(zip(labels, codes, strict=True))

    def code(option: Option, label: Any) -> int:
        if label not in code_of:
            raise InputError(
                f"{option.name} names the class {label!r}, but the classes are {listing(labels)}. Use the target's labels."
            )
        return code_of[label]

    def scorer(option: Option, given: Any) -> Any:
        if "pos_label" not in getattr(given, "_kwargs", ()):
            return given
        renamed = copy.copy(given)
        renamed._kwargs = {**given._kwargs, "pos_label": code(option, given._kwargs["pos_label"])}
        return renamed

    for names in walk.named("class_names"):  # CatBoost's order of the classes, which a list of weights follows
        for option in walk.named("class_weights"):
            if not isinstance(option.value, Mapping):
                option.put([weight for _, weight in sorted(zip(names.value, option.value, strict=True))])
        names.put(sorted(codes))
        walk = Walk.of(walk.parts[0].thing)
    for option in walk.named(*_BY_LABEL):
        if isinstance(option.value, Mapping):
            # A fold may lack a class, but then all the classes that it has should be named.
            named = labels if all(label in option.value for label in labels) else option.value
            by_code = {code(option, label): option.value[label] for label in named}
            option.put(dict(sorted(by_code.items())))  # CatBoost orders the classes as this does
    for option in walk.named(*_A_LABEL):
        if option.value is not None:
            option.put(code(option, option.value))
    for option in walk.named(*_IN_CLASS_ORDER):
        if not isinstance(option.value, Mapping | None) and len(option.value) == len(labels):
            by_label = dict(zip(sorted(labels), option.value, strict=True))
            option.put([by_label[label] for label in sorted(labels, key=code_of.__getitem__)])
    for option in walk.named("scoring"):
        if isinstance(option.value, Mapping):
            option.put({name: scorer(option, each) for name, each in option.value.items()})
        elif hasattr(option.value, "_kwargs"):
            option.put(scorer(option, option.value))


def targets_for(walk: Walk, classes: Classes, *, numbered: bool = False) -> NDArray[Any]:
    """What the walked estimator is to know each class as. Its options are changed in place to match.

    That is the label itself, unless the estimator needs 0, 1, ..., or has an option that takes 1 for the positive class.
    """
    dtype = classes.labels.dtype
    labels = (
        classes.labels.to_list() if dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean else classes.fields
    )
    positive = implied_positive(classes.labels) if classes.positive is None else classes.positive
    place = classes.labels.to_list().index(positive) if positive is not None and len(classes) == 2 else None
    one_sided = _one_sided(walk) if len(classes) == 2 else []
    if one_sided and place is None:
        warn(f"{one_sided[0]} takes {max(labels)!r} for the positive class, because it sorts last. Pass positive=.")
    if any(hasattr(part.thing, "classes_") for part in walk.frozen if hasattr(part.thing, "predict")):
        one_sided = []  # a prefitted classifier knows the classes by the labels that it was fitted on
    # The boosters' objectives, metrics and constraints take 1 for the positive class. XGBoost knows no other labels.
    boosted = any(part.library is XgBoost for part in walk.parts) or (
        place is not None and any(part.library is not Histogram for part in walk.boosters)
    )
    targets: list[Any] = labels
    if numbered or boosted or _named_behind_a_recoder(walk, labels) or (one_sided and place is not None):
        targets = [1, 0] if place == 0 and (boosted or one_sided) else list(range(len(labels)))
        _rename(walk, labels, targets)
    for option in walk.named("pos_label"):
        if option.value is None and place is not None:
            option.put(targets[place])
    return np.array(targets)
